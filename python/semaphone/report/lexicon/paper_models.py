"""The part of a lexicon report on the mixed models of durations."""

import re
from functools import partial

import pandas as pd

from semaphone.report.drawing import Drawing
from semaphone.report.lexicon.figures import UNITS, plot_effect, plot_residuals
from semaphone.report.page import Block, Figure, Section, Table
from semaphone.results.study import Study
from semaphone.stats.permutation import false_discovery_rate

_NOT_CONVERGED = re.compile(r"Model [ABC], (full|final): .*failed to converge")
_MODELS = {
    "A": "traditional predictors",
    "B": "the lexicon's measures and the affix",
    "C": "the lexicon's measures alone",
}
_STEPS = {
    "anova": "Type III tests",
    "strength": "Predictor strength: the marginal R² lost without each",
    "pairwise": "Comparisons of levels",
    "variances": "Random effects",
    "trace": "Backward selection",
    "vif": "Variance inflation",
    "left_out": "Terms left out",
    "trimmed": "Trimmed tokens, by their row in the duration table",
}
_SHARED = {
    "comparison": "The final models on their common tokens, by maximum likelihood",
    "correlations": "Correlated predictors",
    "components": "Principal components of the correlated predictors (model B)",
    "loadings": "Their loadings",
    "exclusion": "Competition among correlated measures (model C)",
}


def duration_findings(study: Study) -> list[str]:
    """Say what the models found, by the tests made before selection and trimming."""
    fit, terms = study.model_fit, study.model_coefficients.dropna(subset="full_p_value")
    shares = ", ".join(
        f"{row.r2_marginal:.0%} in model {row.model} ({_MODELS[row.model]})"
        for row in fit.itertuples()
    )
    findings = [f"Of the variance in log duration, fixed effects explain {shares}."]
    affixes = terms[(terms["model"] == "A") & terms["term"].str.startswith("affix")]
    if len(affixes) == 1:
        row = affixes.iloc[0]
        findings.append(
            f"With the affix {row['term'].removeprefix('affix')}, log duration differs by "
            f"{row['full_estimate']:+.3f} (SE {row['full_se']:.3f}, p = {row['full_p_value']:.2g}) "
            "in model A before backward selection."
        )
    measures = terms[(terms["model"] == "C") & terms["term"].isin(list(UNITS))]
    if len(measures):
        clear = measures[false_discovery_rate(measures["full_p_value"]) < 0.05]
        effects = [
            f"higher {row.term} goes with {'longer' if row.full_estimate > 0 else 'shorter'} tokens"
            for row in clear.itertuples()
        ]
        findings.append(
            "In model C before backward selection, at a false discovery rate of 5%, "
            f"{'; '.join(effects) or 'there is no evidence that a measure predicts duration'}."
        )
    unsettled = {note[: len("Model A")] for note in study.notes if _NOT_CONVERGED.match(note)}
    if unsettled:
        findings.append(
            f"{' and '.join(sorted(unsettled))} did not converge in every fit, so treat those "
            "p-values with caution. The notes have R's warnings."
        )
    return findings


def duration_section(study: Study) -> Section:
    """Return the models' summary, then each model, then the steps that they share."""
    summary = study.model_fit[
        ["model", "formula", "n", "n_trimmed", "r2_marginal", "r2_conditional"]
    ]
    headings = ["Model", "Final formula", "Tokens", "Trimmed", "Marginal R²", "Conditional R²"]
    shared = [
        Table(table, caption, folded=True)
        for name, caption in _SHARED.items()
        if len(table := study.tables[f"model_{name}"])
    ]
    models = [_model_section(study, letter) for letter in study.model_fit["model"]]
    return Section("Durations", [Table(summary.set_axis(headings, axis=1)), *shared, *models])


def duration_methods(study: Study) -> str:
    """Describe the models for a methods section."""
    settings = study.settings
    return (
        f"The log duration of {len(study.durations):,} tokens was modelled with lme4 (Bates "
        "et al., 2015) and lmerTest (Kuznetsova et al., 2017), controlling for "
        f"{', '.join(settings['covariates']) or 'nothing else'}, with random intercepts for "
        f"{', '.join(settings['random']) or 'nothing'} (an entry is a row of the word table). "
        "Measures were standardized over tokens. Predictors correlated at |rho| ≥ 0.5 were "
        "replaced by principal components in model B and competed in model C. Terms were removed "
        "backwards, then those with a variance inflation factor of 3 or more, and each model was "
        "refitted without residuals beyond 2.5 SD. As selection and trimming make p-values too "
        "small, conclusions rest on the full models, though in model C the competition has "
        "already favoured the best of each set of correlated measures."
    )


def _model_section(study: Study, letter: str) -> Section:
    def part(name: str) -> pd.DataFrame:
        table = study.tables[f"model_{name}"]
        return table[table["model"] == letter].drop(columns="model")

    columns = {"term": "Term", "estimate": "Final estimate", "se": "Final SE", "p_value": "Final p"}
    columns |= {"full_estimate": "Full estimate", "full_se": "Full SE", "full_p_value": "Full p"}
    blocks: list[Block] = [
        Table(
            part("coefficients")[list(columns)].rename(columns=columns),
            "Effects on log duration, for a measure per standard deviation. The full model is the "
            "one before selection and trimming: test with its p-values.",
        )
    ]
    if len(effects := part("effects")):
        caption = (
            "The duration that the final model predicts along each predictor, averaged over the "
            "others. Bands and bars are 95% intervals; a flat line means no effect."
        )
        blocks.append(Figure(f"effects-{letter}", _effects(effects), caption, effects))
    caption = (
        "Residuals of log duration, a point for each token. In A they should form an even band, "
        "and in B follow the line; trimming has cut off both tails."
    )
    residuals = part("residuals")[["fitted", "standardized", "normal_quantile"]]
    panels = [partial(plot_residuals, residuals, against) for against in ("fitted", "normal")]
    blocks.append(Figure(f"residuals-{letter}", Drawing(panels, 2.4), caption, residuals))
    blocks += [
        Table(part(name), text, folded=True) for name, text in _STEPS.items() if len(part(name))
    ]
    return Section(f"Model {letter}: {_MODELS[letter]}", blocks)


def _effects(effects: pd.DataFrame) -> Drawing:
    labelled = effects.assign(response_label="duration (s)")
    panels = [partial(plot_effect, labelled, name) for name in effects["predictor"].unique()]
    columns = min(4, len(panels))
    return Drawing(panels, 2.2, columns, width=0.7 + 2.2 * columns, sharey=True)
