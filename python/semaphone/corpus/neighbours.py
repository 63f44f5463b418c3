"""The words around some tokens in their corpus, and how well those words predict them."""

from functools import cached_property

import numpy as np
import pandas as pd

from semaphone.corpus.labels import plain_word
from semaphone.corpus.loaded import Corpus
from semaphone.corpus.packing import rows_of
from semaphone.errors import InputError, require_columns

NO_WORD = "(none)"
_POSITIONS = np.array(["medial", "initial", "final", "alone"])
_LEAST_IN_SEQUENCE = 0.8
# A word's own frequency counts as much as this many tokens of its neighbour.
_PRIOR_TOKENS = 20


def previous_words(tokens: pd.DataFrame) -> np.ndarray:
    """Return the last word of each token's context."""
    require_columns(tokens.columns, ["context"], "For the previous word, the token table")
    last = tokens["context"].astype("str").fillna("").str.split().str[-1].fillna("")
    return last.map({x: plain_word(x) or NO_WORD for x in last.unique()}).to_numpy(object)


class RunningSpeech:
    """Some tokens, words or phones, placed among all the words of their corpus.

    A voice is one speaker in one recording.
    """

    def __init__(self, corpus: Corpus, tokens: pd.DataFrame) -> None:
        require_columns(tokens.columns, ["token_id"], "The token table")
        table = corpus.packed
        self._table = table.drop_duplicates("token_id") if "phone" in table else table
        audio, speaker = (pd.factorize(self._table[x])[0] for x in ("audio", "speaker"))
        voice = audio.astype(np.int64) << 32 | speaker + 1
        self._order = np.argsort(voice, kind="stable")
        self._voice = np.unique(voice[self._order], return_inverse=True)[1]
        ids, wanted = self._table["token_id"], tokens["token_id"].astype("str")
        rows = np.flatnonzero(ids.isin(wanted.unique()))
        found = pd.Series(rows, ids.iloc[rows]).groupby(level=0).first().reindex(wanted)
        if found.isna().any():
            absent = found.index[found.isna()][0]
            raise InputError(f"The corpus has no token {absent!r}. Give the tokens' own corpus.")
        self._places = np.argsort(self._order)[found.to_numpy(int)]

    def next_words(self) -> np.ndarray:
        """Return each token's next word, missing where that word is not in the corpus's table."""
        self._require_sequence()
        places, beyond = self._beside(1)
        words, own = (self._at("word", x) for x in (places, self._places))
        follows = previous_words(pd.DataFrame({"context": self._at("context", places)})) == own
        return np.where(beyond, NO_WORD, np.where(follows, words, np.array(None)))

    def phrase_positions(self) -> np.ndarray:
        """Return initial, medial, final or alone: the word's place between pauses."""
        names = ["pause_before", "pause_after"]
        require_columns(self._table.columns, names, "For positions in phrases, the token table")
        before, after = (pd.Series(self._at(x, self._places)).eq(True).to_numpy() for x in names)
        return _POSITIONS[before + 2 * after]

    def predictability(self, side: int) -> np.ndarray:
        """Return by how many bits the previous (-1) or next (1) word raises the word's chance.

        This is pointwise mutual information in the corpus's other tokens, smoothed towards 0.
        """
        self._require_sequence()
        words, edge = self._words, self._words.max() + 1
        beside = np.where(np.roll(self._voice, -side) == self._voice, np.roll(words, -side), edge)
        _, pairs, pair_counts = np.unique(
            words * (edge + 1) + beside, return_inverse=True, return_counts=True
        )
        own = self._places
        chance = np.bincount(words)[words[own]] / len(words)
        together, given = pair_counts[pairs[own]] - 1, np.bincount(beside)[beside[own]] - 1
        return np.log2((together / chance + _PRIOR_TOKENS) / (given + _PRIOR_TOKENS))

    def words_of_same_voices(self, least: int, most: int, one_in: int) -> pd.DataFrame:
        """Return words spread evenly through the tokens' voices, whichever tokens those are."""
        sizes = np.bincount(self._voice)
        firsts, marked = np.cumsum(sizes) - sizes, np.zeros(len(self._table), bool)
        for voice in np.unique(self._voice[self._places]):
            count = np.clip(sizes[voice] // one_in, least, most)
            places = firsts[voice] + (np.arange(count) + 0.5) * sizes[voice] / count
            marked[self._order[places.astype(int)]] = True
        return rows_of(self._table, marked)

    @cached_property
    def _words(self) -> np.ndarray:
        return pd.factorize(self._table["word"])[0][self._order].astype(np.int64)

    def _at(self, column: str, places: np.ndarray) -> np.ndarray:
        return self._table[column].iloc[self._order[places]].to_numpy(object)

    def _beside(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the neighbours' places, and which tokens have none in their voice."""
        places = np.clip(self._places + side, 0, len(self._voice) - 1)
        return places, (places == self._places) | (self._voice[places] != self._voice[self._places])

    def _require_sequence(self) -> None:
        require_columns(self._table.columns, ["context"], "For neighbouring words, the token table")
        places, beyond = self._beside(-1)
        said = previous_words(pd.DataFrame({"context": self._at("context", self._places)}))
        agrees = said == np.where(beyond, NO_WORD, self._at("word", places))
        if agrees.mean() < _LEAST_IN_SEQUENCE or len(self._voice) == self._voice.max() + 1:
            raise InputError(
                "The token table lists single words rather than running speech, so their "
                "neighbours are not known. Give the whole corpus."
            )
