"""The tiers of many recordings as flat arrays, so that a corpus is worked on in bulk."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from semaphone.corpus.covariates import is_pause
from semaphone.corpus.formats.tiers import Tier
from semaphone.phonology import phones

SILENT_NEIGHBOUR = "sil"


def strings(values: Iterable[str | None]) -> pa.Array:
    """Return strings in the form in which pandas holds them."""
    return pa.array(values, pa.large_string())


def column(values: pa.Array) -> pd.api.extensions.ExtensionArray:
    """Return strings as a column, without copying them."""
    return pd.array(values, dtype="str")


@dataclass(frozen=True)
class Intervals:
    """Rows of voice, label and times. ``code`` indexes ``labels``; ``row`` is the place as read."""

    labels: list[str]
    voice: np.ndarray
    code: np.ndarray
    start: np.ndarray
    end: np.ndarray
    row: np.ndarray

    @classmethod
    def of_tiers(cls, tiers: Sequence[Tier | None]) -> "Intervals":
        """Join one tier for each voice."""
        written: list[str] = []
        starts, ends = array("d"), array("d")
        for tier in filter(None, tiers):
            written += tier.labels
            starts.extend(tier.starts)
            ends.extend(tier.ends)
        voice = np.repeat(np.arange(len(tiers)), [len(t.labels) if t else 0 for t in tiers])
        coded = strings(written).dictionary_encode()
        labels, code = coded.dictionary.to_pylist(), coded.indices.to_numpy()
        return cls.in_spoken_order(labels, voice, code, np.asarray(starts), np.asarray(ends))

    @classmethod
    def in_spoken_order(
        cls,
        labels: list[str],
        voice: np.ndarray,
        code: np.ndarray,
        start: np.ndarray,
        end: np.ndarray,
    ) -> "Intervals":
        """Sort by voice and time. A row with no duration stays after the row that it followed."""
        timed = (end > start) & np.isfinite(end) & np.isfinite(start)
        row = np.arange(len(voice))
        start, end = np.where(timed, start, np.nan), np.where(timed, end, np.nan)
        rows = cls(labels, voice, code, start, end, row)
        if (np.diff(voice) < 0).any():
            rows = rows[np.argsort(voice, kind="stable")]
        same_voice = np.diff(rows.voice, prepend=-1) == 0
        anchor = np.maximum.accumulate(row * (timed[rows.row] | ~same_voice))
        place = np.nan_to_num(rows.start[anchor], nan=-np.inf)
        if ((place[1:] < place[:-1]) & same_voice[1:]).any():
            return rows[np.lexsort((place, rows.voice))]
        return rows

    def repeats(self) -> np.ndarray:
        """Mark the rows that are the row before them once more."""
        same = [
            values[1:] == values[:-1] for values in (self.voice, self.code, self.start, self.end)
        ]
        return np.append(False, np.logical_and.reduce(same))[: len(self)]

    def __getitem__(self, rows: np.ndarray) -> "Intervals":
        arrays = ("voice", "code", "start", "end", "row")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    def __len__(self) -> int:
        return len(self.voice)


class Phones:
    """The phones of many voices, without pauses, and their place relative to words."""

    def __init__(self, tiers: Sequence[Tier | None]) -> None:
        rows = Intervals.of_tiers(tiers)
        labels = [phones.without_position(label.strip()) for label in rows.labels]
        classes = np.array([phones.phone_class(label) for label in labels], dtype=str)
        self.rows = rows = rows[
            (classes != "pause")[rows.code] & ~np.isnan(rows.start) & ~rows.repeats()
        ]
        self.names = strings([*labels, SILENT_NEIGHBOUR, None])
        self.known = np.bincount(rows.voice, minlength=len(tiers)) > 0
        # Complex numbers sort by their real part first: by voice, then by time.
        self._middles = rows.voice + 0.5j * (rows.start + rows.end)

        def count_by_voice(flags: Iterable[bool]) -> np.ndarray:
            return np.bincount(rows.voice, np.fromiter(flags, bool)[rows.code], len(tiers))

        in_arpabet = count_by_voice(map(phones.is_arpabet, labels))
        arpabet = in_arpabet >= phones.ARPABET_SHARE * count_by_voice(classes != "other")
        syllabic = np.array(
            [[phones.is_syllabic(label, arpabet=a) for label in labels] for a in (False, True)],
            bool,
        )
        nuclei = syllabic[arpabet[rows.voice].astype(int), rows.code]
        self._nuclei_before = np.concatenate([[0], np.cumsum(nuclei)])

    def within(self, words: Intervals) -> tuple[np.ndarray, np.ndarray]:
        """Return the first phone whose middle lies in each word, and the one after the last."""
        first, stop = (
            np.searchsorted(self._middles, words.voice + 1j * np.nan_to_num(time))
            for time in (words.start, words.end)
        )
        return first, stop

    def syllables(self, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Count the syllables in runs of phones."""
        return self._nuclei_before[stop] - self._nuclei_before[first]

    def neighbours(self, of: Intervals, at: np.ndarray, pause: np.ndarray, side: int) -> pa.Array:
        """Name the phones ``at``, before (``side`` -1) or after (1) the intervals that they touch.

        The name is "sil" across a pause, and missing where the phone is not known.
        """
        silent, missing = len(self.names) - 2, len(self.names) - 1
        if not len(self.rows):
            return self.names.take(np.full(len(of), missing))
        other = self.rows[np.clip(at, 0, len(self.rows) - 1)]
        gap = of.start - other.end if side < 0 else other.start - of.end
        touches = (at >= 0) & (at < len(self.rows)) & (other.voice == of.voice) & ~is_pause(gap)
        code = np.where(pause, silent, np.where(touches, other.code, missing))
        return self.names.take(np.where(self.known[of.voice], code, missing))
