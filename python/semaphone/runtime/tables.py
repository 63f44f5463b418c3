"""Tables in: the one reader of users' CSV, TSV, Excel, Parquet and Arrow files."""

import csv
import io
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from semaphone.runtime.cell_types import as_text, infer_types
from semaphone.runtime.errors import InputError, require_columns
from semaphone.runtime.table_writing import FORMULA_START
from semaphone.runtime.text_files import MEGABYTE, read_text

TableSource: TypeAlias = str | Path | pd.DataFrame

TEXT_LIMIT_MB = 4096
WORKBOOK_LIMIT_MB = 1024
_HEAD_ROWS = 60
_SEPARATORS = ("\t", ";", ",", "|", " ")


def read_table(
    source: TableSource,
    *,
    required: Collection[str] = (),
    text: Collection[str] = (),
    optional: Collection[str] = (),
    what: str = "table",
) -> pd.DataFrame:
    """Read a table as spreadsheets, R and pandas save it.

    Columns named in ``required``, ``text`` or ``optional`` are found in any letter case; others
    keep their names. ``text`` columns hold strings, with "" for an empty cell, so "null" and "NA"
    stay words. The rest become numbers or booleans where every cell allows. Title rows, empty rows
    and row numbers are dropped. ``what`` names the table in messages.

    >>> _ = open("words.csv", "w").write("My words\\nWord;Duration\\nnull;0,25\\n")
    >>> sp.read_table("words.csv", required=["word", "duration"], text=["word"]).values.tolist()
    [['null', 0.25]]
    """
    known = [*required, *text, *optional]
    if isinstance(source, pd.DataFrame):
        name, table, separator = f"The {what}", source, None
    else:
        name = f"The {what} {source}"
        table, separator = _read_file(Path(source), required, known, name)
    table = table.set_axis(_column_names(table.columns, known, name), axis="columns")
    require_columns(table.columns, required, name)
    if separator is not None:
        table = infer_types(table, keep=text, decimal_comma=separator == ";")
    table = table.assign(**{column: as_text(table[column]) for column in text if column in table})
    return table.reset_index(drop=True)


def _read_file(
    path: Path, required: Collection[str], known: Collection[str], name: str
) -> tuple[pd.DataFrame, str | None]:
    """Return the table and, where its cells are still untyped text, their separator."""
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{name} {cause}. Check the path.")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".rds", ".rdata", ".sav"):
        raise InputError(f"{name} is in a format that is not read. Save it as .xlsx or CSV.")
    wanted = {_key(column) for column in required or known}
    try:
        if suffix in (".parquet", ".pq"):
            return pd.read_parquet(path), None
        if suffix in (".arrow", ".feather", ".ipc"):
            return pd.read_feather(path), None
        if suffix in (".xlsx", ".xlsm"):
            return _below_header(_workbook_cells(path, wanted), wanted), ""
        cells, separator = _text_cells(read_text(path, limit_mb=TEXT_LIMIT_MB), wanted)
        return _below_header(cells, wanted), separator
    except InputError:
        raise
    except (
        ValueError,
        LookupError,
        SyntaxError,
        OSError,
        csv.Error,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as error:
        raise InputError(
            f"{name} cannot be read: {str(error).strip().rstrip('.')}. "
            "Correct it, or save it again as CSV, Excel, Parquet or Arrow."
        ) from error


def _text_cells(content: str, wanted: set[str]) -> tuple[pd.DataFrame, str]:
    if not content.strip() or "\0" in content:
        raise ValueError("it is empty or is not text")
    lines = list(islice(io.StringIO(content[:MEGABYTE]), _HEAD_ROWS))
    heads = {
        separator: list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        for separator in _SEPARATORS
    }
    separator = max(heads, key=lambda mark: _fit(heads[mark], wanted, mark))
    rows = heads[separator]
    header = _header_row(rows, wanted)
    widths = {len(row) for row in rows[header + 1 :] if row}
    cells = pd.read_csv(
        io.BytesIO(content.encode()),
        sep=separator,
        header=None,
        names=range(max(map(len, rows))),
        dtype="str",
        na_filter=False,
        skipinitialspace=True,
    ).fillna("")
    if widths == {len(rows[header]) + 1} and all(row[-1] for row in rows[header + 1 :] if row):
        # R's write.table gives its row names no heading, so the header is one cell short.
        names = [row[0] for row in rows[header + 1 :] if row]
        if len(set(names)) == len(names) and (lines[header][0] == '"' or "".join(names).isdigit()):
            at = sum(map(bool, rows[:header]))
            cells.iloc[at] = cells.iloc[at].shift(1, fill_value="")
            return cells, separator
    for number, row in enumerate(rows[header + 1 :], header + 2):
        if any(row[len(rows[header]) :]):
            raise ValueError(f"row {number} has more cells than the header, {row}")
    return cells, separator


def _fit(rows: list[list[str]], wanted: set[str], separator: str) -> tuple[int, bool, float]:
    """Rank a separator: by the headings that it finds, then by how evenly it splits the rows."""
    header = _header_row(rows, wanted)
    width = len(rows[header])
    below = [len(row) in (width, width + 1) for row in rows[header:] if row]
    splits = width > 1 and separator != " "
    return _found(rows[header], wanted), splits, sum(below) / max(len(below), 1)


def _found(row: Sequence[str], wanted: set[str]) -> int:
    return len(wanted.intersection(map(_key, row)))


def _header_row(rows: Sequence[Sequence[str]], wanted: set[str]) -> int:
    """Find the header: the first row with the most wanted names, among those as wide as data."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(filter(None, reversed(filled))).most_common(1)
    least = max(usual[0][0] - 1, min(usual[0][0], 2)) if usual else 0
    return max(range(len(rows)), key=lambda at: (filled[at] >= least, _found(rows[at], wanted)))


def _workbook_cells(path: Path, wanted: set[str]) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > WORKBOOK_LIMIT_MB * MEGABYTE:
            raise ValueError(f"it unpacks to more than the limit of {WORKBOOK_LIMIT_MB:,} MB")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    filled = [sheet.astype("str").fillna("") for sheet in sheets.values() if not sheet.empty]
    if not filled:
        raise ValueError("it is empty")
    return max(
        filled, key=lambda sheet: max(_found(row, wanted) for row in sheet.values[:_HEAD_ROWS])
    )


def _below_header(cells: pd.DataFrame, wanted: set[str]) -> pd.DataFrame:
    cells = cells.apply(_clean)
    header = _header_row(cells.head(_HEAD_ROWS).values.tolist(), wanted)
    names, body = cells.iloc[header].tolist(), cells.iloc[header + 1 :]
    body = body[body.ne("").any(axis="columns") & body.ne(names).any(axis="columns")]
    columns = {}
    for at, name in enumerate(names):
        column = body[at]
        numbering = at == 0 and column.str.fullmatch(r"\d+").all() and column.is_unique
        if name or not (numbering or column.eq("").all()):
            columns[at] = name or f"column_{at + 1}"
    return body[list(columns)].set_axis(list(columns.values()), axis="columns")


def _clean(column: pd.Series) -> pd.Series:
    column = column.str.strip()
    if column.str.startswith("'").any():
        return column.str.replace(f"^'({FORMULA_START})", r"\1", regex=True)
    return column


def _key(name: str) -> str:
    return name.strip().casefold().replace(" ", "_").replace(".", "_").replace("-", "_")


def _column_names(columns: pd.Index, known: Collection[str], name: str) -> list[str]:
    written = [str(column) for column in columns]
    usual = {_key(column): column for column in known if column not in written}
    names = [column if column in known else usual.get(_key(column), column) for column in written]
    if twice := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has more than one column {twice[0]!r}. Rename or remove one.")
    return names
