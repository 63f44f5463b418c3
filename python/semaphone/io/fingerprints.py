"""Digests that change whenever a value, a file or the code does."""

import dataclasses
import datetime
import hashlib
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Set
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from semaphone.version import library_versions, r_package_source

# These say how a result is computed, and do not change it.
_UNKEYED = ("jobs", "device")
# Values whose repr says all about them. Any cell of a user's table may name a group.
_PLAIN = (
    *(type(None), str, bytes, int, float, Decimal, range, slice, Path, np.generic, np.dtype),
    *(datetime.date, datetime.time, datetime.timedelta, pd.Interval, pd.Period, type(pd.NA)),
)
_SECOND_NS = 10**9


def fingerprint(*values: object) -> str:
    """Return a digest of the values' content, which is the same in every process."""
    digest = hashlib.sha256()
    for piece in _pieces(values):
        digest.update(piece.encode(errors="surrogatepass") if isinstance(piece, str) else piece)
    return digest.hexdigest()[:32]


def file_stamps(paths: Iterable[str | Path]) -> list[str]:
    """Return a text for each file that any edit changes, even one that restores size and date."""
    stamps, settled = [], 0
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path a file is slow)
        except OSError:
            stamps.append(f"{path} absent")
            continue
        marks = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        stamps.append(f"{path} {marks}")
        tick = _SECOND_NS // 50 if status.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
        settled = max(settled, status.st_ctime_ns + tick)
    # A second edit within one tick of the file system's clock would leave the stamp as it is.
    if 0 < (wait := settled - time.time_ns()) <= 2 * _SECOND_NS:
        time.sleep(wait / _SECOND_NS)
    return stamps


@cache
def source_digest() -> str:
    """Return a digest of Semaphone's own code, Python and R."""
    package = Path(__file__).resolve().parents[1]
    files = [*sorted(package.rglob("*.py")), *sorted(package.glob("report/templates/*.*"))]
    return fingerprint(
        [file.read_bytes() for file in files + sorted(r_package_source().glob("R/*"))]
    )


@cache
def code_version() -> str:
    """Return a digest of the code and of the libraries that compute with it."""
    return fingerprint(source_digest(), library_versions())


def _pieces(value: Any) -> Iterator[Any]:
    if isinstance(value, _PLAIN):
        yield f"{value!r},"
        return
    yield f"{type(value).__name__}("
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    else:
        for part in _parts(value):
            yield from _pieces(part)
    yield ")"


def _parts(value: Any) -> Iterable[object]:
    if isinstance(value, list | tuple):
        return [repr(value)] if set(map(type, value)) <= {str, int, float} else value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, Set):
        return sorted(map(fingerprint, value))
    if isinstance(value, np.ndarray):
        return value.shape, value.ravel().tolist()
    if isinstance(value, pd.DataFrame):
        return value.index, *((name, _column(column)) for name, column in value.items())
    if isinstance(value, pd.Series):
        return value.index, value.name, _column(value)
    if isinstance(value, pd.Index):
        return value.names, _column(value.to_flat_index())
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return value.to_pylist()
    if isinstance(value, partial):
        keywords = {name: x for name, x in value.keywords.items() if name not in _UNKEYED}
        return value.func, value.args, sorted(keywords.items())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name) for field in dataclasses.fields(value) if field.compare]
    if hasattr(value, "tocsr"):
        matrix = value.tocsr()
        return matrix.shape, matrix.data, matrix.indices, matrix.indptr
    name = getattr(value, "__name__", "")
    if getattr(sys.modules.get(getattr(value, "__module__", "")), name, None) is value:
        return value.__module__, name
    raise TypeError(f"{value!r} has no fingerprint. A stage takes plain data, and no closure.")


def _column(values: pd.Series | pd.Index) -> object:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.dtype.categories, values.dtype.ordered, values.array.codes
    if isinstance(values.dtype, np.dtype) and values.dtype != object:
        return values.to_numpy()
    return str(values.dtype), repr(values.tolist())
