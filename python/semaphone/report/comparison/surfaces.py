"""Figures of one pair, over normalized time: spectrograms or pitch contours, and differences."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_choice
from semaphone.form.segments import RATE_HZ
from semaphone.form.spectrogram import WINDOW_SAMPLES, band_frequencies
from semaphone.report.style import (
    BLUE,
    DIVERGING,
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

_TICKS_HZ = np.array([250, 500, 1000, 2000, 4000, 6000])
_COMMON_SHARE = 0.15


class _Cells:
    """One pair's rows of the ``surfaces`` table, by column, as (bands, steps)."""

    def __init__(self, study: Study, pair: str) -> None:
        require_choice(pair, study.pairs["pair"].tolist(), "The pair")
        self.row = study.pairs.set_index("pair").loc[pair]
        self.table = study.surfaces[study.surfaces["pair"] == pair]
        self.is_pitch = study.settings["form"] == "pitch"
        self.time = self["time"][0]
        self.b_minus_a = f"{self.row['word_b']} − {self.row['word_a']}"
        self.edges = _pair_edges(study, pair)

    def __getitem__(self, column: str) -> np.ndarray:
        if column not in self.table or self.table[column].isna().all():
            raise InputError(f"This study has no {column!r}; its notes and settings say why.")
        return self.table[column].to_numpy().reshape(self.table["band"].max() + 1, -1)

    def draw(self, ax: Axes, values: np.ndarray, **colours: Any) -> None:
        """Draw a surface in dB; without colours, as a difference."""
        reach = np.nanmax(np.abs(values)) or 1
        colours = colours or {"cmap": DIVERGING, "vmin": -reach, "vmax": reach}
        draw_bands(ax, values, self["frequency_hz"][:, 0], **colours)
        _mark_edges(ax, self.edges)

    def label_contour_axes(self, ax: Axes, what: str) -> None:
        ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        ax.set(xlim=(0, 1), xlabel="Normalized time", ylabel=what)
        _mark_edges(ax, self.edges)


def _pair_edges(study: Study, pair: str) -> list[float]:
    """Return where in normalized time a pair's median token starts and ends, if it has a margin."""
    if not study.settings.get("margin_ms"):
        return []
    tokens, within = study.tokens, study.settings.get("within")
    if within:
        value = study.pairs.set_index("pair").loc[pair, "within"]
        tokens = tokens[tokens[within].astype(str) == str(value)]
    return _edges(study, float((tokens["end"] - tokens["start"]).median()))


def _edges(study: Study, length_s: float) -> list[float]:
    if not (margin_s := (study.settings.get("margin_ms") or 0) / 1000):
        return []
    if study.settings["form"] == "pitch":
        return [margin_s / length_s, 1 - margin_s / length_s]
    # Time runs from the middle of the first frame to that of the last, a whole hop at a time.
    hops = study.settings["steps"] - 1
    span = (round(length_s * RATE_HZ) - WINDOW_SAMPLES) // hops * hops
    return [(at * RATE_HZ - WINDOW_SAMPLES / 2) / span for at in (margin_s, length_s - margin_s)]


def _mark_edges(ax: Axes, edges: list[float]) -> None:
    """Draw lines in black and white, which show on any colour, and keep the axis as it is."""
    limits = ax.get_xlim()
    for edge in edges:
        ax.axvline(edge, color="black", gapcolor="white", linestyle=(0, (4, 3)), linewidth=1)
    ax.set_xlim(limits)


def _set_title(ax: Axes, title: str) -> None:
    """Set a title small enough for a third of the page, whatever the groups are called."""
    ax.set_title(title, size=float(np.clip(330 / len(title), 5, 10)))


def draw_bands(ax: Axes, values: np.ndarray, hertz: np.ndarray, **colours: Any) -> None:
    """Draw (bands, steps) in dB, with the bands evenly spaced and labelled in hertz."""
    half_step = 0.5 / (values.shape[1] - 1)
    extent = (-half_step, 1 + half_step, -0.5, len(values) - 0.5)
    image = ax.imshow(
        values, origin="lower", aspect="auto", extent=extent, interpolation="nearest", **colours
    )
    ticks = _TICKS_HZ[(hertz[0] <= _TICKS_HZ) & (hertz[-1] >= _TICKS_HZ)]
    ax.set_yticks(np.interp(ticks, hertz, np.arange(len(hertz))), [str(tick) for tick in ticks])
    ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    ax.set(xlabel="Normalized time", ylabel="Frequency (Hz)")
    _add_scale(ax, image)


def _add_scale(ax: Axes, image: Any) -> None:
    scale = ax.figure.colorbar(image, ax=ax, pad=0.03)
    scale.ax.set_xlabel("dB", loc="left")
    scale.locator.set_params(nbins=5)  # type: ignore[call-arg]


@house_style()
def plot_mean_form(
    study: Study, pair: str, level: str = "a", *, predicted: bool = False, ax: Axes | None = None
) -> Axes:
    """Draw the mean spectrogram of one group, or both groups' mean pitch.

    ``level`` is ``"a"`` for the first group, ``"b"`` for the second, or else a group's name. With
    ``predicted``, draw what the group's semantic centroid predicts.

    >>> sp.plot_mean_form(sp.read_study(results), "wait/weight", "weight").get_title()
    'weight: mean of 72 tokens'
    """
    cells = _Cells(study, pair)
    keys = {cells.row["word_a"]: "a", cells.row["word_b"]: "b", "a": "a", "b": "b"}
    require_choice(level, list(keys), "The level")
    level, ax = keys[level], axes_or_new(ax)
    forms = {key: cells[f"{'predicted' if predicted else 'mean'}_{key}"] for key in "ab"}
    if cells.is_pitch:
        for key, colour, style in (("a", BLUE, "-"), ("b", ORANGE, "--")):
            ax.plot(cells.time, forms[key][0], style, color=colour, label=cells.row[f"word_{key}"])
        ax.legend(ax.lines[-2:], [cells.row["word_a"], cells.row["word_b"]])
        ax.set_title("Predicted pitch" if predicted else "Mean pitch")
        cells.label_contour_axes(ax, "Semitones above 100 Hz")
        return ax
    both = np.array(list(forms.values()))
    cells.draw(ax, forms[level], cmap=SEQUENTIAL, vmin=np.nanmin(both), vmax=np.nanmax(both))
    what = "predicted" if predicted else f"mean of {cells.row[f'n_{level}']:,} tokens"
    _set_title(ax, f"{cells.row[f'word_{level}']}: {what}")
    return ax


@house_style()
def plot_difference(study: Study, pair: str, *, ax: Axes | None = None) -> Axes:
    """Draw the adjusted difference, and outline the region where the groups differ.

    >>> sp.plot_difference(sp.read_study(results), "sea/see").get_title()
    'see − sea, adjusted: no region'
    """
    cells, ax = _Cells(study, pair), axes_or_new(ax)
    difference, region = cells["difference"], cells["region"]
    _set_title(ax, f"{cells.b_minus_a}, adjusted{'' if region.any() else ': no region'}")
    if cells.is_pitch:
        _draw_curve(ax, cells, difference[0], cells["margin"][0])
        ax.plot(cells.time, np.where(region, difference, np.nan)[0], color="black", linewidth=3)
        return ax
    # Where nothing stands out from the noise, the colours stay pale.
    margin = cells["margin"][np.isfinite(cells["margin"])]
    noise = (margin.mean() if region.any() else margin.max()) if margin.size else 0
    reach = max(np.abs(difference).max(), noise) or 1
    cells.draw(ax, difference, cmap=DIVERGING, vmin=-reach, vmax=reach)
    if region.any():
        step, limits = cells.time[1], ax.axis()
        time, bands = np.r_[-step, cells.time, 1 + step], np.arange(-1, len(region) + 1)
        ax.contour(time, bands, np.pad(region, 1), [0.5], colors="black", linewidths=1.6)
        ax.axis(limits)
    return ax


@house_style()
def plot_gam_difference(study: Study, pair: str, *, ax: Axes | None = None) -> Axes:
    """Draw the GAM's difference surface, with contours and their 1-SE bounds.

    >>> sp.plot_gam_difference(sp.read_study(results), "wait/weight").get_title()
    'weight − wait, GAM'
    """
    cells, ax = _Cells(study, pair), axes_or_new(ax)
    if not cells.is_pitch:
        cells.draw(ax, cells["gam_difference"])
    _draw_gam(ax, cells)
    _set_title(ax, f"{cells.b_minus_a}, GAM")
    return ax


@house_style()
def plot_centroid_contrast(study: Study, pair: str, *, ax: Axes | None = None) -> Axes:
    """Draw the difference that the semantic centroids predict, under the GAM's contours.

    >>> sp.plot_centroid_contrast(sp.read_study(results), "wait/weight").get_ylabel()
    'Frequency (Hz)'
    """
    cells, ax = _Cells(study, pair), axes_or_new(ax)
    contrast = cells["predicted_b"] - cells["predicted_a"]
    if cells.is_pitch:
        ax.plot(cells.time, contrast[0], "--", color=ORANGE)
        if not cells.row["model"]:
            cells.label_contour_axes(ax, "Difference (semitones)")
    else:
        cells.draw(ax, contrast)
    if cells.row["model"]:
        _draw_gam(ax, cells)
    fit = study.centroids.set_index("pair").loc[pair]
    ax.set_title(f"Meaning: r {fit['r']:.2f}, random {fit['baseline']:.2f}")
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
    cells, ax = _Cells(study, pair), axes_or_new(ax)
    rows: pd.DataFrame = study.phone_profiles.query("pair == @pair")
    shares = rows.pivot_table("share", "step", ["phone", "level"], fill_value=0)
    shares = shares.reindex(range(len(cells.time)), fill_value=0)
    shown = sorted(common_phones(rows), key=lambda phone: shares[phone].sum(axis=1).idxmax())
    for phone, colour in zip(shown, PALETTE, strict=False):
        for level, curve in shares[phone].items():
            ax.plot(cells.time, curve, "-" if level == cells.row["word_a"] else "--", color=colour)
        highest = shares[phone].max(axis=1)
        peak = cells.time[highest >= 0.98 * highest.max()].mean()
        ax.text(np.clip(peak, 0.05, 0.95), highest.max() + 0.03, phone, ha="center", color=colour)
    ax.set_ylim(0, 1.12)
    _set_title(ax, f"Phones: {cells.row['word_a']} ―, {cells.row['word_b']} ---")
    cells.label_contour_axes(ax, "Share of tokens")
    return ax


@house_style()
def plot_example_token(study: Study, *, normalized: bool = True, ax: Axes | None = None) -> Axes:
    """Draw one token's spectrogram after time normalization, or before it.

    >>> sp.plot_example_token(sp.read_study(results), normalized=False).get_xlabel()
    'Time (ms)'
    """
    token, ax = study.example.iloc[0], axes_or_new(ax)
    length_ms = 1000 * (token["end"] - token["start"])
    if normalized:
        form = study.form[token["row"]]
        draw_bands(ax, form, band_frequencies(len(form)), cmap=SEQUENTIAL)
        _mark_edges(ax, _edges(study, length_ms / 1000))
        ax.set_title(f"The same token in {form.shape[1]} steps and {len(form)} mel bands")
        return ax
    values, extent = study.example_spectrogram, (5, length_ms - 5, -50, 8050)
    image = ax.imshow(
        values,
        SEQUENTIAL,
        origin="lower",
        aspect="auto",
        extent=extent,
        vmin=values.max() - 70,
        interpolation="nearest",
    )
    _add_scale(ax, image)
    if margin_ms := study.settings.get("margin_ms"):
        _mark_edges(ax, [margin_ms, length_ms - margin_ms])
    ax.set(
        xlabel="Time (ms)", ylabel="Frequency (Hz)", title=f"{token['word']}, {length_ms:.0f} ms"
    )
    return ax


def _draw_gam(ax: Axes, cells: _Cells) -> None:
    from matplotlib.ticker import MaxNLocator

    surface, error = cells["gam_difference"], cells["gam_standard_error"]
    if cells.is_pitch:
        _draw_curve(ax, cells, surface[0], error[0])
        return
    if len(surface) < 2 or np.ptp(surface) < 1e-6:
        return
    levels = MaxNLocator(6).tick_values(surface.min(), surface.max())
    grid = (cells.time, np.arange(len(surface)))
    for bound, style in ((surface - error, "dotted"), (surface + error, "dashed")):
        ax.contour(*grid, bound, levels, colors="#333333", linewidths=0.4, linestyles=style)
    lines = ax.contour(*grid, surface, levels, colors="black", linewidths=0.8, linestyles="solid")
    ax.clabel(lines, fontsize=7)


def _draw_curve(ax: Axes, cells: _Cells, curve: np.ndarray, margin: np.ndarray) -> None:
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.fill_between(cells.time, curve - margin, curve + margin, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(cells.time, curve, color=BLUE)
    cells.label_contour_axes(ax, "Difference (semitones)")
