"""Figures of one pair over time: the groups' mean forms, and their differences."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_choice
from semaphone.form.form import EMBEDDING, SURFACE
from semaphone.report.comparison import pictures
from semaphone.report.comparison.cells import Cells, cells_of_pair, edges_in, with_unit
from semaphone.report.comparison.pictures import set_title
from semaphone.report.style import ORANGE, PALETTE, SEQUENTIAL, axes_or_new, house_style
from semaphone.results.stored_form import cell_table, stored_form
from semaphone.results.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COMMON_SHARE = 0.15


def _pair(study: Study, pair: str) -> tuple[Cells, pd.Series]:
    return cells_of_pair(study, pair), study.pairs.set_index("pair").loc[pair]


def _b_minus_a(row: pd.Series) -> str:
    return f"{row['word_b']} − {row['word_a']}"


@house_style()
def plot_mean_form(
    study: Study,
    pair: str,
    level: str = "a",
    *,
    predicted: bool = False,
    channel: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one group's mean spectrogram, or both groups' mean track.

    ``level`` is ``"a"`` for the first group, ``"b"`` for the second, or else a group's name. With
    ``predicted``, draw what the group's semantic centroid predicts. ``channel`` names one of
    several tracks, such as ``"F2"``.

    >>> sp.plot_mean_form(sp.read_study(results), "wait/weight", "weight").get_title()
    'weight: mean of 72 tokens'
    """
    cells, row = _pair(study, pair)
    keys = {row["word_a"]: "a", row["word_b"]: "b", "a": "a", "b": "b"}
    require_choice(level, list(keys), "The level")
    if cells.kind == EMBEDDING:
        raise InputError("An embedding's mean has no picture. Use plot_difference.")
    level, ax = keys[level], axes_or_new(ax)
    forms = {key: cells[f"{'predicted' if predicted else 'mean'}_{key}"] for key in "ab"}
    if cells.kind == SURFACE:
        both = np.array(list(forms.values()))
        limits = {"vmin": np.nanmin(both), "vmax": np.nanmax(both)}
        pictures.draw_surface(ax, cells, forms[level], cmap=SEQUENTIAL, **limits)
        what = "predicted" if predicted else f"mean of {row[f'n_{level}']:,} tokens"
        set_title(ax, f"{row[f'word_{level}']}: {what}")
        return ax
    number = cells.channel(channel)
    curves = {
        row[f"word_{key}"]: pictures.mean_curve(forms[key], cells[f"measured_{key}"])[number]
        for key in "ab"
    }
    pictures.draw_curves(ax, cells, curves, with_unit(cells.labels[number], cells.units[number]))
    set_title(ax, f"{'Predicted' if predicted else 'Mean'} {cells.labels[number]}")
    return ax


@house_style()
def plot_missing(study: Study, pair: str, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each group's tokens that have no value, as unvoiced ones have no pitch.

    >>> sp.plot_missing(sp.read_study(contrast_results), "son/sun").get_title()
    'Not measured'
    """
    (cells, row), ax = _pair(study, pair), axes_or_new(ax)
    pictures.draw_missing(ax, cells, {row[f"word_{key}"]: cells[f"measured_{key}"] for key in "ab"})
    return ax


@house_style()
def plot_difference(
    study: Study, pair: str, *, channel: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the adjusted difference, and mark the region where the groups differ.

    ``channel`` names one of several tracks, such as ``"F2"``.

    >>> sp.plot_difference(sp.read_study(results), "sea/see").get_title()
    'see − sea, adjusted: no region'
    """
    (cells, row), ax = _pair(study, pair), axes_or_new(ax)
    pictures.draw_difference(ax, cells, "difference", cells.channel(channel))
    none = "" if cells["region"].any() or cells.kind == EMBEDDING else ": no region"
    set_title(ax, f"{_b_minus_a(row)}, adjusted{none}")
    return ax


@house_style()
def plot_gam_difference(
    study: Study, pair: str, *, channel: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the GAM's difference, with contours or a band at one standard error.

    >>> sp.plot_gam_difference(sp.read_study(results), "wait/weight").get_title()
    'weight − wait, GAM'
    """
    (cells, row), ax = _pair(study, pair), axes_or_new(ax)
    if cells.kind == SURFACE:
        pictures.draw_surface(ax, cells, cells["gam_difference"])
    _draw_gam(ax, cells, cells.channel(channel))
    set_title(ax, f"{_b_minus_a(row)}, GAM")
    return ax


@house_style()
def plot_centroid_contrast(
    study: Study, pair: str, *, channel: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the difference that the semantic centroids predict, under the GAM's contours.

    >>> sp.plot_centroid_contrast(sp.read_study(results), "wait/weight").get_ylabel()
    'Frequency (Hz)'
    """
    cells, ax = cells_of_pair(study, pair), axes_or_new(ax)
    contrast, number = cells["predicted_b"] - cells["predicted_a"], cells.channel(channel)
    if cells.kind == SURFACE:
        pictures.draw_surface(ax, cells, contrast)
    else:
        ax.plot(cells.time, contrast[number], "--", color=ORANGE)
        pictures.label_time(ax, cells, with_unit(cells.labels[number], cells.units[number]))
    if "gam_difference" in cells:
        _draw_gam(ax, cells, number)
    fit = study.centroids.set_index("pair").loc[pair]
    better = "above" if fit["p_value"] <= study.settings["alpha"] else "at"
    set_title(ax, f"From meaning: {better} chance")
    return ax


def common_phones(profiles: pd.DataFrame) -> list[str]:
    """Return the phones of one pair's profiles that are drawn: those that many tokens are in."""
    peaks = profiles.groupby("phone")["share"].max().nlargest(len(PALETTE))
    return peaks.index[peaks >= min(_COMMON_SHARE, peaks.max())].tolist()


@house_style()
def plot_phone_profiles(study: Study, pair: str, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each group's tokens that are in each common phone.

    >>> sp.plot_phone_profiles(sp.read_study(results), "wait/weight").get_ylabel()
    'Share of tokens'
    """
    (cells, row), ax = _pair(study, pair), axes_or_new(ax)
    rows: pd.DataFrame = study.phone_profiles.query("pair == @pair")
    shares = rows.pivot_table("share", "step", ["phone", "level"], fill_value=0)
    shares = shares.reindex(range(cells.steps), fill_value=0)
    time = (np.arange(cells.steps) + 0.5) / cells.steps
    shown = sorted(common_phones(rows), key=lambda phone: shares[phone].sum(axis=1).idxmax())
    for phone, colour in zip(shown, PALETTE, strict=False):
        for level, curve in shares[phone].items():
            ax.plot(time, curve, "-" if level == row["word_a"] else "--", color=colour)
        highest = shares[phone].max(axis=1)
        peak = time[highest >= 0.98 * highest.max()].mean()
        ax.text(np.clip(peak, 0.05, 0.95), highest.max() + 0.03, phone, ha="center", color=colour)
    ax.set_ylim(0, 1.12)
    set_title(ax, f"Phones: {row['word_a']} ―, {row['word_b']} ---")
    pictures.label_time(ax, cells, "Share of tokens")
    return ax


def example_cells(study: Study) -> Cells:
    """Return the cells of the token that the report shows, with its values as ``level_db``."""
    form = stored_form(study.form[study.example["row"].to_numpy()], study.tables)
    table = cell_table(form).assign(level_db=form.values.ravel())
    return Cells(study, table, edges_in(study.example))


@house_style()
def plot_example_token(study: Study, *, normalized: bool = True, ax: Axes | None = None) -> Axes:
    """Draw one token's spectrogram after time normalization, or before it.

    >>> sp.plot_example_token(sp.read_study(results), normalized=False).get_xlabel()
    'Time (ms)'
    """
    token, ax = study.example.iloc[0], axes_or_new(ax)
    if normalized:
        cells = example_cells(study)
        pictures.draw_surface(ax, cells, cells["level_db"], cmap=SEQUENTIAL)
        ax.set_title(f"The same token in {cells.steps} steps and {len(cells.labels)} mel bands")
        return ax
    length_ms, values = 1000 * (token["end"] - token["start"]), study.example_spectrogram
    image = ax.imshow(
        values,
        SEQUENTIAL,
        origin="lower",
        aspect="auto",
        extent=(5, length_ms - 5, -50, 8050),
        vmin=values.max() - 70,
        interpolation="nearest",
    )
    pictures.add_scale(ax, image, "dB")
    if margin_ms := study.settings.get("margin_ms"):
        pictures.mark_edges(ax, [margin_ms, length_ms - margin_ms])
    ax.set(
        xlabel="Time (ms)", ylabel="Frequency (Hz)", title=f"{token['word']}, {length_ms:.0f} ms"
    )
    return ax


def _draw_gam(ax: Axes, cells: Cells, channel: int) -> None:
    from matplotlib.ticker import MaxNLocator

    surface, error = cells["gam_difference"], cells["gam_standard_error"]
    if cells.kind != SURFACE:
        pictures.draw_band(ax, cells, surface[channel], error[channel], channel)
        return
    low, high = np.nanmin(surface), np.nanmax(surface)
    if len(surface) < 2 or high - low < 1e-6:
        return
    levels, grid = MaxNLocator(6).tick_values(low, high), (cells.time, np.arange(len(surface)))
    for bound, style in ((surface - error, "dotted"), (surface + error, "dashed")):
        ax.contour(*grid, bound, levels, colors="#333333", linewidths=0.4, linestyles=style)
    lines = ax.contour(*grid, surface, levels, colors="black", linewidths=0.8, linestyles="solid")
    ax.clabel(lines, fontsize=7)
