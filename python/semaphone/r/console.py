"""Answers the calls that the R package makes through reticulate (``R/python.R``)."""

import inspect
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from semaphone.r.exchange import read_message, write_message
from semaphone.runtime.errors import SemaphoneError, SemaphoneWarning
from semaphone.runtime.progress import show_progress

_held: dict[str, object] = {}


def serve(folder: str) -> None:
    """Replace the request in ``folder`` with its reply."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SemaphoneWarning)
        try:
            reply = {"value": _answer(read_message(Path(folder), held=_held))}
        except SemaphoneError as error:
            reply = {"error": str(error)}
    texts = list(dict.fromkeys(str(warning.message) for warning in caught))
    write_message(reply | {"warnings": texts}, Path(folder), held=_held)


def _answer(request: dict[str, Any]) -> Any:
    for key in request["released"]:
        _held.pop(key, None)
    target = getattr(request.get("owner", import_module("semaphone")), request["name"])
    if not request.get("call", True):
        return {"method": request["name"]} if inspect.ismethod(target) else target
    with show_progress(request["progress"]):
        result = target(*request["positional"], **dict(request["named"]))
    return getattr(result, request["field"]) if "field" in request else result
