"""Fits the arguments of a call from R to the signature of a Python function."""

import dataclasses
import inspect
import types
import typing
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from semaphone.errors import InputError

_SEQUENCES = {Sequence, Collection}
# What R calls the types that no other value can stand in for.
_R_NAMES = {pd.DataFrame: "a data frame", str: "one string", int: "one whole number"}
_R_NAMES |= {float: "one number", bool: "TRUE or FALSE"}
_PLURALS = {str: "strings", int: "whole numbers", float: "numbers"}
# The functions to which these pass their further options.
_PASSED_ON = {
    "phoneme_study": ("PhonemeOptions", "load_corpus"),
    "evaluate_lexicon": ("produce_forms",),
    "cross_validate_lexicon": ("produce_forms",),
}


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


def blame_arguments(function: Callable[..., Any], bound: inspect.BoundArguments) -> None:
    """After a call has failed, raise if one of its arguments has the wrong name or type.

    Checking this first would refuse calls that work, such as numbers for labels.
    """
    others = _PASSED_ON.get(function.__name__, ())
    own = inspect.signature(function).parameters
    parameters = {name: one for name, one in own.items() if one.kind is not one.VAR_KEYWORD}
    for other in others:
        further = inspect.signature(getattr(import_module("semaphone"), other)).parameters
        parameters |= {name: one for name, one in further.items() if one.default is not one.empty}
    for name, value in (bound.arguments | bound.kwargs).items():
        if name in parameters:
            if wanted := _lacking(value, parameters[name].annotation):
                raise InputError(f"`{name}` must be {wanted}.")
        elif others and name in bound.kwargs:
            raise InputError(
                f"{function.__name__}() has no option `{name}`. It takes: {', '.join(parameters)}."
            )


def _lacking(value: Any, annotation: Any) -> str | None:
    """Say what a value should have been, or nothing if it fits or the type is too loose to tell."""
    if annotation in (Any, ArrayLike, ArrayLike | None):
        texts = value if isinstance(value, list) else [value]
        return "numbers" if any(isinstance(item, str) for item in texts) else None
    wanted = []
    for choice in _choices(annotation):
        kind, inner = typing.get_origin(choice) or choice, typing.get_args(choice)
        if kind in (*_SEQUENCES, Iterable):
            if isinstance(value, list) and not any(_lacking(item, inner[0]) for item in value):
                return None
            wanted.append(f"a vector of {_PLURALS.get(inner[0], 'strings')}")
        elif not isinstance(kind, type) or isinstance(value, int | kind if kind is float else kind):
            return None
        elif kind is Mapping:
            wanted.append("a named vector or list")
        elif kind not in (types.NoneType, Path):
            name = "an array" if kind is np.ndarray else f"of class {kind.__name__}"
            wanted.append(_R_NAMES.get(kind, name))
    return " or ".join(wanted)


def _choices(annotation: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    return typing.get_args(annotation) if is_union else (annotation,)


def _kinds(annotation: Any) -> set[Any]:
    return {typing.get_origin(choice) or choice for choice in _choices(annotation)}


def _fitted(name: str, value: Any, kinds: set[Any]) -> Any:
    """R has no scalars and often names a vector's elements, so the signature must decide."""
    if value is None and types.NoneType in kinds:
        return None
    kinds = {str if kind is Path else kind for kind in kinds} - {types.NoneType}
    record: Any  # It went to R as a list of its fields.
    for record in filter(dataclasses.is_dataclass, kinds):
        fields = {field.name for field in dataclasses.fields(record)}
        if isinstance(value, dict) and fields <= value.keys():
            return record(**{field: value[field] for field in fields})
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
