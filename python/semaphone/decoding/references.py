"""Features that are sums of others, and which of them to score the rest against.

If manners sum to one, "only vowels are encoded" and "all but vowels are encoded alike" describe the
same data. The references are therefore those that leave the fewest features with credit.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from semaphone.stats.ridge import RANK_TOLERANCE, solve_ridge

USUAL = ("vowel", "coronal", "mid")
_ROUNDING, _DIGITS = 1e-6, 10
# A swap that gains less than this share is not worth leaving the usual references for.
_LEAST_GAIN = 0.1


def find_references(features: pd.DataFrame, preferred: Sequence[object] = USUAL) -> pd.DataFrame:
    """Return (features, references): weights that sum the features to a constant.

    Each column has a 1 for its own reference and a 0 for the others. The ``preferred`` become
    references first, then the commonest of the binary features, then the last.
    """
    varying = features.loc[:, features.max() > features.min()]
    names, spread = varying.columns, varying.std().to_numpy()
    commonness = (varying == varying.max()).mean().where(varying.nunique() == 2, 0).to_numpy()
    correlation = np.atleast_2d(np.corrcoef(varying.to_numpy(float).T)) if len(names) else np.eye(0)
    kept: list[int] = []
    sums = pd.DataFrame(index=features.columns)
    for column in np.lexsort((commonness, names.isin(preferred))):
        shared = correlation[kept, column]
        weights = solve_ridge(correlation[np.ix_(kept, kept)], shared) if kept else shared
        if 1 - weights @ shared > 100 * RANK_TOLERANCE:
            kept.append(column)
        else:
            weights *= (np.abs(weights) > _ROUNDING) * spread[column] / spread[kept]
            sums[names[column]] = pd.Series([*-weights, 1], names[[*kept, column]])
    return sums.fillna(0.0)


def sparsest_references(sums: pd.DataFrame, crossed: np.ndarray) -> pd.DataFrame:
    """Swap references for as long as that gathers the credit in fewer features.

    ``crossed`` (decoders, patterns) holds mean scores under the references of ``sums``.
    """
    tied = sums.any(axis=1).to_numpy()

    def spread(candidate: pd.DataFrame) -> float:
        # The scores of all decoders on one pattern measure that pattern's size without bias.
        patterns = recoded(np.nan_to_num(crossed[tied]), candidate)
        return float(np.linalg.norm(patterns[:, tied], axis=0).sum())

    known = sums.index[~np.isnan(crossed.diagonal()) | sums.index.isin(sums.columns)]
    while swaps := [
        _swapped(sums, old, new)
        for old in sums.columns
        for new in known.difference(sums.columns, sort=False)
        if sums.loc[new, old]
    ]:
        best = min(swaps, key=spread)
        if spread(best) >= (1 - _LEAST_GAIN) * spread(sums):
            break
        sums = best
    return sums


def scores_against(crossed: np.ndarray, first: pd.DataFrame, chosen: pd.DataFrame) -> np.ndarray:
    """Turn (..., decoders, patterns) under the ``first`` references into (..., features)."""
    unknown = np.isnan(crossed.diagonal(axis1=-2, axis2=-1)) & ~first.index.isin(first.columns)
    lost = unknown[..., chosen.index.get_indexer(chosen.columns)] @ (chosen.to_numpy() != 0).T
    scores = recoded(np.nan_to_num(crossed), chosen).diagonal(axis1=-2, axis2=-1)
    return np.where(unknown | lost | chosen.index.isin(chosen.columns), np.nan, scores)


def summands(sums: pd.DataFrame) -> dict[object, list[object]]:
    """Return each reference with the features that it follows from."""
    return {name: list(sums.index[(sums[name] != 0) & (sums.index != name)]) for name in sums}


def recoded(patterns: np.ndarray, sums: pd.DataFrame) -> np.ndarray:
    """Express the patterns, along the last axis, as differences from those of the references."""
    return patterns - patterns[..., sums.index.get_indexer(sums.columns)] @ sums.to_numpy(float).T


def _swapped(sums: pd.DataFrame, old: object, new: object) -> pd.DataFrame:
    pivot = sums[old] / sums.loc[new, old]
    swapped = sums - np.outer(pivot, sums.loc[new])
    swapped[old] = pivot
    return swapped.round(_DIGITS).rename(columns={old: new})
