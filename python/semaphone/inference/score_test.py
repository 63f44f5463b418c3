"""The test of some columns of a model: a term, or one contrast of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from semaphone.inference.adjustment import Adjustment, fit_adjustment, indicators
from semaphone.inference.covariates import Covariates, code_covariates
from semaphone.inference.designs import SITTINGS, Design
from semaphone.inference.model import Model
from semaphone.inference.null_draws import NullDraws
from semaphone.inference.response import Response
from semaphone.inference.statistics import Evidence, weigh_evidence
from semaphone.inference.terms import Term
from semaphone.seeds import random_stream

_LEAST_INFORMATION = 1e-6


@dataclass(frozen=True)
class Setting:
    """What the tests of one term share: all that is held constant, and the design."""

    response: Response
    design: Design
    held: Covariates
    adjustment: Adjustment

    def also_holding(self, columns: np.ndarray) -> "Setting":
        """Return the setting with more fixed columns, and the same variance ratios."""
        held = replace(self.held, fixed=np.hstack([self.held.fixed, columns]))
        return replace(self, held=held, adjustment=Adjustment(held, self.adjustment.ratios))


def hold_constant(response: Response, model: Model, term: Term) -> Setting:
    """Fit the mixed model of everything but a term, and the terms that contain it."""
    design, tokens = model.designs[term.name], model.tokens
    units = {unit.name: unit.codes for unit in design.factors}
    names = [name for name in model.covariates if name not in (*units, *model.roles.columns)]
    coded = code_covariates(tokens, names)
    others = [other.columns for other in model.others(term)]
    linear = [x for x in coded.fixed[:, list(coded.places.values())].T if len(np.unique(x)) > 2]
    means = speaker_means(np.column_stack([np.empty((len(tokens), 0)), *others, *linear]), design)
    held = Covariates(np.hstack([coded.fixed, *others, means]), coded.factors | units, coded.places)
    free = [unit.name for unit in design.factors if unit.between or unit.role in SITTINGS]
    adjustment = fit_adjustment(held, response.coarse, free=free, speaker=model.roles.speaker)
    return Setting(response, design, held, adjustment)


def speaker_means(columns: np.ndarray, design: Design) -> np.ndarray:
    """Return each speaker's means, or no columns unless the design is within speakers.

    Beside their means, the columns' effects are those within speakers (Mundlak, 1978).
    """
    if not (design.speakers and design.within_speakers):
        return columns[:, :0]
    codes = design.speakers.codes
    return (indicators(codes).T @ columns / np.bincount(codes)[:, None])[codes]


class ScoreTest:
    """The score of some columns, with its null draws.

    Attributes:
        columns: The tested columns, adjusted and scaled so that their information is the identity.
        gain: (channels, steps): what a louder recording adds, if that could pass for the effect.
        df: How many of the columns the data can tell from what is held constant.
        to_coefficients: (columns, df): turns a standardized score into the columns' coefficients,
            times ``per_unit``.
    """

    def __init__(
        self,
        setting: Setting,
        columns: np.ndarray,
        n_draws: int,
        seed: int,
        per_unit: float = 1.0,
    ) -> None:
        means, pooled = speaker_means(columns, setting.design), setting.adjustment
        setting = setting.also_holding(means) if means.size else setting
        self.setting, self._seed, self._n_draws = setting, seed, n_draws
        adjustment = setting.adjustment
        own = adjustment.fixed_residuals(columns)
        values, vectors = np.linalg.eigh(own.T @ adjustment.residuals(own))
        kept = values > max(_LEAST_INFORMATION, 1e-9 * values.max())
        self.df = int(kept.sum())
        # The symmetric root keeps each standardized column close to its own.
        root = vectors[:, kept] / np.sqrt(values[kept])
        root = root @ vectors.T if kept.all() else root
        self.columns, self.to_coefficients = own @ root, root * per_unit
        self._between = pooled.residuals(means) @ root if means.size else 0 * self.columns
        self.residuals, self.cell_residuals = setting.response.residuals(adjustment)
        self.gain = setting.response.gain * setting.design.gain_confounded

    @cached_property
    def null(self) -> NullDraws:
        """The draws; there are none without a degree of freedom."""
        setting, rng = self.setting, random_stream(self._seed, "draws")
        order = setting.response.order
        return NullDraws(
            self.columns, setting.adjustment, setting.design, order, self._n_draws, rng
        )

    @cached_property
    def evidence(self) -> Evidence:
        """The statistics, to which gain adds nothing."""
        return self.weigh(self.gain)

    @cached_property
    def p_value(self) -> float:
        """The test's p-value."""
        return self.evidence.p_value() if self.df else 1.0

    def weigh(self, ignored: np.ndarray) -> Evidence:
        """Return the statistics, blind to any multiple of a (channels, steps) difference."""
        response = self.setting.response
        basis, coefficients = response.basis, response.coefficients
        between = np.tensordot(self._between.astype(coefficients.dtype), coefficients, (0, 0))
        blind = basis.project(ignored[None])[: int(ignored.any())]
        return weigh_evidence(self.null, self.residuals, basis, blind, between)
