"""Tables out: CSV for people, Arrow for programs."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from semaphone.io.files import atomic_path

# Spreadsheets run a cell that starts like this as a formula, unless an apostrophe comes first.
# Text that already looks protected gains one more, so that reading can undo it exactly.
FORMULA_START = r"'*[=+\-@\t\r]"


def write_csv(
    table: pd.DataFrame | Iterable[pd.DataFrame], path: str | Path, *, separator: str = ","
) -> None:
    """Write a table, or its parts, as UTF-8 CSV in which text stays text in a spreadsheet."""
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for number, part in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            safe = part.apply(_protect) if len(part) else part
            safe = safe.set_axis(_protect(pd.Series(part.columns, dtype="str")), axis="columns")
            safe.to_csv(file, sep=separator, index=False, header=not number, lineterminator="\n")


def write_arrow(table: pd.DataFrame, path: str | Path) -> None:
    """Write an Arrow IPC file. A column that it cannot hold, as of mixed types, becomes text."""
    mixed = [name for name, column in table.items() if _fits_no_type(column)]
    arrow = pa.Table.from_pandas(table.astype(dict.fromkeys(mixed, "str")), preserve_index=False)
    with atomic_path(path) as scratch, pa.ipc.new_file(str(scratch), arrow.schema) as writer:
        writer.write_table(arrow)


def read_arrow(path: str | Path) -> pd.DataFrame:
    """Read an Arrow IPC file into memory."""
    with pa.OSFile(str(path)) as source:
        return pa.ipc.open_file(source).read_pandas()


def _fits_no_type(column: pd.Series) -> bool:
    if column.dtype not in (object, "category"):
        return False
    try:
        kind = pa.array(column).type
    except (pa.ArrowException, OverflowError):
        return True
    # Categories such as the bins of pandas.cut can be written, but not read back.
    return isinstance(getattr(kind, "value_type", None), pa.BaseExtensionType)


def _protect(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.astype("str").str.replace(f"^({FORMULA_START})", r"'\1", regex=True)
