"""Turning each token's samples into a row of a matrix, a batch of recordings at a time."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from semaphone.corpus.audio import audio_info, read_segments
from semaphone.runtime.errors import InputError, require_columns
from semaphone.runtime.executor import parallel_map

RATE_HZ = 16000
_BATCH_TOKENS = 128


def segment_lengths(tokens: pd.DataFrame) -> np.ndarray:
    """Return each token's number of samples at 16 kHz."""
    require_columns(tokens.columns, ["start", "end"], "The token table")
    times = tokens[["start", "end"]].to_numpy(dtype=float)
    if not np.isfinite(times).all():
        raise InputError("Some tokens have no start or end time. Fill these in or remove the rows.")
    return np.diff(np.round(times * RATE_HZ).astype(int), axis=1).ravel()


def map_segments(
    transform: Callable[[list[np.ndarray]], np.ndarray],
    tokens: pd.DataFrame,
    shape: tuple[int, ...],
    *,
    label: str,
    jobs: int | None,
    at_once: int = 256,
    margin_s: float = 0.0,
) -> np.ndarray:
    """Return ``(tokens, *shape)``: a transform of the tokens' samples, each file opened once.

    The transform gets ``at_once`` tokens a call. ``margin_s`` adds that much sound on both sides,
    and silence beyond a recording's edges.
    """
    require_columns(tokens.columns, ["audio", "start", "end"], "The token table")
    starts, ends = tokens["start"].to_numpy(dtype=float), tokens["end"].to_numpy(dtype=float)
    result = np.empty((len(tokens), *shape), dtype=np.float32)

    def run(recordings: list[tuple[str, int | None, np.ndarray]]) -> None:
        segments = [
            segment
            for path, channel, rows in recordings
            for segment in _read(path, channel, starts[rows], ends[rows], margin_s)
        ]
        rows = np.concatenate([rows for *_, rows in recordings])
        for first in range(0, len(rows), at_once):
            part = slice(first, first + at_once)
            result[rows[part]] = transform(segments[part])

    parallel_map(run, _batches(tokens), label=label, jobs=jobs)
    return result


def _batches(tokens: pd.DataFrame) -> list[list[tuple[str, int | None, np.ndarray]]]:
    channels = tokens["channel"] if "channel" in tokens else [None] * len(tokens)
    recordings: dict[tuple[str, int | None], list[int]] = {}
    for row, (path, channel) in enumerate(zip(tokens["audio"], channels, strict=True)):
        recordings.setdefault((str(path), None if pd.isna(channel) else channel), []).append(row)
    batches: list[list[tuple[str, int | None, np.ndarray]]] = []
    filled = _BATCH_TOKENS
    for (path, channel), rows in recordings.items():
        if filled >= _BATCH_TOKENS:
            batches.append([])
            filled = 0
        batches[-1].append((path, channel, np.array(rows)))
        filled += len(rows)
    return batches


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
