"""A corpus's labels as timed segments, in passages that are short enough to slip as a whole."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from semaphone.corpus.loaded import Corpus
from semaphone.corpus.packing import rows_of
from semaphone.form.segments import locate_segments
from semaphone.phonology.phones import bare_phone, phone_class

_LONGEST_S, _PAUSE_S = 20.0, 2.0
# Three seconds hold enough phones to tell whether they fit.
_AROUND_S = 1.5


@dataclass(frozen=True)
class Passage:
    """A stretch of one speaker's speech: each segment's label, as a number, and its times."""

    audio: str
    channel: int
    labels: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def words_around(corpus: Corpus, tokens: pd.DataFrame) -> pd.DataFrame:
    """Return the corpus's rows that are these tokens, or lie near them in the same recording."""
    packed = corpus.packed
    paths = packed["audio"].astype("category").cat
    # All recordings on one line of time, so that only the rows that are wanted get unpacked.
    apart = float(packed["end"].max()) + 2 * _AROUND_S
    theirs = apart * paths.categories.get_indexer(tokens["audio"]) + tokens["start"].to_numpy()
    theirs = np.append(np.sort(theirs), np.inf)
    ours = apart * paths.codes.to_numpy() + packed["start"].to_numpy()
    near = theirs[np.searchsorted(theirs, ours - _AROUND_S)] <= ours + _AROUND_S
    return rows_of(packed, near | packed["token_id"].isin(tokens["token_id"]).to_numpy())


def labelled_segments(corpus: Corpus, words: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the words' segments in order, and whether they are "phones" or "letters".

    Where most words have no phones, a word's letters share its time equally.
    """
    segments, unit = corpus.phones_of(words), "phones"
    spelled = segments["phone"].dropna().unique()
    names = {x: bare_phone(x) for x in spelled if phone_class(x) != "pause" and x != "spn"}
    segments = segments.assign(label=segments["phone"].map(names)).dropna(subset="label")
    if segments["token_id"].nunique() < words["token_id"].nunique() / 2:
        segments, unit = _letters(words), "letters"
    about = {name: segments[name].array for name in ("token_id", "word", "speaker", "label")}
    segments = locate_segments(segments).assign(**about)
    order = ["audio", "channel", "speaker", "start"]
    segments = segments.sort_values(order, kind="stable", ignore_index=True)
    return segments.assign(passage=_passage_numbers(segments)), unit


def split_passages(segments: pd.DataFrame) -> list[Passage]:
    """Return the passages of `labelled_segments`, whose labels are numbered from the commonest."""
    counts = (
        segments["label"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    labels = counts.index.get_indexer(segments["label"])
    firsts = np.flatnonzero(np.diff(segments["passage"], prepend=-1))
    columns = (labels, segments["start"].to_numpy(), segments["end"].to_numpy())
    places = (segments[name].iloc[firsts].tolist() for name in ("audio", "channel"))
    return list(map(Passage, *places, *(np.split(column, firsts[1:]) for column in columns)))


def _letters(words: pd.DataFrame) -> pd.DataFrame:
    def spell(word: str) -> list[str]:
        # Decomposed, Korean syllables are letters too.
        return [letter for letter in unicodedata.normalize("NFD", word) if letter.isalpha()]

    words = words.reset_index(drop=True)
    spelled = words["word"].astype("str").fillna("").map(spell)
    letters = words.assign(label=spelled).explode("label").dropna(subset="label")
    length = (letters["end"] - letters["start"]) / letters.groupby(level=0)["label"].transform(
        "size"
    )
    start = letters["start"] + length * letters.groupby(level=0).cumcount()
    return letters.assign(start=start, end=start + length).reset_index(drop=True)


def _passage_numbers(segments: pd.DataFrame) -> np.ndarray:
    """Cut each speaker's speech at long pauses, and long runs into equal parts between words."""
    voice = segments.groupby(["audio", "channel", "speaker"], sort=False, dropna=False).ngroup()
    new_word = segments["token_id"] != segments["token_id"].shift()
    paused = segments["start"] - segments["end"].shift() > _PAUSE_S
    run = ((voice.diff() != 0) | (paused & new_word)).cumsum()
    since = segments["start"] - segments["start"].groupby(run).transform("min")
    span = since.groupby(run).transform("max") + 1e-6
    part = np.floor(since / span * np.ceil(span / _LONGEST_S)).where(new_word).ffill()
    return ((run.diff() != 0) | (part.diff() != 0)).cumsum().to_numpy() - 1
