"""From a figure's description to its files. A description is plain data, so files are cached."""

import re
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import pandas as pd

from semaphone.execution.stages import run_stage
from semaphone.io.table_writing import write_csv
from semaphone.report.style import PAGE_WIDTH_IN, house_style, save_figure
from semaphone.results.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Fewer panels are drawn before new processes could import Matplotlib.
_PANELS_FOR_PROCESSES = 48
# Each holds its own copy of the libraries, at a time when the study is in memory too.
_MOST_PROCESSES = 6
_MOST_LETTERS = 16
_DIGITS = 5
_SVG_PATH = re.compile(rb'<path d="[^"]*')
# Matplotlib's settings are global, and a cluster's worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Drawing:
    """Panels in a grid, sized in inches.

    Attributes:
        panels: Partials of plotting functions, which lack only ``ax``. Give them no more data than
            they draw: a change in any of it has the figure drawn again.
        row_height: The height of a row.
        columns: The panels in a row; by default all.
        width: The width of the whole.
        sharey: Whether the panels have one vertical axis.
        fitted: Whether to fit the margins to the labels, which doubles the time.
    """

    panels: Sequence[Callable[..., object]]
    row_height: float = 3
    columns: int | None = None
    width: float = PAGE_WIDTH_IN
    sharey: bool = False
    fitted: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns."""
        columns = self.columns or len(self.panels)
        return -(-len(self.panels) // columns), columns

    @property
    def height(self) -> float:
        """The height of the whole."""
        return self.shape[0] * self.row_height


def excerpt(
    study: Study, *names: str, settings: Iterable[str] = (), **tables: pd.DataFrame
) -> Study:
    """Return a study with only the named tables, arrays and settings, and the tables given."""
    kept = {name: study.tables[name] for name in names if name in study.tables} | tables
    return Study(
        study.kind,
        {name: table.reset_index(drop=True) for name, table in kept.items()},
        {name: study.arrays[name] for name in names if name in study.arrays},
        {name: study.settings.get(name) for name in settings},
    )


def figure_files(
    figures: Sequence[tuple[Drawing, pd.DataFrame]], formats: Sequence[str], jobs: int | None
) -> list[dict[str, bytes]]:
    """Return for each drawing and its numbers the content of their files, by ending."""
    many = sum(len(drawing.panels) for drawing, _ in figures) >= _PANELS_FOR_PROCESSES
    return run_stage(
        partial(_files, formats=formats),
        figures,
        label="Drawing the report",
        jobs=jobs if many else 1,
        processes=many,
        at_once=_MOST_PROCESSES,
    )


def _files(figure: tuple[Drawing, pd.DataFrame], formats: Sequence[str]) -> dict[str, bytes]:
    drawing, data = figure
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as folder:
        drawn = draw(drawing)
        for ending in formats:
            save_figure(drawn, Path(folder, f"figure.{ending}"))
            drawn.set_layout_engine("none")
        write_csv(_rounded(data), Path(folder, "figure.csv"))
        files = {file.suffix[1:]: file.read_bytes() for file in Path(folder).iterdir()}
    return files | {"svg": _SVG_PATH.sub(_shortened, files["svg"])}


def _shortened(path: re.Match[bytes]) -> bytes:
    """Keep coordinates to a hundredth of a point, which is finer than any print."""
    return re.sub(rb"(?<=\.\d\d)\d+| (?=\n)", b"", path[0])


@house_style()
def draw(drawing: Drawing) -> "Figure":
    """Return the figure that a drawing describes."""
    from matplotlib.figure import Figure

    size = drawing.width, drawing.height
    figure = Figure(figsize=size, layout="constrained" if drawing.fitted else None)
    margins = {} if drawing.fitted else _fixed_margins(drawing)
    grid = figure.subplots(
        *drawing.shape, squeeze=False, sharey=drawing.sharey, gridspec_kw=margins
    )
    for panel, ax in zip(drawing.panels, grid.flat, strict=False):
        panel(ax=ax)
    for unused in grid.flat[len(drawing.panels) :]:
        unused.remove()
    if 1 < len(drawing.panels) <= _MOST_LETTERS:
        corner: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        for letter, ax in zip(ascii_uppercase, grid.flat[: len(drawing.panels)], strict=False):
            ax.annotate(letter, (0, 1), (-24, 6), size=11, weight="bold", **corner)
    return figure


def _fixed_margins(drawing: Drawing) -> dict[str, float]:
    """Leave each panel room for a title, an axis label, and tick labels of four digits."""
    left, right, bottom, top = 0.68, 0.17, 0.5, 0.32
    return {
        "left": left / drawing.width,
        "right": 1 - right / drawing.width,
        "bottom": bottom / drawing.height,
        "top": 1 - top / drawing.height,
        "wspace": (left + right) / (drawing.width / drawing.shape[1] - left - right),
        "hspace": (bottom + top) / (drawing.row_height - bottom - top),
    }


def _rounded(data: pd.DataFrame) -> pd.DataFrame:
    """Keep the digits that can matter, which halves a table in the page."""
    short = data.copy()
    for place, (_, column) in enumerate(data.items()):
        if pd.api.types.is_float_dtype(column):
            short.isetitem(place, [float(f"{x:.{_DIGITS}g}") for x in column.astype(float)])
    return short
