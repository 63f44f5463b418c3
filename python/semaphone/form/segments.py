"""Turning each token's samples into a row of a matrix, a batch of recordings at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_columns
from semaphone.execution.stages import run_rows
from semaphone.io.audio import AudioInfo, audio_info, read_segments

RATE_HZ = 16000
#: An anti-aliasing filter weakens what lies above this share of a sample rate.
USABLE_SHARE = 0.45
_TASK_TOKENS = 256
_LAST_BIT = 2.0**-15

Transform = Callable[..., np.ndarray]


class RecordingError(InputError):
    """A recording's samples cannot be read. The arguments are the message and the path."""

    def __str__(self) -> str:
        return str(self.args[0])


def segment_lengths(tokens: pd.DataFrame) -> np.ndarray:
    """Return each token's number of samples at 16 kHz."""
    require_columns(tokens.columns, ["start", "end"], "The token table")
    times = tokens[["start", "end"]].to_numpy(dtype=float)
    if not np.isfinite(times).all():
        raise InputError("Some tokens have no start or end time. Fill these in or remove the rows.")
    return np.diff(np.round(times * RATE_HZ).astype(int), axis=1).ravel()


def locate_segments(tokens: pd.DataFrame) -> pd.DataFrame:
    """Return what a token's samples depend on: ``audio``, ``channel``, ``start`` and ``end``."""
    require_columns(tokens.columns, ["audio", "start", "end"], "The token table")
    numbers = tokens.reindex(columns=["channel", "start", "end"]).fillna({"channel": 0})
    located = numbers.astype({"channel": int, "start": float, "end": float})
    return located.assign(audio=list(map(str, tokens["audio"]))).reset_index(drop=True)


def map_segments(
    transform: Transform,
    tokens: pd.DataFrame,
    shape: tuple[int, ...],
    *,
    label: str,
    jobs: int | None,
    at_once: int = 256,
    margin_s: float = 0.0,
    rate: int | None = RATE_HZ,
    settings: np.ndarray | None = None,
) -> np.ndarray:
    """Return ``(tokens, *shape)``: a transform of the tokens' samples, each file opened once.

    The transform, which is a stage's function, gets ``at_once`` tokens a call. ``margin_s`` adds
    that much sound on both sides, and silence beyond a recording's edges. With ``rate=None`` the
    samples are at each recording's own rate, which the transform gets as ``rate``. If there are
    ``settings``, a number for each token, it gets those of its tokens too.
    """
    located = locate_segments(tokens)
    if settings is not None:
        located["settings"] = settings
    task = partial(_transform_tokens, transform, shape, at_once, margin_s, rate)
    if located.empty:
        return task(located)
    return run_rows(task, located, by_recordings, label=label, file_column="audio", jobs=jobs)


def frame_onsets(segments: list[np.ndarray], width: int, steps: int) -> np.ndarray:
    """Return (segments, steps): where evenly spread windows begin in the joined segments."""
    lengths = np.array([len(segment) for segment in segments])
    within = np.round((lengths - width)[:, None] * np.linspace(0, 1, steps)).astype(int)
    return within + (np.cumsum(lengths) - lengths)[:, None]


def frames_of(segments: list[np.ndarray], width: int, steps: int) -> np.ndarray:
    """Return (segments, steps, width): evenly spread frames, all NaN where a segment is silent."""
    windows = np.lib.stride_tricks.sliding_window_view(np.concatenate(segments), width)
    frames = windows[frame_onsets(segments, width, steps)]
    frames[[np.abs(segment).max() <= _LAST_BIT for segment in segments]] = np.nan
    return frames


def sample_rates(tokens: pd.DataFrame) -> np.ndarray:
    """Return the sample rate of each token's recording, or 16 kHz where it cannot be known."""
    if "sample_rate" in tokens:
        return tokens["sample_rate"].to_numpy(float, na_value=RATE_HZ)
    codes, paths = pd.factorize(tokens["audio"])
    return np.array([_rate_if_readable(path) for path in paths], float)[codes]


@contextmanager
def naming_recording(path: str) -> Iterator[None]:
    """Turn a failure to read a recording into a `RecordingError`."""
    try:
        yield
    except InputError as error:
        raise RecordingError(str(error), path) from error


def by_recordings(located: pd.DataFrame) -> list[np.ndarray]:
    """Divide tokens into tasks, with all those of a recording in one."""
    tasks: list[list[np.ndarray]] = []
    filled = _TASK_TOKENS
    for rows in located.groupby("audio").indices.values():
        if filled >= _TASK_TOKENS:
            tasks.append([])
            filled = 0
        tasks[-1].append(rows)
        filled += len(rows)
    return [np.concatenate(task) for task in tasks]


def _transform_tokens(
    transform: Transform,
    shape: tuple[int, ...],
    at_once: int,
    margin_s: float,
    rate: int | None,
    located: pd.DataFrame,
) -> np.ndarray:
    recordings: dict[tuple[str, int], list[int]] = {}
    paths, channels = located["audio"].tolist(), located["channel"].tolist()
    for row, key in enumerate(zip(paths, channels, strict=True)):
        recordings.setdefault(key, []).append(row)
    starts, ends = located["start"].to_numpy(), located["end"].to_numpy()
    by_rate: dict[int, tuple[list[int], list[np.ndarray]]] = {}
    for (path, channel), rows in recordings.items():
        with naming_recording(path):
            info = None if rate else audio_info(path)
            own = info.sample_rate if info else rate or RATE_HZ
            order, segments = by_rate.setdefault(own, ([], []))
            order += rows
            times = starts[rows], ends[rows]
            segments += read_with_margin(path, channel, *times, margin_s, own, info)
    result = np.empty((len(located), *shape), dtype=np.float32)
    for own, (order, segments) in by_rate.items():
        for first in range(0, len(order), at_once):
            rows, given = order[first : first + at_once], {} if rate else {"rate": own}
            if "settings" in located:
                given["settings"] = located["settings"].to_numpy()[rows]
            result[rows] = transform(segments[first : first + at_once], **given)
    return result


def read_with_margin(
    path: str,
    channel: int,
    starts: np.ndarray,
    ends: np.ndarray,
    margin_s: float,
    rate: int,
    info: AudioInfo | None = None,
) -> list[np.ndarray]:
    """Return each stretch with a margin on both sides, which is silent beyond the recording."""
    if not margin_s:
        return read_segments(path, starts, ends, channel=channel or None, rate=rate)
    margin = round(margin_s * rate)
    first, last = np.round(starts * rate).astype(int), np.round(ends * rate).astype(int)
    before = np.clip(first, 0, margin)
    after = np.clip(int((info or audio_info(path)).duration * rate) - last, 0, margin)
    segments = read_segments(
        path, (first - before) / rate, (last + after) / rate, channel=channel or None, rate=rate
    )
    for row in np.flatnonzero(np.minimum(before, after) < margin):
        segments[row] = np.pad(segments[row], (margin - before[row], margin - after[row]))
    return segments


def _rate_if_readable(path: str) -> int:
    try:
        return audio_info(path).sample_rate
    except InputError:  # A form may have been brought here without its recordings.
        return RATE_HZ
