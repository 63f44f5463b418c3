"""The look that all figures share. Its colours stay apart for colour-blind readers."""

from contextlib import ContextDecorator
from typing import Any, cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, YELLOW = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#F0E442",
)
GREY = "#777777"
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"
PAGE_WIDTH_IN = 9.5

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    # A dollar sign in a user's word is a dollar sign.
    "text.parse_math": False,
}


def house_style() -> ContextDecorator:
    """Apply the shared style. Use it as a decorator on every function that draws."""
    return cast(ContextDecorator, matplotlib.rc_context(_SETTINGS))


def new_figure(
    rows: int = 1, columns: int = 1, *, width: float = PAGE_WIDTH_IN, height: float = 3, **grid: Any
) -> tuple[Figure, Any]:
    """Return a figure and its axes, sized in inches, that pyplot does not know of."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **grid)


def axes_or_new(ax: Axes | None, *, width: float = 5, height: float = 3.2) -> Axes:
    """Return the caller's axes, or new ones that a notebook or ``plt.show`` displays."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
