"""The adjusted difference between two groups, and the same estimate under null labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from semaphone.inference.adjustment import Adjustment, fit_adjustment, indicators, whitener
from semaphone.inference.covariates import Covariates, code_covariates, level_codes
from semaphone.inference.designs import Design, Relabelling, cell_codes
from semaphone.stats.permutation import permutation_p_value

_TINY = 1e-9


@dataclass(frozen=True)
class NullDraws:
    """An estimate and its null distribution.

    Attributes:
        estimate: The generalized least-squares difference, b minus a, per dimension.
        draws: (draws, dimensions): the estimate under null labels, scaled to the same precision.
        carried: The share of a true difference that each draw still contains.
        residuals: The adjusted response, (tokens, dimensions).
        information: x'Mx, which is a quarter of the tokens in a balanced, unconfounded design.
    """

    estimate: np.ndarray
    draws: np.ndarray
    carried: np.ndarray
    residuals: np.ndarray
    information: float

    def p_value(self, tested: int) -> float:
        """Test the whitened length of the first dimensions; a single one by its two tails."""
        if tested == 1:
            tails = [
                permutation_p_value(s * self.estimate[0], s * self.draws[:, 0]) for s in (1, -1)
            ]
            return min(1.0, 2 * float(min(tails)))
        whiten = whitener(self.residuals[:, :tested])
        observed = np.square(self.estimate[:tested] @ whiten).sum()
        null = np.square(self.draws[:, :tested] @ whiten).sum(axis=1)
        return float(permutation_p_value(observed, null))

    def smallest_p_value(self) -> float:
        """Return the p-value that an overwhelming difference would get."""
        if len(self.estimate) == 1:
            return min(1.0, 2 * float(permutation_p_value(1 - 1e-6, self.carried)))
        return float(permutation_p_value(1 - 1e-6, np.abs(self.carried)))

    def size(self, alpha: float, *, signed: bool, within: bool) -> tuple[float, float, float]:
        """Return the difference, or its length, with the bounds at which the draws reject it.

        Noise lengthens any estimate. So each draw says which true length, with that draw's noise,
        would give the observed length, and the middle one of these is the estimate. So it is for
        a signed difference that is tested ``within`` levels alone, and must not draw on others.
        """
        if signed:
            along = self.estimate[0] - self.draws[:, 0]
        else:
            length = np.linalg.norm(self.estimate)
            parallel = self.draws @ self.estimate / max(length, _TINY)
            across = np.square(self.draws).sum(axis=1) - parallel**2
            room = length**2 - across
            along = np.where(room > 0, np.sqrt(np.abs(room)) - parallel, 0)
        telling = self.carried < 1 - 1e-6
        crossings = np.sort(along[telling] / (1 - self.carried[telling]))
        rank = int(alpha / 2 * (len(telling) + 1) + _TINY) - 1 - int((~telling).sum())
        low, high = (crossings[rank], crossings[-1 - rank]) if rank >= 0 else (-np.inf, np.inf)
        middle = np.median(crossings) if len(crossings) else np.nan
        if signed:
            return float(middle if within else self.estimate[0]), float(low), float(high)
        # An estimate that is short by luck must not rule out sizes that the data could not show.
        noise = np.square(self.draws - np.outer(self.carried, self.estimate)).sum(axis=1)
        unseen = np.sqrt(np.ptp(np.quantile(noise, [0.5, 1 - alpha])))
        return float(np.maximum(0, middle)), max(0.0, float(low)), float(max(unseen, high))


def adjust_for_design(
    tokens: pd.DataFrame, names: Sequence[str], design: Design, response: np.ndarray
) -> Adjustment:
    """Fit the adjustment for the named covariates and the design's items or pairs."""
    coded = code_covariates(tokens, [name for name in names if name not in design.factors])
    factors = coded.factors | {name: level_codes(tokens[name]) for name in design.factors}
    free = [name for name in design.whole_units if name in factors]
    return fit_adjustment(Covariates(coded.fixed, factors), response, free=free)


def draw_null(
    response: np.ndarray,
    labels: np.ndarray,
    adjustment: Adjustment,
    design: Design,
    *,
    tested: int,
    n_draws: int,
    rng: np.random.Generator,
) -> NullDraws:
    """Estimate the difference in ``response`` (tokens, dimensions), and draw its null.

    Labels are drawn before they are adjusted, so that each draw pays for its own confounding.
    """
    # The labels ride along as a last column: what a draw finds in them is what it carries.
    both = np.column_stack([response, labels])
    adjusted = adjustment.residuals(both)
    adjusted[:, np.abs(adjusted).max(axis=0) <= _TINY * np.abs(both).max(axis=0)] = 0
    information = max(float(labels @ adjusted[:, -1]), _TINY)
    basis, batches = design.main.draws(labels, n_draws, rng)
    sums, precision = basis.T @ adjusted, adjustment.information(basis)
    draws = np.vstack(
        [
            weights @ sums / np.sqrt(information * np.maximum(precision(weights), _TINY))[:, None]
            for weights in batches
        ]
    )
    estimate, whiten = labels @ adjusted / information, whitener(adjusted[:, :tested])
    if design.main.kind != "flip":
        unexplained = (adjusted - np.outer(adjusted[:, -1], estimate))[:, :tested] @ whiten
        carried = np.outer(draws[:, -1], estimate)
        widening = _unequal_spread(unexplained, labels, design.main, len(draws), rng)
        draws += (widening - 1) * (draws - carried)
    if design.crossed:
        kept = design.crossed.column if design.crossed.kind == "between" else None
        scores = adjustment.residuals(both, keep=kept) * adjusted[:, -1:] / information
        draws = np.resize(draws, (n_draws, draws.shape[1]))
        draws[:, :-1] += _crossed_noise(scores, whiten, design, n_draws, rng)
    return NullDraws(estimate[:-1], draws[:, :-1], draws[:, -1], adjusted[:, :-1], information)


def _unequal_spread(
    residuals: np.ndarray,
    labels: np.ndarray,
    permuted: Relabelling,
    n_draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return by how much each draw understates the error, as when the smaller group varies more.

    It is the ratio of a sandwich standard error (HC3) to what the same would be after permutation.
    The sandwich rests mostly on the smaller group's few units, and so is less sure than the draws
    assume. As in Welch's test, that gives it the tails of Student's t.
    """
    basis, own, strata = permuted.exchangeable(labels)
    chance = (np.bincount(strata, own) / np.bincount(strata))[strata]
    weights = np.square(own - chance)
    leverage = np.minimum(weights / max(weights.sum(), _TINY), 0.5)
    by_unit, usual = basis.T @ residuals, chance * (1 - chance)
    spread = np.square(by_unit).sum(axis=1) / np.square(1 - leverage)
    if usual @ spread <= _TINY:
        return np.ones((n_draws, 1))
    lopsided = 1 / _effective_count(weights) - 1 / _effective_count(usual)
    dimensions = _effective_count(np.linalg.eigvalsh(by_unit.T @ by_unit))
    tails = _student_tails(dimensions / max(lopsided, _TINY) - 1, n_draws, rng)
    return np.maximum(1, np.sqrt(weights @ spread / (usual @ spread)) * tails)


def _effective_count(weights: np.ndarray) -> float:
    """Return how many equal parts would make as steady a sum as these (Satterthwaite)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _student_tails(freedom: float, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Return (draws, 1) of the factors that make normal draws into Student's t."""
    freedom = max(1, freedom)
    return np.sqrt(freedom / rng.chisquare(freedom, (n_draws, 1)))


def _crossed_noise(
    scores: np.ndarray, whiten: np.ndarray, design: Design, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw the error that the second unit's own differences add, from the tokens' scores.

    The main draws already hold the noise of the cells, so that is taken off the units' spread. It
    goes by principal directions, because units often vary in just a few. The draws have the tails
    of Student's t, for the number of units that the estimate really rests on.
    """
    assert design.crossed
    scores, weights, tested = scores[:, :-1], scores[:, -1], len(whiten)
    weights = weights / (weights.sum() or 1)
    scores = scores - np.outer(weights, scores.sum(axis=0))
    members = indicators(design.crossed.codes).T
    leverage = np.clip(members @ weights, 0, 0.5)
    by_unit = members @ scores / np.sqrt(1 - leverage)[:, None]
    cells = indicators(cell_codes(design.main.codes, design.crossed.codes)).T
    by_cell = cells @ scores[:, :tested] @ whiten
    units, spread, directions = np.linalg.svd(by_unit[:, :tested] @ whiten, full_matrices=False)
    excess = np.maximum(0, spread**2 - np.square(by_cell @ directions.T).sum(axis=0))
    total = max(0, np.square(spread).sum() - np.square(by_cell).sum())
    share = np.sqrt(excess * total / max(excess.sum(), _TINY**3)) / np.maximum(spread, _TINY**3)
    tails = _student_tails(1 / max(np.square(leverage).sum(), _TINY) - 1, n_draws, rng)
    return rng.standard_normal((n_draws, len(share))) * tails * share @ (units.T @ by_unit)
