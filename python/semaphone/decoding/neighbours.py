"""What else an epoch responds to: the phonemes and the sound around its own phoneme.

Responses overlap, and a phoneme's features predict what comes next and when. Unless that is held
constant, one encoded feature, or a mere response to each onset, gets nearly all features credited.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d

from semaphone.decoding.recordings import drift
from semaphone.decoding.scratch import scratch_array, side_by_side

_REACH_MS = (-600, 600)
# The response to an onset is by far the largest, so it is followed more closely.
_ONSET_SPACING_MS, _SPACING_MS = 20, 50
# Listeners hear one story, so a lag that is left out leaks alike for all. They get more lags.
_EPOCHS_PER_COLUMN, _LISTENERS_EPOCHS_PER_COLUMN = 8, 4


@dataclass(frozen=True)
class Neighbours:
    """Covariates (epochs, columns), and which columns hold earlier phonemes' phonetic features."""

    covariates: np.ndarray
    is_history: np.ndarray


def find_neighbours(
    onsets: np.ndarray,
    values: np.ndarray,
    n_phonetic: int,
    step_ms: int,
    stimulus: np.ndarray | None,
) -> Neighbours:
    """Return the other phonemes' onsets and ``values``, phonetic ones first, near each lag.

    ``onsets`` are samples of one signal. Only a listener has a ``stimulus``, (samples, columns) on
    that clock. Few epochs get only the nearest lags.
    """
    heard = np.zeros((onsets.max() + 1, 0)) if stimulus is None else stimulus
    per_column = _EPOCHS_PER_COLUMN if stimulus is None else _LISTENERS_EPOCHS_PER_COLUMN
    budget, ones = len(onsets) // per_column, np.ones((len(onsets), 1))
    timing = _near_lags(onsets, ones, heard[:, :0], _ONSET_SPACING_MS, step_ms, budget // 4)
    parts = [values[:, :0], *(part for _, part in timing)]
    if stimulus is not None:
        parts += _drifts(onsets, np.hstack([ones, values]), len(stimulus), step_ms)
    is_history = [False] * sum(part.shape[1] for part in parts)
    for knot, part in _near_lags(onsets, values, heard, _SPACING_MS, step_ms, budget):
        parts.append(part)
        is_history += [knot < 0 and column < n_phonetic for column in range(part.shape[1])]
    return Neighbours(side_by_side(parts), np.array(is_history, dtype=bool))


def _drifts(
    onsets: np.ndarray, values: np.ndarray, n_samples: int, step_ms: int
) -> Iterator[np.ndarray]:
    """Follow the slow wave that filtering makes of each response, at both ends of the reach.

    It spans many seconds, and would pass for a code of the position in the sentence.
    """
    at = onsets[:, None] + np.array(_REACH_MS) // step_ms
    for column in values.T:
        yield drift(np.bincount(onsets, column, n_samples), 1000 / step_ms).take(at, mode="clip")


def _near_lags(
    onsets: np.ndarray,
    values: np.ndarray,
    heard: np.ndarray,
    spacing_ms: int,
    step_ms: int,
    most_columns: int,
) -> Iterator[tuple[int, np.ndarray]]:
    """Weigh what lies around evenly spaced lags by triangles, which interpolate its response."""
    spacing, own = max(round(spacing_ms / step_ms), 1), slice(values.shape[1])
    trains = scratch_array((len(heard), own.stop + heard.shape[1]), float)
    trains[:, own.stop :] = heard
    np.add.at(trains[:, own], onsets, values)
    triangle = 1 - np.abs(np.arange(1 - spacing, spacing)) / spacing
    smooth = scratch_array(trains.shape, float)
    convolve1d(trains, triangle, axis=0, output=smooth, mode="constant")
    first, last = (round(ms / step_ms / spacing) for ms in _REACH_MS)
    for knot in sorted(range(first, last + 1), key=abs)[: most_columns // trains.shape[1]]:
        at = onsets + knot * spacing
        part = smooth.take(at, axis=0, mode="clip") * ((at >= 0) & (at < len(smooth)))[:, None]
        part[:, own] -= values * (knot == 0)
        yield knot, part
