"""Choosing the pairs and tokens of a homophone study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus import Corpus
from semaphone.corpus.exclusions import TOO_SHORT
from semaphone.corpus.labels import plain_word
from semaphone.corpus.packing import by_slices, rows_of
from semaphone.corpus.selection import mark_repeats, mark_sample
from semaphone.corpus.tally import Tally
from semaphone.errors import InputError, require_columns
from semaphone.execution.stages import run_once
from semaphone.options import Options, option
from semaphone.phonology.homophones import sound_alike
from semaphone.studies.comparison.columns import check_columns
from semaphone.studies.comparison.method import Method
from semaphone.studies.comparison.record import Record

WordPair = tuple[str, str]


@dataclass(frozen=True)
class HomophoneOptions(Options):
    """Options that choose the tokens of :func:`homophone_study`.

    Attributes:
        min_tokens: The tokens that each word needs.
        max_tokens: The most tokens of a word that are used.
        dictionary: A file of words and their phones; by default CMUdict.
    """

    min_tokens: int = option(20, least=2)
    max_tokens: int = option(200, least=2)
    dictionary: Path | Mapping | None = None


def choose_homophones(
    loaded: Corpus, source: str, named: list[WordPair], choice: HomophoneOptions, method: Method
) -> tuple[pd.DataFrame, list[WordPair], Record]:
    """Return the sampled tokens, the pairs that have enough of them, and what was left out."""
    # The table may have millions of rows, so they are marked, and only the sample is copied.
    table, tally, min_tokens = loaded.packed, Tally(), choice.min_tokens
    if "phone" in table and any(part["token_id"].duplicated().any() for part in loaded.parts()):
        raise InputError(
            f"{source} has a row for each phone, and homophones are compared as whole words. "
            "Give a table of words, or compare phones in a contrast study by word."
        )
    check_columns(table.columns, method.verdicts.columns)
    require_columns(table.columns, ["context"], "The token table")
    usable = by_slices(lambda part: ~method.measure.too_short(part), table)
    tally.add(table, ~usable, TOO_SHORT)
    candidates = named or _find_pairs(_count_words(table, usable), choice.dictionary, min_tokens)
    said = usable & _of_words(table, candidates)
    repeated = mark_repeats(table, said)
    tally.add(table, repeated, "repeated context")
    kept = said & ~repeated

    counts = _count_words(table, kept)
    rare = [pair for pair in candidates if min(counts.get(w, 0) for w in pair) < min_tokens]
    shortfall = "; ".join(
        " and ".join(f"{word!r} has {counts.get(word, 0)}" for word in pair) for pair in rare
    )
    if rare and (repeats := np.sum(repeated & _of_words(table, rare))):
        shortfall += (
            f", once {repeats} in repeated contexts are left out; a contrast study by word "
            "would keep those"
        )
    if named and rare:
        raise InputError(
            f"{source}: each word needs {min_tokens} usable tokens, but {shortfall}. "
            "Check the spelling, or lower the option min_tokens (--min-tokens)."
        )
    if not (chosen := [pair for pair in candidates if pair not in rare]):
        raise InputError(
            f"{source}: no two homophones have {min_tokens} usable tokens each"
            f"{f' ({shortfall})' if rare else ''}. Lower the option min_tokens (--min-tokens), "
            "name the pairs (--pair), or give the language's dictionary (--dictionary)."
        )
    paired = kept & _of_words(table, chosen)
    tally.add(table, kept & ~paired, "pair has too few tokens")
    sampled = mark_sample(table, paired, choice.max_tokens, method.verdicts.seed)
    tally.add(table, paired & ~sampled, "not sampled")
    notes = [f"Too few tokens for a comparison: {shortfall}."] if rare else []
    return rows_of(table, sampled), chosen, Record([loaded.excluded, *tally.tables()], notes)


def parse_pairs(pairs: Sequence[str | Sequence[str]]) -> list[WordPair]:
    """Return pairs as users write them, in lower case and alphabetical order."""
    parsed = set()
    for pair in pairs:
        parts = pair.replace("/", ",").split(",") if isinstance(pair, str) else pair
        words = sorted({plain_word(str(word)) for word in parts} - {""})
        if len(words) != 2:
            raise InputError(f"A pair is two different words, as in there,their; not {pair!r}.")
        parsed.add((words[0], words[1]))
    return sorted(parsed)


def _find_pairs(counts: dict[str, int], dictionary: Any, min_tokens: int) -> list[WordPair]:
    words = sorted(word for word, count in counts.items() if count >= min_tokens)
    files = [dictionary] if isinstance(dictionary, str | Path) else []
    found = run_once(sound_alike, words, dictionary, label="Finding homophones", files=files)
    return [(a, b) for a, b, _ in found]


def _count_words(table: pd.DataFrame, marked: np.ndarray) -> dict[str, int]:
    return table["word"][marked].value_counts().to_dict()


def _of_words(table: pd.DataFrame, pairs: list[WordPair]) -> np.ndarray:
    return table["word"].isin({word for pair in pairs for word in pair}).to_numpy()
