"""The one-sample cluster permutation test of Maris and Oostenveld, in one or two dimensions.

Flipping signs leaves each cell's sum of squares unchanged, so its t is a rising function of its
sum. One matrix product therefore thresholds a batch of permutations, and t is computed only in
the few cells that pass.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from semaphone.errors import InputError, require_at_least
from semaphone.seeds import random_stream
from semaphone.stats.permutation import all_other_signs, permutation_p_value, sign_flips

# A batch of this many cells stays in the processor's cache.
_BATCH_CELLS = 100_000
_LEAST_BATCH = 16


@dataclass(frozen=True)
class ClusterTest:
    """The outcome of a cluster test.

    Attributes:
        t: The one-sample t of each cell.
        labels: For each cell, its cluster's row in ``clusters``, or -1.
        clusters: A row per cluster, heaviest first: ``mass`` (the summed t), ``size`` in cells,
            ``first`` and ``last`` (its extent along the first axis) and ``p_value``.
        null: The largest absolute mass of each permutation.
    """

    t: np.ndarray
    labels: np.ndarray
    clusters: pd.DataFrame
    null: np.ndarray

    def significant(self, level: float = 0.05) -> np.ndarray:
        """Return which cells lie in a cluster with a p-value of ``level`` or less."""
        return np.isin(self.labels, np.flatnonzero(self.clusters["p_value"] <= level))


def cluster_test(
    values: ArrayLike, *, threshold_p: float = 0.05, n_permutations: int = 10_000, seed: int = 0
) -> ClusterTest:
    """Test, two-tailed, where the mean over independent units differs from zero.

    Args:
        values: (units, times) or (units, times, times). For a contrast, give paired differences.
            A unit counts only in the cells where it is not NaN.
        threshold_p: Cells whose own t-test passes this form clusters with neighbours of their sign.
        n_permutations: Sign flips. All are tried where the units allow no more than this.
        seed: Seed of the sign flips.

    >>> scores = np.random.default_rng(0).normal(size=(21, 50))
    >>> scores[:, 20:30] += 1.5
    >>> bool(sp.cluster_test(scores).significant()[20:30].all())
    True
    """
    data = np.asarray(values, dtype=float)
    if data.ndim not in (2, 3) or len(data) < 2 or not data.size or np.isinf(data).any():
        raise InputError(
            "A cluster test needs finite values of shape (units, times) or (units, times, times) "
            f"with two units or more. These have shape {data.shape}."
        )
    if not 0 < threshold_p < 1:
        raise InputError(f"threshold_p must lie between 0 and 1, not {threshold_p}.")
    require_at_least(n_permutations, 1, "The number of permutations")
    grid = _Grid(data, threshold_p)
    flips = _flips(len(data), n_permutations, seed)
    null = np.zeros(len(flips))
    batch = max(_LEAST_BATCH, _BATCH_CELLS // grid.size)
    for start in range(0, len(flips), batch):
        cells, cluster, mass = grid.clusters(flips[start : start + batch])
        np.maximum.at(null, start + cells // grid.size, np.abs(mass)[cluster])

    cells, cluster, mass = grid.clusters(np.ones((1, len(data))))
    order = np.argsort(-np.abs(mass), kind="stable")
    rank = np.argsort(order)[cluster]
    labels = np.full(grid.size, -1)
    labels[cells] = rank
    along = pd.Series(np.unravel_index(cells, grid.shape)[0]).groupby(rank)
    table = pd.DataFrame(
        {
            "mass": mass[order],
            "size": along.size().to_numpy(),
            "first": along.min().to_numpy(),
            "last": along.max().to_numpy(),
            "p_value": permutation_p_value(np.abs(mass[order]), null),
        }
    )
    inside = (slice(-1),) * len(grid.shape)
    return ClusterTest(one_sample_t(data), labels.reshape(grid.shape)[inside], table, null)


def one_sample_t(values: np.ndarray) -> np.ndarray:
    """Return t over the first axis, leaving out NaN. It is NaN where under two values remain."""
    scaled, freedom = _scaled(values)
    return np.where(freedom > 0, _t_of_sum(scaled.sum(axis=0), freedom), np.nan)


class _Grid:
    """The cells of one test, flattened, with a blank border that no cluster can cross."""

    def __init__(self, data: np.ndarray, threshold_p: float) -> None:
        scaled, freedom = _scaled(np.pad(data, [(0, 0)] + [(0, 1)] * (data.ndim - 1)))
        self.shape, self.size = freedom.shape, freedom.size
        self.freedom = np.maximum(freedom.ravel(), 1)
        critical = special.stdtrit(np.arange(1, len(data)), 1 - threshold_p / 2)[self.freedom - 1]
        self.limit = critical / np.sqrt(self.freedom + critical**2)
        # In these units a cell passes when its absolute sum exceeds one.
        self.values = scaled.reshape(len(data), -1) / self.limit

    def clusters(self, flips: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the passing cells of all flips, the cluster of each, and each cluster's mass."""
        sums = (flips @ self.values).ravel()
        cells = np.flatnonzero((sums > 1) | (sums < -1))
        if not len(cells):
            return cells, cells, np.zeros(0)
        place = cells % self.size
        t = _t_of_sum(sums[cells] * self.limit[place], self.freedom[place])
        positive = t > 0
        opens = np.r_[True, (np.diff(cells) != 1) | (positive[1:] != positive[:-1])]
        cluster = np.cumsum(opens) - 1
        if len(self.shape) == 2:
            ends = cells[np.r_[opens[1:], True]]
            cluster = _join_runs(cells[opens], ends, positive[opens], self.shape[1])[cluster]
        return cells, cluster, np.bincount(cluster, weights=t)


def _join_runs(starts: np.ndarray, ends: np.ndarray, sign: np.ndarray, width: int) -> np.ndarray:
    """Number the clusters that runs form with the runs of their sign in the next row."""
    first = np.searchsorted(ends, starts + width)
    count = np.searchsorted(starts, ends + width, side="right") - first
    upper = np.repeat(np.arange(len(starts)), count)
    lower = np.arange(len(upper)) + np.repeat(first - np.cumsum(count) + count, count)
    alike = sign[upper] == sign[lower]
    links = (np.ones(alike.sum()), (upper[alike], lower[alike]))
    graph = sparse.csr_array(links, shape=(len(starts), len(starts)))
    return connected_components(graph, directed=False)[1]


def _scaled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scale each cell so that its sum lies in -1..1, and count its degrees of freedom."""
    counts = np.sum(~np.isnan(values), axis=0)
    known = np.nan_to_num(np.asarray(values, dtype=float)) * (counts > 1)
    scale = np.sqrt(counts * np.sum(known**2, axis=0))
    return known / np.where(scale > 0, scale, 1), np.maximum(counts - 1, 0)


def _t_of_sum(scaled_sum: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    return scaled_sum * np.sqrt(freedom / np.maximum(1 - scaled_sum**2, 1e-12))


def _flips(n_units: int, n_permutations: int, seed: int) -> np.ndarray:
    if 2 ** (n_units - 1) - 1 > n_permutations:
        return sign_flips(n_units, n_permutations, random_stream(seed, "clusters"))
    # A flip and its opposite give the same null value, and the observed data are added later.
    return np.pad(all_other_signs(n_units - 1), [(0, 0), (0, 1)], constant_values=1)
