"""The first stage of back-to-back regression: a ridge decoder per split, time and feature.

Sums of products are taken once per block, and a training half is a sum of blocks. One
eigendecomposition per half and time then serves every feature and every penalty.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semaphone.decoding.epochs import Epochs, pieces, read_epochs, typical_level
from semaphone.decoding.halves import Halves
from semaphone.decoding.products import Backend
from semaphone.runtime.errors import InputError, require_choice
from semaphone.runtime.executor import parallel_map
from semaphone.stats.ridge import RANK_TOLERANCE

ALPHAS = np.logspace(-5, 5, 20)
ALPHA_SEARCHES = ("gcv", "loo")
_TIMES_AT_ONCE = 4
_SPLITS_AT_ONCE = 20
_FLAT = 1e-12


@dataclass(frozen=True)
class Decoders:
    """Fitted decoders.

    Attributes:
        weights: (features, times, splits, channels), in the units of the data.
        alphas: The chosen penalties, (features, times, splits).
        halves: The splits.
    """

    weights: np.ndarray
    alphas: np.ndarray
    halves: Halves

    def of(self, features: slice | np.ndarray) -> "Decoders":
        """Return the decoders of some of the features."""
        return Decoders(self.weights[features], self.alphas[features], self.halves)


def fit_decoders(
    X: Epochs,
    Y: np.ndarray,
    halves: Halves,
    *,
    rows: np.ndarray | None = None,
    alphas: ArrayLike | None = None,
    alpha_search: str = "gcv",
    jobs: int | None = None,
    device: str | None = None,
) -> Decoders:
    """Minimize ``|y - Xg|^2 + alpha |g|^2`` on each standardized training half.

    The mask ``rows`` limits the epochs that decoders learn from.
    """
    require_choice(alpha_search, ALPHA_SEARCHES, "alpha_search")
    penalties = ALPHAS if alphas is None else np.sort(np.ravel(alphas).astype(float))
    if not len(penalties) or not (np.isfinite(penalties) & (penalties > 0)).all():
        raise InputError(f"alphas must be one or more numbers above zero, not {alphas!r}.")
    backend, (_, n_channels, n_times) = Backend(device), X.shape
    members, level, Y = halves.members(rows), typical_level(X), Y - Y.mean(axis=0)
    shape = (Y.shape[1], n_times, len(halves.train))
    weights = np.empty((*shape, n_channels), np.result_type(X.dtype, np.float32))
    chosen = np.empty(shape)
    squares = np.array([np.sum(Y[block] ** 2, axis=0) for block in members])

    def fit_times(first: int) -> None:
        times = slice(first, first + _TIMES_AT_ONCE)
        for time, products in enumerate(block_products(X, Y, members, times, level), first):
            for splits in pieces(np.arange(len(halves.train)), _SPLITS_AT_ONCE):
                half = _Spectra(products, squares, halves.train[splits], backend)
                if alpha_search == "gcv":
                    errors = half.generalized_errors(penalties)
                else:
                    x = read_epochs(X, np.arange(len(Y)), slice(time, time + 1))[:, 0]
                    used = halves.train[splits][:, halves.blocks] & (True if rows is None else rows)
                    errors = half.leave_one_out_errors(penalties, x, Y, used)
                best = penalties[errors.argmin(axis=1)]
                chosen[:, time, splits] = best.T
                weights[:, time, splits] = half.solve(best).transpose(2, 0, 1)

    parallel_map(fit_times, range(0, n_times, _TIMES_AT_ONCE), label="Fitting decoders", jobs=jobs)
    return Decoders(weights, chosen, halves)


def block_products(
    X: Epochs, Y: np.ndarray, members: list[np.ndarray], times: slice, level: np.ndarray
) -> np.ndarray:
    """Return ``[1 X]'[1 X Y]`` as (times, blocks, 1 + channels, 1 + channels + features)."""
    n_times, width = len(level[times]), 1 + X.shape[1]
    products = np.zeros((n_times, len(members), width, width + Y.shape[1]))
    for block, block_rows in enumerate(members):
        for rows in pieces(block_rows, 1024):
            design = np.ones((n_times, len(rows), width))
            design[..., 1:] = read_epochs(X, rows, times).transpose(1, 0, 2)
            design[..., 1:] -= level[times, None]
            products[:, block, :, :width] += design.mT @ design
            products[:, block, :, width:] += design.mT @ Y[rows]
    if not np.isfinite(products).all():
        raise InputError("X has missing or infinite values. Leave out those epochs or channels.")
    return products


def standardized_products(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn summed ``block_products`` into X'X and X'Y of z-scored channels, and 1 / SD.

    Flat channels get zeros.
    """
    width = sums.shape[-2]
    count = np.maximum(sums[..., :1, :1], 1)
    centred = sums[..., 1:, 1:] - sums[..., 1:, :1] / count * sums[..., :1, 1:]
    spread = centred.diagonal(axis1=-2, axis2=-1)
    varies = spread > _FLAT * sums.diagonal(axis1=-2, axis2=-1)[..., 1:]
    scale = np.sqrt(count[..., 0] / np.where(varies, spread, np.inf))
    centred *= scale[..., None]
    return centred[..., : width - 1] * scale[..., None, :], centred[..., width - 1 :], scale


class _Spectra:
    """The eigendecompositions of a batch of training halves at one time."""

    def __init__(
        self, products: np.ndarray, squares: np.ndarray, train: np.ndarray, backend: Backend
    ) -> None:
        self.backend, mask = backend, train.astype(float)
        sums = np.tensordot(mask, products, 1)
        self.count = np.maximum(sums[:, :1, 0], 1)
        self.total = mask @ squares - sums[:, 0, sums.shape[1] :] ** 2 / self.count
        gram, cross, self.scale = standardized_products(sums)
        values, self.vectors = backend.xp.linalg.eigh(backend.put(gram))
        values = backend.get(values)
        present = values > RANK_TOLERANCE * values[:, -1:]
        self.values = values * present
        self.rotated = backend.get(self.vectors.mT @ backend.put(cross)) * present[..., None]

    def generalized_errors(self, alphas: np.ndarray) -> np.ndarray:
        """Return RSS / (n - df)^2 as (splits, alphas, features)."""
        values, alpha = self.values[:, None], alphas[:, None]
        explained = ((values + 2 * alpha) / (values + alpha) ** 2) @ self.rotated**2
        freedom = self.count - 1 - np.sum(values / (values + alpha), axis=2)
        errors = (self.total[:, None] - explained) / np.maximum(freedom, 1)[..., None] ** 2
        # Near interpolation this estimate fails, above all for overlapping epochs, and the
        # decoders that it then picks have huge weights.
        errors[:, :-1][freedom[:, :-1] < self.count / 2] = np.inf
        return errors

    def leave_one_out_errors(
        self, alphas: np.ndarray, x: np.ndarray, Y: np.ndarray, used: np.ndarray
    ) -> np.ndarray:
        """Return the summed squared leave-one-out errors as (splits, alphas, features)."""
        errors = np.zeros((len(used), len(alphas), Y.shape[1]))
        for split in np.flatnonzero(used.sum(axis=1) > 1):
            inputs, targets = x[used[split]].astype(float), Y[used[split]]
            scores = (inputs - inputs.mean(axis=0)) * self.scale[split]
            scores = scores @ self.backend.get(self.vectors[split])
            inverse = 1 / (self.values[split] + alphas[:, None])
            leverage = 1 / len(scores) + inverse @ (scores**2).T
            fitted = scores @ (inverse[..., None] * self.rotated[split])
            left_out = (targets - targets.mean(axis=0) - fitted) / (1 - leverage[..., None])
            errors[split] = np.sum(left_out**2, axis=1)
        return errors

    def solve(self, alphas: np.ndarray) -> Any:
        """Return (splits, channels, features) for a penalty per split and feature."""
        shrunk = self.rotated / (self.values[..., None] + alphas[:, None])
        return self.backend.get(self.vectors @ self.backend.put(shrunk)) * self.scale[..., None]
