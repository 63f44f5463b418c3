"""Joining a user's facts about speakers, words or recordings to the token table."""

import warnings
from collections.abc import Sequence
from pathlib import PurePath
from typing import TypeAlias

import numpy as np
import pandas as pd

from semaphone.corpus.folders.discovery import recording_name
from semaphone.corpus.labels import plain_word
from semaphone.errors import InputError, SemaphoneWarning
from semaphone.io.cell_types import from_codes, warn_of_stray_text
from semaphone.io.tables import TableSource, read_table

Metadata: TypeAlias = TableSource | Sequence[TableSource] | None

_KEYS = ("recording", "speaker", "word")


def read_metadata(metadata: Metadata) -> list[tuple[str, pd.DataFrame]]:
    """Read and check each metadata table, and return it with its name for messages."""
    if metadata is None:
        return []
    sources = [metadata] if isinstance(metadata, str | PurePath | pd.DataFrame) else metadata
    tables = []
    for source in sources:
        name = "The metadata table" + ("" if isinstance(source, pd.DataFrame) else f" {source}")
        table = read_table(source, text=_KEYS, what="metadata table")
        if not isinstance(source, pd.DataFrame):
            warn_of_stray_text(table.drop(columns=list(_KEYS), errors="ignore"), name)
        if "speaker" in table:
            table["speaker"] = table["speaker"].str.normalize("NFC")
        if "word" in table:
            table["word"] = table["word"].map(plain_word)
        if "recording" in table:
            table["recording"] = table["recording"].map(_stem)
        keys, table = _keys(table), table.drop_duplicates()
        if not keys:
            raise InputError(
                f"{name} needs a column 'speaker', 'word' or 'recording' to be joined by. "
                f"Its columns are: {', '.join(table.columns)}."
            )
        if len(twice := table[table.duplicated(keys)]):
            raise InputError(
                f"{name} has differing rows for {_named(twice[keys].head(1))}. Keep one of them."
            )
        tables.append((name, table))
    return tables


def join_metadata(tokens: pd.DataFrame, tables: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """Add each table's columns to packed tokens.

    A table with ``recording`` and ``speaker`` says who speaks where.
    """
    if tokens.empty:
        return tokens
    for name, table in sorted(tables, key=lambda named: "recording" not in named[1]):
        keys = _keys(table)
        added = table.drop(columns=keys)
        if taken := [column for column in added if column in tokens and column != "speaker"]:
            raise InputError(
                f"{name} has a column {taken[0]!r}, and so have the tokens. Rename or remove it."
            )
        ours, codes = _distinct_keys(tokens, keys)
        found = pd.MultiIndex.from_frame(table[keys]).get_indexer(pd.MultiIndex.from_frame(ours))
        unmatched, rows = ours[found < 0].drop_duplicates(), found.astype(np.int32)[codes]
        if np.all(rows < 0):
            raise InputError(
                f"{name} matches no token: it has {_named(table[keys])}, and the corpus has "
                f"{_named(unmatched)}. Spell them alike."
            )
        if len(unmatched):
            warnings.warn(
                f"{name} has no row for {_named(unmatched)}, so {np.sum(rows < 0):,} tokens have "
                "no values from it.",
                SemaphoneWarning,
                stacklevel=2,
            )
        if "speaker" in added:
            tokens = tokens.assign(speaker=_speakers(added.pop("speaker"), rows, tokens["speaker"]))
        values = added.reset_index(drop=True).reindex(rows).set_axis(tokens.index)
        tokens = tokens.assign(**values)
    return tokens


def _keys(table: pd.DataFrame) -> list[str]:
    keys = [key for key in _KEYS if key in table]
    return [key for key in keys if key != "speaker"] if "recording" in keys else keys


def _distinct_keys(tokens: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the packed tokens' combinations of the keys, and which of them each token has."""
    columns = [tokens["audio" if key == "recording" else key].array for key in keys]
    sizes = [len(values.categories) for values in columns]
    codes, distinct = pd.factorize(np.ravel_multi_index([one.codes for one in columns], sizes))
    places = zip(keys, columns, np.unravel_index(distinct, sizes), strict=True)
    ours = pd.DataFrame({key: values.categories[at] for key, values, at in places})
    return ours.assign(**{key: ours[key].map(_stem) for key in keys if key == "recording"}), codes


def _speakers(named: pd.Series, rows: np.ndarray, before: pd.Series) -> pd.Categorical:
    """Return the speaker that each token's row names, or else the one that it had."""
    given = (rows >= 0) & named.ne("").to_numpy()[rows]
    codes = np.where(given, rows, before.array.codes.astype(np.int32) + len(named))
    return from_codes([*named, *before.array.categories], codes)


def _stem(path: str) -> str:
    return recording_name(PurePath(path).name)


def _named(keys: pd.DataFrame) -> str:
    shown = ", ".join(repr(" ".join(row)) for row in keys.head(5).values) or "(none)"
    more = f" and {len(keys) - 5:,} more" if len(keys) > 5 else ""
    return f"{' and '.join(keys.columns)} {shown}{more}"
