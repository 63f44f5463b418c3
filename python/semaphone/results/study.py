"""A study's results in memory."""

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_VERDICTS = ("pairs", ["pair", "n_a", "n_b", "p_value", "q_value", "effect_size", "verdict"])
_MAIN_TABLES = {
    "homophones": _VERDICTS,
    "contrast": _VERDICTS,
    "effects": ("terms", ["term", "df", "p_value", "q_value", "effect_size", "unit", "verdict"]),
    "lexicon": ("accuracy", ["words", "task", "n_words", "strict", "same_form"]),
    "phonemes": ("decoding", ["signal", "analysis", "series", "peak", "peak_ms", "q_value"]),
}
_MOST_ROWS = 40


@dataclass(frozen=True, repr=False)
class Study:
    """The tables, arrays and manifest of one study. Tables and arrays are also attributes.

    Attributes:
        kind: ``"homophones"``, ``"contrast"``, ``"effects"``, ``"lexicon"`` or ``"phonemes"``.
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

    @property
    def layout(self) -> str:
        """The kind whose tables it has: a contrast of many groups has those of ``"effects"``."""
        return "effects" if self.kind == "contrast" and "terms" in self.tables else self.kind

    def __getattr__(self, name: str) -> Any:
        for store in ("tables", "arrays"):
            if name in self.__dict__.get(store, {}):
                return self.__dict__[store][name]
        raise AttributeError(f"This study has no table or array {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables, *self.arrays]

    def __repr__(self) -> str:
        return "\n".join([self._title(), *(f"  {line}" for line in self._contents())])

    def _repr_html_(self) -> str:
        name, columns = _MAIN_TABLES.get(self.layout, ("", []))
        main = self.tables.get(name, pd.DataFrame()).filter(columns)
        if "analysis" in main:
            main = main[main["analysis"].isin(["family", "group"])]
        table = main.to_html(
            index=False, max_rows=_MOST_ROWS, float_format="{:.3g}".format, na_rep="–", border=0
        )
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        contents = html.escape("\n".join(self._contents()))
        # The classes keep Jupyter from reading a word's dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(self._title())}</b>'
            f"{table if len(main) else ''}<ul>{notes}</ul>"
            f"<details><summary>Tables and arrays</summary><pre>{contents}</pre></details></div>"
        )

    def _title(self) -> str:
        simulated = (
            " with simulated meanings" if self.settings.get("meanings") == "simulated" else ""
        )
        return f"Semaphone {self.kind} study{simulated}" + (
            f" in {self.folder}" if self.folder else ""
        )

    def _contents(self) -> list[str]:
        parts = {**self.tables, **self.arrays}
        return [f"{name}: {' x '.join(map(str, part.shape))}" for name, part in parts.items()]
