"""The part of a lexicon report on models A, B and C of Schmitz et al."""

import pandas as pd

from semaphone.report.lexicon.terms import column_name, control_names, level_name, response_name
from semaphone.report.page import Block, Section, Table, headed
from semaphone.results.study import Study
from semaphone.wording import format_p, join_words

_MODELS = {
    "A": "the affix and two biphone probabilities",
    "B": "the affix and the lexicon's measures",
    "C": "the lexicon's measures",
}
_STEPS = {
    "model_variances": "Random effects",
    "model_vif": "Variance inflation",
    "model_left_out": "Terms left out",
    "model_correlations": "Correlated predictors",
    "model_components": "Principal components of the correlated predictors (model B)",
    "model_loadings": "Their loadings",
    "model_exclusion": "Competition among correlated measures (model C)",
}
_FIT = {"model": "Model", "formula": "Formula after selection", "n": "Tokens"}
_FIT |= {"n_trimmed": "Trimmed", "r2_marginal": "Marginal R², controls included"}


def affix_finding(study: Study) -> list[str]:
    """Say what an affix does to duration in model A, by the test made before any selection."""
    terms = _coefficients(study, "A").dropna(subset="full_p_value")
    if len(rows := terms[terms["column"] == "affix"]) != 1:
        return []
    row, warned = rows.iloc[0], study.model_fit.iloc[0].get("full_warned")
    caution = " R warned of that fit, as the notes say, so take it with caution." if warned else ""
    return [
        f"With the {row['label']}, {response_name(study)} differs by {row['full_estimate']:+.3f} "
        f"(SE {row['full_se']:.3f}, {format_p(row['full_p_value'])}), in a model without the "
        f"lexicon's measures (model A, before selection).{caution}"
    ]


def paper_section(study: Study) -> Section:
    """Return the models' summary and their estimates, without p-values from after selection."""
    blocks: list[Block] = [
        "These follow the paper's procedure, for comparison with it. Their terms were chosen by "
        "the response, so they describe the data and test nothing.",
        Table(headed(study.model_fit, _FIT)),
    ]
    columns = {"label": "Term", "full_estimate": "Estimate before selection", "full_se": "Its SE"}
    for letter in study.model_fit["model"]:
        table = headed(_coefficients(study, letter), columns | {"estimate": "After selection"})
        caption = f"Model {letter}: {_MODELS[letter]}, with the controls. Measures are per SD"
        blocks.append(Table(table, caption, folded=True))
    for name, caption in _STEPS.items():
        if len(table := study.tables[name]):
            hidden = [column for column in table if "p_value" in column or "simulated" in column]
            blocks.append(Table(table.drop(columns=hidden), caption, folded=True))
    return Section("Models A, B and C", blocks)


def paper_methods(study: Study) -> str:
    """Describe the models for a methods section."""
    predictors = "; ".join(f"model {x} had {_MODELS[x]}" for x in study.model_fit["model"])
    random = join_words([*map(column_name, study.settings["random"])])
    return (
        f"For comparison with Schmitz et al. (2021), {response_name(study)} was also modelled in "
        "their way with lme4 (Bates et al., 2015) and lmerTest (Kuznetsova et al., 2017). Besides "
        f"{join_words(control_names(study)) or 'an intercept'}, {predictors}. Random intercepts "
        f"were by {random or 'nothing'}. Predictors correlated at |rho| ≥ 0.5 were replaced by "
        "principal components in model B and competed in model C. Terms were removed backwards, "
        "then those with a variance inflation factor of 3 or more, and each model was refitted "
        "without residuals beyond 2.5 SD. No conclusion rests on the selected models."
    )


def _coefficients(study: Study, letter: str) -> pd.DataFrame:
    """Return a model's terms, each with the ``column`` that it is of, and a ``label`` in words."""
    table = study.model_coefficients[study.model_coefficients["model"] == letter]
    terms, columns, labels = set(table["term"]), {}, {"(Intercept)": "intercept"}
    for name, values in study.durations.items():
        if pd.api.types.is_bool_dtype(values):
            columns[f"{name}TRUE"], labels[f"{name}TRUE"] = name, column_name(str(name))
        elif not pd.api.types.is_numeric_dtype(values):
            # R names a term by its factor and level, and gives the reference level no term.
            levels = sorted(map(str, values.dropna().unique()), key=lambda x: (x != "NM", x))
            against = next((level for level in levels if f"{name}{level}" not in terms), "")
            for level in (level for level in levels if level and f"{name}{level}" in terms):
                columns[f"{name}{level}"] = name
                labels[f"{name}{level}"] = (
                    f"{column_name(str(name))} {level_name(level)} against {level_name(against)}"
                )
    label = table["term"].map(lambda term: labels.get(term) or column_name(term))
    return table.assign(column=table["term"].map(columns), label=label)
