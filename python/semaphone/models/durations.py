"""Models A, B and C of Schmitz et al., in one call."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from semaphone.models.mixed import MixedModel, build_model, label_rows
from semaphone.r.bridge import call_r


@dataclass(frozen=True, eq=False, repr=False)
class DurationModels:
    """The three models and the steps to them. Tables up to ``comparison`` have a ``model``.

    Attributes:
        models: The final models by letter.
        full_models: The models before selection and trimming.
        fit: Formulas, numbers of rows, R² and the shape of the residuals.
        coefficients: The final estimates beside ``full_estimate``, ``full_se`` and
            ``full_p_value``. Selection and trimming make the final ``p_value`` too small.
        anova: Type III tests of the final models.
        variances: Their random effects.
        trace: The terms tested in backward selection, in order.
        vif: Variance inflation factors of the final models.
        trimmed: The trimmed rows, named by the table's index.
        strength: The marginal R² that each predictor adds.
        pairwise: Comparisons of factor levels.
        effects: Partial effects, as ``effect_table`` gives them.
        residuals: Residuals of the final models.
        left_out: Terms that could not be estimated or whose variance was inflated, and why.
        comparison: The final models on their common rows, by maximum likelihood.
        correlations: The correlated pairs among the measures and the affix.
        components: Model B's principal components.
        loadings: Their loadings.
        exclusion: Model C's competition among correlated measures.
        warnings: What R warned of.
    """

    models: dict[str, MixedModel]
    full_models: dict[str, MixedModel]
    fit: pd.DataFrame
    coefficients: pd.DataFrame
    anova: pd.DataFrame
    variances: pd.DataFrame
    trace: pd.DataFrame
    vif: pd.DataFrame
    trimmed: pd.DataFrame
    strength: pd.DataFrame
    pairwise: pd.DataFrame
    effects: pd.DataFrame
    residuals: pd.DataFrame
    left_out: pd.DataFrame
    comparison: pd.DataFrame
    correlations: pd.DataFrame
    components: pd.DataFrame
    loadings: pd.DataFrame
    exclusion: pd.DataFrame
    warnings: tuple[str, ...]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All tables by name."""
        return {name: part for name, part in vars(self).items() if isinstance(part, pd.DataFrame)}

    def __repr__(self) -> str:
        shown = ["model", "n", "r2_marginal", "r2_conditional", "formula"]
        return str(self.fit[shown].to_string(index=False))


def duration_models(
    data: pd.DataFrame,
    response: str,
    *,
    affix: str | None = None,
    measures: Sequence[str] = (),
    traditional: Sequence[str] = (),
    covariates: Sequence[str] = (),
    random: str | Sequence[str] = (),
    slopes: Sequence[str] | None = None,
    logged: Sequence[str] = (),
    keep: Sequence[str] = (),
    threshold: float = 0.5,
    alpha: float = 0.05,
    vif_limit: float = 3,
    trim_limit: float = 2.5,
) -> DurationModels:
    """Ask whether a lexicon's measures explain what a category such as the affix explains.

    Model A has ``affix`` and the ``traditional`` predictors. Model B has ``affix`` and the
    ``measures``, with principal components in place of the correlated ones. Model C has the
    measures that survive competitive exclusion. Each has the ``covariates``, and goes through
    backward selection, a check of variance inflation, and trimming.

    Args:
        data: A row per token. The models start from the rows that are complete.
        response: The response column, usually a log duration.
        affix: The column with the category of interest.
        measures: The lexicon's measures. Without any, only model A is fitted.
        traditional: The lexical predictors of model A.
        covariates: The controls of all three models.
        random: Columns that get a random intercept. The first is the speaker.
        slopes: Predictors with a random slope by speaker. By default, the affix.
        logged: Columns that hold natural logarithms, which ``effects`` transforms back.
        keep: Predictors or grouping factors that are never removed.
        threshold: The absolute correlation from which predictors count as correlated.
        alpha: The level of the likelihood-ratio tests.
        vif_limit: The variance inflation factor from which a predictor is removed.
        trim_limit: The number of standard deviations beyond which residuals are trimmed.

    Returns:
        The :class:`DurationModels`, with each model's tables.

    >>> fits = sp.duration_models(
    ...     sp.simulate_durations(), "log_duration", affix="affix", measures=["l1norm", "l2norm"]
    ... )
    >>> fits.models["C"].formula
    'log_duration ~ l1norm'
    """
    reply = call_r(
        "mixed_for_python",
        name="duration_models",
        data=data,
        response=response,
        affix=affix,
        measures=measures,
        traditional=traditional,
        covariates=covariates,
        random=random,
        slopes=slopes,
        logged=logged,
        keep=keep,
        threshold=threshold,
        alpha=alpha,
        vif_limit=vif_limit,
        trim_limit=trim_limit,
    )
    fields = reply.value | {"warnings": reply.warnings}
    for name, stage in (("models", "final"), ("full_models", "full")):
        for letter, model in fields[name].items():
            own = [text for text in reply.warnings if text.startswith(f"Model {letter}, {stage}")]
            fields[name][letter] = build_model(model, data.index, own)
    for name in ("trimmed", "residuals"):
        fields[name] = label_rows(fields[name], data.index)
    return DurationModels(**fields)
