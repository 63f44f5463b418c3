"""Joining a user's facts about speakers, words or recordings to the token table."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TypeAlias

import numpy as np
import pandas as pd

from semaphone.corpus.folders.discovery import path_endings, recording_name
from semaphone.corpus.labels import plain_word
from semaphone.corpus.roles import find_role
from semaphone.errors import InputError, SemaphoneWarning
from semaphone.io.cell_types import as_text, warn_of_stray_text
from semaphone.io.tables import TableSource, read_table

Metadata: TypeAlias = TableSource | Sequence[TableSource] | None

_KEYS = ("recording", "speaker", "word")


@dataclass(frozen=True)
class MetadataTable:
    """A table's ``keys`` and the columns ``added`` by it. ``name`` is for messages.

    One with ``recording`` and a speaker's column says who speaks where, in ``stated``.
    """

    name: str
    keys: pd.DataFrame
    added: pd.DataFrame
    stated: pd.Series | None

    def join(self, tokens: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
        """Add the columns to packed tokens. ``names`` has each recording's name in the corpus."""
        if taken := [column for column in self.added if column in tokens]:
            raise InputError(
                f"{self.name} has a column {taken[0]!r}, and so have the tokens. Rename or "
                "remove it."
            )
        ours, codes = _distinct_keys(tokens, list(self.keys))
        if "recording" in ours:
            meant = self._recordings(names)
            ours["recording"] = [meant.get(path, names[path]) for path in ours["recording"]]
            self._check_namesakes(meant, names)
        found = pd.MultiIndex.from_frame(self.keys).get_indexer(pd.MultiIndex.from_frame(ours))
        unmatched, rows = ours[found < 0].drop_duplicates(), found.astype(np.int32)[codes]
        if np.all(rows < 0):
            raise InputError(
                f"{self.name} matches no token: it has {_named(self.keys)}, and the corpus has "
                f"{_named(unmatched)}. Spell them alike."
            )
        if len(unmatched):
            warnings.warn(
                f"{self.name} has no row for {_named(unmatched)}, so {np.sum(rows < 0):,} tokens "
                "have no values from it.",
                SemaphoneWarning,
                stacklevel=2,
            )
        return tokens.assign(**self.added.reindex(rows).set_axis(tokens.index))

    def speakers(self, names: Mapping[str, str]) -> dict[str, str]:
        """Return the speaker that the table gives each recording's path, where it gives one."""
        if self.stated is None:
            return {}
        of = dict(zip(self.keys["recording"], self.stated, strict=True))
        return {path: of[key] for path, key in self._recordings(names).items() if of[key]}

    def _recordings(self, names: Mapping[str, str]) -> dict[str, str]:
        """Return the key that means each recording: the longest ending of its path."""
        keys = set(self.keys["recording"])
        meant = {}
        for path in names:
            endings = path_endings(recording_name(PurePath(path).as_posix()))
            if key := next((ending for ending in endings if ending in keys), None):
                meant[path] = key
        # A table made on another computer has other folders above the corpus.
        longer = [(end, key) for key in keys - set(meant.values()) for end in path_endings(key)]
        uses, key_of = Counter(end for end, _ in longer), dict(longer)
        own = {path: path_endings(name)[0] for path, name in names.items() if path not in meant}
        return meant | {path: key_of[name] for path, name in own.items() if uses[name] == 1}

    def _check_namesakes(self, meant: Mapping[str, str], names: Mapping[str, str]) -> None:
        key, uses = next(iter(Counter(meant.values()).most_common(1)), ("", 0))
        if uses > 1:
            one, other = [names[path] for path in meant if meant[path] == key][:2]
            found = f"{self.name} has the recording {key!r}, which fits both {one} and {other}."
            if self.stated is not None:
                raise InputError(f"{found} Write the folder too, to say whose it is.")
            message = f"{found} Its row applies to all of that name; write the folder too for one."
            warnings.warn(message, SemaphoneWarning, stacklevel=2)


def read_metadata(metadata: Metadata, speaker: str | None = None) -> list[MetadataTable]:
    """Read and check each metadata table. ``speaker`` may name a column of one."""
    if metadata is None:
        return []
    sources = [metadata] if isinstance(metadata, str | PurePath | pd.DataFrame) else metadata
    return [_read(source, speaker) for source in sources]


def _read(source: TableSource, speaker: str | None) -> MetadataTable:
    name = "The metadata table" + ("" if isinstance(source, pd.DataFrame) else f" {source}")
    table = read_table(source, text=_KEYS, what="metadata table")
    if not isinstance(source, pd.DataFrame):
        warn_of_stray_text(table.drop(columns=list(_KEYS), errors="ignore"), name)
    if column := _speaker_column(table, speaker):
        table["speaker"] = as_text(table[column]).str.normalize("NFC")
        if column != "speaker" and "recording" not in table:
            del table[column]
    if "word" in table:
        table["word"] = table["word"].map(plain_word)
    if "recording" in table:
        written = table["recording"].str.replace("\\", "/")
        table["recording"] = [path_endings(recording_name(path))[0] for path in written]
    table = table.drop_duplicates(ignore_index=True)
    stated = table.pop("speaker") if {"recording", "speaker"} <= set(table) else None
    if not (keys := [key for key in _KEYS if key in table]):
        raise InputError(
            f"{name} needs a column 'speaker', 'word' or 'recording' to be joined by. "
            f"Its columns are: {', '.join(table.columns)}."
        )
    if len(twice := table[table.duplicated(keys)]):
        raise InputError(
            f"{name} has differing rows for {_named(twice[keys].head(1))}. Keep one of them."
        )
    return MetadataTable(name, table[keys], table.drop(columns=keys), stated)


def _speaker_column(table: pd.DataFrame, given: str | None) -> str | None:
    if "speaker" in table:
        return "speaker"
    # In a list of words, 'subject' is a fact about each word.
    if "word" in table and "recording" not in table and table["word"].is_unique:
        return None
    if given in table and ("recording" in table or find_role([given], "speaker")):
        return given
    return find_role(table.columns, "speaker") or (given if given in table else None)


def _distinct_keys(tokens: pd.DataFrame, keys: Iterable[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the packed tokens' combinations of the keys, and which of them each token has."""
    columns = [tokens["audio" if key == "recording" else key].array for key in keys]
    sizes = [len(values.categories) for values in columns]
    codes, distinct = pd.factorize(np.ravel_multi_index([one.codes for one in columns], sizes))
    places = zip(keys, columns, np.unravel_index(distinct, sizes), strict=True)
    return pd.DataFrame({key: values.categories[at] for key, values, at in places}), codes


def _named(keys: pd.DataFrame) -> str:
    shown = ", ".join(repr(" ".join(row)) for row in keys.head(5).values) or "(none)"
    more = f" and {len(keys) - 5:,} more" if len(keys) > 5 else ""
    return f"{' and '.join(keys.columns)} {shown}{more}"
