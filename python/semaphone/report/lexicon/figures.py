"""Figures of a lexicon's measures and of the mixed models of durations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_choice, require_columns
from semaphone.ldl.measures import FALSE_DISCOVERY_RATE
from semaphone.report.style import BLUE, GREY, ORANGE, axes_or_new, house_style
from semaphone.seeds import random_stream

if TYPE_CHECKING:
    from matplotlib.axes import Axes

UNITS = {
    "l1norm": "units of S",
    "l2norm": "units of S",
    "density": "correlation",
    "alc": "correlation",
    "ednn": "units of S",
    "nnc": "correlation",
    "support": "cue activation",
    "path_counts": "candidates",
    "path_sum": "cue activation",
    "path_entropies": "bits",
    "aldc": "edits",
}
_OTHER_UNITS = {"base_duration": "s", "speaking_rate": "syllables/s"}
_BINS = 30
_MOST_POINTS = 150
_MOST_VECTOR_POINTS = 2000
_MOST_LEVEL_CHARACTERS = 26


@house_style()
def plot_measure(
    measures: pd.DataFrame, name: str, by: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw one measure: as a histogram, or as a box with points for each group in ``by``.

    >>> words = pd.DataFrame({"affix": ["NM", "NM", "PL", "PL"], "nnc": [0.9, 0.8, 0.6, 0.7]})
    >>> sp.plot_measure(words, "nnc", by="affix").get_ylabel()
    'nnc (correlation)'
    """
    require_columns(measures.columns, [name, *filter(None, [by])], "The table of measures")
    ax = axes_or_new(ax)
    known = measures[measures[name].notna()]
    values = _as_drawn(known[name])
    if known.empty:
        ax.text(0.5, 0.5, "no values", ha="center", color=GREY, transform=ax.transAxes)
        ax.set(xticks=[], yticks=[], xlabel=_label(name))
    elif by is None:
        ax.hist(values, bins=_BINS, color=BLUE)
        ax.set(xlabel=_label(name), ylabel="words")
        ax.locator_params(axis="x", nbins=4)
    else:
        groups = {str(level): part for level, part in values.groupby(known[by], observed=True)}
        ax.boxplot(
            list(groups.values()), widths=0.6, showfliers=False, medianprops={"color": ORANGE}
        )
        rng = random_stream(0, "points")
        for place, part in enumerate(groups.values(), start=1):
            shown = rng.permutation(part)[:_MOST_POINTS]
            across = place + rng.uniform(-0.2, 0.2, len(shown))
            ax.scatter(across, shown, s=6, color=BLUE, alpha=0.5, linewidths=0)
        _name_levels(ax, list(groups), first=1)
        ax.set(xlabel=by, ylabel=_label(name))
    return ax


@house_style()
def plot_measure_effects(
    effects: pd.DataFrame, response: str = "the response", *, ax: Axes | None = None
) -> Axes:
    """Draw each measure's estimate and 95% interval, from a lexicon study's ``effects``.

    >>> row = {"measure": "nnc", "estimate": 2, "lower": 1, "upper": 3, "q_value": 0.01}
    >>> sp.plot_measure_effects(pd.DataFrame([row]), "rt").get_xlabel()
    'change in rt per SD'
    """
    require_columns(
        effects.columns, ["measure", "estimate", "lower", "upper", "q_value"], "The table"
    )
    ax, places = axes_or_new(ax), np.arange(len(effects))
    clear = (effects["q_value"] < FALSE_DISCOVERY_RATE).tolist()
    colours = [ORANGE if holds else BLUE for holds in clear]
    ax.axvline(0, color=GREY, linewidth=1)
    ax.hlines(places, effects["lower"], effects["upper"], color=colours)
    faces = [ORANGE if holds else "white" for holds in clear]
    ax.scatter(effects["estimate"], places, s=24, facecolors=faces, edgecolors=colours, zorder=3)
    ax.set_yticks(places, effects["measure"])
    ax.set(xlabel=f"change in {response} per SD", ylim=(len(effects) - 0.4, -0.6))
    return ax


@house_style()
def plot_effect(effects: pd.DataFrame, predictor: str, *, ax: Axes | None = None) -> Axes:
    """Draw one predictor's partial effect and 95% interval, from one model's `effect_table`.

    >>> model = sp.mixed_model("log(duration) ~ affix + rate", sp.simulate_durations())
    >>> sp.plot_effect(sp.effect_table(model), "rate").get_ylabel()
    'duration'
    """
    require_choice(predictor, effects["predictor"].unique().tolist(), "The predictor")
    rows = _of_one_model(effects[effects["predictor"] == predictor])
    ax = axes_or_new(ax)
    if rows["level"].isna().all():
        ax.fill_between(rows["value"], rows["lower"], rows["upper"], color=BLUE, alpha=0.2, lw=0)
        ax.plot(rows["value"], rows["estimate"], color=BLUE)
        ax.locator_params(axis="x", nbins=4)
    else:
        ax.vlines(range(len(rows)), rows["lower"], rows["upper"], color=BLUE)
        ax.scatter(range(len(rows)), rows["estimate"], color=BLUE, s=16)
        _name_levels(ax, rows["level"].tolist(), first=0)
    predictor_label, response_label = rows[["predictor_label", "response_label"]].iloc[0]
    ax.set(xlabel=_label(predictor_label), ylabel=response_label)
    return ax


@house_style()
def plot_residuals(
    residuals: pd.DataFrame, against: str = "fitted", *, ax: Axes | None = None
) -> Axes:
    """Draw one model's residuals against its ``"fitted"`` values or a ``"normal"`` distribution.

    >>> model = sp.mixed_model("log(duration) ~ affix + rate", sp.simulate_durations())
    >>> sp.plot_residuals(model.residuals, "normal").get_ylabel()
    'residual (SD)'
    """
    require_choice(against, ("fitted", "normal"), "against")
    rows, ax = _of_one_model(residuals), axes_or_new(ax)
    across = rows["fitted" if against == "fitted" else "normal_quantile"]
    dots = ax.scatter(across, rows["standardized"], s=5, color=BLUE, alpha=0.5, linewidths=0)
    dots.set_rasterized(len(rows) > _MOST_VECTOR_POINTS)
    ends = np.array([across.min(), across.max()])
    ax.plot(ends, ends * (against == "normal"), color=GREY, linewidth=1)
    label = (
        "fitted value (on the response's scale)" if against == "fitted" else "normal quantile (SD)"
    )
    ax.set(xlabel=label, ylabel="residual (SD)")
    return ax


def histograms(measures: pd.DataFrame) -> pd.DataFrame:
    """Return the bars that `plot_measure` draws for each column."""
    bars = []
    for name, values in measures.items():
        counts, edges = np.histogram(_as_drawn(values.dropna()), _BINS)
        bars.append(
            pd.DataFrame({"measure": name, "from": edges[:-1], "to": edges[1:], "words": counts})
        )
    return pd.concat(bars, ignore_index=True)


def _as_drawn(values: pd.Series) -> pd.Series:
    """Hide rounding error, which the axes would otherwise magnify."""
    return values.astype("float32").astype(float).round(12)


def _label(name: str) -> str:
    unit = (UNITS | _OTHER_UNITS).get(name)
    return f"{name} ({unit})" if unit else name


def _name_levels(ax: Axes, levels: list[str], first: int) -> None:
    crowded = max(map(len, levels)) * len(levels) > _MOST_LEVEL_CHARACTERS
    turned: dict[str, Any] = (
        {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    labels = [level if len(level) <= 20 else f"{level[:19]}…" for level in levels]
    ax.set_xticks(range(first, first + len(levels)), labels, **turned)
    ax.set_xlim(first - 0.6, first + len(levels) - 0.4)


def _of_one_model(table: pd.DataFrame) -> pd.DataFrame:
    if "model" in table and table["model"].nunique() > 1:
        raise InputError("""This table has several models. Choose one: .query("model == 'C'").""")
    return table
