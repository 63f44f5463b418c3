"""The homophone study of Tseng et al."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.corpus import drop_repeated_contexts, load_corpus, sample_tokens
from semaphone.phonology import find_homophones
from semaphone.results.folder import results_folder
from semaphone.results.study import Study
from semaphone.runtime.errors import InputError, require_at_least
from semaphone.studies.two_groups.method import split_options
from semaphone.studies.two_groups.pair_tests import Pair
from semaphone.studies.two_groups.pipeline import compare_pairs
from semaphone.studies.two_groups.sample import Record, describe_source

WordPair = tuple[str, str]


def homophone_study(
    corpus: str | Path | pd.DataFrame,
    output: str | Path,
    *,
    pairs: Sequence[str | Sequence[str]] | None = None,
    min_tokens: int = 20,
    max_tokens: int = 200,
    dictionary: str | Path | None = None,
    report: bool = True,
    jobs: int | None = None,
    device: str | None = None,
    **options: Any,
) -> Study:
    """Compare the words of each homophone pair in a corpus, and write results and a report.

    Args:
        corpus: A folder of aligned recordings, or a token table.
        output: The results folder.
        pairs: Pairs such as ``["there,their"]`` or ``[("there", "their")]``. By default, all words
            with the same first pronunciation in the dictionary.
        min_tokens: The tokens that each word needs.
        max_tokens: The most tokens of a word that are used.
        dictionary: A file in Montreal Forced Aligner's format; by default CMUdict.
        report: Whether to draw ``report.html``.
        jobs: The cores to use; by default all.
        device: The language model's torch device; by default the best available.
        **options: The fields of :class:`Method`, such as ``seed``, and the options of
            :func:`read_corpus`.

    >>> quickly = {"meaning": False, "report": False}
    >>> study = sp.homophone_study(corpus, "out", pairs=["wait,weight"], **quickly)
    >>> study.pairs["verdict"].tolist()
    ['differs']
    """
    method, reading = split_options(options)
    require_at_least(min_tokens, 2, "--min-tokens")
    require_at_least(max_tokens, 2, "--max-tokens")
    named = _parse_pairs([pairs] if isinstance(pairs, str) else pairs or [])
    source = describe_source(corpus)
    with results_folder(output, "homophones") as folder:
        loaded = load_corpus(corpus, jobs=jobs, **reading)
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

        settings: dict[str, Any] = {
            "corpus": source,
            "pairs": named or None,
            "dictionary": dictionary,
        }
        settings |= {"min_tokens": min_tokens, "max_tokens": max_tokens, **reading}
        compared = [Pair("/".join(pair), "word", {"word": list(pair)}) for pair in chosen]
        return compare_pairs(
            *(
                folder,
                "homophones",
                tokens,
                loaded.phones_of(tokens),
                compared,
                method,
                record,
                settings,
            ),
            report=report,
            jobs=jobs,
            device=device,
        )


def _parse_pairs(pairs: Sequence[str | Sequence[str]]) -> list[WordPair]:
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
