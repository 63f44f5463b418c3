"""The page of a homophone or contrast study."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus.exclusions import count_reasons
from semaphone.form.spectrogram import band_frequencies
from semaphone.inference.verdicts import DIFFERS, NO_EVIDENCE
from semaphone.report.comparison import overviews
from semaphone.report.comparison.methods import (
    alignment_allows_for,
    designs_used,
    failed_pairs,
    kept_apart,
    methods_paragraph,
)
from semaphone.report.comparison.pair_sections import pair_by_pair
from semaphone.report.comparison.surfaces import plot_example_token
from semaphone.report.drawing import Drawing, excerpt
from semaphone.report.page import Block, Figure, Page, Section, Table, headed
from semaphone.report.references import methods_section
from semaphone.report.style import PAGE_WIDTH_IN
from semaphone.results.study import Study
from semaphone.wording import join_words

_DIRECTIONS = ("comprehension", "production")
_PARTLY_FAILED = re.compile(r": no (GAM was fitted|accuracies or mappings were computed)\. ")
_MOST_NAMED = 12
_EFFECT = ["pair", "effect_size", "effect_low", "effect_high", "unit", "q_value", "verdict"]
_BOXES = "Each point is a pair; a box spans their middle half, with a line at the median."
_SUMMARY = {
    "pair": "Pair (a/b)",
    "verdict": "Verdict",
    "holds_for": "For",
    "n_a": "Tokens a",
    "n_b": "Tokens b",
    "p_value": "p",
    "q_value": "q",
    "effect_size": "Effect ({unit})",
    "p_unadjusted": "Unadjusted p",
    "delta_aic": "ΔAIC",
    "lda_accuracy": "LDA",
    "comprehension_accuracy": "Compre\u00adhension",
    "production_accuracy": "Produc\u00adtion",
}


def two_groups_page(study: Study, *, audio: bool) -> Page:
    """Return the report of a homophone or contrast study."""
    pairs = study.pairs
    headings = {name: text.format(unit=pairs["unit"].iloc[0]) for name, text in _SUMMARY.items()}
    summary = Table(
        headed(pairs.replace({"holds_for": {"": None}}), headings),
        "The verdict rests on q, the adjusted p-value corrected for the number of pairs. The "
        "columns to the right of the effect are descriptive, and speakers and neighbouring sounds "
        "inflate them. ΔAIC is what the group adds to a generalized additive model (GAM). LDA "
        "(linear discriminant analysis) and those after it are accuracies, with chance at 0.5. "
        "Click a heading to sort.",
        hundredths=[text for name, text in headings.items() if name.endswith(("size", "accuracy"))],
    )
    sections = [
        _effects(study),
        pair_by_pair(study, audio),
        *([_classification(study)] if "accuracies" in study.tables else []),
        *([_meaning(study)] if "alignment" in study.tables else []),
        *([_duration(study)] if "accuracies" in study.tables else []),
        _data(study, audio),
        methods_section([methods_paragraph(study)]),
    ]
    title = "Homophones" if study.kind == "homophones" else f"Contrast by {study.settings['by']}"
    alerts = [
        f"Not analysed, and so in no table below: {names}. {reason}"
        for names, reason in failed_pairs(study).items()
    ]
    alerts += [note for note in study.notes if _PARTLY_FAILED.search(note)]
    return Page(title, _findings(study), summary, sections, alerts)


def _findings(study: Study) -> list[str]:
    pairs = study.pairs
    if len(pairs) == 1:
        return [pairs["sentence"].iloc[0], *study.responses["sentence"], _design(study)]

    def listed(chosen: Any, what: str, tested: int = len(pairs)) -> str:
        names = chosen["pair"].tolist()
        among = f"the {tested} {'tested ' * (tested < len(pairs))}pair{'s' * (tested > 1)}"
        if len(names) > _MOST_NAMED + 1:
            names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
        if len(chosen) <= 1:
            what = re.sub(r"^(differ|seem)\b", r"\1s", re.sub("^have ", "has ", what))
        if not names:
            return f"There is no evidence that {'any of ' * (tested > 1)}{among} {what}."
        return f"{len(chosen)} of {among} {what}: {join_words(names)}."

    form = "pitch" if study.settings["form"] == "pitch" else "sound"
    findings = [listed(pairs[pairs["verdict"] == DIFFERS], f"differ in {form} after adjustment")]
    unexplained = pairs[pairs["verdict"] == NO_EVIDENCE]
    if len(seeming := unexplained[unexplained["p_unadjusted"] <= study.settings["alpha"]]):
        findings.append(listed(seeming, "seem to differ only before adjustment and correction"))
    for verdict, chosen in pairs[~pairs["verdict"].isin([DIFFERS, NO_EVIDENCE])].groupby("verdict"):
        findings.append(listed(chosen, verdict))
    for response, tests in study.responses.groupby("response", sort=False):
        findings.append(
            listed(tests[tests["verdict"] == DIFFERS], f"differ in {response}", len(tests))
        )
    if "alignment" in study.tables and study.alignment["q_value"].notna().any():
        tests = study.alignment.query("direction == 'production'").dropna(subset="q_value")
        what = f"have tokens whose {form} follows their own embedding (allowing for "
        what += f"{alignment_allows_for(study)})"
        findings.append(listed(tests[tests["verdict"] == "aligned"], what, len(tests)))
    return findings + ([_design(study)] if study.kind == "contrast" else [])


def _design(study: Study) -> str:
    return f"Design: {designs_used(study)}."


def _row(
    part: Study, plot: Callable[..., Any], height: float, options: Sequence[Any] = ()
) -> Drawing:
    """Return a plot for each value of its option, side by side; or without any, just one."""
    panels = [partial(plot, part, option) for option in options] or [partial(plot, part)]
    return Drawing(panels, height, width=min(PAGE_WIDTH_IN, 6.5 * len(panels)), sharey=True)


def _per_pair(
    study: Study, plot: Callable[..., Any], options: Sequence[Any], **tables: pd.DataFrame
) -> Drawing:
    part = excerpt(study, settings=["form"], **({"pairs": study.pairs[["pair"]]} | tables))
    return _row(part, plot, overviews.height_for(study), options)


def _effects(study: Study) -> Section:
    form, responses = study.pairs[_EFFECT], study.responses[["response", *_EFFECT]]
    caption = (
        f"Adjusted effects with {1 - study.settings['alpha']:.0%} intervals. A filled point has "
        "the verdict ‘differs’. A: the size of a difference in form is its root mean square over "
        "all cells, corrected for noise. The test gives more weight to patterns in which tokens "
        "vary little, so the verdict and the interval can disagree. Further panels: to the right "
        "of zero, the second of a pair (b) has more than the first (a)."
    )
    options = [None, *responses["response"].unique()]
    plot = overviews.plot_effect_sizes
    drawing = _per_pair(study, plot, options, pairs=form, responses=responses)
    data = pd.concat([form.assign(response=study.settings["form"])[responses.columns], responses])
    return Section("Effects", [Figure("effects", drawing, caption, data)])


def _accuracy_figure(study: Study, name: str, methods: tuple[str, ...], what: str) -> Figure:
    caption = (
        f"{what} Circles (± 2 SE) use shuffled folds, as Tseng et al. do, and grey bands hold 95% "
        "of permutations. Diamonds are adjusted for the covariates, with "
        f"{kept_apart(study)} kept apart across folds; their baselines are in the pairs' tables. "
        "Chance is 0.5."
    )
    rows = study.accuracies[study.accuracies["method"].isin(methods)]
    rows = rows[rows["input"].isin(["original", "adjusted"])]
    drawing = _per_pair(study, overviews.plot_accuracies, methods, accuracies=rows)
    return Figure(name, drawing, caption, rows)


def _classification(study: Study) -> Section:
    what = "How well a discriminant analysis tells the two groups of a pair apart."
    blocks: list[Block] = [_accuracy_figure(study, "accuracy", ("discriminant",), what)]
    if len(study.tables.get("classification", ())):
        headings = {"task": "Telling apart", "folds": "Folds", "classes": "Classes"}
        headings |= {"accuracy": "Accuracy", "standard_error": "SE", "baseline": "Baseline"}
        caption = "How well it tells all pairs apart, and all words. The baseline is chance."
        blocks.append(Table(headed(study.classification, headings), caption))
    if "confusion" in study.tables:
        side = min(PAGE_WIDTH_IN, 4 + 0.13 * study.confusion["true"].nunique())
        panel = partial(overviews.plot_confusion, excerpt(study, "confusion"))
        caption = (
            "Which pairs are taken for which. A row shows how one pair's tokens were classified, "
            "so a bright diagonal means few mistakes. Pairs that share a word count as one."
        )
        drawing = Drawing([panel], side - 0.9, width=side)
        blocks.append(Figure("confusion", drawing, caption, study.confusion))
    headings = {"pair": "Pair", "pause": "Pause", "share_a": "Share of a", "share_b": "Share of b"}
    headings |= {"statistic": "χ²", "pairs": "Pairs", "r": "r", "p_value": "p"}
    for name, caption in (
        ("pauses", "How often each group stands beside a pause"),
        ("pause_correlations", "How those χ² values correlate with accuracy, over pairs"),
    ):
        if "p" in (table := headed(study.tables[name], headings)):
            blocks.append(Table(table, caption, folded=True))
    return Section("Telling tokens apart", blocks)


def _meaning(study: Study) -> Section:
    blocks: list[Block] = []
    if "embedding_map" in study.tables:
        caption = (
            f"A t-SNE map of the embeddings of {len(study.embedding_map):,} sampled tokens. Near "
            "points have similar meanings; long distances say little. Each word stands at the "
            "median of its tokens, in a frame of their colour."
        )
        drawing = _row(excerpt(study, "embedding_map"), overviews.plot_embedding_map, 5.5)
        blocks.append(Figure("embedding-map", drawing, caption, study.embedding_map))
    what = (
        "How often a linear mapping from form to meaning (comprehension), or back (production), "
        "lands nearest to a token of the right group."
    )
    caption = (
        "Whether single tokens align with their own embeddings. Points are the fit of the "
        "mapping (R_L2), less its mean over permutations within words. Grey bands hold 95% of "
        "those, which coarticulation or speakers alone can beat. Orange lines hold 95% of "
        f"permutations that allow for {alignment_allows_for(study)}; these give the verdict, and "
        "a filled point is aligned."
    )
    aligned = study.alignment
    drawing = _per_pair(study, overviews.plot_token_alignment, _DIRECTIONS, alignment=aligned)
    headings = {"pair": "Pair", "direction": "Direction", "r_l2": "R_L2"}
    headings |= {"held_out_r2": "Held-out R²", "p_within_word": "p within word"}
    headings |= {"p_value": "Strict p", "q_value": "q", "verdict": "Verdict"}
    centroids = {"pair": "Pair", "r": "r", "baseline": "Random vectors", "p_value": "p"}
    blocks += [
        _accuracy_figure(study, "mappings", _DIRECTIONS, what),
        Figure("token-alignment", drawing, caption, aligned),
        Table(headed(study.alignment, headings), "Token alignment", folded=True),
        Table(
            headed(study.centroids, centroids),
            "How the difference that centroids predict correlates with the GAM's",
            folded=True,
        ),
    ]
    return Section("Form and meaning", blocks)


def _duration(study: Study) -> Section:
    methods = study.accuracies.query("input == 'duration only'")["method"].unique()
    rows = study.accuracies.query("method in @methods and input != 'adjusted'")
    rows = rows[["pair", "method", "input", "accuracy"]]
    caption = (
        "Accuracy from the original forms, from forms deflated of duration by partial least "
        f"squares, and from duration alone. {_BOXES} Deflated forms above chance (0.5) differ "
        "in more than a linear effect of duration."
    )
    drawing = _row(excerpt(study, accuracies=rows), overviews.plot_deflation, 2.3, list(methods))
    blocks: list[Block] = [Figure("deflation", drawing, caption, rows)]
    if "decomposition" in study.tables:
        caption = (
            "How much of duration each set of predictors explains in the tokens it was fitted to. "
            f"{_BOXES} The permuted form shows chance."
        )
        part = excerpt(study, "duration_regressions")
        drawing = _row(part, overviews.plot_duration_regressions, 2.6)
        parts = study.decomposition.groupby(["part", "component"], sort=False, as_index=False)
        headings = {"part": "Part", "component": "Component", "share": "Share"}
        headings["duration_r2"] = "R² of duration"
        blocks += [
            Figure("duration-regressions", drawing, caption, study.duration_regressions),
            Table(
                headed(parts[["share", "duration_r2"]].mean(), headings),
                "The forms' squared norm, split into what meaning predicts and what it leaves; "
                "means over pairs. The prediction includes the pair's mean form, and is made in "
                "the tokens that it was fitted to, so its share is no evidence of a link.",
            ),
        ]
    return Section("The part played by duration", blocks)


def _example(study: Study) -> Figure:
    token, form = study.example, study.form[study.example["row"]]
    part = excerpt(
        study,
        "example_spectrogram",
        settings=["form", "steps", "margin_ms"],
        example=token.assign(row=0),
    )
    part.arrays["form"] = form
    panels = [partial(plot_example_token, part, normalized=x) for x in (False, True)]
    caption = (
        "One token before (A) and after (B) time normalization. Brighter is louder. The table has "
        "the normalized token."
    )
    caption += " Dashed lines mark its edges." * bool(study.settings.get("margin_ms"))
    band, step = np.indices(form.shape[1:]).reshape(2, -1)
    hertz = band_frequencies(form.shape[1])[band]
    data = pd.DataFrame({"frequency_hz": hertz, "step": step, "level_db": form.ravel()})
    return Figure("example-speech", Drawing(panels, 2.8), caption, data, speech=True)


def _data(study: Study, audio: bool) -> Section:
    blocks: list[Block] = [_example(study)] if audio and "example" in study.tables else []
    durations = study.durations.set_axis(
        ["Measure (ms)", "Mean", "SD", "Lower quartile", "Median", "Upper quartile"], axis=1
    )
    components = study.components.set_axis(["Space", "Components", "Share of variance"], axis=1)
    blocks += [Table(durations, "The tokens' lengths."), Table(components, "Principal components.")]
    if len(study.excluded):
        counts = count_reasons(study.excluded)
        counts = counts.rename_axis("Reason").reset_index(name="Count")
        blocks.append(
            Table(counts, "Tokens or files left out of the whole corpus; see excluded.csv.")
        )
    return Section("The data", blocks)
