"""Arrays that lie on disk once they are large.

The system keeps such an array in memory for as long as there is room, so that little time is lost.
Its file has no name, and goes when the array or the process does.
"""

import errno
import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from semaphone.errors import SetupError

IN_MEMORY_BYTES = 32 * 2**20
# Where /tmp is kept in memory, this is the folder for large files.
_LARGE_FILES = "/var/tmp"


def scratch_array(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return an array of zeros."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= IN_MEMORY_BYTES:
        return np.zeros(shape, dtype)
    with _scratch_file() as file:
        if hasattr(os, "posix_fallocate"):
            # A disk that fills up under a memory map would kill the process without a message.
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def stacked_rows(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Concatenate one or more arrays of one type, holding only one of them at a time."""
    with _scratch_file() as file:
        for part in parts:
            file.write(np.ascontiguousarray(part).data)
            dtype, shape = part.dtype, part.shape[1:]
            del part
        if file.tell() > IN_MEMORY_BYTES:
            return np.asarray(np.memmap(file, dtype, "r+")).reshape(-1, *shape)
        file.seek(0)
        return np.frombuffer(bytearray(file.read()), dtype).reshape(-1, *shape)


def side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    """Concatenate the columns of arrays."""
    shape = len(parts[0]), sum(part.shape[1] for part in parts)
    return np.concatenate(parts, axis=1, out=scratch_array(shape, float))


@contextmanager
def _scratch_file() -> Iterator[IO[bytes]]:
    usual = "TMPDIR" in os.environ or not os.access(_LARGE_FILES, os.W_OK)
    folder = tempfile.gettempdir() if usual else _LARGE_FILES
    try:
        with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=folder) as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise SetupError(
            f"{folder} cannot hold the arrays that are too large for memory ({error.strerror}). "
            "Free space there, or set TMPDIR to a folder on a larger disk."
        ) from error
