"""The test that gives every verdict: do two groups differ, once covariates are allowed for?

``docs/statistics.md`` explains the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_at_least, require_columns
from semaphone.inference.adjustment import Adjustment
from semaphone.inference.covariates import (
    balance_table,
    choose_covariates,
    code_covariates,
    two_levels,
)
from semaphone.inference.designs import choose_design, plain_design
from semaphone.inference.null_draws import NullDraws, adjust_for_design, draw_null
from semaphone.inference.smooth_basis import SmoothBasis, as_surfaces
from semaphone.inference.verdicts import DIFFERS, NO_EVIDENCE, Obstacle, find_obstacle, verdict_of
from semaphone.seeds import random_stream
from semaphone.stats.permutation import permutation_p_value
from semaphone.wording import format_p, join_words

DEFAULT_DRAWS = 1999


@dataclass(frozen=True, repr=False)
class ContrastTest:
    """An adjusted comparison of two groups. Differences are b minus a.

    Attributes:
        levels: The groups (a, b).
        counts: Their numbers of tokens.
        p_value: Adjusted for the covariates, under the design. It is 1 where a covariate all but
            determines the groups.
        p_unadjusted: From a plain permutation of tokens, which any confound can make small.
        verdict: "differs", "no evidence after adjustment" or "cannot be separated from" a column.
        sentence: The verdict in full.
        design: How null labels were drawn.
        covariates: The columns that were adjusted for.
        balance: Each covariate in the two groups.
        effect_size: For a form, the root mean square of the difference over its cells, corrected
            for noise; for a numeric column, the difference.
        effect_interval: Its confidence interval, at 1 - alpha.
        unit: The unit of the effect and the surfaces.
        difference: The adjusted difference, (bands, steps).
        margin: The half-width of the simultaneous band around it.
        region: Where that band excludes zero. It is empty unless the verdict is "differs".
        p_region: The p-value of the cell that differs most, corrected for all cells.
    """

    levels: tuple[str, str]
    counts: tuple[int, int]
    p_value: float
    p_unadjusted: float
    design: str
    covariates: tuple[str, ...]
    balance: pd.DataFrame
    effect_size: float
    effect_interval: tuple[float, float]
    unit: str
    difference: np.ndarray
    margin: np.ndarray
    p_region: float
    response: str
    resolution: str
    limits: tuple[str, ...]
    obstacle: Obstacle | None
    smallest_p_value: float
    by: str
    alpha: float
    q_value: float | None = None
    verdict: str = field(init=False)
    sentence: str = field(init=False)
    region: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        deciding = self.p_value if self.q_value is None else self.q_value
        verdict = verdict_of(deciding <= self.alpha, self.obstacle)
        region = (np.abs(self.difference) > self.margin) & (verdict == DIFFERS)
        object.__setattr__(self, "verdict", verdict)
        object.__setattr__(self, "region", region)
        object.__setattr__(self, "sentence", self._in_words())

    def __repr__(self) -> str:
        return f"{self.sentence}\nDesign: {self.design}."

    def corrected(self, q_value: float) -> "ContrastTest":
        """Return the test as one of a family, with its verdict taken from a q-value."""
        obstacle = self.obstacle
        if not obstacle and self.p_value <= self.smallest_p_value and q_value > self.alpha:
            reason = (
                f"{format_p(self.p_value)} is the lowest that these speakers, items or draws "
                "allow, and is too high for a family of this many comparisons"
            )
            obstacle = Obstacle("chance", reason)
        return replace(self, q_value=float(q_value), obstacle=obstacle)

    def _in_words(self) -> str:
        # A flag or a number says nothing without its column.
        named = any(
            level not in ("True", "False") and any(map(str.isalpha, level)) for level in self.levels
        )
        groups = " and ".join(f"‘{'' if named else f'{self.by} = '}{x}’" for x in self.levels)
        if self.obstacle and self.verdict not in (DIFFERS, NO_EVIDENCE):
            return (
                f"Any difference in {self.response} between {groups} {self.verdict}: "
                f"{self.obstacle.reason}."
            )
        numbers = [format_p(self.p_value)]
        if self.q_value is not None:
            numbers.append(format_p(self.q_value, "q"))
        size, low, high = (_round(value) for value in (self.effect_size, *self.effect_interval))
        measure = "root mean square difference" if self.resolution else "second minus first"
        effect = f"{measure} {size} {self.unit}".strip()
        figures = f"{', '.join(numbers)}; {effect}, {1 - self.alpha:.0%} interval {low} to {high}"
        adjusted = " after adjustment" if self.covariates else ""
        only = f", for these {join_words(self.limits)} only" if self.limits else ""
        if self.verdict == DIFFERS:
            return f"{groups} differ in {self.response}{adjusted}{only} ({figures})."
        resolution = f", at a resolution of {self.resolution}" if self.resolution else ""
        return (
            f"There is no evidence{adjusted} that {groups} differ in {self.response}"
            f"{resolution}{only} ({figures})."
        )


def contrast_test(
    form: np.ndarray,
    tokens: pd.DataFrame,
    by: str = "word",
    *,
    covariates: Sequence[str] | None = None,
    item: str | None = None,
    pair_by: str | None = None,
    basis: Sequence[int] = (6, 6),
    alpha: float = 0.05,
    n_draws: int = DEFAULT_DRAWS,
    seed: int = 0,
) -> ContrastTest:
    """Test whether two groups of tokens differ in form, and find where.

    Args:
        form: Spectrograms (tokens, bands, steps) or pitch contours (tokens, 1, steps).
        tokens: A row for each token of ``form``.
        by: The column with the two groups.
        covariates: Columns to adjust for. By default those present of duration, speaking rate,
            pauses, speaker and neighbouring phones.
        item: The column of items that make up the groups. By default the word, where each group
            has several.
        pair_by: The column that names minimal pairs.
        basis: The number of cosines over bands and over steps: the test's resolution.
        alpha: The level of the verdict, the region and the interval.
        n_draws: The number of null draws.
        seed: Their seed.

    >>> test = sp.contrast_test(form, tokens, by="word")
    >>> test.verdict, bool(test.region.any())
    ('differs', True)
    """
    form = as_surfaces(form, tokens)
    smooth = SmoothBasis(form.shape[1:], tokens, basis)
    names = choose_covariates(tokens.columns, covariates, without=[by])
    if form.shape[1] == 1:
        words = ("pitch", "semitones", f"{smooth.size[1]} cosines over time")
    else:
        cosines = f"{smooth.size[0]} by {smooth.size[1]} cosines over frequency and time"
        words = ("sound", "dB", cosines)
    return _test(form, smooth, tokens, by, names, item, pair_by, alpha, n_draws, seed, words)


def response_test(
    tokens: pd.DataFrame,
    response: str = "duration",
    by: str = "word",
    *,
    covariates: Sequence[str] | None = None,
    item: str | None = None,
    pair_by: str | None = None,
    alpha: float = 0.05,
    n_draws: int = DEFAULT_DRAWS,
    seed: int = 0,
) -> ContrastTest:
    """Test whether two groups differ in a numeric column, as :func:`contrast_test` does for form.

    Duration is reported in milliseconds, and any other column in its own unit.

    >>> sp.response_test(tokens, "duration", by="word").verdict
    'no evidence after adjustment'
    """
    values, unit = response_values(tokens, response)
    if missing := (~np.isfinite(values)).sum():
        raise InputError(f"{missing} tokens have no value for {response!r}. Leave them out.")
    names = choose_covariates(tokens.columns, covariates, without=[by, response])
    form, smooth = values[:, None, None], SmoothBasis((1, 1), tokens, (1, 1))
    words = (response, unit, "")
    return _test(form, smooth, tokens, by, names, item, pair_by, alpha, n_draws, seed, words)


def response_values(tokens: pd.DataFrame, response: str) -> tuple[np.ndarray, str]:
    """Return a numeric column in the unit in which it is reported, and that unit."""
    require_columns(tokens.columns, [response], "The token table")
    if not pd.api.types.is_numeric_dtype(column := tokens[response]):
        text = column[pd.to_numeric(column, errors="coerce").isna() & column.notna()]
        example = f", such as {text.iloc[0]!r}" if len(text) else ""
        raise InputError(f"The response {response!r} must hold numbers, and holds text{example}.")
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return (values * 1000, "ms") if response == "duration" else (values, "")


def _test(
    form: np.ndarray,
    smooth: SmoothBasis,
    tokens: pd.DataFrame,
    by: str,
    names: list[str],
    item: str | None,
    pair_by: str | None,
    alpha: float,
    n_draws: int,
    seed: int,
    words: tuple[str, str, str],
) -> ContrastTest:
    if not 0 < alpha < 1:
        raise InputError(f"The level alpha must lie between 0 and 1, not {alpha}.")
    require_at_least(n_draws, round(2 / alpha) - 1, "The number of draws")
    levels, labels = two_levels(tokens, by)
    counts = (int((labels == 0).sum()), int(labels.sum()))
    require_at_least(min(counts), 2, f"The number of tokens in each group of {by!r}")
    design = choose_design(tokens, labels, by, item=item, pair_by=pair_by)
    response, rng = smooth.project(form), random_stream(seed, "contrast")
    coarse, options = response[:, : smooth.tested], {"tested": smooth.tested, "n_draws": n_draws}

    adjustment = adjust_for_design(tokens, names, design, coarse)
    null = draw_null(response, labels, adjustment, design, rng=rng, **options)
    centring = Adjustment(code_covariates(tokens, []))
    plain = draw_null(coarse, labels, centring, plain_design(len(labels)), rng=rng, **options)

    balance = balance_table(tokens, labels, names)
    obstacle = find_obstacle(balance, design, null, by, alpha)
    untestable = obstacle is not None and obstacle.untestable
    difference, margin, p_region = _surface(null, smooth, alpha)
    scalar = smooth.cells == 1
    within = design.main.kind != "between" and bool(design.main.codes.any())
    size, low, high = np.array(null.size(alpha, signed=scalar, within=within)) / smooth.cells**0.5
    if untestable:
        size, low, high = np.nan, -np.inf if scalar else 0.0, np.inf
    return ContrastTest(
        levels=levels,
        counts=counts,
        p_value=1.0 if untestable else null.p_value(smooth.tested),
        p_unadjusted=plain.p_value(smooth.tested),
        design=design.name,
        covariates=tuple(names),
        balance=balance,
        effect_size=float(size),
        effect_interval=(float(low), float(high)),
        unit=words[1],
        difference=difference,
        margin=margin,
        p_region=1.0 if untestable else p_region,
        response=words[0],
        resolution=words[2],
        limits=design.limits,
        obstacle=obstacle,
        smallest_p_value=null.smallest_p_value(),
        by=by,
        alpha=alpha,
    )


def _surface(
    null: NullDraws, smooth: SmoothBasis, alpha: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the difference, its simultaneous margin, and the p-value of the largest |t|."""
    values, vectors = np.linalg.eigh(null.residuals.T @ null.residuals)
    roots = smooth.cell_values((vectors * np.sqrt(np.maximum(values, 0))).T)
    spread = np.maximum(np.linalg.norm(roots, axis=0), 1e-12)
    cells = smooth.cell_values(np.vstack([null.estimate, null.draws]).astype(np.float32))
    difference = cells[0].astype(float)
    np.abs(cells, out=cells)
    cells *= 1 / spread
    largest = cells.max(axis=1)
    # The allowance keeps draws that tie with the observed value, in float32, counted as ties.
    null_largest = np.sort(largest[1:].astype(float)) * (1 + 1e-5)
    allowed = int(alpha * len(largest) + 1e-9)
    threshold = null_largest[-allowed] if allowed else np.inf
    p_region = float(permutation_p_value(largest[0], null_largest))
    return smooth.surface(difference), smooth.surface(threshold * spread), p_region


def _round(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 10 else f"{value:.2g}"
