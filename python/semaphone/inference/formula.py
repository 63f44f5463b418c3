"""Reading the right-hand side of a formula. Nothing in one is ever run as code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from semaphone.errors import InputError

AS_FACTOR = ("factor", "as.factor", "C")
TRANSFORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "scale": lambda values: (values - np.nanmean(values)) / np.nanstd(values, ddof=1),
}
_CALL = re.compile(r"([\w.]+)\(\s*(?:`([^`]+)`|([\w.]+))\s*\)")


@dataclass(frozen=True)
class Predictor:
    """A column, or a function of one, under the name that the formula gives it."""

    name: str
    column: str
    function: str | None = None


@lru_cache
def parse_terms(formula: str) -> tuple[tuple[Predictor, ...], ...]:
    """Return the terms of a formula such as ``"nasal * sex"``, each as its predictors."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    right = formula.strip().removeprefix("~")
    unquoted = re.sub("`[^`]*`", "", right)
    if "|" in unquoted:
        raise InputError(
            f"Leave the random effects out of {formula!r}. Speakers and items get intercepts and "
            "slopes of their own; name their columns with the options speaker and item."
        )
    if "~" in unquoted:
        raise InputError(f"Give only the terms to the right of the ~, not {formula!r}.")
    try:
        parsed = Formula(right)
    except (FormulaicError, SyntaxError) as error:
        raise InputError(
            f"The formula {formula!r} cannot be read. Write it as in R, such as 'nasal * sex + "
            "log(frequency)', with `backticks` around a name that has spaces."
        ) from error
    terms = [
        tuple(_predictor(factor.expr, factor.eval_method.value) for factor in term.factors)
        for term in parsed
        if term.degree
    ]
    if not terms:
        raise InputError(f"The formula {formula!r} has no term to test.")
    return tuple(terms)


def formula_columns(formula: str) -> list[str]:
    """Return the columns that a formula uses."""
    return list(dict.fromkeys(one.column for term in parse_terms(formula) for one in term))


def _predictor(text: str, kind: str) -> Predictor:
    if kind == "lookup":
        return Predictor(text, text)
    call, functions = _CALL.fullmatch(text), (*TRANSFORMS, *AS_FACTOR)
    if not call or call[1] not in functions:
        raise InputError(
            f"A formula cannot hold {text!r}. It takes columns, and one of {', '.join(functions)} "
            "around a column. Make any other predictor a column of the table."
        )
    return Predictor(text, call[2] or call[3], call[1])
