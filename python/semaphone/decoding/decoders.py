"""The first stage of back-to-back regression: a ridge decoder per split, time and feature.

Sums of products are taken once per block, and a training half is a sum of blocks. One
eigendecomposition per half and time then serves every feature and every penalty. The code is
the same for NumPy and torch, whose arrays are typed ``Any``.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semaphone.decoding.backend import Backend
from semaphone.decoding.epochs import Epochs, float_type, pieces, read_epochs, typical_level
from semaphone.decoding.halves import Halves
from semaphone.decoding.scratch import scratch_array
from semaphone.errors import InputError, require_choice
from semaphone.stats.ridge import RANK_TOLERANCE

ALPHAS = np.logspace(-5, 5, 20)
ALPHA_SEARCHES = ("gcv", "loo")
# On the processor, this many halves stay in its cache.
_SPLITS_AT_ONCE = 5
_ROWS_AT_ONCE = 1024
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
    backend: Backend,
    *,
    rows: np.ndarray | None = None,
    alphas: ArrayLike | None = None,
    alpha_search: str = "gcv",
) -> Decoders:
    """Minimize ``|y - Xg|^2 + alpha |g|^2`` on each standardized training half.

    The mask ``rows`` limits the epochs that decoders learn from.
    """
    require_choice(alpha_search, ALPHA_SEARCHES, "alpha_search")
    penalties = ALPHAS if alphas is None else np.sort(np.ravel(alphas).astype(float))
    if not len(penalties) or not (np.isfinite(penalties) & (penalties > 0)).all():
        raise InputError(f"alphas must be one or more numbers above zero, not {alphas!r}.")
    (_, n_channels, n_times), n_splits = X.shape, len(halves.train)
    members, Y = halves.members(rows), Y - Y.mean(axis=0)
    shape = (Y.shape[1], n_times, n_splits)
    # Writing to a file would take a GPU longer than its sums do.
    weights = (np.zeros if backend.device else scratch_array)((*shape, n_channels), float_type(X))
    chosen = np.empty(shape)
    squares = halves.train @ np.array([np.sum(Y[block] ** 2, axis=0) for block in members])
    at_once = n_splits if backend.device else _SPLITS_AT_ONCE

    def fit_times(part: Epochs, times: slice) -> None:
        products, grid = block_products(part, Y, members, backend), backend.put(penalties)
        for splits in (slice(first, first + at_once) for first in range(0, n_splits, at_once)):
            half = _Spectra(products, squares[splits], halves.train[splits], backend)
            if alpha_search == "gcv":
                errors = half.generalized_errors(grid)
            else:
                used = halves.train[splits][:, halves.blocks] & (True if rows is None else rows)
                errors = half.leave_one_out_errors(grid, part, Y, used)
            best = grid[errors.argmin(axis=-2)]
            chosen[:, times, splits] = backend.get(best).transpose(2, 0, 1)
            solved = backend.xp.moveaxis(half.solve(best), -1, 0)
            weights[:, times, splits] = backend.get(solved, weights.dtype)

    width = 1 + n_channels
    held = (len(members) + 5 * min(at_once, n_splits)) * width * (width + Y.shape[1])
    backend.over_times(fit_times, X, 8 * (held + 2 * _ROWS_AT_ONCE * width), "Fitting decoders")
    return Decoders(weights, chosen, halves)


def block_products(X: Epochs, Y: np.ndarray, members: list[np.ndarray], backend: Backend) -> Any:
    """Return ``[1 X]'[1 X Y]`` as (times, blocks, 1 + channels, 1 + channels + features)."""
    xp, n_times, width = backend.xp, X.shape[2], 1 + X.shape[1]
    level, targets = backend.put_floats(typical_level(X))[:, None], backend.put_floats(Y)
    floats = {"dtype": xp.float64, "device": backend.device}
    products = xp.zeros((n_times, len(members), width, width + Y.shape[1]), **floats)
    for block, block_rows in enumerate(backend.put_rows(members)):
        for rows in pieces(block_rows, _ROWS_AT_ONCE):
            design = xp.ones((n_times, len(rows), width), **floats)
            xp.subtract(read_epochs(X, rows).swapaxes(0, 1), level, out=design[..., 1:])
            products[:, block, :, :width] += design.mT @ design
            products[:, block, :, width:] += design.mT @ targets[rows]
    if not xp.isfinite(products[:, :, 0]).all():
        raise InputError("X has missing or infinite values. Leave out those epochs or channels.")
    return products


def standardized_products(sums: Any) -> tuple[Any, Any, Any]:
    """Turn summed ``block_products`` into X'X and X'Y of z-scored channels, and 1 / SD.

    Flat channels get zeros.
    """
    width = sums.shape[-2]
    count = sums[..., :1, :1].clip(min=1)
    centred = sums[..., 1:, :1] / -count * sums[..., :1, 1:]
    centred += sums[..., 1:, 1:]
    spread = centred.diagonal(0, -2, -1)
    varies = spread > _FLAT * sums.diagonal(0, -2, -1)[..., 1:]
    scale = (count[..., 0] / (spread * varies + ~varies)) ** 0.5 * varies
    centred *= scale[..., None]
    centred[..., : width - 1] *= scale[..., None, :]
    return centred[..., : width - 1], centred[..., width - 1 :], scale


class _Spectra:
    """The eigendecompositions of some training halves. Arrays begin with (times, splits)."""

    def __init__(
        self, products: Any, squares: np.ndarray, train: np.ndarray, backend: Backend
    ) -> None:
        self.backend, (n_times, n_blocks, width, _) = backend, products.shape
        sums = backend.put_floats(train) @ products.reshape(n_times, n_blocks, -1)
        sums = sums.reshape(n_times, len(train), width, -1)
        self.count = sums[..., :1, 0].clip(min=1)
        self.total = backend.put(squares) - sums[..., 0, width:] ** 2 / self.count
        gram, cross, self.scale = standardized_products(sums)
        values, self.vectors = backend.xp.linalg.eigh(gram)
        present = values > RANK_TOLERANCE * values[..., -1:]
        self.values = values * present
        self.rotated = self.vectors.mT @ cross * present[..., None]

    def generalized_errors(self, alphas: Any) -> Any:
        """Return RSS / (n - df)^2 as (times, splits, alphas, features)."""
        values, alpha = self.values[..., None, :], alphas[:, None]
        explained = ((values + 2 * alpha) / (values + alpha) ** 2) @ self.rotated**2
        freedom = self.count - 1 - (values / (values + alpha)).sum(axis=-1)
        errors = (self.total[..., None, :] - explained) / freedom.clip(min=1)[..., None] ** 2
        # Near interpolation this estimate fails, above all for overlapping epochs, and the
        # decoders that it then picks have huge weights.
        too_free = (freedom < self.count / 2) & (alphas < alphas[-1])
        return self.backend.xp.where(too_free[..., None], np.inf, errors)

    def leave_one_out_errors(self, alphas: Any, X: Epochs, Y: np.ndarray, used: np.ndarray) -> Any:
        """Return the summed squared leave-one-out errors as (times, splits, alphas, features)."""
        backend = self.backend
        errors = backend.put(np.zeros((X.shape[2], len(used), len(alphas), Y.shape[1])))
        for split in np.flatnonzero(used.sum(axis=1) > 1).tolist():
            rows = backend.put(np.flatnonzero(used[split]))
            targets = backend.put(Y[used[split]] - Y[used[split]].mean(axis=0))
            for time in range(X.shape[2]):
                at = time, split
                inputs = backend.put_floats(read_epochs(X, rows, slice(time, time + 1))[:, 0])
                scores = (inputs - inputs.mean(axis=0)) * self.scale[at] @ self.vectors[at]
                inverse = 1 / (self.values[at] + alphas[:, None])
                leverage = 1 / len(scores) + inverse @ (scores**2).T
                fitted = scores @ (inverse[..., None] * self.rotated[at])
                errors[at] = (((targets - fitted) / (1 - leverage[..., None])) ** 2).sum(axis=1)
        return errors

    def solve(self, alphas: Any) -> Any:
        """Return (times, splits, channels, features), given a penalty for each but the channels."""
        shrunk = self.rotated / (self.values[..., None] + alphas[..., None, :])
        return self.vectors @ shrunk * self.scale[..., None]
