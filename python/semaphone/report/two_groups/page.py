"""The page of a homophone or contrast study."""

from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib.figure

from semaphone.corpus.exclusions import count_reasons
from semaphone.report.page import Block, Figure, Page, Section, Table
from semaphone.report.style import PAGE_WIDTH_IN, new_figure
from semaphone.report.two_groups import overviews
from semaphone.report.two_groups.methods import designs_used, methods_paragraph
from semaphone.report.two_groups.pair_sections import headed, pair_section
from semaphone.report.two_groups.surfaces import plot_example_token
from semaphone.results.study import Study
from semaphone.stats.verdicts import DIFFERS, NO_EVIDENCE, join_words

_DIRECTIONS = ("comprehension", "production")
_SUMMARY = {
    "pair": "Pair (a/b)",
    "n_a": "Tokens a",
    "n_b": "Tokens b",
    "verdict": "Verdict",
    "holds_for": "For",
    "p_value": "p",
    "q_value": "q",
    "effect_size": "Effect ({unit})",
    "p_unadjusted": "Unadjusted p",
    "delta_aic": "ΔAIC",
    "lda_accuracy": "LDA",
    "comprehension_accuracy": "Compre\u00adhension",
    "production_accuracy": "Produc\u00adtion",
}


def two_groups_page(study: Study) -> Page:
    """Return the report of a homophone or contrast study."""
    pairs = study.pairs
    headings = {name: text.format(unit=pairs["unit"].iloc[0]) for name, text in _SUMMARY.items()}
    summary = Table(
        headed(pairs.replace({"holds_for": {"": None}}), headings),
        "The verdict rests on q, the adjusted p-value corrected for the number of pairs. The "
        "columns to the right of the effect are the paper's descriptive figures, which speakers "
        "and neighbouring sounds inflate. Click a heading to sort.",
    )
    each_pair = [pair_section(study, n, row) for n, row in enumerate(pairs.itertuples(), 1)]
    sections = [
        _effects(study),
        Section("Pair by pair", each_pair),
        _classification(study),
        *([_meaning(study)] if "alignment" in study.tables else []),
        _duration(study),
        _data(study),
        Section("Methods", [methods_paragraph(study)]),
    ]
    title = "Homophones" if study.kind == "homophones" else f"Contrast by {study.settings['by']}"
    return Page(title, _findings(study), summary, sections)


def _findings(study: Study) -> list[str]:
    pairs = study.pairs
    if len(pairs) == 1:
        return [pairs["sentence"].iloc[0], *study.responses["sentence"], _design(study)]

    def listed(chosen: Any, what: str) -> str:
        names = f": {join_words(chosen['pair'].tolist())}" if len(chosen) else ""
        return f"{len(chosen)} of {len(pairs)} pairs {what}{names}."

    form = "pitch" if study.settings["form"] == "pitch" else "sound"
    findings = [listed(pairs[pairs["verdict"] == DIFFERS], f"differ in {form} after adjustment")]
    unexplained = pairs[pairs["verdict"] == NO_EVIDENCE]
    if len(seeming := unexplained[unexplained["p_unadjusted"] <= study.settings["alpha"]]):
        findings.append(listed(seeming, "seem to differ only before adjustment and correction"))
    for verdict, chosen in pairs[~pairs["verdict"].isin([DIFFERS, NO_EVIDENCE])].groupby("verdict"):
        findings.append(listed(chosen, verdict))
    for response, tests in study.responses.groupby("response", sort=False):
        findings.append(listed(tests[tests["verdict"] == DIFFERS], f"differ in {response}"))
    if "alignment" in study.tables and study.alignment["q_value"].notna().any():
        aligned = study.alignment.query("direction == 'production' and verdict == 'aligned'")
        findings.append(listed(aligned, f"have tokens whose {form} follows their own embedding"))
    return findings + ([_design(study)] if study.kind == "contrast" else [])


def _design(study: Study) -> str:
    return f"Design: {designs_used(study)}."


def _row(
    study: Study, plots: list[Callable[..., Any]], height: float, **grid: Any
) -> Callable[[], matplotlib.figure.Figure]:
    """Return a function that draws the plots side by side."""

    def draw() -> matplotlib.figure.Figure:
        width = min(PAGE_WIDTH_IN, 6.5 * len(plots))
        figure, axes = new_figure(1, len(plots), width=width, height=height, squeeze=False, **grid)
        for plot, ax in zip(plots, axes.flat, strict=True):
            plot(study, ax=ax)
        return figure

    return draw


def _per_pair(study: Study, plot: Callable[..., Any], **option: Any) -> Callable[[], Any]:
    """Return a function that draws one panel of pairs for each value of an option."""
    ((name, values),) = option.items()
    plots: list[Callable[..., Any]] = [partial(plot, **{name: value}) for value in values]
    return _row(study, plots, overviews.height_for(study), sharey=True)


def _effects(study: Study) -> Section:
    responses = [None, *study.responses["response"].unique()]
    caption = (
        f"Adjusted effects with {1 - study.settings['alpha']:.0%} intervals; a filled point has "
        "the verdict ‘differs’. The size of a difference in form is its root mean square over all "
        "cells, corrected for noise. The test gives more weight to patterns in which tokens vary "
        "little, so the verdict and the interval can disagree."
    )
    draw = _per_pair(study, overviews.plot_effect_sizes, response=responses)
    return Section("Effects", [Figure("effects", draw, caption, "pairs")])


def _accuracy_figure(study: Study, name: str, methods: tuple[str, ...], what: str) -> Figure:
    caption = (
        f"{what} Circles use the paper's shuffled folds (± 2 SE), and grey bands hold 95% of "
        "permutations. Diamonds are adjusted for the covariates, with speakers kept apart across "
        "folds. Chance is 0.5."
    )
    draw = _per_pair(study, overviews.plot_accuracies, method=methods)
    return Figure(name, draw, caption, "accuracies")


def _classification(study: Study) -> Section:
    what = "How well a discriminant analysis tells the two groups of a pair apart."
    blocks: list[Block] = [_accuracy_figure(study, "accuracy", ("discriminant",), what)]
    if len(study.tables.get("classification", ())):
        headings = {"task": "Telling apart", "folds": "Folds", "classes": "Classes"}
        headings |= {"accuracy": "Accuracy", "standard_error": "SE", "baseline": "Baseline"}
        blocks.append(Table(headed(study.classification, headings), "All pairs, and all words."))
    if "confusion" in study.tables:
        draw = _row(
            study, [overviews.plot_confusion], min(6.5, 2.5 + overviews.height_for(study) / 2)
        )
        caption = "Which pairs are taken for which. Pairs that share a word count as one."
        blocks.append(Figure("confusion", draw, caption, "confusion"))
    headings = {"pair": "Pair", "pause": "Pause", "share_a": "Share of a", "share_b": "Share of b"}
    headings |= {"statistic": "χ²", "pairs": "Pairs", "r": "r", "p_value": "p"}
    for name, caption in (
        ("pauses", "How often each group stands beside a pause"),
        ("pause_correlations", "How those χ² values correlate with accuracy, over pairs"),
    ):
        blocks.append(Table(headed(study.tables[name], headings), caption, folded=True))
    return Section("Telling tokens apart", blocks)


def _meaning(study: Study) -> Section:
    blocks: list[Block] = []
    if "embedding_map" in study.tables:
        caption = (
            f"A t-SNE map of the embeddings of {len(study.embedding_map):,} sampled tokens. Near "
            "points have similar meanings; long distances say little."
        )
        draw = _row(study, [overviews.plot_embedding_map], 5.5)
        blocks.append(Figure("embedding-map", draw, caption, "embedding_map"))
    what = (
        "How often a linear mapping from form to meaning (comprehension), or back (production), "
        "lands nearest to a token of the right group."
    )
    caption = (
        "Whether single tokens align with their own embeddings. Grey bands hold 95% of the "
        "paper's permutations within words, which coarticulation alone can beat. Orange lines "
        "hold 95% of permutations within word and previous phone; these give the verdict, and a "
        "filled point is aligned."
    )
    draw = _per_pair(study, overviews.plot_token_alignment, direction=_DIRECTIONS)
    headings = {"pair": "Pair", "direction": "Direction", "r_l2": "R_L2"}
    headings |= {"held_out_r2": "Held-out R²", "p_within_word": "p within word"}
    headings |= {"p_value": "Strict p", "q_value": "q", "verdict": "Verdict"}
    centroids = {"pair": "Pair", "r": "r", "baseline": "Random vectors", "p_value": "p"}
    blocks += [
        _accuracy_figure(study, "mappings", _DIRECTIONS, what),
        Figure("token-alignment", draw, caption, "alignment"),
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
    plots: list[Any] = [partial(overviews.plot_deflation, method=method) for method in methods]
    caption = (
        "Accuracy from the original forms, from forms deflated of duration by partial least "
        "squares, and from duration alone. Each point is a pair."
    )
    blocks: list[Block] = [
        Figure("deflation", _row(study, plots, 2.3, sharey=True), caption, "accuracies")
    ]
    if "decomposition" in study.tables:
        caption = (
            "How much of duration each set of predictors explains in the tokens it was fitted to. "
            "Each point is a pair, and the permuted form shows chance."
        )
        draw = _row(study, [overviews.plot_duration_regressions], 2.6)
        parts = study.decomposition.groupby(["part", "component"], sort=False, as_index=False)
        headings = {"part": "Part", "component": "Component", "share": "Share"}
        headings["duration_r2"] = "R² of duration"
        blocks += [
            Figure("duration-regressions", draw, caption, "duration_regressions"),
            Table(
                headed(parts[["share", "duration_r2"]].mean(), headings),
                "The forms' squared norm, split into what meaning predicts and what it leaves; "
                "means over pairs.",
            ),
        ]
    return Section("The part played by duration", blocks)


def _data(study: Study) -> Section:
    blocks: list[Block] = []
    if "example" in study.tables:
        plots: list[Any] = [partial(plot_example_token, normalized=x) for x in (False, True)]
        caption = "One token before and after time normalization. Brighter is louder."
        blocks.append(Figure("example", _row(study, plots, 2.8), caption, "example_spectrogram"))
    durations = study.durations.set_axis(
        ["Measure (ms)", "Mean", "SD", "Lower quartile", "Median", "Upper quartile"], axis=1
    )
    components = study.components.set_axis(["Space", "Components", "Share of variance"], axis=1)
    blocks += [Table(durations, "The tokens' lengths."), Table(components, "Principal components.")]
    if len(study.excluded):
        counts = count_reasons(study.excluded)
        counts = counts.rename_axis("Reason").reset_index(name="Count")
        blocks.append(Table(counts, "What was left out. The file excluded.csv lists each case."))
    return Section("The data", blocks)
