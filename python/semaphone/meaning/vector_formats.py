"""Word vectors in word2vec's binary format, and in tables."""

import csv
import gzip
import io
import unicodedata
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError

_BYTES_AT_ONCE = 1 << 22
_LONGEST_WORD = 1000
_ROWS_OF_LAYOUT = 50
_MOST_DIMENSIONS = 100_000


def read_binary_vectors(path: Path, wanted: Collection[str] | None) -> pd.DataFrame:
    """Read word2vec's format: a line with two counts, then each word, a space and its floats."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    found: dict[str, bytes] = {}
    try:
        with opener(path, "rb") as file:
            counts = file.readline(100).split()
            if len(counts) != 2 or not all(map(bytes.isdigit, counts)):
                raise InputError(
                    f"{path} is not in word2vec's binary format. If it is a fastText model, give "
                    "the .vec file that goes with it."
                )
            n_words, width = map(int, counts)
            if not 0 < width <= _MOST_DIMENSIONS:
                raise InputError(f"{path} is damaged: it announces {width:,} dimensions.")
            held, at, size = b"", 0, 4 * width
            for number in range(n_words):
                if len(held) - at < _LONGEST_WORD + size:
                    held, at = held[at:] + file.read(_BYTES_AT_ONCE), 0
                space = held.find(b" ", at, at + _LONGEST_WORD)
                if space < 0 or space + size >= len(held):
                    raise EOFError(f"it breaks off at word {number + 1:,} of {n_words:,}")
                # word2vec cuts long words short, even within a character.
                word = held[at:space].decode(errors="replace").lstrip("\n")
                at = space + 1 + size
                if (word := unicodedata.normalize("NFC", word)) and (
                    wanted is None or word in wanted
                ):
                    found.setdefault(word, held[space + 1 : at])
            if (held[at:] + file.read(2)).strip():
                raise InputError(
                    f"{path} is not in word2vec's binary format. If it is text, name it .vec."
                )
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Download it again.") from None
    values = np.frombuffer(b"".join(found.values()), "<f4").reshape(-1, width)
    return vectors_by_word(pd.DataFrame(values, list(found), copy=False), str(path))


def read_vector_table(text: str, name: str) -> pd.DataFrame:
    """Read CSV or TSV text with a word and its numbers in each row, with or without headings."""
    text = text.lstrip("\n")
    first, _, rest = text[:_BYTES_AT_ONCE].partition("\n")
    separator = max(
        ",;\t", key=lambda mark: min(first.count(mark), rest.count(mark)) * (1 + (mark != ","))
    )

    def read(**options: Any) -> pd.DataFrame:
        try:
            return pd.read_csv(  # type: ignore[no-any-return]
                io.BytesIO(text.encode()), sep=separator, header=None, na_filter=False, **options
            )
        except (ValueError, csv.Error) as error:
            raise InputError(f"{name} cannot be read: {str(error).strip()}") from None

    head = read(dtype=str, nrows=_ROWS_OF_LAYOUT)
    # R and pandas number the rows in a first column without a heading.
    words = int(head.shape[1] > 2 and head.iat[0, 0] == "" and head[0][1:].str.isdecimal().all())
    numbers = head.iloc[:, words + 1 :].to_numpy(str)
    decimal = "," if separator == ";" and "," in "".join(numbers.flat) else "."
    top = pd.to_numeric([cell.replace(decimal, ".") for cell in numbers[0]], errors="coerce")
    counts_up = (
        head[words][0].lower() in ("", "word")
        and len(top) > 1
        and top[0] in (0, 1)
        and (np.diff(top) == 1).all()
    )
    headed = bool(np.isnan(top).all() or counts_up)
    cells = read(skiprows=int(headed), dtype={words: str}, decimal=decimal, low_memory=False)
    return vectors_by_word(cells.iloc[:, words:].set_index(words), name)


def vectors_by_word(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return a table's numbers with each word once as the index. Words may be a column."""
    if table.index.dtype.kind in "iu" and table.shape[1]:
        table = table.set_index(table.columns[0])
    try:
        values = table.to_numpy(dtype=float)
    except (ValueError, TypeError):
        values = table.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))) or not values.shape[1]:
        whose = f"the row of {table.index[bad[0]]!r}" if len(bad) else "every row"
        raise InputError(f"In {name}, {whose} lacks a number. Give each a word, then only numbers.")
    words = table.index.astype(str).str.strip().str.normalize("NFC").rename(None)
    vectors = pd.DataFrame(values, words, copy=False)
    return vectors if words.is_unique else vectors[~words.duplicated()]
