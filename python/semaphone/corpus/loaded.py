"""A corpus that has been read: its tokens, its phones and what was left out."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import pandas as pd
import pyarrow.compute as pc

from semaphone.corpus.exclusions import NO_PHONES
from semaphone.corpus.folders.intervals import strings
from semaphone.corpus.packing import recording_slices, rows_of, unpacked
from semaphone.corpus.selection import mark_speaker_sample
from semaphone.errors import require_choice, require_columns
from semaphone.io.arrow_memory import system_allocator

_PhoneReader = Callable[[pd.DataFrame], pd.DataFrame]


class Corpus:
    """A corpus's token table, and a row in ``excluded`` for each word or file that is not in it.

    ``excluded`` has ``reason``, ``audio``, ``word``, ``start``, ``end`` and ``detail``; a row for a
    whole file has no word. ``phoneless`` has such rows for the files with words that have no
    phones, and so are absent from ``phones``. ``packed`` is the token table with repeated text as
    categories, which takes a third less memory, until ``tokens`` is first used.
    """

    def __init__(
        self, tokens: pd.DataFrame, excluded: pd.DataFrame, read_phones: _PhoneReader | None = None
    ) -> None:
        phoneless = excluded["reason"] == NO_PHONES
        self.packed, self.read_phones = tokens, read_phones
        self.excluded = excluded[~phoneless].reset_index(drop=True)
        self.phoneless = excluded[phoneless].reset_index(drop=True)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self.packed):,} tokens, and {len(self.excluded):,} left out>"

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """The token table."""
        with system_allocator():
            self.packed = unpacked(self.packed)
        return self.packed

    @cached_property
    def phones(self) -> pd.DataFrame:
        """A row for each phone of each token, read on first use. Empty if phones are not known."""
        return self._phones(self.packed)

    def phones_of(self, tokens: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `phones` for some tokens, and read only their recordings' files.

        >>> loaded = sp.load_corpus(corpus)
        >>> loaded.phones_of(loaded.tokens.head(2)).token_id.nunique()
        2
        """
        require_columns(tokens.columns, ["token_id"], "The token table")
        ids = strings(tokens["token_id"].astype("str").array)
        wanted = pc.is_in(strings(self.packed["token_id"].array), ids).to_numpy(
            zero_copy_only=False
        )
        return self._phones(rows_of(self.packed, wanted).reset_index(drop=True))

    def sample_of_speakers(self, speakers: Iterable[str], most: int) -> pd.DataFrame:
        """Return at most ``most`` tokens of each speaker, whichever others are asked for.

        >>> len(sp.load_corpus(corpus).sample_of_speakers(["speaker01", "speaker02"], 5))
        10
        """
        theirs = self.packed["speaker"].isin(set(speakers)).to_numpy()
        return rows_of(self.packed, mark_speaker_sample(self.packed, theirs, most))

    def parts(self, unit: str = "word") -> Iterator[pd.DataFrame]:
        """Yield `tokens`, or with ``unit="phone"`` `phones`, in parts that need little memory.

        >>> sum(len(part) for part in sp.load_corpus(corpus).parts()) == len(sp.read_corpus(corpus))
        True
        """
        require_choice(unit, ("word", "phone"), "unit")
        for rows in recording_slices(self.packed["audio"].astype("category").array.codes):
            part = self.packed.iloc[rows]
            yield self._phones(part) if unit == "phone" else unpacked(part)

    def _phones(self, tokens: pd.DataFrame) -> pd.DataFrame:
        if self.read_phones:
            return self.read_phones(tokens)
        if "phone" in tokens:
            return unpacked(tokens)
        return unpacked(tokens.head(0)).assign(phone=pd.Series(dtype="str"))
