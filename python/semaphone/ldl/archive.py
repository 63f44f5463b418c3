"""Saved models: a NumPy archive of plain arrays and one JSON header, so loading runs no code."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from semaphone.errors import InputError
from semaphone.io.files import atomic_path

FORMAT_VERSION = 1
_FORMAT_NAME = "semaphone-model"


def write_archive(path: str | Path, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Write a model to exactly this path."""
    header = {"format": _FORMAT_NAME, "format_version": FORMAT_VERSION, **header}
    text = json.dumps(header, default=lambda number: number.item()).encode()
    with atomic_path(Path(path).expanduser()) as scratch, scratch.open("wb") as file:
        np.savez(file, header=np.frombuffer(text, dtype=np.uint8), **arrays)


def read_archive(path: str | Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return a saved model's header and arrays."""
    try:
        with Path(path).expanduser().open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        header = json.loads(arrays.pop("header").tobytes())
        newer = header["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged, or is not a model that Semaphone saved. Fit and save it again."
        ) from error
    if newer:
        raise InputError(f"{path} was saved by a later release. Upgrade Semaphone.")
    return header, arrays
