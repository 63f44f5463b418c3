"""The page of a study that compares pairs of groups."""

import pandas as pd

from semaphone.inference.verdicts import DIFFERS, NO_EVIDENCE
from semaphone.report.comparison import overviews
from semaphone.report.comparison.cells import with_unit
from semaphone.report.comparison.data_section import data_section
from semaphone.report.comparison.descriptions import descriptive_sections, per_pair
from semaphone.report.comparison.differences import effects_with_intervals, probabilities
from semaphone.report.comparison.measure_section import measure_sections
from semaphone.report.comparison.methods import (
    alignment_allows_for,
    counted,
    designs_used,
    in_words,
    methods_paragraphs,
    sample_phrase,
    what_tokens_are,
)
from semaphone.report.comparison.pair_sections import (
    Own,
    how_they_differ,
    pair_by_pair,
    tables_by_pair,
)
from semaphone.report.page import Figure, Page, Section, Table
from semaphone.report.references import methods_section
from semaphone.results.failures import failure_lines
from semaphone.results.study import Study
from semaphone.wording import join_words

_MOST_NAMED, _MOST_DESCRIBED = 12, 6
_EFFECT = ["pair", "effect_size", "effect_low", "effect_high", "unit", "q_value", "verdict"]


def comparison_page(study: Study, *, audio: bool) -> Page:
    """Return the report of a homophone or contrast study."""
    by_pair = tables_by_pair(study)
    sections = [
        _effects(study),
        pair_by_pair(study, by_pair, audio),
        *measure_sections(study, audio),
        *descriptive_sections(study),
        data_section(study, audio),
        methods_section(methods_paragraphs(study)),
    ]
    title = "Homophones"
    if study.kind != "homophones":
        phones = what_tokens_are(study.settings)
        title = (
            f"Contrast {f'of {phones} ' if phones else ''}by {in_words([study.settings['by']])[0]}"
        )
    findings = _findings(study, by_pair)
    return Page(title, findings, _summary(study), sections, failure_lines(study.failures))


def _summary(study: Study) -> Table:
    pairs, level = study.pairs, f"{1 - study.settings['alpha']:.0%}"
    floors = pairs["pair"].map(study.designs.set_index("pair")["smallest_p_value"])
    durations = study.responses.query("response == 'duration'").set_index("pair")
    durations = durations.reindex(pairs["pair"]).set_axis(pairs.index)
    columns = {
        "Pair": pairs["pair"],
        with_unit("Effect", pairs["unit"].iloc[0]): effects_with_intervals(pairs),
        "Verdict": (pairs["verdict"] + ", for " + pairs["holds_for"]).str.removesuffix(", for "),
        "q": probabilities(pairs["q_value"], pairs["p_value"] <= floors * (1 + 1e-9)),
        "Tokens": [f"{a:,} / {b:,}" for a, b in zip(pairs["n_a"], pairs["n_b"], strict=True)],
        "Second is longer by (ms)": effects_with_intervals(durations),
    }
    caption = (
        f"The effect is the size of the difference in {study.form_about['name'].iloc[0]} with the "
        f"covariates held constant, and its {level} interval. The verdict rests on q, the p-value "
        "corrected for the number of pairs. Click a pair for its figures, or a heading to sort."
    )
    return Table(pd.DataFrame(columns), caption, stressed=(pairs["verdict"] == DIFFERS).tolist())


def _findings(study: Study, by_pair: dict[str, Own]) -> list[str]:
    pairs, form = study.pairs, study.form_about["name"].iloc[0]
    basis = [f"This rests on {sample_phrase(study)}. Design: {designs_used(study)}."]
    if len(pairs) == 1:
        own, phones = by_pair[pairs["pair"].iloc[0]], what_tokens_are(study.settings)
        among = (
            f"Among tokens of {phones}, by {in_words([study.settings['by']])[0]}: "
            if phones
            else ""
        )
        advice = own["suggestions"]["advice"] if "suggestions" in own else ()
        others = own["responses"].loc[own["responses"]["verdict"] != DIFFERS, "sentence"]
        return [
            among + pairs["sentence"].iloc[0],
            *how_they_differ(study, own),
            *others,
            *advice,
            *basis,
        ]

    differing = pairs[pairs["verdict"] == DIFFERS]
    findings = [_listed(differing, len(pairs), "differ", f"in {form} after adjustment")]
    for row in differing.nlargest(_MOST_DESCRIBED, "effect_size").itertuples():
        findings.append(f"{row.pair}: {' '.join(how_they_differ(study, by_pair[row.pair]))}")
    unexplained = pairs[pairs["verdict"] == NO_EVIDENCE]
    if len(seeming := unexplained[unexplained["p_unadjusted"] <= study.settings["alpha"]]):
        what = "to differ only while covariates and the number of pairs are ignored"
        findings.append(_listed(seeming, len(pairs), "seem", what))
    for verdict, chosen in pairs[~pairs["verdict"].isin([DIFFERS, NO_EVIDENCE])].groupby("verdict"):
        findings.append(_listed(chosen, len(pairs), "", verdict))
    for response, tests in study.responses.groupby("response", sort=False):
        chosen = tests[tests["verdict"] == DIFFERS]
        findings.append(_listed(chosen, len(pairs), "differ", f"in {response}", len(tests)))
    if "alignment" in study.tables and study.alignment["q_value"].notna().any():
        tests = study.alignment.query("direction == 'production'").dropna(subset="q_value")
        what = f"tokens whose {form} follows their own embedding (allowing for "
        what += f"{alignment_allows_for(study)})"
        chosen = tests[tests["verdict"] == "aligned"]
        findings.append(_listed(chosen, len(pairs), "have", what, len(tests)))
    return findings + (basis if study.kind == "contrast" else [])


def _listed(chosen: pd.DataFrame, total: int, verb: str, rest: str, tested: int = 0) -> str:
    """Say which pairs do something, or that there is no evidence that any does."""
    names, tested = chosen["pair"].tolist(), tested or total
    among = f"the {counted(tested, 'tested pair' if tested < total else 'pair')}"
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    if verb and len(chosen) <= 1:
        verb = "has" if verb == "have" else f"{verb}s"
    what = f"{verb} {rest}".strip()
    if not names:
        return f"There is no evidence that {'any of ' if tested > 1 else ''}{among} {what}."
    return f"{len(chosen)} of {among} {what}: {join_words(names)}."


def _effects(study: Study) -> Section:
    form, responses = study.pairs[_EFFECT], study.responses[["response", *_EFFECT]]
    caption = (
        f"Effects with {1 - study.settings['alpha']:.0%} intervals. A filled point has the verdict "
        "‘differs’. A: the size of a difference in form is its root mean square over all cells, "
        "corrected for noise. Further panels: to the right of zero, the second of a pair has more "
        "than the first."
    )
    options = [None, *responses["response"].unique()]
    plot = overviews.plot_effect_sizes
    drawing = per_pair(study, plot, options, pairs=form, responses=responses)
    data = pd.concat([form.assign(response=study.settings["form"])[responses.columns], responses])
    return Section("Effects", [Figure("effects", drawing, caption, data)])
