"""Models A, B and C of Schmitz et al., fitted to a lexicon study's durations."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from semaphone.errors import InputError, SemaphoneWarning
from semaphone.models.durations import duration_models
from semaphone.models.mixed import MixedModel
from semaphone.r import r_versions
from semaphone.studies.lexicon.responses import Responses
from semaphone.studies.lexicon.words import NO_AFFIX

_TRADITIONAL = ("biphone_sum_bin", "final_biphone")
_LOGGED = ("log_duration", "log_base_duration")
_REFERENCE_LEVELS = {"affix": NO_AFFIX, "following_class": "approximant"}
_AFTER_SELECTION = ("coefficients", "anova", "pairwise", "comparison")


@dataclass(frozen=True)
class PaperModels:
    """What the models add to a study."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    models: dict[str, MixedModel] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


def fit_paper_models(
    responses: Responses, tokens: pd.DataFrame, measures: Sequence[str]
) -> PaperModels:
    """Fit the three models with the measures that can be told from the controls."""
    covariates = [*responses.word_controls, *responses.covariates]
    named = {*covariates, *responses.random}
    measures = [name for name in measures if name not in named]
    # The measures' scales lie many orders of magnitude apart, which lme4 fits badly.
    means, spreads = tokens[measures].mean(), tokens[measures].std()
    standardized = tokens.assign(**((tokens[measures] - means) / spreads))
    for name, level in _REFERENCE_LEVELS.items():
        if name in tokens and pd.api.types.is_string_dtype(tokens[name]):
            levels = sorted(tokens[name].dropna().unique())
            standardized[name] = pd.Categorical(tokens[name], sorted(levels, key=level.__ne__))
    logged = [name for name in _LOGGED if name in tokens]
    try:
        fits = duration_models(
            standardized.astype({"entry": "str", "pseudoword": bool}),
            responses.modelled,
            affix="affix" if "affix" in tokens and "affix" not in named else None,
            measures=measures,
            traditional=[name for name in _TRADITIONAL if name not in named],
            covariates=covariates,
            random=responses.random,
            slopes=None if responses.random[:1] != ["entry"] else [],
            logged=logged,
        )
    except InputError as error:
        message = f"Models A, B and C could not be fitted. {error}"
        warnings.warn(message, SemaphoneWarning, stacklevel=2)
        return PaperModels()
    predictor = fits.effects["predictor"]
    in_own_units = fits.effects["value"] * predictor.map(spreads).fillna(1)
    effects = fits.effects.assign(value=in_own_units + predictor.map(means).fillna(0))
    in_seconds = {f"exp({name})": f"{name.removeprefix('log_')} (s)" for name in logged}
    for column in ("predictor_label", "response_label"):
        effects[column] = effects[column].replace(in_seconds)
    tables = fits.tables | {"effects": effects}
    # Selection makes these several times too small, so they would only be mistaken for tests.
    tables |= {name: tables[name].assign(p_value=np.nan) for name in _AFTER_SELECTION}
    # Model C's measures have competed for the response before even its full fit.
    terms = tables["coefficients"]
    terms["full_p_value"] = terms["full_p_value"].mask(terms["model"] == "C")
    return PaperModels(
        {f"model_{x}": part for x, part in tables.items()}, fits.models, r_versions()
    )
