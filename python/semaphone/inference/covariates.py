"""The covariates of a contrast: which they are, how they are coded, and how balanced they are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_columns
from semaphone.phonology import phone_class

DEFAULT_COVARIATES = (
    "duration",
    "speaking_rate",
    "pause_before",
    "pause_after",
    "speaker",
    "previous_phone",
    "next_phone",
)
_BALANCE_BINS = 10


@dataclass(frozen=True)
class Covariates:
    """Coded covariates: numeric columns with an intercept, and level codes per factor."""

    fixed: np.ndarray
    factors: dict[str, np.ndarray]


def two_levels(tokens: pd.DataFrame, by: str) -> tuple[tuple[str, str], np.ndarray]:
    """Return a column's two values in order (a, b), and 0 or 1 for each token."""
    require_columns(tokens.columns, [by], "The token table")
    codes, levels = pd.factorize(tokens[by], sort=True)
    if (codes < 0).any():
        raise InputError(
            f"{(codes < 0).sum()} tokens have no value in the column {by!r}. "
            "Fill it in or leave those tokens out."
        )
    if len(levels) != 2:
        advice = "Keep two, as --levels does." if len(levels) > 2 else "Check what was left out."
        shown = ", ".join(repr(str(level)) for level in levels[:6])
        raise InputError(
            f"A contrast needs two values in the column {by!r}, which has {len(levels)}: "
            f"{shown}{', ...' if len(levels) > 6 else ''}. {advice}"
        )
    return (str(levels[0]), str(levels[1])), codes.astype(float)


def choose_covariates(
    columns: Collection[str],
    covariates: Sequence[str] | None = None,
    *,
    without: Collection[str | None] = (),
) -> list[str]:
    """Return the named covariates, or the default ones that are present, less ``without``."""
    if covariates is None:
        covariates = [name for name in DEFAULT_COVARIATES if name in columns]
    elif isinstance(covariates, str):
        covariates = [covariates]
    require_columns(columns, covariates, "The token table")
    return [name for name in dict.fromkeys(covariates) if name not in without]


def level_codes(column: pd.Series) -> np.ndarray:
    """Number a column's values in sorted order. Missing values are a level of their own."""
    return pd.factorize(column, sort=True, use_na_sentinel=False)[0]


def code_covariates(tokens: pd.DataFrame, names: Sequence[str]) -> Covariates:
    """Code numbers with their squares, text as factors, and phones by class as well as identity.

    A missing number gets an indicator, so that no token is lost.
    """
    fixed, factors = [np.ones(len(tokens))], {}
    for name in names:
        column = tokens[name]
        if not _is_measured(column):
            factors[name] = level_codes(column)
            if name.endswith("_phone"):
                codes, phones = pd.factorize(column, use_na_sentinel=False)
                classes = [phone_class("" if pd.isna(phone) else str(phone)) for phone in phones]
                factors[f"{name} class"] = np.unique(classes, return_inverse=True)[1][codes]
            continue
        values = _numbers(column)
        if name == "duration":
            values = np.log(np.where(values > 0, values, np.nan))
        missing = np.isnan(values)
        if not missing.all():
            scores = np.where(missing, 0, values - np.nanmean(values))
            scores /= scores.std() or 1
            fixed += [scores, scores**2, missing]
    return Covariates(np.column_stack(fixed), factors)


def balance_table(tokens: pd.DataFrame, labels: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """Compare each covariate between the two groups.

    ``explained`` is the share of the label that the covariate alone predicts (adjusted R squared,
    a number being cut into tenths). ``overlap`` is the number of tokens' worth of contrast that is
    left once the covariate is held constant.
    """
    rows, second = [], labels == 1
    for name in names:
        column = tokens[name]
        mean_a = mean_b = standardized = np.nan
        commonest = ["", ""]
        if _is_measured(column):
            values = _numbers(column)
            groups = [part[~np.isnan(part)] for part in (values[~second], values[second])]
            if all(len(part) for part in groups):
                mean_a, mean_b = (part.mean() for part in groups)
                spread = np.sqrt((groups[0].var() + groups[1].var()) / 2)
                standardized = (mean_b - mean_a) / spread if spread > 1e-12 else np.nan
            codes = _bins(values)
        else:
            codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
            counts = [np.bincount(codes[part]) for part in (~second, second)]
            commonest = [f"{levels[n.argmax()]} ({n.max() / n.sum():.0%})" for n in counts]
        rows.append((name, mean_a, mean_b, standardized, *commonest, *_predicts(codes, labels)))
    columns = ["covariate", "mean_a", "mean_b", "standardized_difference"]
    columns += ["commonest_a", "commonest_b", "explained", "overlap"]
    return pd.DataFrame(rows, columns=columns)


def _is_measured(column: pd.Series) -> bool:
    """Tell numbers and flags from labels. Speakers are often numbered, and are labels."""
    return pd.api.types.is_numeric_dtype(column) and column.name != "speaker"


def _numbers(column: pd.Series) -> np.ndarray:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    # Durations that are differences of times vary in their last bits even when they are equal.
    scale = np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    return np.where(np.isfinite(values), np.round(values / scale, 9) * scale, np.nan)


def _bins(values: np.ndarray) -> np.ndarray:
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= _BALANCE_BINS:
        return codes
    edges = np.nanquantile(values, np.arange(1, _BALANCE_BINS) / _BALANCE_BINS)
    return np.unique(np.searchsorted(np.append(edges, np.inf), values), return_inverse=True)[1]


def _predicts(codes: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    sizes = np.bincount(codes)
    left = np.square(labels - (np.bincount(codes, labels) / sizes)[codes]).sum()
    spare = len(labels) - len(sizes)
    explained = 1 - left / spare / labels.var(ddof=1) if spare else 0.0
    return max(0.0, explained), 4 * left
