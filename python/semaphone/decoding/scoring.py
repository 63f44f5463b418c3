"""The second stage of back-to-back regression: predictions regressed on all true features.

On a test half, ``E = (Y'Y)^-1 Y'X`` holds each feature's own pattern over the channels. The score
of a decoder ``g`` is then ``g . E``, at any test time, and no prediction is ever formed.
"""

from typing import Any

import numpy as np

from semaphone.decoding.decoders import Decoders
from semaphone.decoding.epochs import Epochs, pieces, read_epochs, typical_level
from semaphone.decoding.products import Backend
from semaphone.runtime.errors import require_at_least
from semaphone.stats.ridge import RANK_TOLERANCE, RidgeSpectrum

DEPENDENT = ("reference", "pseudoinverse")
# With fewer test epochs than this beyond the number of features, a score is all noise.
_SPARE_EPOCHS = 5
_SPLITS_AT_ONCE = 20
_TIMES_AT_ONCE = 32
_ROUNDING = 1e-6


def score_decoders(
    decoders: Decoders,
    X: Epochs,
    Y: np.ndarray,
    *,
    rows: np.ndarray | None = None,
    kind: str = "diagonal",
    ridge: float = 0.0,
    share_credit: bool = False,
    device: str | None = None,
) -> np.ndarray:
    """Return scores averaged over the splits.

    They are (times, features) for the ``kind`` "diagonal", (train, test, features) for
    "generalized", and (times, decoded features, features regressed on) for "crossed".

    ``decoders`` belong to the first columns of ``Y``; further columns are only held constant.
    The mask ``rows`` limits the test epochs. A feature counts in the splits whose test half
    identifies it, and is NaN if none does. With ``share_credit``, varying is enough.
    """
    require_at_least(ridge, 0, "The second stage's penalty")
    backend, weights = Backend(device), decoders.weights
    n_scored, n_times, n_splits, n_channels = weights.shape
    design = np.column_stack([np.ones(len(Y)), Y - Y.mean(axis=0)])
    members, test = decoders.halves.members(rows), ~decoders.halves.train
    grams = np.tensordot(test, np.array([design[m].T @ design[m] for m in members]), 1)
    solvers = np.array([_solver(gram, ridge, share_credit)[:n_scored] for gram in grams])
    n_valid = solvers.any(axis=2).sum(axis=0)
    width = n_times if kind == "generalized" else _TIMES_AT_ONCE
    totals = []
    for times in (slice(first, first + width) for first in range(0, n_times, width)):
        cross = backend.put(cross_products(X, design, members, times, weights.dtype))
        total: Any = 0
        for splits in (slice(n, n + _SPLITS_AT_ONCE) for n in range(0, n_splits, _SPLITS_AT_ONCE)):
            mask, solver = (backend.put(a[splits].astype(weights.dtype)) for a in (test, solvers))
            sums = (mask @ cross.reshape(len(members), -1)).reshape(len(mask), design.shape[1], -1)
            patterns = (solver @ sums).reshape(len(mask), n_scored, -1, n_channels)
            total += _products(weights[:, times, splits], patterns, kind, backend)
        totals.append(total)
    return np.concatenate(totals) / np.where(n_valid, n_valid, np.nan)


def _products(weights: np.ndarray, patterns: Any, kind: str, backend: Backend) -> np.ndarray:
    """Sum (features, times, splits, channels) by (splits, features, times, channels)."""
    n_features, n_times = weights.shape[:2]
    if kind == "crossed":
        trained = backend.put(weights.swapaxes(0, 1).reshape(n_times, n_features, -1))
        tested = patterns.swapaxes(0, 2).reshape(n_times, n_features, -1)
        return backend.get(trained @ tested.mT).astype(float)
    products = []
    for feature in range(n_features):
        trained = backend.put(weights[feature].reshape(n_times, -1))
        tested = patterns[:, feature].swapaxes(0, 1).reshape(n_times, -1)
        product = trained @ tested.T if kind == "generalized" else (trained * tested).sum(1)
        products.append(backend.get(product))
    return np.stack(products, axis=-1, dtype=float)


def cross_products(
    X: Epochs, design: np.ndarray, members: list[np.ndarray], times: slice, dtype: np.dtype
) -> np.ndarray:
    """Return ``design'X`` per block as (blocks, columns, times, channels)."""
    level = typical_level(X)[times].astype(dtype)
    cross = np.zeros((len(members), design.shape[1], *level.shape), dtype)
    for block, block_rows in enumerate(members):
        for rows in pieces(block_rows):
            values = np.subtract(read_epochs(X, rows, times), level, order="C", dtype=dtype)
            cross[block] += np.tensordot(design[rows].T.astype(dtype), values, 1)
    return cross


def held_out_auc(decoders: Decoders, X: Epochs, Y: np.ndarray) -> np.ndarray:
    """Return (times, features): the area under the ROC curve, or NaN for a feature not binary."""
    from scipy.stats import rankdata

    binary = np.array([len(np.unique(column)) == 2 for column in Y.T])
    present, halves = Y.max(axis=0) == Y, decoders.halves
    total, n_valid = np.zeros((X.shape[2], Y.shape[1])), np.zeros(Y.shape[1])
    for split, train in enumerate(halves.train):
        rows = np.flatnonzero(~train[halves.blocks])
        weights = decoders.weights[:, :, split].transpose(1, 2, 0)
        predicted = [read_epochs(X, piece).swapaxes(0, 1) @ weights for piece in pieces(rows)]
        ranks = rankdata(np.concatenate(predicted, axis=1), axis=1)
        count = present[rows].sum(axis=0)
        pairs = count * (len(rows) - count)
        wins = np.einsum("trf,rf->tf", ranks, present[rows]) - count * (count + 1) / 2
        total += wins / np.maximum(pairs, 1)
        n_valid += pairs > 0
    return total / np.where(binary & (n_valid > 0), n_valid, np.nan)


def _solver(gram: np.ndarray, ridge: float, share_credit: bool) -> np.ndarray:
    """Return the matrix that takes ``[1 Y]'X`` to patterns, with zero rows where there is none."""
    count = max(gram[0, 0], 1)
    mean = gram[0, 1:] / count
    centred = gram[1:, 1:] - count * np.outer(mean, mean)
    varies = centred.diagonal() > RANK_TOLERANCE * gram.diagonal()[1:]
    scale = np.sqrt(count / np.where(varies, centred.diagonal(), np.inf))
    spectrum = RidgeSpectrum(centred * np.outer(scale, scale))
    identified = varies if share_credit else np.sum(spectrum.vectors**2, axis=1) > 1 - _ROUNDING
    identified = identified & (count > len(spectrum.values) + _SPARE_EPOCHS)
    inverse = (scale * identified)[:, None] * spectrum.solve(np.diag(scale), ridge)
    return np.column_stack([-inverse @ mean, inverse])
