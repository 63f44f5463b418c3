"""The tokens that a study leaves out, in a list that stays short on a corpus of any size."""

import numpy as np
import pandas as pd

from semaphone.corpus.exclusions import set_aside
from semaphone.corpus.packing import rows_of

MOST_LISTED = 100_000


class Tally:
    """Lists each reason's tokens. Past `MOST_LISTED`, a reason has a ``count`` for each word."""

    def __init__(self) -> None:
        self._listed: dict[str, list[pd.DataFrame]] = {}
        self._counts: dict[str, pd.Series] = {}

    def add(self, tokens: pd.DataFrame, marked: np.ndarray, reason: str) -> None:
        """Leave out the marked rows of a table, which may be packed."""
        if not marked.any():
            return
        words = tokens["word"].array[marked] if "word" in tokens else [""] * marked.sum()
        counts = pd.Series(words).value_counts(sort=False)
        counts = counts[counts > 0].set_axis(counts.index[counts > 0].astype("str"))
        if reason in self._counts:
            counts = counts.add(self._counts[reason], fill_value=0).astype(int)
        self._counts[reason] = counts
        listed = self._listed.setdefault(reason, [])
        if counts.sum() <= MOST_LISTED:
            listed.append(set_aside(rows_of(tokens, marked), reason))
        else:
            listed.clear()

    def tables(self) -> list[pd.DataFrame]:
        """Return the rows for a study's ``excluded``, in the order in which the reasons arose."""
        return [
            table
            for reason, listed in self._listed.items()
            for table in listed or [_counted(self._counts[reason].sort_index(), reason)]
        ]


def _counted(counts: pd.Series, reason: str) -> pd.DataFrame:
    return set_aside(pd.DataFrame({"word": counts.index}), reason).assign(count=counts.to_numpy())
