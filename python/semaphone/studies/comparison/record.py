"""What a study left out, what failed in it, and what else its reader should know."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from semaphone.corpus.exclusions import files_aside, set_aside
from semaphone.errors import SemaphoneError, SemaphoneWarning
from semaphone.results.failures import failure_lines, failure_table


@dataclass
class Record:
    """Tables of the tokens that were left out, remarks, and each pair's failed stages.

    ``tables`` are further ones for the results. ``label_scores`` say by ``token_id`` how well the
    tokens' labels fit. ``unmeasured`` holds the tokens that got no values, once a measure has run.
    """

    excluded: list[pd.DataFrame]
    notes: list[str] = field(default_factory=list)
    failures: list[tuple[str, str, str]] = field(default_factory=list)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    label_scores: pd.Series = field(default_factory=pd.Series)
    unmeasured: pd.DataFrame | None = None

    def keep(self, tokens: pd.DataFrame, kept: np.ndarray, reason: str) -> pd.DataFrame:
        """Return the kept tokens, and list the others with a reason."""
        if kept.all():
            return tokens
        self.excluded.append(set_aside(tokens[~kept], reason))
        return tokens[kept]

    def keep_faultless(self, tokens: pd.DataFrame, faults: np.ndarray) -> pd.DataFrame:
        """Return the tokens whose fault is "", and list each of the others with its own."""
        for fault in pd.unique(faults[faults != ""]):
            self.excluded.append(set_aside(tokens[faults == fault], fault))
        return tokens[faults == ""]

    def warn(self, note: str, private: str = "") -> None:
        """Note something that should be read before the results.

        The ``private`` detail goes in the warning, and stays out of the report.
        """
        self.notes.append(note)
        warnings.warn(f"{note} {private}".strip(), SemaphoneWarning, stacklevel=2)

    def remark(self, pair: str, *remarks: str) -> None:
        """Note something about one pair. Pairs with the same remark share a line."""
        for remark in remarks:
            self.remarks.setdefault(remark, []).append(pair)

    def fail(self, pair: str, stage: str, error: Exception) -> None:
        """Note that a stage gave nothing for one pair."""
        kind = "" if isinstance(error, SemaphoneError) else f"{type(error).__name__}: "
        self.failures.append((pair, stage, f"{kind}{error}"))

    def close(self) -> dict[str, pd.DataFrame]:
        """Warn of failures and remarks. Return the tables, with ``excluded`` and ``failures``."""
        failures = failure_table(self.failures)
        remarks = [f"{', '.join(pairs)}: {remark}" for remark, pairs in self.remarks.items()]
        for line in [*failure_lines(failures), *remarks]:
            self.warn(line)
        excluded = pd.concat([files_aside([]), *self.excluded], ignore_index=True)
        return self.tables | {"excluded": excluded, "failures": failures}


def describe_source(source: str | Path | pd.DataFrame) -> str:
    """Return what messages and the manifest call a corpus."""
    return "the token table" if isinstance(source, pd.DataFrame) else str(source)
