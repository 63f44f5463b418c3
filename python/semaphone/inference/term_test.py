"""The test of one term, and of each of its contrasts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.linalg

from semaphone.errors import InputError, require_between
from semaphone.inference.balance import balance_table
from semaphone.inference.edges import (
    further_shifts,
    has_edges,
    realigned,
    starting_shifts,
    within_bounds,
)
from semaphone.inference.estimates import Estimator, Size, Surface
from semaphone.inference.model import Model
from semaphone.inference.response import Response
from semaphone.inference.score_test import ScoreTest, Setting, hold_constant, speaker_means
from semaphone.inference.suggestions import suggest
from semaphone.inference.terms import Contrast, Term
from semaphone.inference.verdicts import (
    ALIGNMENT,
    GAIN,
    UNDETERMINED,
    Finding,
    Obstacle,
    design_obstacle,
)
from semaphone.stats.permutation import false_discovery_rate

DEFAULT_DRAWS, MOST_DRAWS = 1999, 100_000
# Fitting two edges explains a chi-square of 2 by chance, and to heed such shifts would cost power.
_BEYOND_CHANCE = 4.0
# What each round of realignment must promise to explain.
_LEAST_EXPLAINED = (_BEYOND_CHANCE, 0.5, 0.5, 0.5)
_LEAST_MOVE_S = 0.001


@dataclass(frozen=True)
class Drawing:
    """How null draws are made and judged."""

    alpha: float = 0.05
    n_draws: int = DEFAULT_DRAWS
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise InputError(f"The level alpha must lie between 0 and 1, not {self.alpha}.")
        require_between(self.n_draws, round(2 / self.alpha) - 1, MOST_DRAWS, "The number of draws")


@dataclass(frozen=True)
class TermResult:
    """All that was found about one term."""

    term: Term
    finding: Finding
    contrasts: list[tuple[Contrast, Finding]]
    balance: pd.DataFrame
    suggestions: pd.DataFrame


def assess_term(response: Response, model: Model, term: Term, drawing: Drawing) -> TermResult:
    """Test a term as a whole, and then each contrast with the term's others held constant."""
    setting = hold_constant(response, model, term)
    balance = balance_table(model.tokens, term, model.covariates, model.roles.columns)
    obstacle = design_obstacle(term, setting.design, balance)
    contrasts = term.contrasts()
    single = contrasts[0] if len(contrasts) == 1 else None
    trial = Trial(setting, model, term, single, drawing)
    parts = [whole := _finding(trial, obstacle)]
    if not single:
        parts = [_finding(replace(trial, contrast=one), obstacle) for one in contrasts]
        q_values = false_discovery_rate([part.p_value for part in parts])
        parts = [part.corrected(q) for part, q in zip(parts, q_values, strict=True)]
    paired = list(zip(contrasts, parts, strict=True))
    return TermResult(term, whole, paired, balance, suggest(trial.test, model, term))


@dataclass(frozen=True)
class Trial:
    """The test of a term, or of one of its contrasts, against all that could pass for it."""

    setting: Setting
    model: Model
    term: Term
    contrast: Contrast | None
    drawing: Drawing

    @cached_property
    def columns(self) -> np.ndarray:
        """The term's columns, or the one whose coefficient is the contrast."""
        if self.contrast is None:
            return self.term.columns
        weights = self.contrast.weights / self.term.per_unit
        return self.term.columns @ weights[:, None] / (weights @ weights)

    @cached_property
    def test(self) -> ScoreTest:
        """The score test of the tokens as they were aligned."""
        setting, term, drawing = self.setting, self.term, self.drawing
        if self.contrast and len(self.contrast.weights) > 1:
            others = term.columns @ scipy.linalg.null_space(self.contrast.weights[None])
            others = np.hstack([others, speaker_means(others, setting.design)])
            setting = setting.also_holding(others)
        return ScoreTest(setting, self.columns, drawing.n_draws, drawing.seed, term.per_unit)

    def outcome(self) -> tuple[float, Obstacle | None]:
        """Return the p-value, and any rival cause of a difference that it does not credit."""
        test, alpha, response = self.test, self.drawing.alpha, self.setting.response
        if test.p_value > alpha:
            louder = test.df and test.gain.any() and test.weigh(0 * test.gain).p_value() <= alpha
            return test.p_value, GAIN if louder else None
        p_value = test.p_value
        if has_edges(response.form, self.model.tokens):
            for start in starting_shifts(self.columns, self.model.tokens):
                for trial in self._realignments(start):
                    explained = test.evidence.omnibus - trial.test.evidence.omnibus
                    if explained >= _BEYOND_CHANCE * test.df:
                        p_value = max(p_value, trial.test.p_value)
                    if p_value > alpha:
                        return p_value, ALIGNMENT
        return p_value, None

    def _realignments(self, shifts: np.ndarray) -> Iterator["Trial"]:
        """Yield the trials on the way from one shift of the edges to that which explains most."""
        columns, trial = self.columns, self
        if shifts.any():
            yield (trial := self._realigned(shifts))
            if trial.test.evidence.omnibus >= self.test.evidence.omnibus:
                return
        for least in _LEAST_EXPLAINED[int(shifts.any()) :]:
            further, explained = further_shifts(trial.test, columns, trial.model.tokens)
            before, shifts = shifts, within_bounds(shifts + further, columns)
            if explained < least or np.ptp(columns @ (shifts - before)) < _LEAST_MOVE_S:
                return
            yield (trial := self._realigned(shifts))

    def _realigned(self, shifts: np.ndarray) -> "Trial":
        response = self.setting.response
        form, tokens = realigned(response.form, self.model.tokens, self.columns @ shifts)
        model = replace(self.model, tokens=tokens)
        setting = hold_constant(Response(form, response.basis), model, self.term)
        return replace(self, setting=setting, model=model)


def _finding(trial: Trial, obstacle: Obstacle | None) -> Finding:
    test, alpha, floor = trial.test, trial.drawing.alpha, 1 / (trial.drawing.n_draws + 1)
    single = trial.contrast is not None
    if not test.df or (obstacle and obstacle.untestable):
        shape = test.setting.response.shown_shape
        signed = single and np.prod(shape) == 1
        empty, nowhere = np.full(shape, np.nan), np.zeros(shape, bool)
        size = Size(np.nan, -np.inf if signed else 0.0, np.inf, bool(signed))
        surface = Surface(empty, empty, nowhere, nowhere, 1.0) if single else None
        blamed = obstacle if obstacle and obstacle.fatal else UNDETERMINED
        return Finding(1.0, size, surface, blamed, test.df, alpha, floor)
    p_value, rival = trial.outcome()
    obstacle = obstacle if obstacle and obstacle.fatal else rival or obstacle
    estimator = Estimator(test, alpha)
    surface = estimator.surface() if single else None
    return Finding(p_value, estimator.size(), surface, obstacle, test.df, alpha, floor)
