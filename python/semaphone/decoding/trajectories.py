"""Where on the sensors a feature is read, and how that place moves over time."""

from typing import Any

import numpy as np
import pandas as pd

from semaphone.decoding.decoders import block_products, standardized_products
from semaphone.decoding.epochs import as_epochs, as_features, typical_level
from semaphone.runtime.errors import require_choice
from semaphone.stats.ridge import solve_ridge

MAPS = ("weights", "patterns")
_TIMES_AT_ONCE = 16


def sensor_maps(X: Any, Y: Any, *, kind: str = "weights") -> np.ndarray:
    """Return (features, times, channels) from all epochs, without a penalty, for z-scored channels.

    ``"weights"`` decode each feature from the channels. ``"patterns"`` predict each channel from
    that feature. They differ where noise is correlated between channels.

    >>> X = np.random.default_rng(0).normal(size=(200, 3, 1))
    >>> int(sp.sensor_maps(X, X[:, 2]).argmax())
    2
    """
    require_choice(kind, MAPS, "kind")
    epochs = as_epochs(X)
    features = as_features(Y, epochs.shape[0]).to_numpy()
    spread = features.std(axis=0)
    features = (features - features.mean(axis=0)) / np.where(spread, spread, 1)
    level, everything, maps = typical_level(epochs), [np.arange(len(features))], []
    for first in range(0, epochs.shape[2], _TIMES_AT_ONCE):
        times = slice(first, first + _TIMES_AT_ONCE)
        for (sums,) in block_products(epochs, features, everything, times, level):
            gram, cross, _ = standardized_products(sums)
            maps.append(solve_ridge(gram, cross) if kind == "weights" else cross / len(features))
    return np.array(maps).transpose(2, 0, 1)


def null_labels(Y: np.ndarray, n_draws: int, shuffle: bool, rng: np.random.Generator) -> np.ndarray:
    """Return (epochs, draws x features). Rotating labels, unlike shuffling, keeps their runs."""
    shifts = rng.integers(len(Y) // 20, len(Y) - len(Y) // 20, n_draws)
    return np.hstack([rng.permutation(Y) if shuffle else np.roll(Y, by, axis=0) for by in shifts])


def sensor_trajectory(maps: np.ndarray, sensors: pd.DataFrame) -> np.ndarray:
    """Return (..., times, 2): the cosine of each map's magnitude with the right and front halves.

    >>> sensors = pd.DataFrame({"x": [-1, 1], "y": [1, -1]})
    >>> sp.sensor_trajectory(np.array([[0.0, -3.0]]), sensors).tolist()
    [[1.0, 0.0]]
    """
    places = sensors[["x", "y"]].to_numpy(float)
    masks = places > np.nanmedian(places, axis=0)
    norms = np.linalg.norm(maps, axis=-1, keepdims=True) * np.linalg.norm(masks, axis=0)
    return np.abs(maps) @ masks / np.where(norms, norms, np.nan)


def trajectory_structure(path: np.ndarray) -> np.ndarray:
    """Return range times SD over mean absolute step, averaged over the two axes."""
    step = np.abs(np.diff(path, axis=-2)).mean(axis=-2)
    return np.mean(np.ptp(path, axis=-2) * path.std(axis=-2) / np.where(step, step, np.nan), -1)
