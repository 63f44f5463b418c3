"""Saving a token table in the format that its file's name asks for."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from semaphone.corpus.readers.mfa import is_mfa_csv
from semaphone.runtime.errors import InputError, require_choice
from semaphone.runtime.files import atomic_path
from semaphone.runtime.table_writing import write_arrow, write_csv

_SUFFIXES = (".csv", ".tsv", ".parquet", ".arrow", ".feather")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse a name that is no table's, or that would replace an input or an alignment."""
    taken = list(inputs)
    for path in outputs:
        require_choice(path.suffix.lower(), _SUFFIXES, f"The suffix of {path}")
        if any(_same_file(path, other) for other in taken):
            raise InputError(f"{path} is already an input or output here. Choose another name.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a file's name.")
        if path.suffix.lower() == ".csv" and path.is_file() and is_mfa_csv(path):
            raise InputError(f"{path} is an alignment, which would be lost. Choose another name.")
        taken.append(path)


def _same_file(one: Path, other: Path) -> bool:
    # Names alone miss Tokens.csv on a disk that ignores letter case.
    both_exist = one.exists() and other.exists()
    return one.samefile(other) if both_exist else one.resolve() == other.resolve()


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table so that `read_corpus` reads the same one back."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        with atomic_path(path) as scratch:
            table.to_parquet(scratch, index=False)
    elif suffix in (".arrow", ".feather"):
        write_arrow(table, path)
    else:
        write_csv(table, path, separator="\t" if suffix == ".tsv" else ",")
