"""The homophone study of Tseng et al."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.corpus import load_corpus
from semaphone.errors import require_at_least
from semaphone.execution.cluster import cluster
from semaphone.execution.executor import limit_cores
from semaphone.results.folder import results_folder
from semaphone.results.study import Study
from semaphone.studies.comparison.homophone_tokens import WordPair, choose_homophones, parse_pairs
from semaphone.studies.comparison.method import Method, split_options
from semaphone.studies.comparison.pair_tests import Pair
from semaphone.studies.comparison.pipeline import Comparison, compare_pairs
from semaphone.studies.comparison.sample import describe_source, voice_samples


def homophone_study(
    corpus: str | Path | pd.DataFrame,
    output: str | Path,
    *,
    pairs: Sequence[str | Sequence[str]] | None = None,
    min_tokens: int = 20,
    max_tokens: int = 200,
    dictionary: str | Path | None = None,
    report: bool = True,
    audio: bool = True,
    embed_audio: bool = False,
    jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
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
        audio: Whether the report plays tokens and shows their context, from ``clips/``.
        embed_audio: Whether to put those in ``report.html`` itself, for whoever gets it.
        jobs: The cores to use; by default all.
        device: The language model's torch device; by default the best available.
        scheduler: The address of a Dask scheduler, whose workers then do the costly stages.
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
    choice = {"min_tokens": min_tokens, "max_tokens": max_tokens, "dictionary": dictionary}
    with results_folder(output, "homophones") as folder, cluster(scheduler), limit_cores(jobs):
        chosen = _choose(corpus, named, method, choice, reading)
        return compare_pairs(
            folder,
            chosen,
            method,
            report=report,
            audio=audio,
            embed_audio=embed_audio,
            device=device,
        )


def _choose(
    corpus: str | Path | pd.DataFrame,
    named: list[WordPair],
    method: Method,
    choice: dict[str, Any],
    reading: dict[str, Any],
) -> Comparison:
    """Take what the study needs from the corpus, whose memory is then free."""
    loaded, source = load_corpus(corpus, **reading), describe_source(corpus)
    tokens, words, record = choose_homophones(loaded, source, method, named=named, **choice)
    pairs = [Pair("/".join(pair), "word", {"word": list(pair)}) for pair in words]
    phones, voices = loaded.phones_of(tokens), voice_samples(loaded, tokens, method)
    settings = {"corpus": source, "pairs": named or None, **choice, **reading}
    return Comparison("homophones", pairs, tokens, phones, voices, record, settings)
