"""The one page design of all reports: what a page holds, and how it becomes HTML."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

import jinja2
import matplotlib.figure
import numpy as np
import pandas as pd

from semaphone.report.style import house_style
from semaphone.results.study import Study
from semaphone.runtime.files import atomic_path
from semaphone.runtime.progress import step

_MOST_ROWS = 500


@dataclass(frozen=True)
class Table:
    """A sortable table. Its column names are the headings."""

    frame: pd.DataFrame
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Figure:
    """A figure that is drawn when the page is written.

    Attributes:
        name: A file name for it, without an ending.
        draw: Returns the Matplotlib figure.
        caption: How to read it.
        table: The name of the study's table or array that holds its numbers.
    """

    name: str
    draw: Callable[[], matplotlib.figure.Figure]
    caption: str
    table: str = ""


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs (plain strings), tables, figures and further sections."""

    title: str
    blocks: Sequence["Block"]


Block = str | Table | Figure | Section


@dataclass(frozen=True)
class Page:
    """A report: the findings in plain sentences, the main table, then the detail."""

    title: str
    findings: Sequence[str]
    summary: Table | None
    sections: Sequence[Section]


def write_page(page: Page, study: Study, path: Path) -> None:
    """Write a page as one self-contained HTML file, ending with the study's notes and settings."""
    figures = list(_figures(page.sections))
    images = {}
    with step("Drawing the report", len(figures)) as advance:
        for figure in figures:
            images[id(figure)] = _image(figure)
            advance(1)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("semaphone.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("page.html").render(
        page=page,
        study=study,
        image=lambda figure: images[id(figure)],
        kind=lambda block: "str" if isinstance(block, str) else type(block).__name__,
        cells=_cells,
        most_rows=_MOST_ROWS,
    )
    with atomic_path(path) as scratch:
        scratch.write_text(html, encoding="utf-8")


def format_value(value: object) -> str:
    """Return a table cell as people read it: three significant digits, and a dash for none."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, Integral) or (isinstance(value, float) and abs(value) >= 999.5):
        return f"{value:,.0f}"
    return f"{value:.3g}" if isinstance(value, Real) else str(value)


def _cells(frame: pd.DataFrame) -> Iterator[list[tuple[str, float | None]]]:
    """Yield each row's cells as their text and, for a number, the value to sort by."""
    for row in frame.head(_MOST_ROWS).itertuples(index=False):
        yield [(format_value(value), _number(value)) for value in row]


def _number(value: object) -> float | None:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and not pd.isna(value)
    return float(value) if is_number else None  # type: ignore[arg-type]


def _figures(blocks: Sequence[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Section):
            yield from _figures(block.blocks)


@house_style()
def _image(figure: Figure) -> str:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.draw().savefig(content, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
