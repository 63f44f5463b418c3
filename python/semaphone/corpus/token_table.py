"""Checking a user's token table, and filling in the columns that it lacks."""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from semaphone.corpus import covariates, exclusions
from semaphone.corpus.audio import AudioInfo, audio_info
from semaphone.corpus.channels import ChannelChoice, choose_channel
from semaphone.corpus.discovery import folder_speakers, recording_name
from semaphone.corpus.intervals import Intervals, column, strings
from semaphone.corpus.labels import Kind, describe_label
from semaphone.corpus.speech import describe_speech
from semaphone.runtime.cell_types import as_numbers, warn_of_stray_text
from semaphone.runtime.errors import InputError, SemaphoneWarning
from semaphone.runtime.executor import parallel_map
from semaphone.runtime.tables import TableSource, read_table

REQUIRED = ("audio", "word", "start", "end")
_MAY_BE_MISSING = ("previous_phone", "next_phone", "phone")
_TEXT = ("audio", "word", "token_id", "speaker", "context", *_MAY_BE_MISSING)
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
    """Return a token table with its derived columns, and the rows that were left out."""
    in_memory = isinstance(source, pd.DataFrame)
    what = "The token table" if in_memory else f"The token table {source}"
    table = read_table(
        source, required=REQUIRED, text=_TEXT, optional=_NUMBERS + _FLAGS, what="token table"
    )
    if table.empty:
        raise InputError(f"{what} has no rows. Give it a row for each spoken word.")
    table = _typed(table, what)
    if not in_memory:
        warn_of_stray_text(table.drop(columns=list(_TEXT), errors="ignore"), what)
    base = Path.cwd() if in_memory else Path(source).absolute().parent
    written, spellings = pd.factorize(table["audio"])
    merged, paths = pd.factorize(pd.Index([_absolute(path, base) for path in spellings]))
    recording, paths = merged[written], list(paths)
    table["audio"] = column(strings(paths).take(recording))
    infos = parallel_map(_probe, paths, label="Checking the recordings", jobs=jobs)
    absent = np.array([info is None for info in infos])
    # A row that names no recording, such as a total, must not change the others' names.
    names = np.full(len(paths), "", object)
    names[~absent] = _recording_names(
        [path for path, no in zip(paths, absent, strict=True) if not no]
    )
    fallback = column(strings(folder_speakers(names)).take(recording))
    table["speaker"] = table["speaker"].replace("", None) if "speaker" in table else None
    table["speaker"] = (
        table["speaker"].astype("str").str.normalize("NFC").fillna(pd.Series(fallback))
    )

    table, reasons = _with_covariates(table, recording, what)
    found = [info if isinstance(info, AudioInfo) else AudioInfo(1, 0, 0) for info in infos]
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    length = np.array([info.duration for info in found])[recording]
    reasons = {exclusions.NO_AUDIO: absent[recording]} | reasons
    damaged = np.array([isinstance(info, str) for info in infos])[recording]
    reasons |= exclusions.outside_audio(start, end, np.where(damaged, np.inf, length))
    kept, excluded = exclusions.split_off(table, reasons)
    unreadable = exclusions.files_aside(
        (exclusions.UNREADABLE, path, info)
        for path, info in zip(paths, infos, strict=True)
        if isinstance(info, str)
    )

    table["sample_rate"] = np.array([info.sample_rate for info in found], np.int32)[recording]
    order = np.flatnonzero(kept & ~damaged)
    order = order[np.lexsort((start[order], recording[order]))]
    if not np.array_equal(order, np.arange(len(table))):
        table = table.take(order).reset_index(drop=True)
    ids = table.get("token_id")
    if ids is None or ids.eq("").any():
        derived = column(covariates.token_ids(strings(names), recording[order], start[order]))
        table["token_id"] = derived if ids is None else ids.mask(ids.eq(""), pd.Series(derived))
    channels = np.array([info.channels for info in found])[recording[order]]
    table = _with_channels(table, channel, channels, what)
    return table, pd.concat([unreadable, excluded], ignore_index=True)


def _typed(table: pd.DataFrame, what: str) -> pd.DataFrame:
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


def _absolute(written: str, base: Path) -> str:
    if os.sep == "/" and "\\" in written and not (base / written).exists():
        written = written.replace("\\", "/")
    return os.path.normpath(base / os.path.expanduser(written))  # noqa: PTH111 (never raises)


def _recording_names(paths: list[str]) -> list[str]:
    root = os.path.commonpath([Path(path).parent for path in paths] or [Path()])
    stems = (os.path.splitext(path[len(root) :].lstrip(os.sep))[0] for path in paths)  # noqa: PTH122
    names = [recording_name(stem.replace(os.sep, "/")) for stem in stems]
    if len(set(names)) < len(names):
        return [name + Path(path).suffix for name, path in zip(names, paths, strict=True)]
    return names


def _probe(path: str) -> AudioInfo | str | None:
    """Return a recording's header, or what is wrong with it, or None if there is no such file."""
    if not Path(path).is_file():
        return None
    try:
        return audio_info(path)
    except InputError as error:
        return str(error)


def _with_covariates(
    table: pd.DataFrame, recording: np.ndarray, what: str
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Add the missing derived columns, and mark by reason the rows that are no tokens."""
    code, labels = pd.factorize(table["word"])
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    if "duration" not in table:
        table["duration"] = np.round(end - start, 9)
    missing = [name for name in _FROM_NEIGHBOURS if name not in table]
    if missing and "phone" not in table:
        speaker = pd.factorize(table["speaker"])[0]
        voice, pairs = pd.factorize(recording.astype(np.int64) << 32 | speaker)
        rows = Intervals.in_spoken_order(list(labels), voice, code, start, end)
        if _is_selection(rows):
            if "context" in missing:
                table["context"] = pd.Series("", table.index, "str")
                warnings.warn(
                    f"{what} lists scattered words rather than running speech, so contexts, "
                    "pauses and speaking rate cannot be derived. Add those columns, or select "
                    "rows from the table that 'semaphone tokens' writes.",
                    SemaphoneWarning,
                    stacklevel=2,
                )
        else:
            speech = describe_speech(rows, pairs >> 32)
            place = np.zeros(len(table), int)
            place[speech.rows.row] = np.arange(len(speech.rows))
            if len(speech.rows):
                table = table.join(speech.table[missing].take(place).reset_index(drop=True))
    described = [describe_label(label) for label in labels]
    kinds = np.array([label.kind for label in described])[code]
    table["word"] = column(strings([label.word for label in described]).take(code))
    return table, {
        exclusions.NOISE: kinds == Kind.NOISE,
        exclusions.UNKNOWN_WORD: kinds == Kind.UNKNOWN,
        exclusions.NO_WORD: kinds > Kind.NOISE,
        exclusions.UNTIMED: ~(end > start),
    }


def _is_selection(rows: Intervals) -> bool:
    gaps = (rows.start[1:] - rows.end[:-1])[np.diff(rows.voice) == 0]
    gaps = gaps[~np.isnan(gaps)]
    # Most recordings then have a single row, or rows far apart.
    voices = rows.voice.max() + 1
    return bool(len(gaps) < voices / 2 or np.median(gaps) > _SELECTION_GAP_S)


def _with_channels(
    table: pd.DataFrame, choice: ChannelChoice, channels: np.ndarray, what: str
) -> pd.DataFrame:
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
    return table
