"""Choosing which tokens a study uses."""

import numpy as np
import pandas as pd

from semaphone.runtime.errors import require_at_least, require_columns
from semaphone.runtime.seeds import derive_seed

_CONTEXT_WORDS = 10
# Fewer words than this recur by chance ("it was"), and show no repeated broadcast.
_TELLING_WORDS = 4


def drop_repeated_contexts(tokens: pd.DataFrame) -> pd.DataFrame:
    """Keep the first of the tokens that have the same word and the same ten words before it.

    This removes repeats such as advertisements. An utterance's first four words have too little
    context to be told apart by it, and all stay.

    >>> said = pd.DataFrame({"word": "wait", "context": ["", "", *["call now and do not"] * 2]})
    >>> len(sp.drop_repeated_contexts(said))
    3
    """
    require_columns(tokens.columns, ["word", "context"], "The token table")
    before = [
        str(text).casefold().split()[-_CONTEXT_WORDS:]
        for text in tokens["context"].astype("str").fillna("")
    ]
    keys = pd.DataFrame({"word": tokens["word"].to_numpy(), "context": list(map(" ".join, before))})
    telling = np.array([len(words) >= _TELLING_WORDS for words in before], dtype=bool)
    return tokens[~(keys.duplicated().to_numpy() & telling)]


def sample_tokens(tokens: pd.DataFrame, max_tokens: int = 200, *, seed: int = 0) -> pd.DataFrame:
    """Keep at most ``max_tokens`` of each word, taking one from every speaker in turn.

    A word's sample depends on the seed and its own tokens, not on other words or the rows' order.

    >>> sp.sample_tokens(tokens, 24).groupby(["word", "speaker"]).size().unique().tolist()
    [2]
    """
    require_columns(tokens.columns, ["word", "speaker", "token_id"], "The token table")
    require_at_least(max_tokens, 1, "The largest number of tokens")
    key = f"{derive_seed(seed, 'sample'):016d}"
    lots = tokens[["word", "speaker"]].reset_index(drop=True)
    lots["lot"] = pd.util.hash_array(tokens["token_id"].astype(str).to_numpy(object), hash_key=key)
    lots = lots.sort_values("lot")
    lots["turn"] = lots.groupby(["word", "speaker"], dropna=False).cumcount()
    chosen = lots.sort_values(["turn", "lot"]).groupby("word").head(max_tokens)
    return tokens.iloc[np.sort(chosen.index)]
