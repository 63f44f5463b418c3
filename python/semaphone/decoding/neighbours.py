"""What else an epoch responds to: the phonemes and the sound around its own phoneme.

Responses overlap, and a phoneme's features predict what comes next and when. Unless that is held
constant, one encoded feature, or a mere response to each onset, gets nearly all features credited.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d

from semaphone.decoding.scratch import scratch_array, side_by_side

_REACH_MS = (-400, 600)
# The response to an onset is by far the largest, so it is followed more closely.
_ONSET_SPACING_MS, _SPACING_MS = 20, 50
_EPOCHS_PER_COLUMN = 8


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

    ``onsets`` are samples of one signal, and ``stimulus`` (samples, columns) is on its clock.
    Few epochs get only the nearest lags.
    """
    heard = np.zeros((onsets.max() + 1, 0)) if stimulus is None else stimulus
    budget, ones = len(onsets) // _EPOCHS_PER_COLUMN, np.ones((len(onsets), 1))
    timing = _near_lags(onsets, ones, heard[:, :0], _ONSET_SPACING_MS, step_ms, budget // 4)
    parts = [values[:, :0], *(part for _, part in timing)]
    is_history = [False] * (len(parts) - 1)
    for knot, part in _near_lags(onsets, values, heard, _SPACING_MS, step_ms, budget):
        parts.append(part)
        is_history += [knot < 0 and column < n_phonetic for column in range(part.shape[1])]
    return Neighbours(side_by_side(parts), np.array(is_history, dtype=bool))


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
