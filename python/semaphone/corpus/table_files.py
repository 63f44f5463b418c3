"""Saving a token table in the format that its file's name asks for."""

from pathlib import Path

import pandas as pd

from semaphone.runtime.files import atomic_path
from semaphone.runtime.table_writing import write_arrow, write_csv

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".arrow", ".feather")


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
