"""Checking a user's token table, and filling in the columns that it lacks."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from semaphone.corpus import covariates, exclusions
from semaphone.corpus.folders.channels import ChannelChoice, choose_channel
from semaphone.corpus.folders.intervals import Intervals, column, strings
from semaphone.corpus.folders.speech import describe_speech
from semaphone.corpus.labels import Kind, describe_label, with_capitals
from semaphone.corpus.packing import REPEATED, compress, decompress, recording_slices, rows_of
from semaphone.corpus.table_recordings import Recordings, find_listed
from semaphone.errors import InputError, SemaphoneWarning
from semaphone.execution.cache import current_cache
from semaphone.execution.stages import run_once
from semaphone.io.arrow_memory import release_memory
from semaphone.io.cell_types import as_numbers, from_codes, warn_of_stray_text
from semaphone.io.tables import TableSource, read_table

REQUIRED = ("audio", "word", "start", "end")
_MAY_BE_MISSING = ("previous_phone", "next_phone", "phone")
_TEXT = ("audio", "word", "word_as_written", "token_id", "speaker", "context", *_MAY_BE_MISSING)
_NUMBERS = ("start", "end", "duration", "speaking_rate", "channel")
_FLAGS = ("pause_before", "pause_after", "turn_change")
_FROM_NEIGHBOURS = ("context", "speaking_rate", *_FLAGS)
_FLAG_SPELLINGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai"), True)
_FLAG_SPELLINGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux"), False)
# Rows that typically lie further apart than this are a selection of words, not running speech.
_SELECTION_GAP_S = 1.0


def read_token_table(
    source: TableSource, channel: ChannelChoice, jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a packed token table with its derived columns, and the rows that were left out.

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
    table["speaker"] = _speakers(table, found, recording)
    order = _spoken_order(table, recording)
    if (order[1:] < order[:-1]).any():
        _keep(table, order)
        recording = recording[order]
    del order

    _add_covariates(table, recording, what)
    reasons = {exclusions.NO_AUDIO: found.absent[recording]} | _respell_words(table)
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    reasons |= exclusions.outside_audio(start, end, found.duration[recording])
    kept, excluded = exclusions.split_off(table, reasons)
    if not (kept := kept & ~found.damaged[recording]).all():
        _keep(table, kept)
        recording = recording[kept]
    table["sample_rate"] = found.sample_rate[recording]
    _add_ids(table, found, recording)
    _add_channels(table, channel, found.channels[recording], what)
    return table, pd.concat([found.unreadable, excluded], ignore_index=True)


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
        optional=_NUMBERS + _FLAGS,
        repeated=REPEATED,
        what="token table",
    )
    if table.empty:
        raise InputError(f"{what} has no rows. Give it a row for each spoken word.")
    for name in table.columns.intersection(_NUMBERS):
        table[name] = as_numbers(table[name], what)
    for name in table.columns.intersection(_MAY_BE_MISSING):
        table[name] = table[name].mask(table[name].isin(["", "NA"]))
    for name in table.columns.intersection(_FLAGS):
        if not pd.api.types.is_bool_dtype(table[name]):
            flags = table[name].astype("str").str.lower().map(_FLAG_SPELLINGS).astype("boolean")
            if len(wrong := table[name][flags.isna() & table[name].notna()]):
                raise InputError(
                    f"{what} has {str(wrong.iloc[0])!r} in column {name!r}, data row "
                    f"{wrong.index[0] + 1}. Write TRUE or FALSE there, or rename the column."
                )
            table[name] = flags if flags.hasnans else flags.astype(bool)
    if (backwards := table["end"] < table["start"]).any():
        row = table[backwards].iloc[0]
        raise InputError(
            f"{what} has {row['word']!r} from {row['start']} to {row['end']} s in data row "
            f"{row.name + 1}, which ends before it starts. 'end' is a time, not a duration."
        )
    return table


def _keep(table: pd.DataFrame, rows: np.ndarray) -> None:
    """Keep some rows, given by position or marked, and never hold two copies of the table."""
    columns = {name: table.pop(name).array for name in list(table)}
    table.drop(index=table.index, inplace=True)
    for name in list(columns):
        table[name] = columns.pop(name)[rows]
        release_memory()


def _speakers(table: pd.DataFrame, found: Recordings, recording: np.ndarray) -> pd.Categorical:
    """Return the speakers as given, and from the folders where a cell is empty."""
    if "speaker" not in table:
        return from_codes(found.speakers, recording)
    given = table["speaker"].array
    blank = (given.categories == "")[given.codes]
    codes = np.where(blank, recording + len(given.categories), given.codes)
    return from_codes([*given.categories.str.normalize("NFC"), *found.speakers], codes)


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


def _add_covariates(table: pd.DataFrame, recording: np.ndarray, what: str) -> None:
    if "duration" not in table or table["duration"].hasnans:
        lengths = np.round(table["end"] - table["start"], 9)
        table["duration"] = table.get("duration", lengths).fillna(lengths)
    missing = [name for name in _FROM_NEIGHBOURS if name not in table]
    if not missing or "phone" in table:
        return
    if not _is_selection(rows for rows, _ in _voices(table, recording)):
        derived = [_derived(*part, missing) for part in _voices(table, recording)]
        for name in missing:
            table[name] = pd.concat([part.pop(name) for part in derived], ignore_index=True)
    elif "context" in missing:
        table["context"] = pd.Series("", table.index, "str")
        warnings.warn(
            f"{what} lists scattered words rather than running speech, so contexts, pauses and "
            "speaking rate cannot be derived. Add those columns, or select rows from the table "
            "that 'semaphone tokens' writes.",
            SemaphoneWarning,
            stacklevel=2,
        )


def _voices(table: pd.DataFrame, recording: np.ndarray) -> Iterator[tuple[Intervals, np.ndarray]]:
    """Yield the words of some recordings at a time, and each voice's recording."""
    word, speaker = table["word"].array, table["speaker"].array.codes
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    for rows in recording_slices(recording):
        code, used = pd.factorize(word.codes[rows])
        voice, pairs = pd.factorize(recording[rows].astype(np.int64) << 32 | speaker[rows])
        labels = word.categories[used].tolist()
        yield Intervals.in_spoken_order(labels, voice, code, start[rows], end[rows]), pairs >> 32


def _derived(rows: Intervals, recording_of_voice: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Return columns for all rows. Those of a row that is no word are never used."""
    speech = describe_speech(rows, recording_of_voice)
    if not (speech.rows.start < speech.rows.end)[~speech.no_token[exclusions.NOISE]].any():
        blank = {"context": "", "speaking_rate": np.nan}
        return pd.DataFrame({name: blank.get(name, False) for name in names}, range(len(rows)))
    place = np.zeros(len(rows), int)
    place[speech.rows.row] = np.arange(len(speech.rows))
    return speech.table[names].take(place)


def _is_selection(parts: Iterator[Intervals]) -> bool:
    voices = gaps = long_gaps = 0
    for rows in parts:
        between = (rows.start[1:] - rows.end[:-1])[np.diff(rows.voice) == 0]
        voices += rows.voice.max() + 1
        gaps += np.sum(~np.isnan(between))
        long_gaps += np.sum(between > _SELECTION_GAP_S)
    # Most recordings then have a single row, or rows far apart.
    return bool(gaps < voices / 2 or long_gaps > gaps / 2)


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


def _add_ids(table: pd.DataFrame, found: Recordings, recording: np.ndarray) -> None:
    given = table.get("token_id")
    if given is None or given.eq("").any():
        names, start = strings(found.names), table["start"].to_numpy()
        parts = [
            covariates.token_ids(names, recording[rows], start[rows])
            for rows in recording_slices(recording)
        ]
        ids = pd.Series(column(pa.chunked_array(parts)))
        table["token_id"] = ids if given is None else given.mask(given.eq(""), ids)


def _add_channels(
    table: pd.DataFrame, choice: ChannelChoice, channels: np.ndarray, what: str
) -> None:
    if choice is not None:
        chosen = np.zeros(len(table), np.int32)
        voices = table.groupby(["audio", "speaker"], sort=False).indices
        speakers: dict[str, list[str]] = {}
        for audio, speaker in sorted(voices, key=lambda voice: voices[voice][0]):
            speakers.setdefault(audio, []).append(speaker)
        for (audio, speaker), rows in voices.items():
            count = channels[rows[0]]
            chosen[rows] = choose_channel(choice, audio, count, speaker, speakers[audio])
        table["channel"] = chosen
    elif "channel" in table:
        given = table["channel"].fillna(0)
        if (wrong := (given < 0) | (given > channels) | (given % 1 != 0)).any():
            row = table[wrong].iloc[0]
            raise InputError(
                f"{what} asks for channel {row['channel']:g} of {row['audio']}, which has no such "
                "channel. Channels count from 1; if the column means something else, rename it."
            )
        table["channel"] = given.astype(np.int32)
