"""The first lines of a page about pairs: what differs, where, by how much, and why."""

from typing import Any

import pandas as pd

from semaphone.inference.meaning_tests import meaning_sentences
from semaphone.inference.variants import PRONUNCIATION
from semaphone.inference.verdicts import ALIGNMENT, DIFFERS, GAIN, INSEPARABLE, NO_EVIDENCE
from semaphone.report.comparison.explanation_sentences import (
    CAUTION,
    explanation,
    further_steps,
    odd_variant,
    only_level,
    usual_steps,
)
from semaphone.report.comparison.methods import (
    alignment_allows_for,
    designs_used,
    in_words,
    sample_phrase,
    what_tokens_are,
)
from semaphone.report.comparison.pair_sections import Own, how_they_differ
from semaphone.results.study import Study
from semaphone.wording import counted, format_p, join_words

_MOST_NAMED, _MOST_DESCRIBED = 12, 6


def pair_findings(study: Study, by_pair: dict[str, Own]) -> list[str]:
    """Return the findings. Those on homophones lead with the strict test."""
    pairs, form = study.pairs, study.form_about["name"].iloc[0]
    basis = [f"This rests on {sample_phrase(study)}. Design: {designs_used(study)}."]
    if len(pairs) == 1:
        return _of_one_pair(study, by_pair[pairs["pair"].iloc[0]]) + basis

    differing = pairs[pairs["verdict"] == DIFFERS].sort_values("effect_size", ascending=False)
    findings = strict_lead(study) or [
        _listed(differing.sort_index(), len(pairs), "differ", f"in {form} after adjustment")
    ]
    rows = sorted(differing.itertuples(), key=lambda row: not _is_strict(row))[:_MOST_DESCRIBED]
    findings += [_described(study, by_pair, row) for row in rows if not _is_weak(study, row)]
    findings += [_weak_form(study, by_pair, row) for row in rows if _is_weak(study, row)]
    close, others = _not_differing(study)
    findings += [*close, *_caution(study), *meaning_findings(study), *others]
    for response, tests in study.responses.groupby("response", sort=False):
        chosen = tests[tests["verdict"] == DIFFERS]
        findings.append(_listed(chosen, len(pairs), "differ", f"in {response}", len(tests)))
        if len(chosen) and study.kind == "homophones" and further_steps(study):
            findings[-1] += f" The strict test was not applied to {response}."
    return findings + (basis if study.kind == "contrast" else [])


def strict_lead(study: Study) -> list[str]:
    """Say what remains of the homophones' differences, if there were any."""
    if study.kind != "homophones" or "explanations" not in study.tables:
        return []
    pairs, form, steps = study.pairs, study.form_about["name"].iloc[0], further_steps(study)
    usual, strict = (pairs[pairs[x] == DIFFERS] for x in ("verdict", "verdict_strict"))
    if usual.empty or not steps:
        return []
    if len(pairs) == 1:
        claim = f"‘{pairs['word_a'].iloc[0]}’ and ‘{pairs['word_b'].iloc[0]}’ differ in {form}"
        lead = (
            f"Under the strict test, {'' if len(strict) else 'there is no evidence that '}{claim}."
        )
    else:
        lead = _listed(strict, len(pairs), "differ", f"in {form} under the strict test")
    lead += f" That test holds {join_words(steps)} constant"
    lead += f", as well as {join_words(held)}." if (held := usual_steps(study)) else "."
    if len(usual) > len(strict) and len(pairs) > 1:
        more = usual["pair"].drop(strict.index).tolist()
        verb = "differs" if len(more) == 1 else "differ"
        lead += f" Under the usual test, {_some(more)} {'also ' * bool(len(strict))}{verb}."
    if PRONUNCIATION not in steps:
        lead += " The tokens' phones are not known, so weak forms were not ruled out."
    return [lead]


def meaning_findings(study: Study) -> list[str]:
    """Say whether meaning predicts the form, if that was tested."""
    form = study.form_about["name"].iloc[0]
    if "meaning_tests" in study.tables:
        return meaning_sentences(study.meaning_tests, form)
    if "alignment" not in study.tables or study.alignment["q_value"].isna().all():
        return []
    tests = study.alignment.query("direction == 'production'").dropna(subset="q_value")
    what = f"tokens whose {form} follows their own embedding (allowing for "
    what += f"{alignment_allows_for(study)})"
    return [
        _listed(tests[tests["verdict"] == "aligned"], len(study.pairs), "have", what, len(tests))
    ]


def _of_one_pair(study: Study, own: Own) -> list[str]:
    row, phones = next(study.pairs.itertuples()), what_tokens_are(study.settings)
    among = (
        f"Among tokens of {phones}, by {in_words([study.settings['by']])[0]}: " if phones else ""
    )
    advice = own["suggestions"]["advice"] if "suggestions" in own else ()
    others = own["responses"].loc[own["responses"]["verdict"] != DIFFERS, "sentence"]
    why = " ".join([*_variant_sentence(study, row), explanation(study, row), *_caution(study)])
    return [
        *strict_lead(study),
        among + row.sentence,
        *how_they_differ(study, own),
        *filter(None, [why.strip()]),
        *(meaning_findings(study) if "meaning_tests" in study.tables else ()),
        *others,
        *advice,
    ]


def _is_strict(row: Any) -> bool:
    return str(getattr(row, "verdict_strict", "")) == DIFFERS


def _variant_sentence(study: Study, row: Any) -> list[str]:
    variant = odd_variant(study, row.pair)
    return [f"{variant.clause}."] if variant else []


def _is_weak(study: Study, row: Any) -> bool:
    variant = odd_variant(study, row.pair)
    return bool(variant and variant.weak and not _is_strict(row))


def _described(study: Study, by_pair: dict[str, Own], row: Any) -> str:
    # The first of these names a place, and the explanation has the level's direction.
    how = how_they_differ(study, by_pair[row.pair])[only_level(study, row.pair) :]
    sentences = [*how, *_variant_sentence(study, row), explanation(study, row)]
    return f"{row.pair}: {' '.join(sentences)}".strip()


def _weak_form(study: Study, by_pair: dict[str, Own], row: Any) -> str:
    how = how_they_differ(study, by_pair[row.pair])
    sentences = [*_variant_sentence(study, row), *how, explanation(study, row, level=False)]
    return f"In {row.pair}, {' '.join(sentences)}"


def _caution(study: Study) -> list[str]:
    """Say it once, and only where variants may have taken a difference away."""
    named = study.pairs.loc[study.pairs["p_value"] <= study.settings["alpha"], "pair"]
    varied = PRONUNCIATION in further_steps(study) and any(odd_variant(study, x) for x in named)
    return [CAUTION] if varied else []


def _not_differing(study: Study) -> tuple[list[str], list[str]]:
    """Name the pairs that come close; and the undecided, and those that only seem to differ."""
    pairs, alpha, nearly, findings = study.pairs, study.settings["alpha"], [], []
    for verdict, chosen in pairs[~pairs["verdict"].isin([DIFFERS, NO_EVIDENCE])].groupby("verdict"):
        findings.append(_listed(chosen, len(pairs), "", verdict))
        for obstacle in (ALIGNMENT, GAIN):
            if verdict == f"{INSEPARABLE} {obstacle.column}":
                findings[-1] += f" There, {obstacle.reason}."
    rest = pairs[pairs["verdict"] == NO_EVIDENCE]
    close = rest[rest["p_value"] <= alpha].nsmallest(_MOST_DESCRIBED, "p_value")
    if len(close):
        named = close.assign(pair=[_with_figures(study, row) for row in close.itertuples()])
        nearly.append(
            _listed(named, len(pairs), "differ", "only until the number of pairs is allowed for")
        )
    seeming = rest[rest["p_unadjusted"] <= alpha].drop(close.index, errors="ignore")
    if len(seeming):
        what = "to differ only while covariates and the number of pairs are ignored"
        findings.append(_listed(seeming, len(pairs), "seem", what))
    return nearly, findings


def _with_figures(study: Study, row: Any) -> str:
    parts = [format_p(row.p_value)]
    if further_steps(study) and pd.notna(row.p_value_strict):
        parts[0] += f", strict {format_p(row.p_value_strict)}"
    if variant := odd_variant(study, row.pair):
        parts.append(variant.clause)
    return f"{row.pair} ({'; '.join(parts)})"


def _some(names: list[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    return join_words(names)


def _listed(chosen: pd.DataFrame, total: int, verb: str, rest: str, tested: int = 0) -> str:
    """Say which pairs do something, or that there is no evidence that any does."""
    tested = tested or total
    among = f"the {counted(tested, 'tested pair' if tested < total else 'pair')}"
    if verb and len(chosen) <= 1:
        verb = "has" if verb == "have" else f"{verb}s"
    what = f"{verb} {rest}".strip()
    if chosen.empty:
        return f"There is no evidence that {'any of ' if tested > 1 else ''}{among} {what}."
    return f"{len(chosen)} of {among} {what}: {_some(chosen['pair'].tolist())}."
