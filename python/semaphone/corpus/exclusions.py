"""The list of what a corpus or a study left out, and why."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from semaphone.corpus.packing import rows_of
from semaphone.io.audio import END_TOLERANCE_S

TOO_SHORT = "too short"
BEYOND_END = "beyond the audio's end"
BEFORE_START = "before the audio's start"
NO_AUDIO = "no audio"
NO_ALIGNMENT = "no alignment"
EMPTY_ALIGNMENT = "empty alignment"
UNREADABLE = "unreadable file"
DUPLICATE = "second file of a recording"
UNTIMED = "untimed word"
UNKNOWN_WORD = "unknown spelling"
NOISE = "noise"
NO_WORD = "silence or punctuation"
REPEATED_ROW = "repeated row"
LINK = "link to another recording"
OTHER_LENGTH = "alignment and audio differ in length"
ON_REQUEST = "listed to be excluded"
# Readers note these of a recording whose words stay.
NO_PHONES = "no phones"
LONGER_SILENCE = "alignment longer than the audio"

# Fifty frames of 160 samples at 16 kHz, one sample apart.
MIN_SAMPLES = 209
_COLUMNS = {
    "reason": "str",
    "audio": "str",
    "word": "str",
    "start": "float64",
    "end": "float64",
    "detail": "str",
}


def too_short(tokens: pd.DataFrame) -> np.ndarray:
    """Mark the tokens that cannot have a spectrogram: those under 209 samples at 16 kHz.

    Returns:
        A boolean for each token.

    >>> sp.too_short(pd.DataFrame({"start": [0.0, 0.0], "end": [0.01, 0.02]}))
    array([ True, False])
    """
    first, last = (np.round(tokens[edge].to_numpy(float) * 16000) for edge in ("start", "end"))
    return last - first < MIN_SAMPLES


def set_aside(tokens: pd.DataFrame, reason: str) -> pd.DataFrame:
    """Return tokens as rows for `Corpus.excluded`: reason, audio, word, start, end and detail.

    >>> sp.set_aside(tokens.head(2), "silent audio").reason.tolist()
    ['silent audio', 'silent audio']
    """
    rows = tokens.assign(
        reason=reason, detail=tokens.get("phone" if "audio" in tokens else "token_id")
    )
    return rows.reindex(columns=list(_COLUMNS)).astype(_COLUMNS).reset_index(drop=True)


def count_reasons(excluded: pd.DataFrame) -> pd.Series:
    """Return how many words or files each reason has, in the order in which the reasons arose."""
    counts = excluded.reindex(columns=["count"])["count"].fillna(1).astype(int).rename(None)
    return counts.groupby(excluded["reason"].array, sort=False).sum().rename_axis("reason")


def files_aside(files: Iterable[tuple[str, str | None, str]]) -> pd.DataFrame:
    """Return rows for whole files, each given as reason, recording (if any) and detail."""
    rows = [(reason, audio, None, np.nan, np.nan, detail) for reason, audio, detail in files]
    return pd.DataFrame(
        {
            name: pd.Series([row[at] for row in rows], dtype=dtype)
            for at, (name, dtype) in enumerate(_COLUMNS.items())
        }
    )


def outside_audio(start: np.ndarray, end: np.ndarray, length: np.ndarray) -> dict[str, np.ndarray]:
    """Mark, by reason, the intervals that a recording of this length does not hold."""
    return {BEYOND_END: end > length + END_TOLERANCE_S, BEFORE_START: start < 0}


def split_off(
    table: pd.DataFrame, reasons: dict[str, np.ndarray]
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return which rows no reason marks, and the others listed under the first that does."""
    kept = np.ones(len(table), bool)
    listed = []
    for reason, marked in reasons.items():
        if (marked & kept).any():
            listed.append(set_aside(rows_of(table, marked & kept), reason))
            kept &= ~marked
    return kept, pd.concat(listed, ignore_index=True) if listed else files_aside([])
