"""Checking a user's token table, and filling in the columns that it lacks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from semaphone.corpus import covariates, exclusions
from semaphone.corpus.derived_columns import FLAGS, add_covariates, add_duration
from semaphone.corpus.folders.intervals import column, strings
from semaphone.corpus.labels import Kind, describe_label, with_capitals
from semaphone.corpus.packing import REPEATED, compress, decompress, recording_slices, rows_of
from semaphone.corpus.repeats import mark_repeats
from semaphone.corpus.speakers.assignment import as_speakers, speaker_column
from semaphone.corpus.speakers.channels import CHANNEL_COUNT
from semaphone.corpus.table_recordings import ListedRecordings, find_listed
from semaphone.errors import InputError
from semaphone.execution.cache import current_cache
from semaphone.execution.stages import run_once
from semaphone.io.arrow_memory import release_memory
from semaphone.io.cell_types import as_flags, as_numbers, from_codes, warn_of_stray_text
from semaphone.io.tables import TableSource, read_table

REQUIRED = ("audio", "word", "start", "end")
_MAY_BE_MISSING = ("previous_phone", "next_phone", "phone")
_TEXT = ("audio", "word", "word_as_written", "token_id", "speaker", "context", *_MAY_BE_MISSING)
_NUMBERS = ("start", "end", "duration", "speaking_rate", "channel")


class ReadTokens(NamedTuple):
    """Packed tokens before their speakers are settled, and what was left out.

    ``names`` has each recording's name by its path, and ``speaker_column`` the labels' source.
    """

    table: pd.DataFrame
    excluded: pd.DataFrame
    names: dict[str, str]
    speaker_column: str | None = None


def read_token_table(
    source: TableSource, speaker: str | None, count_channels: bool, jobs: int | None
) -> ReadTokens:
    """Read a token table, and add its derived columns.

    The table may fill half the memory, so it is changed in place, a column at a time.
    """
    if isinstance(source, pd.DataFrame):
        what, base = "The token table", Path.cwd()
        table = _read(source, what)
    else:
        what, base = f"The token table {source}", Path(source).absolute().parent
        table = _read_file(Path(source), what)
        warn_of_stray_text(table.drop(columns=list(_TEXT), errors="ignore"), what)
    found, recording = find_listed(table["audio"].array, base, jobs)
    table["audio"] = from_codes(found.paths, recording)
    labels = speaker_column(table, speaker)
    unnamed = from_codes([""], np.zeros(len(table), np.int8))
    table["speaker"] = as_speakers(table[labels]) if labels else unnamed
    order = _spoken_order(table, recording)
    if (order[1:] < order[:-1]).any():
        keep_rows(table, order)
        recording = recording[order]
    del order

    repeats = {exclusions.REPEATED_ROW: mark_repeats(table, recording, found.originals, what)}
    kept, repeated = exclusions.split_off(table, repeats)
    if not kept.all():
        keep_rows(table, kept)
        recording = recording[kept]
    add_duration(table, what)
    add_covariates(table, recording, what)
    reasons = {exclusions.NO_AUDIO: found.absent[recording]} | _respell_words(table)
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    reasons |= exclusions.outside_audio(start, end, found.duration[recording])
    kept, excluded = exclusions.split_off(table, reasons)
    if not (kept := kept & ~found.damaged[recording]).all():
        keep_rows(table, kept)
        recording = recording[kept]
    table["sample_rate"] = found.sample_rate[recording]
    _add_ids(table, found, recording)
    if count_channels:
        table[CHANNEL_COUNT] = found.channels[recording]
    elif "channel" in table:
        _check_channels(table, found.channels[recording], what)
    excluded = pd.concat([found.unreadable, repeated, excluded], ignore_index=True)
    return ReadTokens(table, excluded, dict(zip(found.paths, found.names, strict=True)), labels)


def _read_file(path: Path, what: str) -> pd.DataFrame:
    if not current_cache():
        return _read(path, what)
    label = "Reading the token table"
    return decompress(
        [run_once(_read_compressed, path, what, label=label, files=[path.absolute()])]
    )


def _read_compressed(path: Path, what: str) -> bytes:
    return compress(_read(path, what))


def _read(source: TableSource, what: str) -> pd.DataFrame:
    table = read_table(
        source,
        required=REQUIRED,
        text=_TEXT,
        optional=_NUMBERS + FLAGS,
        repeated=REPEATED,
        what="token table",
    )
    if table.empty:
        raise InputError(f"{what} has no rows. Give it a row for each spoken word.")
    for name in table.columns.intersection(_NUMBERS):
        table[name] = as_numbers(table[name], what)
    for name in table.columns.intersection(_MAY_BE_MISSING):
        table[name] = table[name].mask(table[name].isin(["", "NA"]))
    for name in table.columns.intersection(FLAGS):
        table[name] = as_flags(table[name], what)
    if (backwards := table["end"] < table["start"]).any():
        row = table[backwards].iloc[0]
        raise InputError(
            f"{what} has {row['word']!r} from {row['start']} to {row['end']} s in data row "
            f"{row.name + 1}, which ends before it starts. 'end' is a time, not a duration."
        )
    return table


def keep_rows(table: pd.DataFrame, rows: np.ndarray) -> None:
    """Keep some rows, given by position or marked, and never hold two copies of the table."""
    columns = {name: table.pop(name).array for name in list(table)}
    table.drop(index=table.index, inplace=True)
    for name in list(columns):
        table[name] = columns.pop(name)[rows]
        release_memory()


def _spoken_order(table: pd.DataFrame, recording: np.ndarray) -> np.ndarray:
    """Sort by recording and time, in a way that does not depend on the rows' own order.

    Only their order can place words without a start, and several without duration at one instant.
    """
    start = table["start"].to_numpy()
    timed = table["end"].to_numpy() > start
    rank = timed.astype(np.int8)
    if (unplaced := np.isnan(start)).any():
        known = pd.DataFrame({"start": start, "timed": np.where(unplaced, np.nan, timed)})
        before = known.groupby([recording, table["speaker"].array.codes]).ffill()
        start = before["start"].fillna(-np.inf).to_numpy()
        rank[unplaced & before["timed"].eq(1)] = 2
    order = np.lexsort((rank, start, recording))
    follows = timed[order[1:]] & timed[order[:-1]]
    for key in (start, recording):
        follows &= key[order[1:]] == key[order[:-1]]
    tied = np.append(follows, False) | np.append(False, follows)
    if tied.any():
        marked = np.zeros(len(table), bool)
        marked[order[tied]] = True
        rows = rows_of(table, marked)
        keys = [name for name in ("token_id", "end", "speaker", "word") if name in rows]
        content = pd.util.hash_pandas_object(rows.astype("str"), index=False)
        rows = rows[["start", *keys]].assign(recording=recording[marked], content=content)
        order[tied] = rows.sort_values(["recording", "start", *keys, "content"]).index
    return order


def _respell_words(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Spell the words as the token table does, and mark by reason the rows that are no tokens."""
    written = table["word"].array
    described = [describe_label(label) for label in written.categories.tolist()]
    kinds = np.array([label.kind for label in described], np.int8)[written.codes]
    table["word"] = from_codes([label.word for label in described], written.codes)
    if "word_as_written" not in table:
        cased = [*map(with_capitals, described)]
        words = "".join(label.written for label in described if label.kind == Kind.WORD)
        cased = [*map(str.lower, cased)] if words == words.upper() else cased
        table["word_as_written"] = from_codes(cased, written.codes)
    return {
        exclusions.NOISE: kinds == Kind.NOISE,
        exclusions.UNKNOWN_WORD: kinds == Kind.UNKNOWN,
        exclusions.NO_WORD: kinds > Kind.NOISE,
        exclusions.UNTIMED: ~(table["end"] > table["start"]).to_numpy(),
    }


def _add_ids(table: pd.DataFrame, found: ListedRecordings, recording: np.ndarray) -> None:
    given = table.get("token_id")
    if given is None or given.eq("").any():
        names, start = strings(found.names), table["start"].to_numpy()
        parts = [
            covariates.token_ids(names, recording[rows], start[rows])
            for rows in recording_slices(recording)
        ]
        ids = pd.Series(column(pa.chunked_array(parts)))
        table["token_id"] = ids if given is None else given.mask(given.eq(""), ids)


def _check_channels(table: pd.DataFrame, channels: np.ndarray, what: str) -> None:
    given = table["channel"].fillna(0)
    if (wrong := (given < 0) | (given > channels) | (given % 1 != 0)).any():
        row = table[wrong].iloc[0]
        raise InputError(
            f"{what} asks for channel {row['channel']:g} of {row['audio']}, which has no such "
            "channel. Channels count from 1; if the column means something else, rename it."
        )
    table["channel"] = given.astype(np.int32)
