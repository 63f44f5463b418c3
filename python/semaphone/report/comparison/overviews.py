"""Figures that set all pairs side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from semaphone.errors import require_choice
from semaphone.inference.verdicts import DIFFERS
from semaphone.report.comparison.cells import with_unit
from semaphone.report.style import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    SEQUENTIAL,
    axes_or_new,
    house_style,
)
from semaphone.results.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BAND: dict[str, Any] = {"color": "#d5d9dd", "linewidth": 7}
METHODS = {
    "discriminant": "Classifier",
    "comprehension": "Form to meaning",
    "production": "Meaning to form",
}


@house_style()
def plot_effect_sizes(study: Study, response: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each pair's effect size with its interval: that of form, or of a numeric response.

    >>> sp.plot_effect_sizes(sp.read_study(results), "duration").get_xlabel()
    'Second minus first (ms)'
    """
    table = study.responses.query("response == @response") if response else study.pairs
    rows, y, ax = _by_pair(study, table, ax)
    ax.axvline(0, color=GREY, linewidth=0.6)
    finite = rows[["effect_size", "effect_low", "effect_high"]].replace([np.inf, -np.inf], np.nan)
    # An unbounded interval runs off the axis.
    low, high = min(0, finite.min(axis=None)), max(0, finite.max(axis=None))
    room = 0.08 * (high - low) or 1
    bounds = rows[["effect_low", "effect_high"]].clip(low - room, high + room)
    ax.hlines(y, bounds["effect_low"], bounds["effect_high"], color=BLUE)
    faces = np.where(rows["verdict"] == DIFFERS, BLUE, "white")
    ax.scatter(rows["effect_size"], y, c=faces, edgecolors=BLUE, zorder=3)
    what = "Second minus first" if response else "Root mean square difference"
    ax.set(xlim=(low - room, high + room), xlabel=with_unit(what, table["unit"].iloc[0]))
    name = response or study.form_about["name"].iloc[0]
    ax.set_title(name[0].upper() + name[1:] if response in (None, "duration") else name)
    return ax


@house_style()
def plot_accuracies(study: Study, method: str = "discriminant", *, ax: Axes | None = None) -> Axes:
    """Draw each pair's held-out accuracy, as in the paper and adjusted, against its baseline.

    ``method`` is ``"discriminant"``, ``"comprehension"`` or ``"production"``.

    >>> sp.plot_accuracies(sp.read_study(results), "production").get_title()
    'Meaning to form'
    """
    require_choice(method, study.accuracies["method"].unique().tolist(), "The method")
    table = study.accuracies.query("method == @method")
    rows, y, ax = _by_pair(study, table.query("input == 'original'"), ax)
    ax.hlines(y, rows["baseline_low"], rows["baseline_high"], **_BAND)
    ax.axvline(0.5, color=GREY, linewidth=0.6)
    ax.errorbar(rows["accuracy"], y, xerr=2 * rows["standard_error"], fmt="o", markersize=5)
    adjusted = table.query("input == 'adjusted'").set_index("pair").reindex(rows.index)
    ax.plot(adjusted["accuracy"], y, "D", color=ORANGE, markersize=4.5, zorder=3)
    ax.set(xlabel="Balanced accuracy", title=METHODS[method])
    return ax


@house_style()
def plot_token_alignment(
    study: Study, direction: str = "production", *, ax: Axes | None = None
) -> Axes:
    """Draw each pair's R_L2 beside its permutations, less their mean.

    >>> sp.plot_token_alignment(sp.read_study(results)).get_title()
    'Meaning to form'
    """
    require_choice(direction, ("comprehension", "production"), "The direction")
    rows, y, ax = _by_pair(study, study.alignment.query("direction == @direction"), ax)
    gain = rows.select_dtypes("number").sub(rows["strict_baseline"], axis=0)
    ax.hlines(y, gain["strict_baseline_low"], gain["strict_baseline_high"], **_BAND)
    faces = np.where(rows["verdict"] == "aligned", BLUE, "white")
    ax.scatter(gain["r_l2"], y, c=faces, edgecolors=BLUE, zorder=3)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel="R_L2 above its permutations (no unit)", title=METHODS[direction])
    return ax


@house_style()
def plot_confusion(study: Study, *, ax: Axes | None = None) -> Axes:
    """Draw which pairs the discriminant analysis takes for which.

    >>> sp.plot_confusion(sp.read_study(results)).get_xlabel()
    'Classified as'
    """
    counts, ax = (
        study.confusion.pivot(index="true", columns="predicted", values="tokens"),
        axes_or_new(ax),
    )
    shares = counts.div(counts.sum(axis=1), axis=0)
    image = ax.imshow(shares, SEQUENTIAL, vmin=0, vmax=1, interpolation="nearest")
    size = min(9, 400 / len(counts))
    ax.set_xticks(range(len(counts)), counts.columns, rotation=90, size=size)
    ax.set_yticks(range(len(counts)), counts.index, size=size)
    ax.set(xlabel="Classified as", ylabel="Spoken")
    ax.figure.colorbar(image, ax=ax, label="Share of the row's tokens", shrink=0.7)
    return ax


@house_style()
def plot_embedding_map(study: Study, *, ax: Axes | None = None) -> Axes:
    """Draw the t-SNE map of the tokens' embeddings, with each word at its tokens' median.

    >>> len(sp.plot_embedding_map(sp.read_study(results)).texts)
    6
    """
    ax = axes_or_new(ax, height=5)
    # An outline would turn the words into shapes in an SVG file.
    pad = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 1.5, "alpha": 0.8}
    for number, (label, points) in enumerate(study.embedding_map.groupby("label")):
        colour, marker = PALETTE[number % 6], "o^sD"[number // 6 % 4]
        ax.scatter(points["x"], points["y"], s=9, color=colour, marker=marker, alpha=0.7, lw=0)
        frame = pad | {"edgecolor": colour}
        ax.text(points["x"].median(), points["y"].median(), label, ha="center", bbox=frame)
    ax.set(xlabel="t-SNE 1 (arbitrary units)", ylabel="t-SNE 2 (arbitrary units)")
    return ax


@house_style()
def plot_duration_regressions(study: Study, *, ax: Axes | None = None) -> Axes:
    """Draw, over pairs, how well five sets of predictors explain duration.

    >>> len(sp.plot_duration_regressions(sp.read_study(results)).get_yticks())
    5
    """
    ax = _boxes(study.duration_regressions, "predictors", "r2", ax)
    ax.set(xlabel="R² of duration", xlim=(0, 1))
    return ax


@house_style()
def plot_deflation(study: Study, method: str = "discriminant", *, ax: Axes | None = None) -> Axes:
    """Draw, over pairs, the accuracy from original form, deflated form and duration alone.

    >>> len(sp.plot_deflation(sp.read_study(results)).get_yticks())
    3
    """
    require_choice(method, study.accuracies["method"].unique().tolist(), "The method")
    table = study.accuracies.query("method == @method and input != 'adjusted'")
    ax = _boxes(table, "input", "accuracy", ax)
    ax.axvline(0.5, color=GREY, linewidth=0.6)
    ax.set(xlabel="Balanced accuracy", title=METHODS[method])
    return ax


def height_for(study: Study) -> float:
    """Return the height in inches of a figure with a row for each pair."""
    return 1.1 + 0.22 * len(study.pairs)


def _by_pair(
    study: Study, table: pd.DataFrame, ax: Axes | None
) -> tuple[pd.DataFrame, np.ndarray, Axes]:
    """Give each pair a row of the axes, in the order of the summary table."""
    ax = axes_or_new(ax, height=height_for(study))
    rows = table.set_index("pair").reindex(study.pairs["pair"])
    y = np.arange(len(rows))
    ax.set_yticks(y, rows.index)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    return rows, y, ax


def _boxes(table: pd.DataFrame, group: str, value: str, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    groups = {name: part.dropna() for name, part in table.groupby(group, sort=False)[value]}
    ax.boxplot(
        list(groups.values()),
        orientation="horizontal",
        manage_ticks=False,
        widths=0.45,
        showfliers=False,
        medianprops={"color": ORANGE},
    )
    for place, values in enumerate(groups.values(), 1):
        spread = np.linspace(-0.15, 0.15, len(values) + 2)[1:-1]
        ax.scatter(values, place + spread, s=10, color=BLUE, zorder=3)
    ax.set_yticks(range(1, len(groups) + 1), list(groups))
    ax.set_ylim(len(groups) + 0.5, 0.5)
    return ax
