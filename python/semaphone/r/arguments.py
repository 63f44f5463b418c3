"""Fits the arguments of a call from R to the signature of a Python function."""

import inspect
import types
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.runtime.errors import InputError

_SEQUENCES = {Sequence, Collection}
# What R calls the types that no other value can stand in for.
_R_NAMES = {pd.DataFrame: "a data frame", str: "one string", int: "one whole number"}
_R_NAMES |= {float: "one number", bool: "TRUE or FALSE"}


def bind_from_r(
    function: Callable[..., Any], positional: Sequence[Any], named: Mapping[str, Any]
) -> inspect.BoundArguments:
    """Bind the arguments. An option that is ``NULL`` takes its default."""
    signature = inspect.signature(function)
    parameters = signature.parameters
    required = {name for name, own in parameters.items() if own.default is own.empty}
    given = {name: value for name, value in named.items() if value is not None or name in required}
    try:
        bound = signature.bind(*positional, **given)
    except TypeError as error:
        raise InputError(
            f"{function.__name__}(): {error}. It takes: {', '.join(parameters)}."
        ) from None
    for name, value in bound.arguments.items():
        if parameters[name].kind is not inspect.Parameter.VAR_KEYWORD:
            bound.arguments[name] = _fitted(name, value, _kinds(parameters[name].annotation))
    return bound


def _kinds(annotation: Any) -> set[Any]:
    if typing.get_origin(annotation) in (types.UnionType, typing.Union):
        return {kind for part in typing.get_args(annotation) for kind in _kinds(part)}
    return {typing.get_origin(annotation) or annotation}


def _fitted(name: str, value: Any, kinds: set[Any]) -> Any:
    """R has no scalars and often names a vector's elements, so the signature must decide."""
    if value is None and types.NoneType in kinds:
        return None
    kinds = {str if kind is Path else kind for kind in kinds} - {types.NoneType}
    plain = kinds <= {*_SEQUENCES, *_R_NAMES, np.ndarray}
    if plain and isinstance(value, dict):
        value = list(value.values())
        value = value[0] if len(value) == 1 and not kinds <= _SEQUENCES else value
    if kinds <= _SEQUENCES and isinstance(value, str | int | float):
        return [value]
    if kinds == {np.ndarray}:
        if value is None or isinstance(value, str) or (value := np.asarray(value)).dtype == object:
            raise InputError(f"`{name}` must be an array or a vector.")
        return value
    # A whole number arrives as an int, and R lets 0 and 1 stand for FALSE and TRUE.
    accepted = (*kinds, int) if kinds & {float, bool} else tuple(kinds)
    if kinds <= _R_NAMES.keys() and not isinstance(value, accepted):
        wanted = " or ".join(sorted(_R_NAMES[kind] for kind in kinds))
        raise InputError(f"`{name}` must be {wanted}.")
    return value
