"""The variance that some columns explain in units and speakers that the fit has not seen."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from semaphone.inference.adjustment import Adjustment
from semaphone.inference.score_test import Setting
from semaphone.stats.folds import grouped_folds
from semaphone.stats.ridge import solve_ridge

_FOLDS = 4


def held_out_r2(
    setting: Setting,
    columns: np.ndarray,
    kept_apart: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> float:
    """Return the share of the covariates' error of prediction that the columns remove.

    ``kept_apart`` has the codes of the columns' own units first. Each token is predicted from those
    that share none of its folds. The covariates are fitted anew in each, since residuals of a fit
    to all tokens would predict each other. Chance lies below 0.
    """
    folds = np.column_stack([grouped_folds(x, _FOLDS, rng) for x in kept_apart if x.any()])
    # The penalty of a prior under which the columns explain a tenth as much as the noise.
    ridge = 9 * np.square(columns - columns.mean(axis=0)).sum() / len(columns)
    both, count = np.hstack([columns, setting.response.coarse]), columns.shape[1]
    without, with_columns = 0.0, 0.0
    for block in product(range(_FOLDS), repeat=folds.shape[1]):
        held, seen = (folds == block).all(axis=1), (folds != block).all(axis=1)
        if not (held.any() and seen.any()):
            continue
        fit = Adjustment(setting.held, setting.adjustment.ratios, unseen=np.flatnonzero(~seen))
        left = fit.residuals(both)
        products = columns[seen].T @ left[seen]
        weights = solve_ridge(products[:, :count], products[:, count:], ridge)
        errors = left[held, count:]
        without += np.square(errors).sum()
        with_columns += np.square(errors - left[held, :count] @ weights).sum()
    return 1 - with_columns / without if without > 1e-12 else np.nan
