"""Choosing the pairs and tokens of a homophone study."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from semaphone.corpus import Corpus, drop_repeated_contexts, sample_tokens
from semaphone.phonology import find_homophones
from semaphone.runtime.errors import InputError
from semaphone.studies.two_groups.method import Method
from semaphone.studies.two_groups.sample import Record

WordPair = tuple[str, str]


def choose_homophones(
    loaded: Corpus,
    source: str,
    method: Method,
    *,
    named: list[WordPair],
    min_tokens: int,
    max_tokens: int,
    dictionary: str | Path | None,
) -> tuple[pd.DataFrame, list[WordPair], Record]:
    """Return the sampled tokens, the pairs that have enough of them, and what was left out."""
    if "phone" in loaded.tokens and loaded.tokens["token_id"].duplicated().any():
        raise InputError(
            f"{source} has a row for each phone, and homophones are compared as whole words. "
            "Give a table of words, or compare phones with: contrast --by word --levels A,B."
        )
    method.check_columns(loaded.tokens)
    record = Record([loaded.excluded])
    tokens = record.long_enough(loaded.tokens, method)
    candidates = named or _find_pairs(tokens, dictionary, min_tokens)
    said = _of_words(tokens, candidates)
    tokens = record.keep_rows(said, drop_repeated_contexts(said), "repeated context")

    counts = tokens["word"].value_counts()
    rare = [pair for pair in candidates if min(counts.get(w, 0) for w in pair) < min_tokens]
    shortfall = "; ".join(
        " and ".join(f"{word!r} has {counts.get(word, 0)}" for word in pair) for pair in rare
    )
    if rare and (repeats := len(_of_words(said, rare)) - len(_of_words(tokens, rare))):
        shortfall += (
            f", once {repeats} in repeated contexts are left out; contrast --by word "
            "--levels A,B would keep those"
        )
    if named and rare:
        raise InputError(
            f"{source}: each word needs {min_tokens} usable tokens, but {shortfall}. "
            "Check the spelling, or lower --min-tokens."
        )
    if not (chosen := [pair for pair in candidates if pair not in rare]):
        raise InputError(
            f"{source}: no two homophones have {min_tokens} usable tokens each"
            f"{f' ({shortfall})' if rare else ''}. Lower --min-tokens, name words with --pair, "
            "or give the language's --dictionary."
        )
    if rare:
        record.notes.append(f"Too few tokens for a comparison: {shortfall}.")
    tokens = record.keep_rows(tokens, _of_words(tokens, chosen), "pair has too few tokens")
    sampled = sample_tokens(tokens, max_tokens, seed=method.seed)
    tokens = record.keep_rows(tokens, sampled, "not sampled (--max-tokens)")
    return tokens, chosen, record


def parse_pairs(pairs: Sequence[str | Sequence[str]]) -> list[WordPair]:
    """Return pairs as users write them, in lower case and alphabetical order."""
    parsed = set()
    for pair in pairs:
        parts = pair.replace("/", ",").split(",") if isinstance(pair, str) else pair
        words = sorted({str(word).strip().lower().replace("’", "'") for word in parts} - {""})
        if len(words) != 2:
            raise InputError(f"A pair is two different words, as in there,their; not {pair!r}.")
        parsed.add((words[0], words[1]))
    return sorted(parsed)


def _find_pairs(
    tokens: pd.DataFrame, dictionary: str | Path | None, min_tokens: int
) -> list[WordPair]:
    found = find_homophones(tokens, dictionary=dictionary, min_tokens=min_tokens)
    return sorted(zip(found["word_a"], found["word_b"], strict=True))


def _of_words(tokens: pd.DataFrame, pairs: list[WordPair]) -> pd.DataFrame:
    return tokens[tokens["word"].isin({word for pair in pairs for word in pair})]
