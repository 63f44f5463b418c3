"""Figures of an effects study: the mean form of each level, and each contrast or slope."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_choice
from semaphone.form.form import SURFACE
from semaphone.inference.verdicts import DIFFERS
from semaphone.report.comparison import pictures
from semaphone.report.comparison.cells import Cells, edges_in, with_unit
from semaphone.report.comparison.pictures import set_title
from semaphone.report.style import BLUE, GREY, SEQUENTIAL, axes_or_new, house_style
from semaphone.results.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def cells_of(study: Study, table: str, term: str, key: str) -> dict[str, Cells]:
    """Return a term's rows of ``cells`` or ``means``, by contrast or by level."""
    rows = study.tables.get(table, pd.DataFrame(columns=["term"]))
    require_choice(term, rows["term"].unique().tolist(), f"A term that has {table}")
    edges = edges_in(study.tables.get("edges", pd.DataFrame()))
    parts = rows[rows["term"] == term].groupby(key, sort=False)
    return {name: Cells(study, part, edges) for name, part in parts}


@house_style()
def plot_term_means(
    study: Study,
    term: str,
    *,
    level: str | None = None,
    channel: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the plain means of a term's levels: one ``level``'s surface, or all in one ``channel``.

    >>> table = pd.DataFrame({"speaker": 1, "stop": ["b", "p"] * 6, "vot": [5, 60, 9, 72] * 3})
    >>> study = sp.effects_study(table, "vot ~ stop", "out", measured_in="ms", report=False)
    >>> sp.plot_term_means(study, "stop").get_xlabel()
    'vot (ms)'
    """
    levels, ax = cells_of(study, "means", term, "level"), axes_or_new(ax)
    first = next(iter(levels.values()))
    if first.kind == SURFACE:
        level = next(iter(levels)) if level is None else level
        require_choice(level, list(levels), "The level")
        cells, means = levels[level], [own["mean"] for own in levels.values()]
        limits = {"vmin": np.nanmin(means), "vmax": np.nanmax(means)}
        pictures.draw_surface(ax, cells, cells["mean"], cmap=SEQUENTIAL, **limits)
        set_title(ax, f"{level}: {cells['tokens'][0, 0]:,} tokens")
        return ax
    number = first.channel(channel)
    label = with_unit(first.labels[number], first.units[number])
    curves = {
        name: pictures.mean_curve(own.table["mean"].to_numpy(), own.table["measured"].to_numpy())
        for name, own in levels.items()
    }
    curves = {name: values.reshape(-1, first.steps)[number] for name, values in curves.items()}
    if first.steps == 1:
        ax.plot(np.ravel(list(curves.values())), _rows(ax, list(curves)), "o", color=BLUE)
        ax.set_xlabel(label)
    else:
        pictures.draw_curves(ax, first, curves, label)
    set_title(ax, f"Mean {first.labels[number]}")
    return ax


@house_style()
def plot_term_missing(study: Study, term: str, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each level's tokens that have no value."""
    levels, ax = cells_of(study, "means", term, "level"), axes_or_new(ax)
    measured = {name: own["measured"] for name, own in levels.items()}
    pictures.draw_missing(ax, next(iter(levels.values())), measured)
    return ax


@house_style()
def plot_term_contrast(
    study: Study,
    term: str,
    contrast: str | None = None,
    *,
    channel: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one of a term's contrasts or its slope over time; for plain numbers, all of them.

    ``contrast`` is a name in ``study.contrasts``, by default the term's first.

    >>> table = pd.DataFrame({"speaker": 1, "stop": ["b", "p"] * 6, "vot": [5, 60, 9, 72] * 3})
    >>> study = sp.effects_study(table, "vot ~ stop", "out", report=False)
    >>> [label.get_text() for label in sp.plot_term_contrast(study, "stop").get_yticklabels()]
    ['p - b']
    """
    contrasts, ax = cells_of(study, "cells", term, "contrast"), axes_or_new(ax)
    name = next(iter(contrasts)) if contrast is None else contrast
    require_choice(name, list(contrasts), "The contrast")
    cells = contrasts[name]
    if "estimate" not in cells:
        raise InputError(f"{name!r} could not be estimated; the term's verdict says why.")
    if cells.steps == 1 and cells.kind != SURFACE:
        _draw_numbers(ax, study, term, contrasts, cells.channel(channel))
    else:
        pictures.draw_difference(ax, cells, "estimate", cells.channel(channel))
        set_title(ax, name)
    return ax


def _draw_numbers(
    ax: Axes, study: Study, term: str, contrasts: dict[str, Cells], channel: int
) -> None:
    first = next(iter(contrasts.values()))
    rows = pd.concat([own.table.iloc[[channel]] for own in contrasts.values()])
    estimate, reliable = rows["estimate"].to_numpy(), rows["region"].to_numpy(bool)
    bounds = estimate[:, None] + np.outer(rows["margin"], [-1, 1])
    if len(first.labels) == 1:  # The table has the interval that goes with the verdict.
        own = study.contrasts[study.contrasts["term"] == term].set_index("contrast")
        own = own.loc[list(contrasts)]
        bounds, reliable = own[["effect_low", "effect_high"]].to_numpy(), own["verdict"] == DIFFERS
    finite = np.r_[0, estimate, bounds.ravel()]
    finite = finite[np.isfinite(finite)]
    room = 0.08 * np.ptp(finite) or 1
    limits, y = (finite.min() - room, finite.max() + room), _rows(ax, list(contrasts))
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.hlines(y, *bounds.clip(*limits).T, color=BLUE)
    ax.scatter(estimate, y, c=np.where(reliable, BLUE, "white"), edgecolors=BLUE, zorder=3)
    ax.set(xlim=limits, xlabel=with_unit(first.labels[channel], first.units[channel]))
    set_title(ax, "Adjusted")


def _rows(ax: Axes, names: list[str]) -> np.ndarray:
    y = np.arange(len(names))
    ax.set_yticks(y, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return y
