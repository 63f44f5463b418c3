"""The page of a study that compares pairs of groups."""

import pandas as pd

from semaphone.inference.verdicts import DIFFERS
from semaphone.report.comparison import overviews
from semaphone.report.comparison.cells import with_unit
from semaphone.report.comparison.data_section import data_section
from semaphone.report.comparison.descriptions import descriptive_sections, per_pair
from semaphone.report.comparison.differences import effects_with_intervals, probabilities
from semaphone.report.comparison.explanation_sentences import further_steps
from semaphone.report.comparison.explanations import explanations_section, strict_column
from semaphone.report.comparison.findings import pair_findings
from semaphone.report.comparison.meaning_section import meaning_sections
from semaphone.report.comparison.measure_section import measure_sections
from semaphone.report.comparison.methods import in_words, methods_paragraphs, what_tokens_are
from semaphone.report.comparison.pair_sections import pair_by_pair, tables_by_pair
from semaphone.report.page import Figure, Page, Section, Table
from semaphone.report.references import methods_section
from semaphone.results.failures import failure_lines
from semaphone.results.study import Study

_EFFECT = ["pair", "effect_size", "effect_low", "effect_high", "unit", "q_value", "verdict"]


def comparison_page(study: Study, *, audio: bool) -> Page:
    """Return the report of a homophone or contrast study."""
    by_pair = tables_by_pair(study)
    sections = [
        _effects(study),
        *explanations_section(study),
        *meaning_sections(study),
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
    findings = pair_findings(study, by_pair)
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
        **strict_column(study, pairs),
        "Tokens": [f"{a:,} / {b:,}" for a, b in zip(pairs["n_a"], pairs["n_b"], strict=True)],
        "Second is longer by (ms)": effects_with_intervals(durations),
    }
    caption = (
        f"The effect is the size of the difference in {study.form_about['name'].iloc[0]} with the "
        f"covariates held constant, and its {level} interval. The verdict rests on q, the p-value "
        "corrected for the number of pairs. Click a pair for its figures, or a heading to sort."
    )
    leading = "verdict_strict" if study.kind == "homophones" and further_steps(study) else "verdict"
    return Table(pd.DataFrame(columns), caption, stressed=(pairs[leading] == DIFFERS).tolist())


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
