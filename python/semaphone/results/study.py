"""A study's results in memory."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, repr=False)
class Study:
    """The tables, arrays and manifest of one study. Tables and arrays are also attributes.

    Attributes:
        kind: ``"homophones"``, ``"contrast"``, ``"lexicon"`` or ``"phonemes"``.
        tables: Tidy data frames by name.
        arrays: Numeric arrays by name.
        settings: The options that the study ran with, the seed among them.
        notes: Warnings and remarks that belong in the report.
        versions: Versions of the software that computed the results.
        folder: The results folder, once there is one.
    """

    kind: str
    tables: dict[str, pd.DataFrame]
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None

    def __getattr__(self, name: str) -> Any:
        for store in ("tables", "arrays"):
            if name in self.__dict__.get(store, {}):
                return self.__dict__[store][name]
        raise AttributeError(f"This study has no table or array {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables, *self.arrays]

    def __repr__(self) -> str:
        place = f" in {self.folder}" if self.folder else ""
        contents = {**self.tables, **self.arrays}
        lines = [f"  {name}: {' x '.join(map(str, part.shape))}" for name, part in contents.items()]
        return "\n".join([f"Semaphone {self.kind} study{place}", *lines])
