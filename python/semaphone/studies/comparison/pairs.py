"""Pairs of groups, and running a stage for each. Every stage gives its results as tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from semaphone.execution.stages import run_stage
from semaphone.studies.comparison.record import Record

Tables: TypeAlias = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Pair:
    """Two groups to compare.

    Attributes:
        name: Its key in all tables.
        by: The column that holds the groups.
        members: The values that its tokens have, by column.
        columns: Further cells for its row of ``pairs.csv``.
    """

    name: str
    by: str
    members: dict[str, list]
    columns: dict[str, object] = field(default_factory=dict)

    def rows(self, tokens: pd.DataFrame) -> np.ndarray:
        """Return the row numbers of its tokens."""
        matches = [tokens[column].isin(values) for column, values in self.members.items()]
        return np.flatnonzero(np.logical_and.reduce(matches))


def for_each_pair(
    stage: str,
    function: Callable[[Any], Any],
    task_of: Callable[[Pair], Any],
    pairs: Sequence[Pair],
    record: Record,
    **running: Any,
) -> dict[str, Any]:
    """Return a stage's result by pair. A failure is recorded, and the other pairs stand."""
    tasks = _OnDemand(task_of, pairs)
    outcomes = run_stage(function, tasks, label=stage, keep_failures=True, **running)
    results = {}
    for pair, outcome in zip(pairs, outcomes, strict=True):
        if isinstance(outcome, Exception):
            record.fail(pair.name, stage, outcome)
        else:
            results[pair.name] = outcome
    return results


def gather(*stages: Mapping[str, Tables]) -> Tables:
    """Stack the pairs' tables under the key ``pair``. Stages may share a table's rows."""
    parts: dict[str, dict[str, list[pd.DataFrame]]] = {}
    for by_pair in stages:
        for pair, tables in by_pair.items():
            for name, table in tables.items():
                parts.setdefault(name, {}).setdefault(pair, []).append(table)
    stacked = {}
    for name, own in parts.items():
        joined = {pair: pd.concat(tables, axis=1) for pair, tables in own.items()}
        stacked[name] = pd.concat(joined, names=["pair"]).reset_index("pair").reset_index(drop=True)
    return stacked


def as_cells(channels: np.ndarray, **values: np.ndarray) -> pd.DataFrame:
    """Return (marked channels, steps) as columns of ``surfaces``, with NaN in the others."""
    columns = {}
    for name, part in values.items():
        columns[name] = np.full((len(channels), part.shape[1]), np.nan)
        columns[name][channels] = part
    return pd.DataFrame({name: whole.ravel() for name, whole in columns.items()})


class _OnDemand(Sequence):
    """Tasks that are made as they are fetched, since together they would double the sample."""

    def __init__(self, make: Callable[[Any], Any], sources: Sequence) -> None:
        self._make, self._sources = make, sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, place: Any) -> Any:
        return self._make(self._sources[place])
