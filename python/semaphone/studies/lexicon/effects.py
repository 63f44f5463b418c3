"""What each measure of a lexicon adds to the controls in explaining a response."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from semaphone.errors import InputError
from semaphone.ldl.measures import PAPER_MEASURES
from semaphone.r import r_versions
from semaphone.r.bridge import call_r
from semaphone.stats.permutation import false_discovery_rate
from semaphone.studies.lexicon.controls import control_curves, independent_columns, why_untestable
from semaphone.studies.lexicon.responses import Responses
from semaphone.studies.lexicon.tokens import with_measures

USUAL_MEASURES = (*PAPER_MEASURES, "target_correlation")
_COLUMNS = ["measure", "estimate", "p_value", "q_value", "added_r2", "se", "df", "lower", "upper"]
_COLUMNS += ["sd", "n_tokens"]
# A grouping is worth its own intercepts if it has under this share of a finer one's levels.
_COARSER = 0.9
_LEAST_LEVELS = 5
_MOST_LEVELS = 200


@dataclass(frozen=True)
class Effects:
    """The tests of the measures.

    Attributes:
        tested: A row per measure, as in ``effects.csv``.
        left_out: Each other ``measure``, and the ``reason``.
        summary: One row: ``n_tokens``, ``n_words``, ``n_speakers``, the ``controls_r2``, and the
            ``added_r2`` of all measures together.
        settings: The columns with ``intercepts``, and whether measures had ``slopes`` by speaker.
        versions: Of R and its packages, if they ran.
    """

    tested: pd.DataFrame
    left_out: pd.DataFrame
    summary: pd.DataFrame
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
    words = tokens.drop_duplicates("entry")
    word_of = pd.Index(words["entry"]).get_indexer(tokens["entry"])
    of_words = control_curves(words[responses.word_controls])
    of_tokens = {name: _terms(tokens[name]) for name in responses.covariates}
    firsts = np.flatnonzero(~tokens["entry"].duplicated())
    for name, terms in list(of_tokens.items()):
        if (terms == terms[firsts][word_of]).all():
            of_words[name] = of_tokens.pop(name)[firsts]
    counts, alike = np.bincount(word_of), words["word_group"].to_numpy()
    reasons = {
        name: why_untestable(words[name].to_numpy(float), counts, of_words, alike)
        for name in dict.fromkeys(names or USUAL_MEASURES)
    }
    usable = [name for name, reason in reasons.items() if reason is None]
    groups = _groupings(tokens, responses.random)
    speakers = tokens["speaker"].nunique() if "speaker" in tokens else 0
    slopes = "speaker" in groups and speakers >= _LEAST_LEVELS
    summary = {"n_tokens": len(tokens), "n_words": len(words), "n_speakers": speakers}
    summary |= {"controls_r2": np.nan, "added_r2": np.nan}
    tested, versions = pd.DataFrame(columns=_COLUMNS), {}
    if usable:
        by_word = independent_columns(of_words.values(), len(words))
        controls = independent_columns([by_word[word_of], *of_tokens.values()], len(tokens))
        spreads = words[usable].astype(float).std()
        found = call_r(
            "measure_effects",
            response=tokens[responses.modelled].to_numpy(float),
            measures=(tokens[usable].astype(float) - words[usable].mean()) / spreads,
            controls=pd.DataFrame(controls).assign(constant=1.0),
            groups=pd.DataFrame({name: pd.factorize(tokens[name])[0] for name in groups}),
            slopes=slopes,
            binary=responses.scale == "logit",
            word_df=len(set(alike)) - by_word.shape[1] - 2,
        ).value
        rows = found["effects"].assign(sd=spreads.to_numpy())
        failed = rows["p_value"].isna()
        reasons |= dict.fromkeys(rows["measure"][failed], "has a model that could not be fitted")
        tested = rows.assign(q_value=false_discovery_rate(rows["p_value"]))[~failed][_COLUMNS]
        summary |= {name: found[name] for name in ("controls_r2", "added_r2")}
        versions = r_versions()
    left_out = pd.Series(reasons, dtype="str").dropna().rename_axis("measure")
    return Effects(
        tested.reset_index(drop=True),
        left_out.reset_index(name="reason"),
        pd.DataFrame([summary]),
        {"intercepts": groups, "slopes": slopes},
        versions,
    )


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
