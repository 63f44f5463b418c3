"""Least squares and ridge regression from the normal equations.

With ``gram = X'X`` and ``cross = X'Y``, the weights minimize ``|Y - XW|^2 + ridge |W|^2``. Where
that has many solutions, they are the one of smallest norm.
"""

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

# Directions with less than this share of the largest eigenvalue count as absent.
RANK_TOLERANCE = 1e-10


class RidgeSpectrum:
    """The eigendecomposition of a Gram matrix, which serves any number of penalties."""

    def __init__(self, gram: np.ndarray) -> None:
        values, vectors = np.linalg.eigh(gram)
        present = values > RANK_TOLERANCE * values.max(initial=0)
        self.values, self.vectors = values[present], vectors[:, present]

    def rotate(self, cross: np.ndarray) -> np.ndarray:
        """Express ``cross`` (predictors, targets) in the eigenvectors."""
        return self.vectors.T @ cross

    def solve_rotated(self, rotated: np.ndarray, ridge: ArrayLike = 0.0) -> np.ndarray:
        """Return the weights for a rotated ``cross``, with one penalty or one per target."""
        return self.vectors @ (rotated / (self.values[:, None] + np.asarray(ridge)))

    def solve(self, cross: np.ndarray, ridge: ArrayLike = 0.0) -> np.ndarray:
        """Return the weights (predictors, targets), with one penalty or one per target."""
        return self.solve_rotated(self.rotate(cross), ridge)


def solve_ridge(gram: np.ndarray, cross: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    """Return the weights for one penalty: by Cholesky, unless the system is singular."""
    penalized = gram + ridge * np.eye(len(gram)) if ridge else gram
    factor, failed = scipy.linalg.lapack.dpotrf(penalized)
    if not failed:
        norm = scipy.linalg.norm(penalized, 1, check_finite=False)
        inverse_condition, _ = scipy.linalg.lapack.dpocon(factor, norm)
        if inverse_condition > RANK_TOLERANCE:
            return scipy.linalg.cho_solve((factor, False), cross, check_finite=False)
    return RidgeSpectrum(gram).solve(cross, ridge)
