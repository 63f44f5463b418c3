"""The part of the report that each pair has to itself."""

from functools import partial
from typing import Any

import matplotlib.figure
import pandas as pd

from semaphone.report.page import Block, Figure, Section, Table
from semaphone.report.style import new_figure
from semaphone.report.two_groups import surfaces
from semaphone.results.study import Study

_BALANCE = {
    "covariate": "Covariate",
    "standardized_difference": "Standardized difference",
    "explained": "Share of the label explained",
}
_ACCURACIES = {
    "method": "Method",
    "input": "Input",
    "accuracy": "Accuracy",
    "standard_error": "SE",
    "baseline": "Permutation baseline",
    "baseline_high": "Its 97.5% point",
    "p_value": "p",
}


def headed(table: pd.DataFrame, headings: dict[str, str]) -> pd.DataFrame:
    """Return the columns that have a heading and a value, under that heading."""
    present = [name for name in headings if name in table and table[name].notna().any()]
    return table[present].rename(columns=headings)


def pair_section(study: Study, number: int, row: Any) -> Section:
    """Return one pair's verdicts, figure and tables."""

    def own(table: str) -> pd.DataFrame:
        return study.tables[table][study.tables[table]["pair"] == row.pair]

    balance = own("balance")
    shown = headed(balance, _BALANCE)
    for place, (key, word) in enumerate((("a", row.word_a), ("b", row.word_b)), 1):
        means = balance[f"mean_{key}"].map("{:.3g}".format)
        text = means.where(balance[f"mean_{key}"].notna(), balance[f"commonest_{key}"])
        shown.insert(min(place, shown.shape[1]), f"‘{word}’", text)
    panels, caption = _panels(study, row)
    blocks: list[Block] = [
        row.sentence,
        *own("responses")["sentence"],
        f"Design: {row.design}.",
        Figure(f"pair-{number:03d}", partial(_draw, study, row.pair, panels), caption, "surfaces"),
        Table(shown, "Balance: each covariate's mean, or its commonest value", folded=True),
        Table(headed(own("accuracies"), _ACCURACIES), "Accuracies and baselines", folded=True),
    ]
    return Section(row.pair, blocks)


def _panels(study: Study, row: Any) -> tuple[list[Any], str]:
    if study.settings["form"] == "pitch":
        panels: list[Any] = [surfaces.plot_mean_form, surfaces.plot_difference]
        caption = (
            "The mean contours, and their adjusted difference in its simultaneous band; the line "
            "is thick where they differ."
        )
    else:
        panels = [partial(surfaces.plot_mean_form, level=level) for level in "ab"]
        panels.append(surfaces.plot_difference)
        caption = (
            f"The mean spectrograms, and their adjusted difference: red where ‘{row.word_b}’ has "
            "more energy, outlined where they differ."
        )
    if row.model:
        panels.append(surfaces.plot_gam_difference)
        caption += (
            " The GAM's difference, with bounds at ±1 SE, describes the sample and is no test."
        )
    if "centroids" in study.tables:
        panels.append(surfaces.plot_centroid_contrast)
        caption += (
            " ‘Meaning’ is the difference that the two mean embeddings predict, with its "
            "correlation to the GAM's and that of random word vectors."
        )
    if "phone_profiles" in study.tables and (study.phone_profiles["pair"] == row.pair).any():
        panels.append(surfaces.plot_phone_profiles)
        caption += " The last panel shows where the aligner put each phone."
    return panels, caption


def _draw(study: Study, pair: str, panels: list[Any]) -> matplotlib.figure.Figure:
    columns = 2 if len(panels) in (2, 4) else 3
    rows = -(-len(panels) // columns)
    figure, axes = new_figure(rows, columns, width=10.5, height=2.7 * rows, squeeze=False)
    for panel, ax in zip(panels, axes.flat, strict=False):
        panel(study, pair, ax=ax)
    for ax in axes.flat[len(panels) :]:
        ax.remove()
    return figure
