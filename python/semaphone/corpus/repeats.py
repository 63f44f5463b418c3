"""The rows of a token table that are a token once more."""

import numpy as np
import pandas as pd

from semaphone.corpus.packing import rows_of
from semaphone.errors import InputError

_IDENTITY = ("start", "end", "word", "phone")
# These differ between repeats without saying anything about the token.
_INCIDENTAL = ("token_id", "context", "speaking_rate", "pause_before", "pause_after", "turn_change")


def mark_repeats(
    table: pd.DataFrame, recording: np.ndarray, originals: np.ndarray, what: str
) -> np.ndarray:
    """Mark all but one of the rows with one recording, voice, word and times.

    The rows are packed and in spoken order. ``originals`` has the recording that each links to, or
    itself. Repeats that contradict each other are an error.
    """
    start, original = table["start"].to_numpy(), originals[recording]
    tied = (start[1:] == start[:-1]) & (recording[1:] == recording[:-1])
    linked = originals[originals != np.arange(len(originals))]
    suspect = np.append(tied, False) | np.append(False, tied) | np.isin(original, linked)
    suspect &= table["end"].to_numpy() > start
    marked = np.zeros(len(table), bool)
    if not suspect.any():
        return marked
    rows = rows_of(table, suspect)
    token = [name for name in _IDENTITY if name in rows]
    voice = [name for name in ("audio", "speaker", "channel") if name in rows]
    _check_agreement(rows[rows.duplicated([*token, *voice], keep=False)], [*token, *voice], what)
    # A link may have given the token another speaker, so there the path alone tells a repeat.
    rank = pd.Series(np.where(recording == original, -1, recording)[suspect], rows.index)
    same = [original[suspect], *(rows[name] for name in token)]
    through_link = rank > rank.groupby(same, dropna=False).transform("min")
    marked[suspect] = rows.duplicated([*token, *voice]) | through_link
    return marked


def _check_agreement(rows: pd.DataFrame, keys: list[str], what: str) -> None:
    tokens = rows.groupby(keys, dropna=False, sort=False).ngroup()
    for name in rows.columns.difference([*keys, *_INCIDENTAL], sort=False):
        values = rows[name].astype("str")
        numbers_the_rows = pd.api.types.is_integer_dtype(rows[name]) and values.is_unique
        differs = values.groupby(tokens).transform("nunique") > 1
        if differs.any() and not numbers_the_rows:
            row = rows[differs].iloc[0]
            raise InputError(
                f"{what} has {row['word']!r} at {row['start']:g} s of {row['audio']} more than "
                f"once, with different values of {name!r}. A token counts once: keep one of its "
                "rows, or remove that column."
            )
