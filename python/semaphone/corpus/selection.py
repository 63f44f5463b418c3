"""Choosing which tokens a study uses."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from semaphone.corpus.covariates import CONTEXT_WORDS
from semaphone.corpus.packing import slices
from semaphone.errors import require_at_least, require_columns
from semaphone.seeds import derive_seed, random_stream

# Fewer words than this recur by chance ("it was"), and show no repeated broadcast.
_TELLING_WORDS = 4
_PLACE_WEIGHTS = random_stream(0, "places").integers(2**64, size=CONTEXT_WORDS, dtype=np.uint64) | 1


def drop_repeated_contexts(tokens: pd.DataFrame) -> pd.DataFrame:
    """Keep the first of the tokens that have the same word and the same ten words before it.

    This removes repeats such as advertisements. An utterance's first four words have too little
    context to be told apart by it, and all stay. The first is the earliest by ``audio`` and
    ``start``, where the table has these.

    Returns:
        The rows that are kept.

    >>> said = pd.DataFrame({"word": "wait", "context": ["", "", *["call now and do not"] * 2]})
    >>> len(sp.drop_repeated_contexts(said))
    3
    """
    require_columns(tokens.columns, ["word", "context"], "The token table")
    return tokens[~mark_repeats(tokens, np.ones(len(tokens), bool))]


def mark_repeats(tokens: pd.DataFrame, among: np.ndarray) -> np.ndarray:
    """Mark the rows that `drop_repeated_contexts` would drop from ``tokens[among]``."""
    digests = _for_marked(_context_digests, tokens["context"], among)
    rows, digests = np.flatnonzero(among)[digests != 0], digests[digests != 0]
    digests += pd.util.hash_array(_codes(tokens["word"], rows))
    shared = pd.Series(digests).duplicated(keep=False).to_numpy()
    rows, digests = rows[shared], digests[shared]
    keys = [_codes(tokens[name], rows) for name in ("start", "audio") if name in tokens]
    order = np.lexsort([rows, *keys])
    repeated = np.zeros(len(tokens), bool)
    repeated[rows[order]] = pd.Series(digests[order]).duplicated()
    return repeated


def _context_digests(contexts: pd.Series) -> np.ndarray:
    """Return 64 bits that stand for each context's last ten words, or 0 if it has too few."""
    text = pa.table([contexts.astype("str").fillna("")], ["text"])["text"]
    split = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(text.combine_chunks()))
    words, ends = split.values.dictionary_encode(), split.offsets.to_numpy()
    folded = np.array([word.casefold() for word in words.dictionary.to_pylist()], object)
    values = pd.util.hash_array(folded, categorize=False)[words.indices.to_numpy()]
    lengths, digests = np.diff(ends), np.zeros(len(contexts), np.uint64)
    for back, weight in enumerate(_PLACE_WEIGHTS, 1):
        digests += values[np.maximum(ends[1:] - back, 0)] * weight * (lengths >= back)
    return digests * (lengths >= _TELLING_WORDS)


def sample_tokens(tokens: pd.DataFrame, max_tokens: int = 200, *, seed: int = 0) -> pd.DataFrame:
    """Keep at most ``max_tokens`` of each word, taking one from every speaker in turn.

    A word's sample depends on the seed and its own tokens, not on other words or the rows' order.

    Returns:
        The rows that are kept.

    >>> sp.sample_tokens(tokens, 24).groupby(["word", "speaker"]).size().unique().tolist()
    [2]
    """
    require_columns(tokens.columns, ["word", "speaker", "token_id"], "The token table")
    return tokens[mark_sample(tokens, np.ones(len(tokens), bool), max_tokens, seed)]


def mark_sample(tokens: pd.DataFrame, among: np.ndarray, max_tokens: int, seed: int) -> np.ndarray:
    """Mark the rows that `sample_tokens` would keep of ``tokens[among]``."""
    require_at_least(max_tokens, 1, "The largest number of tokens")
    rows = _drawn_order(tokens, among, seed)
    word = _codes(tokens["word"], rows)
    turn = _places_in_groups(word << 32 | _codes(tokens["speaker"], rows))
    order = np.argsort(turn, kind="stable")
    chosen = np.zeros(len(tokens), bool)
    chosen[rows[order]] = _places_in_groups(word[order]) < max_tokens
    return chosen


def mark_speaker_sample(tokens: pd.DataFrame, among: np.ndarray, most: int) -> np.ndarray:
    """Mark at most ``most`` of each speaker's rows in ``tokens[among]``, always the same ones."""
    rows = _drawn_order(tokens, among, 0)
    chosen = np.zeros(len(tokens), bool)
    chosen[rows] = _places_in_groups(_codes(tokens["speaker"], rows)) < most
    return chosen


def _drawn_order(tokens: pd.DataFrame, among: np.ndarray, seed: int) -> np.ndarray:
    """Return the marked rows in an order that comes from the seed and their ids alone."""
    key = f"{derive_seed(seed, 'sample'):016d}"

    def draw_lots(ids: pd.Series) -> np.ndarray:
        return pd.util.hash_array(ids.astype(str).to_numpy(object), hash_key=key, categorize=False)

    order = np.argsort(_for_marked(draw_lots, tokens["token_id"], among), kind="stable")
    return np.flatnonzero(among)[order]


def _places_in_groups(groups: np.ndarray) -> np.ndarray:
    """Return how many earlier rows each row's group has."""
    order = np.argsort(groups, kind="stable")
    counts = np.unique(groups, return_counts=True)[1]
    places = np.empty(len(groups), np.int32)
    places[order] = np.arange(len(groups)) - np.repeat(np.cumsum(counts) - counts, counts)
    return places


def _codes(column: pd.Series, rows: np.ndarray) -> np.ndarray:
    """Number some of a column's values in their own order, whether or not it is packed."""
    values = column.array[rows]
    if isinstance(values, pd.Categorical):
        values = values.reorder_categories(values.categories.sort_values())
    return pd.Series(values).factorize(sort=True)[0].astype(np.int64, copy=False) + 1


def _for_marked(
    digest: Callable[[pd.Series], np.ndarray], column: pd.Series, among: np.ndarray
) -> np.ndarray:
    parts = (column.iloc[rows][among[rows]] for rows in slices(len(column)))
    return np.concatenate([np.empty(0, np.uint64), *(digest(part) for part in parts if len(part))])
