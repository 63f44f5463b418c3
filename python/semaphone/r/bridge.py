"""Calling the functions of the R package."""

import warnings
from dataclasses import dataclass
from typing import Any

from semaphone.errors import InputError, SemaphoneWarning, SetupError
from semaphone.r.exchange import read_message, write_message
from semaphone.r.requirements import require_r_packages
from semaphone.r.workers import POOL, RError


@dataclass(frozen=True)
class Reply:
    """What an R function returned, and the warnings that it gave."""

    value: Any
    warnings: tuple[str, ...]


def call_r(name: str, /, **arguments: object) -> Reply:
    """Call a function in the R package's namespace, and repeat its warnings in Python.

    Arguments that are ``None`` take R's defaults.
    """
    given = {key: value for key, value in arguments.items() if value is not None}
    with POOL.borrow() as worker:
        write_message({"name": name, "arguments": given}, worker.folder)
        worker.run()
        reply = read_message(worker.folder)
    if "error" in reply:
        if "semaphone_input_error" in reply["classes"]:
            raise InputError(reply["error"])
        if "packageNotFoundError" in reply["classes"]:
            require_r_packages()
            raise SetupError(f"R says: {reply['error']}. Add it with install.packages() in R.")
        raise RError(f"R says: {reply['error']}")
    texts = as_tuple(reply["warnings"])
    for text in texts:
        warnings.warn(text, SemaphoneWarning, stacklevel=3)
    return Reply(reply["value"], texts)


def as_tuple(vector: Any) -> tuple[Any, ...]:
    """Return the elements of an R vector, which arrives as a scalar when it has only one."""
    return tuple(vector) if isinstance(vector, list) else (vector,)


def r_versions() -> dict[str, str]:
    """Return the versions of R and of the packages that fit the models.

    >>> sorted(sp.r_versions())
    ['R', 'lme4', 'lmerTest', 'mgcv']
    """
    return dict(call_r("software_versions").value)
