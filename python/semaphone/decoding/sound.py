"""Spectrogram epochs around the phonemes of one speaker, or of one stretch of speech."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from semaphone.decoding.epochs import EPOCH_MS, Windows, epoch_offsets
from semaphone.decoding.scratch import stacked_rows
from semaphone.form.continuous import continuous_spectrogram
from semaphone.io.audio import audio_info, read_segments

SCALES = ("decibels", "power")
# The paper's 2,048-sample window and highest band suit this rate.
_HIGHEST_RATE_HZ = 22050
# Beyond the epochs, so that their first and last frames are whole.
_MARGIN_S = 0.2
# Unbroken speech is read in pieces of this many phonemes, about a quarter of an hour.
_PHONEMES_AT_ONCE = 10_000
_FLOOR = 1e-10


def analysis_rate(files: list[str]) -> int:
    """Return the rate at which every one of the recordings fills all bands."""
    return min(_HIGHEST_RATE_HZ, *(audio_info(file).sample_rate for file in files))


def sound_epochs(
    phonemes: pd.DataFrame,
    rate: int,
    *,
    step_ms: int,
    scale: str = "decibels",
    n_bands: int = 208,
    spacing: str = "mel",
    window_ms: tuple[int, int] = EPOCH_MS,
) -> Windows:
    """Return an epoch per row. Beyond a recording's edges its first or last frame goes on."""
    keys = phonemes[phonemes.columns.intersection(["audio", "channel"])].astype(str)
    reach_ms = max(-window_ms[0], window_ms[1], EPOCH_MS[1])
    around_s = reach_ms / 1000 + _MARGIN_S
    apart = ~phonemes["start"].diff().between(0, 2 * around_s)
    runs = (apart | (keys != keys.shift()).any(axis=1)).cumsum()
    piece = runs.groupby(runs).cumcount() // _PHONEMES_AT_ONCE
    margin, onsets = reach_ms // step_ms + 1, []
    bands = partial(continuous_spectrogram, step_ms=step_ms, n_bands=n_bands, spacing=spacing)

    def spectrograms() -> Iterator[np.ndarray]:
        filled = 0
        for _, run in phonemes.groupby([runs, piece]):
            first, samples = _read_around(run, rate, around_s)
            frames = bands(samples, rate)
            if scale == "decibels":
                frames = 10 * np.log10(np.maximum(frames, _FLOOR))
            at = np.round((run["start"].to_numpy() - first) * 1000 / step_ms).astype(int)
            onsets.append(filled + margin + np.minimum(at, len(frames)))
            filled += len(frames) + 2 * margin
            yield np.pad(frames, [(margin, margin), (0, 0)], mode="edge")

    signal = stacked_rows(spectrograms())
    return Windows(signal, np.concatenate(onsets), epoch_offsets(step_ms, window_ms))


def _read_around(run: pd.DataFrame, rate: int, around_s: float) -> tuple[float, np.ndarray]:
    """Return the time at which the samples around some phonemes begin, and the samples."""
    path, channel = run["audio"].iloc[0], run.iloc[0].get("channel")
    first = max(run["start"].iloc[0] - around_s, 0)
    last = max(min(run["start"].iloc[-1] + around_s, audio_info(path).duration), first + 0.01)
    channel = None if pd.isna(channel) else int(channel)
    return first, read_segments(path, [first], [last], channel=channel, rate=rate)[0]
