"""The computed columns, for a table outside any study."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from semaphone.corpus import Corpus, load_corpus
from semaphone.errors import InputError
from semaphone.io.tables import TableSource
from semaphone.studies.comparison.columns import Sources, with_columns
from semaphone.studies.comparison.method import Method, given

_OWN = ["language", "model", "device"]


def add_columns(
    tokens: pd.DataFrame,
    names: str | Sequence[str],
    corpus: TableSource | Corpus | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return a token table with further columns, such as stress, frequency and loudness.

    Args:
        tokens: Words or phones, as :func:`read_corpus` gives them, or any of their rows.
        names: Any of ``pronunciation``, ``stress``, ``log_frequency``, ``word_class``,
            ``previous_word``, ``next_word``, ``phrase_position``, ``previous_class``,
            ``next_class``, ``loudness``, ``mean_pitch``, ``forward_predictability``,
            ``backward_predictability`` and ``surprisal``. A column that is there already stays.
        corpus: The folder or whole table that the tokens come from, for the columns that need
            their phones or their neighbours.
        **options: ``language``, ``model``, ``device``, and those of :func:`load_corpus`.

    >>> more = sp.add_columns(tokens.head(1), ["pronunciation", "word_class"], corpus)
    >>> more[["pronunciation", "word_class"]].values.tolist()
    [['W EY T', 'content']]
    """
    options = given(options)
    own = {name: options.pop(name) for name in _OWN if name in options}
    if options and (corpus is None or isinstance(corpus, Corpus)):
        raise InputError(f"The option {next(iter(options))} needs a corpus that is still to read.")
    if not (corpus is None or isinstance(corpus, Corpus)):
        corpus = load_corpus(corpus, **options)
    names = [names] if isinstance(names, str) else names
    return with_columns(tokens, names, Sources(corpus, Method.of(own)))
