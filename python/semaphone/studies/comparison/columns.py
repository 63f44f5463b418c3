"""Columns that are computed when a formula, condition, covariate or response names them.

To add one, write a function of the tokens and their :class:`Sources`, and list it in ``COMPUTED``.
A column of the user's own with the same name always comes first.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import ArrayLike

from semaphone.corpus import Corpus
from semaphone.errors import InputError, require_columns
from semaphone.meaning.contextual import word_surprisal

if TYPE_CHECKING:
    from semaphone.studies.comparison.method import Method


@dataclass(frozen=True)
class Sources:
    """What a column may be computed from. A table of measurements has no corpus."""

    corpus: Corpus | None
    method: "Method"


def _surprisal(tokens: pd.DataFrame, sources: Sources) -> ArrayLike:
    method = sources.method
    return word_surprisal(tokens, model=method.language.model, device=method.run.device)


COMPUTED: dict[str, Callable[[pd.DataFrame, Sources], ArrayLike]] = {
    "surprisal": _surprisal,
}


def check_columns(present: Iterable[str], names: Iterable[str]) -> None:
    """Raise, before any long step, if a column is neither present nor one that is computed."""
    try:
        require_columns(list(present), [x for x in names if x not in COMPUTED], "The token table")
    except InputError as error:
        raise InputError(f"{error} These can be computed: {', '.join(COMPUTED)}.") from None


def with_columns(tokens: pd.DataFrame, names: Iterable[str], sources: Sources) -> pd.DataFrame:
    """Return the tokens with every named column."""
    names = list(dict.fromkeys(names))
    check_columns(tokens.columns, names)
    for name in names:
        if name not in tokens:
            tokens = tokens.assign(**{name: COMPUTED[name](tokens, sources)})
    return tokens
