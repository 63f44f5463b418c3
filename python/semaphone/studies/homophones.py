"""The homophone study of Tseng et al."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.corpus import load_corpus
from semaphone.results.folder import results_folder
from semaphone.results.study import Study
from semaphone.runtime.errors import require_at_least
from semaphone.studies.homophone_tokens import choose_homophones, parse_pairs
from semaphone.studies.two_groups.method import split_options
from semaphone.studies.two_groups.pair_tests import Pair
from semaphone.studies.two_groups.pipeline import compare_pairs
from semaphone.studies.two_groups.sample import describe_source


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
    named = parse_pairs([pairs] if isinstance(pairs, str) else pairs or [])
    source = describe_source(corpus)
    with results_folder(output, "homophones") as folder:
        loaded = load_corpus(corpus, jobs=jobs, **reading)
        limits: dict[str, Any] = {"min_tokens": min_tokens, "max_tokens": max_tokens}
        tokens, chosen, record = choose_homophones(
            loaded, source, method, named=named, dictionary=dictionary, **limits
        )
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
