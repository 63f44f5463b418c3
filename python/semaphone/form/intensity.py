"""Intensity contours, as Praat computes them."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import ClassVar

import numpy as np
import pandas as pd

from semaphone.errors import require_between
from semaphone.form.form import TRACKS, Form
from semaphone.form.measure_base import MOST_STEPS, Measure, silence_faults
from semaphone.form.segments import frame_onsets, map_segments

_KAISER_BETA = 2 * np.pi**2 + 0.5
# Praat takes a sample of 1 for a pressure of 1 Pa.
_THRESHOLD_PA = 2e-5
# The last bit of a 16-bit file, toggling at random, stays below this level.
_SILENCE_DB = 4.0
# So many samples of frames stay in the processor's cache.
_SAMPLES_AT_ONCE = 2**17


@dataclass(frozen=True)
class Intensity(Measure):
    """Intensity in dB, on Praat's scale.

    Attributes:
        steps: Steps of normalized time.
        window_ms: The window's effective length. Praat's is 3,200 divided by its pitch floor.
    """

    steps: int = 21
    window_ms: float = 32
    trace_axis: ClassVar[str] = "Intensity (dB)"

    def __post_init__(self) -> None:
        require_between(self.steps, 2, MOST_STEPS, "The number of steps")
        require_between(self.window_ms, 2, 200, "The window's length in ms")

    def __call__(
        self,
        tokens: pd.DataFrame,
        *,
        reference: pd.DataFrame | None = None,
        jobs: int | None = None,
        device: str | None = None,
    ) -> Form:
        """Return the contours, with NaN in digital silence."""
        half_s = self.window_ms / 1000  # The whole window is twice its effective length.
        values = map_segments(
            partial(_levels, steps=self.steps, half_s=half_s),
            tokens,
            (1, self.steps),
            label="Intensity",
            jobs=jobs,
            margin_s=half_s,
            rate=None,
        )
        description = (
            f"Intensity was taken at {self.steps} equal steps through each token, as in Praat: the "
            f"mean power under a Kaiser window with an effective length of {self.window_ms:g} ms."
        )
        channels = pd.DataFrame({"label": ["intensity"], "unit": "dB", "follows_gain": True})
        return Form(
            values,
            TRACKS,
            channels,
            name="intensity",
            description=description,
            details=silence_faults(values),
        )


def _levels(segments: list[np.ndarray], rate: int, steps: int, half_s: float) -> np.ndarray:
    window = _kaiser(2 * round(half_s * rate))
    flat = np.full_like(window, 1 / len(window))
    windows = np.lib.stride_tricks.sliding_window_view(np.concatenate(segments), len(window))
    onsets = frame_onsets(segments, len(window), steps).ravel()
    power, at_once = np.empty(len(onsets)), max(1, _SAMPLES_AT_ONCE // len(window))
    for first in range(0, len(onsets), at_once):
        frames = windows[onsets[first : first + at_once]]
        frames -= (frames @ flat)[:, None]
        power[first : first + at_once] = np.square(frames, out=frames) @ window
    levels = 10 * np.log10(np.where(power > 0, power, np.nan) / _THRESHOLD_PA**2).reshape(-1, steps)
    levels[~(levels > _SILENCE_DB).any(axis=1)] = np.nan
    return levels[:, None]


@lru_cache
def _kaiser(width: int) -> np.ndarray:
    window = np.kaiser(width, _KAISER_BETA)
    return (window / window.sum()).astype(np.float32)
