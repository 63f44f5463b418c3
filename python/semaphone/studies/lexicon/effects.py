"""What each measure of a lexicon adds to the controls in explaining a response."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError
from semaphone.ldl.measures import FALSE_DISCOVERY_RATE, PAPER_MEASURES
from semaphone.r import r_versions
from semaphone.r.bridge import call_r
from semaphone.stats.permutation import false_discovery_rate
from semaphone.studies.lexicon.controls import control_curves, independent_columns, why_untestable
from semaphone.studies.lexicon.responses import Responses
from semaphone.studies.lexicon.tokens import with_measures
from semaphone.studies.lexicon.words import NO_AFFIX

USUAL_MEASURES = (*PAPER_MEASURES, "target_correlation")
_COLUMNS = ["measure", "estimate", "p_value", "q_value", "added_r2", "se", "df", "lower", "upper"]
_COLUMNS += ["sd", "n_tokens"]
# A grouping is worth its own intercepts if it has under this share of a finer one's levels.
_COARSER = 0.9
_LEAST_LEVELS = 5
_MOST_LEVELS = 200
_FAILED = "has a model that could not be fitted"


@dataclass(frozen=True)
class Effects:
    """The tests of the measures.

    Attributes:
        tested: A row per measure, as in ``effects.csv``.
        left_out: Each other ``measure``, and the ``reason``.
        summary: One row: ``n_tokens``, ``n_words``, ``n_speakers``, the ``controls_r2``, and the
            ``added_r2`` of all measures together.
        affix: One row: the same test of one ``affix`` ``against`` the other, where there are two.
        settings: The columns with ``intercepts``, and whether measures had ``slopes`` by speaker.
        versions: Of R and its packages, if they ran.
    """

    tested: pd.DataFrame
    left_out: pd.DataFrame
    summary: pd.DataFrame
    affix: pd.DataFrame | None
    settings: dict[str, object]
    versions: dict[str, str]


def measured_tokens(responses: Responses, measures: pd.DataFrame) -> pd.DataFrame:
    """Return the tokens with their words' measures."""
    entries, measures = responses.tokens["entry"], measures.set_index("input_row")
    sums = measures["biphone_sum"]
    measures["biphone_sum_bin"] = np.where(sums > sums[entries.unique()].median(), "high", "low")
    return with_measures(responses.tokens, entries, measures)


def estimate_effects(responses: Responses, tokens: pd.DataFrame, names: Sequence[str]) -> Effects:
    """Add each measure in turn to a mixed model of the controls. Nothing is selected or trimmed."""
    model = _ControlModel(responses, tokens)
    measures = model.words[list(dict.fromkeys(names or USUAL_MEASURES))].astype(float)
    reasons = {str(name): model.why_untestable(values) for name, values in measures.items()}
    measures = measures[[name for name, reason in reasons.items() if reason is None]]
    summary = {"n_tokens": len(tokens), "n_words": len(model.words), "n_speakers": model.speakers}
    summary |= {"controls_r2": np.nan, "added_r2": np.nan}
    tested = pd.DataFrame(columns=_COLUMNS)
    if measures.shape[1]:
        found = model.add(measures / measures.std())
        rows = found["effects"].assign(sd=measures.std().to_numpy())
        failed = rows["p_value"].isna()
        reasons |= dict.fromkeys(rows["measure"][failed], _FAILED)
        tested = rows.assign(q_value=false_discovery_rate(rows["p_value"]))[~failed][_COLUMNS]
        # The correction for chance can put the estimate for all below that of one finding.
        largest = tested["added_r2"][tested["q_value"] < FALSE_DISCOVERY_RATE].max()
        together = largest if largest > found["added_r2"] else found["added_r2"]
        summary |= {"controls_r2": found["controls_r2"], "added_r2": together}
    affix, reasons["affix"] = _affix_effect(model, responses)
    left_out = pd.Series(reasons, dtype="str").dropna().rename_axis("measure")
    return Effects(
        tested.reset_index(drop=True),
        left_out.reset_index(name="reason"),
        pd.DataFrame([summary]),
        affix,
        {"intercepts": model.groups, "slopes": model.slopes},
        r_versions() if measures.shape[1] or affix is not None else {},
    )


class _ControlModel:
    """The model of the controls, to which predictors that belong to words are added."""

    def __init__(self, responses: Responses, tokens: pd.DataFrame) -> None:
        firsts = np.flatnonzero(~tokens["entry"].duplicated())
        self._responses, self._tokens, self.words = responses, tokens, tokens.iloc[firsts]
        self._word_of = pd.Index(self.words["entry"]).get_indexer(tokens["entry"])
        self._of_words = control_curves(self.words[responses.word_controls])
        self._of_tokens = {name: _terms(tokens[name]) for name in responses.covariates}
        for name, terms in list(self._of_tokens.items()):
            if (terms == terms[firsts][self._word_of]).all():
                self._of_words[name] = self._of_tokens.pop(name)[firsts]
        self.groups = _groupings(tokens, responses.random)
        self.speakers = tokens["speaker"].nunique() if "speaker" in tokens else 0
        self.slopes = "speaker" in self.groups and self.speakers >= _LEAST_LEVELS

    def why_untestable(self, values: pd.Series) -> str | None:
        """Say why a predictor, with a value for each word, cannot be told from the controls."""
        counts, alike = np.bincount(self._word_of), self.words["word_group"].to_numpy()
        return why_untestable(values.to_numpy(float), counts, self._of_words, alike)

    def add(self, predictors: pd.DataFrame) -> dict[str, Any]:
        """Fit each column, with a row for each word, in turn; see R's ``measure_effects``."""
        tokens, by_word = (
            self._tokens,
            independent_columns(self._of_words.values(), len(self.words)),
        )
        terms = [by_word[self._word_of], *self._of_tokens.values()]
        return call_r(  # type: ignore[no-any-return]
            "measure_effects",
            response=tokens[self._responses.modelled].to_numpy(float),
            measures=(predictors - predictors.mean()).iloc[self._word_of].reset_index(drop=True),
            controls=pd.DataFrame(independent_columns(terms, len(tokens))).assign(constant=1.0),
            groups=pd.DataFrame({name: pd.factorize(tokens[name])[0] for name in self.groups}),
            slopes=self.slopes,
            binary=self._responses.scale == "logit",
            word_df=self.words["word_group"].nunique() - by_word.shape[1] - 2,
        ).value


def _affix_effect(
    model: _ControlModel, responses: Responses
) -> tuple[pd.DataFrame | None, str | None]:
    """Test the affix as a measure is, if it has two levels. Return that, or why it is untested."""
    if "affix" not in model.words or "affix" in (*responses.covariates, *responses.random):
        return None, None
    levels = sorted(model.words["affix"].dropna().unique(), key=lambda x: (x != NO_AFFIX, x))
    if len(levels) != 2:
        return None, "has more than two levels" if len(levels) > 2 else None
    indicator = model.words["affix"].map({levels[0]: 0.0, levels[1]: 1.0})
    if reason := model.why_untestable(indicator):
        return None, reason
    row = model.add(indicator.to_frame())["effects"].drop(columns="measure")
    if row["p_value"].isna().any():
        return None, _FAILED
    return pd.DataFrame({"affix": levels[1:], "against": levels[:1]}).join(row), None


def _terms(column: pd.Series) -> np.ndarray:
    """Return a covariate as (tokens, terms): itself, or an indicator for each of its levels."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float)
        if not np.isfinite(values).all():
            raise InputError(f"The control {column.name!r} is missing or infinite for some tokens.")
        return values[:, None]
    if (levels := column.nunique()) > min(_MOST_LEVELS, max(len(column) / 2, _LEAST_LEVELS)):
        raise InputError(
            f"The control {column.name!r} is text with {levels:,} different values. If it holds "
            "numbers, convert it; otherwise name it in the option random (--random)."
        )
    return pd.get_dummies(column).to_numpy(float)


def _groupings(tokens: pd.DataFrame, random: Sequence[str]) -> list[str]:
    """Return the columns with random intercepts. A measure is a word's, so words have them."""
    levels = {x: tokens[x].nunique() for x in ("entry", "word_group", "word_base", *random)}
    chosen = [name for name in random if name != "entry"]
    if levels["entry"] < len(tokens) or levels["word_group"] < _COARSER * len(tokens):
        chosen.append("word_group")
    if levels["word_group"] < _COARSER * levels["entry"]:
        chosen.append("entry")
    if _LEAST_LEVELS <= levels["word_base"] < _COARSER * levels["word_group"]:
        chosen.append("word_base")
    # Of columns that group the tokens alike, the first stands for all.
    by_codes = {pd.factorize(tokens[name])[0].tobytes(): name for name in reversed(chosen)}
    return [x for x in chosen if x in by_codes.values() and 1 < levels[x] < len(tokens)]
