"""The homophone study of Tseng et al."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.corpus import load_corpus
from semaphone.io.text_files import text_encoding
from semaphone.options import take_options
from semaphone.results.study import Study
from semaphone.studies.comparison.chosen import Chosen
from semaphone.studies.comparison.columns import Sources, explaining_columns, with_columns
from semaphone.studies.comparison.homophone_tokens import (
    HomophoneOptions,
    WordPair,
    choose_homophones,
    parse_pairs,
)
from semaphone.studies.comparison.label_fit import well_aligned
from semaphone.studies.comparison.method import Method, given
from semaphone.studies.comparison.pairs import Pair
from semaphone.studies.comparison.pipeline import compare_pairs
from semaphone.studies.comparison.record import describe_source
from semaphone.studies.comparison.sample import check_responses


def homophone_study(
    corpus: str | Path | pd.DataFrame,
    output: str | Path,
    *,
    pairs: Sequence[str | Sequence[str]] | None = None,
    **options: Any,
) -> Study:
    """Compare the words of each homophone pair in a corpus, and write results and a report.

    Args:
        corpus: A folder of aligned recordings, or a token table.
        output: The results folder.
        pairs: Pairs such as ``["there,their"]`` or ``[("there", "their")]``. By default, all words
            that the dictionary gives the same pronunciation.
        **options: The fields of :class:`HomophoneOptions`, and those that :class:`Method` lists.

    Returns:
        The study, whose table ``pairs`` has the verdicts.

    >>> quickly = {"meaning": False, "report": False}
    >>> study = sp.homophone_study(corpus, "out", pairs=["wait,weight"], **quickly)
    >>> study.pairs["verdict"].tolist()
    ['differs']
    """
    options = given(options)
    choice, method = take_options(HomophoneOptions, options), Method.of(options)
    named = parse_pairs([pairs] if isinstance(pairs, str) else pairs or [])
    with method.run.writing(output, "homophones") as folder:
        return compare_pairs(folder, *_choose(corpus, named, choice, method), method)


def _choose(
    corpus: str | Path | pd.DataFrame,
    named: list[WordPair],
    choice: HomophoneOptions,
    method: Method,
) -> tuple[Chosen, list[Pair]]:
    loaded, source = load_corpus(corpus, **method.reading), describe_source(corpus)
    with text_encoding(method.reading.get("encoding")):
        tokens, words, record = choose_homophones(loaded, source, named, choice, method)
    sources = Sources(loaded, method)
    tokens = with_columns(tokens, method.verdicts.columns, sources)
    check_responses(tokens, method.verdicts.responses)
    if method.verdicts.check_alignment:
        tokens = well_aligned(loaded, tokens, record)
    phones = loaded.phones_of(tokens)
    further = explaining_columns(method.verdicts, meaning=method.language.meaning)
    tokens = with_columns(tokens, further, sources, phones=phones, if_possible=True)
    reference = method.measure.reference_in(loaded, tokens["speaker"].unique())
    settings = {"corpus": source, "pairs": named or None, **asdict(choice)}
    chosen = Chosen("homophones", tokens, phones, reference, record, settings)
    return chosen, [Pair("/".join(pair), "word", {"word": list(pair)}) for pair in words]
