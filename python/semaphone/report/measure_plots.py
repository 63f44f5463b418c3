"""Plots of what phoneticians measure: single tokens, vowel spaces and Pillai scores."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_columns
from semaphone.form.form import Form
from semaphone.form.measures import choose_measure
from semaphone.form.token_pictures import MARGIN_S, token_pictures
from semaphone.form.vowel_space import vowel_trajectories
from semaphone.report.style import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    SKY,
    VERMILION,
    axes_or_new,
    house_style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "osD^vP"
_MOST_NAMED = 45


def plot_token(
    tokens: pd.DataFrame,
    form: str = "formants",
    *,
    row: int = 0,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw one token's spectrogram with a measure's tracks over it, and return the axes.

    ``row`` is the token's position in the table, whose other tokens tell the measure about its
    speaker, as in :func:`measure`. ``options`` are the measure's own.

    >>> sp.plot_token(tokens, "pitch", row=3).get_ylabel()
    'Frequency (Hz)'
    """
    chosen, token = choose_measure(form, **options), tokens.iloc[[row]]
    if chosen.too_short(token).any():
        raise InputError(f"The token in row {row} is too short for {form}. Choose another.")
    tables = token_pictures(token, chosen, reference=tokens)
    picture = tables["token_pictures"].assign(title=token_titles(token))
    return draw_token(picture, tables["token_tracks"], ax=ax)


def token_titles(tokens: pd.DataFrame) -> list[str]:
    """Return titles such as 'AE in cat, Ann'."""
    named = tokens.reindex(columns=["phone", "word", "speaker"]).astype("str").fillna("")
    return [
        ", ".join(filter(None, [" in ".join(filter(None, [phone, word])), speaker]))
        for phone, word, speaker in named.to_numpy()
    ]


@house_style()
def draw_token(picture: pd.DataFrame, tracks: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the one row of ``token_pictures``, which has a ``title``, with its ``token_tracks``."""
    ax, token = axes_or_new(ax), picture.iloc[0]
    image = np.frombuffer(token["image"], np.uint8).reshape(token["bands"], -1)
    length, margin = 1000 * token["length_s"], 1000 * MARGIN_S
    extent = (-margin, length + margin, 0, token["top_hz"])
    grey: dict[str, Any] = {"cmap": "gray", "vmin": 0, "vmax": 255, "interpolation": "none"}
    ax.imshow(image, origin="lower", aspect="auto", extent=extent, **grey)
    for edge in (0, length):
        ax.axvline(edge, color="black", gapcolor="white", linestyle=(0, (4, 3)), linewidth=1)
    own_axis = "".join(tracks["axis"].unique())
    over: Any = ax.twinx() if own_axis else ax
    by_channel = tracks.groupby("channel", sort=False)
    for (name, track), colour, marker in zip(
        by_channel, cycle([VERMILION, SKY, ORANGE]), cycle(_MARKERS)
    ):
        points = {"marker": marker, "markersize": 4, "markeredgecolor": "white", "mew": 0.4}
        over.plot(1000 * track["time_s"], track["value"], color=colour, label=name, **points)
    if own_axis:
        over.set_ylim(0, 1.4 * np.nanmax([*tracks["value"], 1e-3]))
        over.spines["right"].set_visible(True)
        over.set_ylabel(own_axis, color=VERMILION)
    elif len(tracks):
        ax.legend(fontsize=7, ncols=3, loc="upper center", frameon=True, columnspacing=0.8)
    ax.set(xlim=extent[:2], ylim=extent[2:], xlabel="Time (ms)", ylabel="Frequency (Hz)")
    ax.set_title(token["title"], size=9)
    return ax


def plot_vowels(
    form: Form, tokens: pd.DataFrame, by: str, *, speaker: str = "speaker", ax: Axes | None = None
) -> Axes:
    """Draw groups of vowels in the plane of F1 and F2, and return the axes.

    A point is a speaker's median at the midpoint. An arrow follows the mean of the speakers from
    20% to 80% of the vowel. The form's first two channels are F1 and F2.

    >>> phones = sp.read_corpus(corpus, unit="phone").query("phone in ['IY', 'AH']")
    >>> sp.plot_vowels(sp.measure(phones, "formants"), phones, "phone").get_xlabel()
    'F2 (Hz)'
    """
    require_columns(tokens.columns, [by, speaker], "The token table")
    if form.shape[1] < 2:
        raise InputError(f"A vowel plot needs F1 and F2, and this form has only {form.name}.")
    return draw_vowels(vowel_trajectories(form.of(tokens), tokens[by], tokens[speaker]), ax=ax)


@house_style()
def draw_vowels(trajectories: pd.DataFrame, *, title: str = "", ax: Axes | None = None) -> Axes:
    """Draw a table from `vowel_trajectories`."""
    ax = axes_or_new(ax, height=4)
    times = np.unique(trajectories["time"])
    groups = trajectories.groupby("level", sort=False)
    for number, (name, own) in enumerate(groups):
        colour = PALETTE[number % len(PALETTE)]
        marker = _MARKERS[(number + number // len(PALETTE)) % len(_MARKERS)]
        middle = own[own["time"] == times[len(times) // 2]]
        ax.plot(middle["f2"], middle["f1"], marker, color=colour, markersize=3.5, alpha=0.4, mew=0)
        path = own.groupby("time")[["f2", "f1"]].mean().to_numpy()
        ax.plot(*path.T, color=colour, linewidth=2, zorder=3)
        x, y = path[len(path) // 2]
        ax.plot(x, y, marker, color=colour, label=f" {name}", markersize=8, mec="white", zorder=4)
        arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", path[-1], path[-2], arrowprops=arrow | {"mutation_scale": 16})
    unit = trajectories["unit"].iloc[0]
    ax.set(xlabel=f"F2 ({unit})".removesuffix(" ()"), ylabel=f"F1 ({unit})".removesuffix(" ()"))
    ax.set_title(title)
    ax.xaxis.set_inverted(True)
    ax.yaxis.set_inverted(True)
    ax.legend(fontsize=8, ncols=1 + len(groups) // 7, handletextpad=0)
    return ax


@house_style()
def plot_pillai(scores: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the table of :func:`pillai_scores` in order of the scores, and return the axes.

    >>> phones = sp.read_corpus(corpus, unit="phone").query("phone in ['IY', 'AH']")
    >>> scores = sp.pillai_scores(sp.measure(phones, "formants"), phones, "phone")
    >>> sp.plot_pillai(scores).get_ylabel()
    'Pillai score'
    """
    ax, scores = axes_or_new(ax, width=7), scores.dropna(subset="pillai").sort_values("pillai")
    place = np.arange(len(scores))
    ax.vlines(place, scores["pillai_low"], scores["pillai_high"], color=BLUE, alpha=0.45)
    ax.plot(place, scores["pillai"], "o", color=BLUE, markersize=4, label="Score")
    ax.plot(place, scores["expected_if_merged"], "_", color=GREY, label="Expected if merged")
    if len(scores) <= 2 * _MOST_NAMED:
        size = 8 if len(scores) <= _MOST_NAMED else 6
        ax.set_xticks(place, scores["speaker"].astype(str).str[:16], rotation=90, size=size)
    ax.set(xlabel="Speaker", ylabel="Pillai score", ylim=(-0.02, 1.02), xlim=(-1, len(scores)))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, fontsize=8, borderaxespad=0)
    return ax
