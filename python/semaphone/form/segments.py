"""Turning each token's samples into a row of a matrix, a batch of recordings at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_columns
from semaphone.execution.stages import run_rows
from semaphone.io.audio import audio_info, read_segments

RATE_HZ = 16000
_TASK_TOKENS = 256

Transform = Callable[[list[np.ndarray]], np.ndarray]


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
) -> np.ndarray:
    """Return ``(tokens, *shape)``: a transform of the tokens' samples, each file opened once.

    The transform, which is a stage's function, gets ``at_once`` tokens a call. ``margin_s`` adds
    that much sound on both sides, and silence beyond a recording's edges.
    """
    located = locate_segments(tokens)
    task = partial(_transform_tokens, transform, shape, at_once, margin_s)
    if located.empty:
        return task(located)
    return run_rows(task, located, _tasks, label=label, file_column="audio", jobs=jobs)


def _tasks(located: pd.DataFrame) -> list[np.ndarray]:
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
    located: pd.DataFrame,
) -> np.ndarray:
    recordings: dict[tuple[str, int], list[int]] = {}
    for row, key in enumerate(zip(located["audio"].tolist(), located["channel"], strict=True)):
        recordings.setdefault(key, []).append(row)
    starts, ends = located["start"].to_numpy(), located["end"].to_numpy()
    segments = []
    for (path, channel), rows in recordings.items():
        try:
            segments += _read(path, channel or None, starts[rows], ends[rows], margin_s)
        except InputError as error:
            raise RecordingError(str(error), path) from error
    order = [row for rows in recordings.values() for row in rows]
    result = np.empty((len(order), *shape), dtype=np.float32)
    for first in range(0, len(order), at_once):
        result[order[first : first + at_once]] = transform(segments[first : first + at_once])
    return result


def _read(
    path: str, channel: int | None, starts: np.ndarray, ends: np.ndarray, margin_s: float
) -> list[np.ndarray]:
    if not margin_s:
        return read_segments(path, starts, ends, channel=channel, rate=RATE_HZ)
    margin = round(margin_s * RATE_HZ)
    first, last = np.round(starts * RATE_HZ).astype(int), np.round(ends * RATE_HZ).astype(int)
    before = np.clip(first, 0, margin)
    after = np.clip(int(audio_info(path).duration * RATE_HZ) - last, 0, margin)
    segments = read_segments(
        path, (first - before) / RATE_HZ, (last + after) / RATE_HZ, channel=channel, rate=RATE_HZ
    )
    return [
        np.pad(segment, (margin - left, margin - right))
        for segment, left, right in zip(segments, before, after, strict=True)
    ]
