"""Columns that are computed when a formula, condition, covariate or response names them.

To add one, write a function of the tokens and their :class:`Sources`, and list it in ``COMPUTED``.
A column of the user's own with the same name always comes first.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from semaphone.corpus import Corpus
from semaphone.corpus.neighbours import RunningSpeech, previous_words
from semaphone.corpus.pronunciations import has_stress_marks, lexical_stress, pronunciations
from semaphone.errors import InputError, require_columns
from semaphone.form.prominence import PROMINENCE, relative_prominence
from semaphone.inference.explanations import FURTHER
from semaphone.meaning.contextual import word_surprisal
from semaphone.phonology.dictionary import load_dictionary
from semaphone.phonology.phones import phone_classes
from semaphone.phonology.word_lists import ENGLISH, language_of, word_classes, zipf_frequencies

if TYPE_CHECKING:
    from semaphone.studies.comparison.method import Method, VerdictOptions


@dataclass(frozen=True)
class Sources:
    """What a column may be computed from. A table of measurements has no corpus."""

    corpus: Corpus | None
    method: "Method"


class _Tokens:
    """Tokens, with what several of their columns share."""

    def __init__(self, table: pd.DataFrame, sources: Sources, phones: pd.DataFrame | None) -> None:
        self.table, self.method = table, sources.method
        self._corpus, self._phones = sources.corpus, phones

    def column(self, name: str) -> pd.Series:
        require_columns(self.table.columns, [name], "The token table")
        return self.table[name]

    @property
    def corpus(self) -> Corpus:
        if self._corpus is None:
            raise InputError("It needs the corpus that the tokens come from.")
        return self._corpus

    @cached_property
    def speech(self) -> RunningSpeech:
        return RunningSpeech(self.corpus, self.table)

    @cached_property
    def said(self) -> pd.Series:
        phones = self.corpus.phones_of(self.table) if self._phones is None else self._phones
        return pronunciations(self.table, phones)

    @cached_property
    def prominence(self) -> pd.DataFrame:
        return relative_prominence(self.table, self.corpus)

    @cached_property
    def language(self) -> str:
        words = self._corpus.packed["word"] if self._corpus else self.column("word")
        return language_of([*map(str, words.dropna().unique())], self.method.verdicts.language)


def _surprisal(tokens: _Tokens) -> Any:
    method = tokens.method
    return word_surprisal(tokens.table, model=method.language.model, device=method.run.device)


def _stress(tokens: _Tokens) -> Any:
    if has_stress_marks(tokens.said):
        return lexical_stress(tokens.table, tokens.said, None)
    if tokens.language != ENGLISH:
        raise InputError("The phones have no stress marks, and only English has a dictionary here.")
    return lexical_stress(tokens.table, tokens.said, load_dictionary())


def _of_words(describe: Callable[[list[str], str], Iterable], tokens: _Tokens) -> Any:
    words = tokens.column("word").astype("str").str.lower()
    distinct = words.dropna().unique().tolist()
    return words.map(dict(zip(distinct, describe(distinct, tokens.language), strict=True)))


def _class_of(column: str, tokens: _Tokens) -> Any:
    phones = tokens.column(column).astype("str")
    distinct = phones.dropna().unique().tolist()
    return phones.map(dict(zip(distinct, phone_classes(distinct), strict=True)))


def _prominence(name: str, tokens: _Tokens) -> Any:
    return tokens.prominence[name]


COMPUTED: dict[str, Callable[[_Tokens], Any]] = {
    "pronunciation": lambda tokens: tokens.said,
    "stress": _stress,
    "log_frequency": partial(_of_words, zipf_frequencies),
    "word_class": partial(_of_words, word_classes),
    "previous_word": lambda tokens: previous_words(tokens.table),
    "next_word": lambda tokens: tokens.speech.next_words(),
    "phrase_position": lambda tokens: tokens.speech.phrase_positions(),
    "previous_class": partial(_class_of, "previous_phone"),
    "next_class": partial(_class_of, "next_phone"),
    **{name: partial(_prominence, name) for name in PROMINENCE},
    "forward_predictability": lambda tokens: tokens.speech.predictability(-1),
    "backward_predictability": lambda tokens: tokens.speech.predictability(1),
    "surprisal": _surprisal,
}


def explaining_columns(options: "VerdictOptions", *, meaning: bool) -> list[str]:
    """Return the columns that the ladder and any test of meaning hold constant.

    Surprisal would take longer than the embeddings, so it counts only where it was asked for.
    """
    names = [name for own in FURTHER.values() for name in own if name != "surprisal"]
    return names if meaning or options.explain else []


def check_columns(present: Iterable[str], names: Iterable[str]) -> None:
    """Raise, before any long step, if a column is neither present nor one that is computed."""
    try:
        require_columns(list(present), [x for x in names if x not in COMPUTED], "The token table")
    except InputError as error:
        raise InputError(f"{error} These can be computed: {', '.join(COMPUTED)}.") from None


def with_columns(
    tokens: pd.DataFrame,
    names: Iterable[str],
    sources: Sources,
    *,
    phones: pd.DataFrame | None = None,
    if_possible: bool = False,
) -> pd.DataFrame:
    """Return the tokens with every named column. ``phones`` saves reading theirs again."""
    names = list(dict.fromkeys(names))
    check_columns(tokens.columns, names)
    own, added = _Tokens(tokens, sources, phones), {}
    for name in names:
        try:
            if name not in tokens:
                added[name] = pd.Series(COMPUTED[name](own)).set_axis(tokens.index)
        except InputError as error:
            if not if_possible:
                raise InputError(f"The column {name} cannot be computed. {error}") from None
    return tokens.assign(**added)
