"""Null draws and the p-values that follow from them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# A draw that equals the observed value but for rounding counts as reaching it.
_TIE = 1e-9


def sign_flips(n_units: int, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Return (draws, units) of +1 and -1, each with equal chance."""
    return rng.integers(0, 2, size=(n_draws, n_units), dtype=np.int8) * 2.0 - 1.0


def permutations_within(strata: ArrayLike, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Return (draws, rows) of row numbers, each draw shuffling rows only within their stratum."""
    codes = pd.factorize(np.asarray(strata), use_na_sentinel=False)[0]
    draws = np.empty((n_draws, len(codes)), dtype=np.intp)
    for rows in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        draws[:, rows] = rng.permuted(np.broadcast_to(rows, (n_draws, len(rows))), axis=1)
    return draws


def permutation_p_value(observed: ArrayLike, null: ArrayLike) -> np.ndarray:
    """Return the share of one-dimensional null draws that reach each observed value.

    The observed data count as one draw, so the result is never zero. A missing value stays missing.
    """
    values, draws = np.asarray(observed, dtype=float), np.sort(np.asarray(null, dtype=float))
    reached = len(draws) - np.searchsorted(draws, values - _TIE * np.abs(values))
    return np.where(np.isnan(values), np.nan, (1 + reached) / (1 + len(draws)))


def false_discovery_rate(p_values: ArrayLike) -> np.ndarray:
    """Return Benjamini and Hochberg's q-values. Missing p-values stay missing and do not count.

    >>> sp.false_discovery_rate([0.01, 0.04, 0.5]).round(2).tolist()
    [0.03, 0.06, 0.5]
    """
    from scipy.stats import false_discovery_control

    q_values = np.array(p_values, dtype=float)
    if (known := ~np.isnan(q_values)).any():
        q_values[known] = false_discovery_control(q_values[known])
    return q_values
