"""Mixed models, fitted by lme4 and lmerTest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.io.files import atomic_path
from semaphone.r.bridge import call_r
from semaphone.r.exchange import RObject


@dataclass(frozen=True, eq=False, repr=False)
class MixedModel:
    """A model fitted by REML, or by least squares if it has no random effects.

    Attributes:
        formula: The model in lme4's notation.
        family: ``"gaussian"``, or ``"binomial"`` or ``"poisson"``, which are fitted by maximum
            likelihood. Their estimates are log odds or log rates, with Wald's tests.
        n: The number of rows that it was fitted to.
        coefficients: A row per ``term``: ``estimate``, ``se``, Satterthwaite's ``df``, ``t``,
            ``p_value``, and the 95% interval from ``lower`` to ``upper``.
        anova: Type III tests: ``term``, ``f``, ``df``, ``df_residual``, ``p_value``.
        variances: Standard deviations and correlations of the random effects.
        vif: The generalized variance inflation factor ``gvif``, and ``vif = gvif ** (1 / df)``.
        residuals: A row per observation, whose ``row`` is its label in the table's index.
        r2_marginal: The share of variance that the fixed effects explain.
        r2_conditional: The share that fixed and random effects explain together.
        singular: Whether a random effect has no variance, or a correlation is 1 or -1.
        residual_skewness: 0 for normal residuals.
        residual_kurtosis: Excess kurtosis, 0 for normal residuals.
        warnings: What R warned of.
    """

    formula: str
    family: str
    n: int
    coefficients: pd.DataFrame
    anova: pd.DataFrame
    variances: pd.DataFrame
    vif: pd.DataFrame
    residuals: pd.DataFrame
    r2_marginal: float
    r2_conditional: float
    singular: bool
    residual_skewness: float
    residual_kurtosis: float
    warnings: tuple[str, ...]
    _rds: RObject
    _index: pd.Index

    def __repr__(self) -> str:
        return (
            f"{self.formula}\n{self.n} rows. R2 marginal {self.r2_marginal:.2f}, conditional "
            f"{self.r2_conditional:.2f}.\n{self.coefficients.to_string(index=False)}"
        )

    def save(self, path: str | Path) -> None:
        """Write an ``.rds`` file, which ``readRDS`` loads in R as a model with its data."""
        with atomic_path(Path(path).expanduser()) as scratch:
            scratch.write_bytes(self._rds)


def build_model(fields: dict[str, Any], index: pd.Index, warnings: Sequence[str]) -> MixedModel:
    """Make a model from R's description of it. ``index`` is that of the user's table."""
    rds, residuals = fields.pop("rds"), label_rows(fields.pop("residuals"), index)
    return MixedModel(
        **fields, residuals=residuals, warnings=tuple(warnings), _rds=rds, _index=index
    )


def label_rows(table: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """Replace R's row numbers, which count from 1, with the labels of the user's table."""
    return table.assign(row=index.to_flat_index()[table["row"].to_numpy(int) - 1])


def mixed_model(formula: str, data: pd.DataFrame, family: str | None = None) -> MixedModel:
    """Fit a mixed model.

    Rows with a missing value and predictors that never vary are left out, with a warning. Text and
    categoricals get treatment contrasts against their first level.

    Args:
        formula: An lme4 formula, with backticks around names that have spaces. It is R code, and R
            runs it.
        data: A row per observation.
        family: ``"gaussian"``, ``"binomial"`` or ``"poisson"``. By default binomial if the
            response is 0 or 1, a flag, or a label with two values, and otherwise Gaussian.

    Returns:
        A :class:`MixedModel`, with its coefficients and other tables on the formula's scale.

    >>> durations = sp.simulate_durations()
    >>> model = sp.mixed_model("log(duration) ~ affix + rate + (1 | speaker)", durations)
    >>> model.coefficients["term"].tolist()
    ['(Intercept)', 'affixPL', 'rate']
    """
    reply = call_r(
        "mixed_for_python", name="mixed_model", formula=formula, data=data, family=family
    )
    return build_model(reply.value, data.index, reply.warnings)


def predictor_strength(model: MixedModel) -> pd.DataFrame:
    """Rank the predictors by the marginal R² that is lost when the model is refitted without each.

    Returns:
        A row for each ``predictor``, with ``r2_without`` and ``r2_lost``.

    >>> model = sp.mixed_model("log(duration) ~ affix + l1norm", sp.simulate_durations())
    >>> sp.predictor_strength(model).columns.tolist()
    ['predictor', 'r2_without', 'r2_lost']
    """
    return call_r("predictor_strength", model=model._rds).value


def pairwise_comparisons(
    model: MixedModel, predictors: str | Sequence[str] | None = None
) -> pd.DataFrame:
    """Compare the levels of each categorical predictor, b minus a, with Tukey's adjustment.

    Returns:
        A row for each ``predictor``, ``level_a`` and ``level_b``: the ``estimate`` on the model's
        scale, with ``se``, ``df``, ``t``, ``lower``, ``upper``, ``p_value`` and ``p_unadjusted``.

    >>> model = sp.mixed_model("log(duration) ~ following", sp.simulate_durations())
    >>> sp.pairwise_comparisons(model)["level_b"].tolist()
    ['plosive', 'vowel', 'vowel']
    """
    return call_r("pairwise_comparisons", model=model._rds, predictors=predictors).value


def effect_table(
    model: MixedModel,
    predictors: str | Sequence[str] | None = None,
    *,
    logged: Sequence[str] = (),
    points: int = 25,
) -> pd.DataFrame:
    """Predict the response along each predictor, averaged over the others, with 95% intervals.

    A response that the formula wraps in ``log()`` is transformed back, and so are the columns named
    in ``logged``, which hold natural logarithms. A numeric predictor has ``points`` rows with a
    ``value``, and a categorical one has a row per ``level``.

    Returns:
        A row for each ``predictor`` and ``value`` or ``level``: the ``estimate`` with ``lower`` and
        ``upper``, in the response's unit.

    >>> model = sp.mixed_model("log(duration) ~ affix", sp.simulate_durations())
    >>> sp.effect_table(model)[["level", "response_label"]].values.tolist()
    [['NM', 'duration'], ['PL', 'duration']]
    """
    return call_r(
        "effect_table", model=model._rds, predictors=predictors, logged=logged, points=points
    ).value


def compare_models(models: Mapping[str, MixedModel] | Sequence[MixedModel]) -> pd.DataFrame:
    """Refit models of one table by maximum likelihood on their common rows, and compare them.

    A model gets a likelihood-ratio test ``against`` the largest other model that is nested in it.

    Returns:
        A row for each ``model``: ``n``, ``parameters``, ``log_lik``, ``aic``, ``bic``,
        ``delta_aic``, and ``chisq``, ``df`` and ``p_value`` where it is tested.

    >>> durations = sp.simulate_durations()
    >>> small = sp.mixed_model("log(duration) ~ rate", durations)
    >>> large = sp.mixed_model("log(duration) ~ rate + affix", durations)
    >>> sp.compare_models({"small": small, "large": large})["against"].iloc[1]
    'small'
    """
    named = models if isinstance(models, Mapping) else dict(enumerate(models, 1))
    return call_r("compare_models", models={key: one._rds for key, one in named.items()}).value


def simulate_durations(n: int = 300, *, speakers: int = 20, seed: int = 0) -> pd.DataFrame:
    """Simulate a table of segment durations with known effects, to try the mixed models on.

    Log duration falls by 0.15 for plurals, 0.08 per unit of ``rate``, 0.2 before a vowel and 0.1
    per unit of ``l1norm``. The other measures have no effect of their own.

    Returns:
        A row for each token, with its ``duration`` and ``log_duration``, the predictors, and
        ``speaker``.

    >>> sp.simulate_durations(50).shape
    (50, 10)
    """
    return call_r("simulate_durations", n=n, speakers=speakers, seed=seed).value
