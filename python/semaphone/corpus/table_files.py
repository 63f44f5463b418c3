"""Saving a token table in the format that its file's name asks for."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from semaphone.corpus.formats.mfa import is_mfa_csv
from semaphone.errors import InputError, require_choice
from semaphone.io.files import atomic_path
from semaphone.io.table_writing import write_csv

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


def write_table(parts: Iterator[pd.DataFrame], path: Path, whole: pd.DataFrame) -> None:
    """Write a table part by part, so that `read_corpus` reads the same one back.

    ``whole`` gives the type of a column of objects, which may be empty in the first part.
    """
    first, suffix = next(parts), path.suffix.lower()
    parts = (part[first.columns] for part in chain([first], parts))
    if suffix in (".csv", ".tsv"):
        write_csv(parts, path, separator="\t" if suffix == ".tsv" else ",")
        return
    types = {
        name: pa.infer_type(whole[name], from_pandas=True)
        for name in whole
        if whole[name].dtype == object
    }
    guessed = pa.Schema.from_pandas(first, preserve_index=False)
    schema = pa.schema([(one.name, types.get(one.name, one.type)) for one in guessed])
    schema = pa.Table.from_pandas(first, schema, preserve_index=False).schema
    opener = pq.ParquetWriter if suffix == ".parquet" else pa.ipc.new_file
    with atomic_path(path) as scratch, opener(str(scratch), schema) as writer:
        for part in parts:
            writer.write_table(pa.Table.from_pandas(part, schema, preserve_index=False))
