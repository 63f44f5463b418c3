"""What else an epoch responds to: the phonemes and the sound around its own phoneme.

Responses overlap, and a phoneme's features predict what comes next and when. Unless that is held
constant, one encoded feature, or a mere response to each onset, gets nearly all features credited.
"""

import numpy as np
from scipy.ndimage import convolve1d

_REACH_MS = (-400, 600)
# The response to an onset is by far the largest, so it is followed more closely.
_ONSET_SPACING_MS, _SPACING_MS = 20, 50
_EPOCHS_PER_COLUMN = 8


def neighbour_covariates(
    onsets: np.ndarray, values: np.ndarray, step_ms: int, stimulus: np.ndarray | None, n_epochs: int
) -> np.ndarray:
    """Return (epochs, covariates): the other phonemes' onsets and ``values`` near each lag.

    ``onsets`` are samples of one signal, and ``stimulus`` (samples, columns) is on its clock.
    A model of few epochs, ``n_epochs``, gets only the nearest lags.
    """
    heard = np.zeros((onsets.max() + 1, 0)) if stimulus is None else stimulus
    budget, ones = n_epochs // _EPOCHS_PER_COLUMN, np.ones((len(onsets), 1))
    return np.hstack(
        [
            _near_lags(onsets, ones, heard[:, :0], _ONSET_SPACING_MS, step_ms, budget // 4),
            _near_lags(onsets, values, heard, _SPACING_MS, step_ms, budget),
        ]
    )


def _near_lags(
    onsets: np.ndarray,
    values: np.ndarray,
    heard: np.ndarray,
    spacing_ms: int,
    step_ms: int,
    most_columns: int,
) -> np.ndarray:
    """Weigh what lies around evenly spaced lags by triangles, which interpolate its response."""
    spacing, own = max(round(spacing_ms / step_ms), 1), slice(values.shape[1])
    trains = np.hstack([np.zeros((len(heard), values.shape[1])), heard])
    np.add.at(trains[:, own], onsets, values)
    triangle = 1 - np.abs(np.arange(1 - spacing, spacing)) / spacing
    smooth = convolve1d(trains, triangle, axis=0, mode="constant")
    first, last = (round(ms / step_ms / spacing) for ms in _REACH_MS)
    parts = [values[:, :0]]
    for knot in sorted(range(first, last + 1), key=abs)[: most_columns // trains.shape[1]]:
        at = onsets + knot * spacing
        part = smooth.take(at, axis=0, mode="clip") * ((at >= 0) & (at < len(smooth)))[:, None]
        part[:, own] -= values * (knot == 0)
        parts.append(part)
    return np.hstack(parts)
