"""A table with a row for each cell of a form, as grids for pictures and sentences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_choice
from semaphone.form.form import NORMALIZED_TIME
from semaphone.results.study import Study


class Cells:
    """Rows in the order of their ``band`` and ``step``, whose columns come as (channels, steps).

    Attributes:
        kind: The form's kind, which settles its picture.
        time: Each step's place, and ``time_label`` what that is.
        labels: Each channel's label, and ``units`` its unit.
        edges: Where a token that has margins starts and ends.
    """

    def __init__(self, study: Study, table: pd.DataFrame, edges: Sequence[float] = ()) -> None:
        about = study.form_about.iloc[0]
        self.kind, self.name, self.time_label = about["kind"], about["name"], about["time_label"]
        self.table, self.edges = table, list(edges)
        self.steps = table["step"].nunique()
        self.time = table["time"].to_numpy()[: self.steps]
        self.labels = table["channel"].tolist()[:: self.steps]
        self.units = table["unit"].tolist()[:: self.steps]

    def __contains__(self, column: str) -> bool:
        return column in self.table and bool(self.table[column].notna().any())

    def __getitem__(self, column: str) -> np.ndarray:
        if column not in self:
            raise InputError(f"This study has no {column!r}; its notes and settings say why.")
        return self.table[column].to_numpy().reshape(-1, self.steps)

    @property
    def is_normalized(self) -> bool:
        """Whether time runs from a token's start to its end."""
        return bool(self.time_label == NORMALIZED_TIME)

    def channel(self, label: str | None) -> int:
        """Return a channel's number; by default the first."""
        if label is None:
            return 0
        require_choice(label, self.labels, "The channel")
        return self.labels.index(label)


def cells_of_pair(study: Study, pair: str) -> Cells:
    """Return one pair's rows of ``surfaces``."""
    require_choice(pair, study.pairs["pair"].tolist(), "The pair")
    edges = study.tables.get("edges", pd.DataFrame(columns=["pair"]))
    return Cells(
        study,
        study.surfaces[study.surfaces["pair"] == pair],
        edges_in(edges[edges["pair"] == pair]),
    )


def edges_in(row: pd.DataFrame) -> list[float]:
    """Return the edges that a table of one row gives, if any."""
    return row.filter(["edge_start", "edge_end"]).to_numpy().ravel().tolist()


def with_unit(label: str, unit: str) -> str:
    """Return the label of an axis or a column."""
    return f"{label} ({unit})" if unit else label
