"""Reading a user's text file."""

import os
from pathlib import Path

from semaphone.errors import InputError

MEGABYTE = 2**20


def read_bytes(path: str | Path, *, limit_mb: int) -> bytes:
    """Return a file's bytes, or refuse it unread if it is over the limit."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path a file is slow)
            size = os.fstat(file.fileno()).st_size
            if size > limit_mb * MEGABYTE:
                raise InputError(
                    f"{path} has {size / MEGABYTE:,.0f} MB, and the limit for such a file is "
                    f"{limit_mb:,} MB. Check that it is the right file, or split it."
                )
            return file.readall()
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error


def decode(data: bytes) -> str:
    """Return the text in UTF-8, UTF-16 or Western European bytes, with Unix line ends."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        # A free guess would turn French into Czech, and phonetic symbols look like noise to it.
        text = str(from_bytes(data, cp_isolation=["utf_16", "cp1252"], threshold=10).best() or "")
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: str | Path, *, limit_mb: int) -> str:
    """Return a file's text."""
    return decode(read_bytes(path, limit_mb=limit_mb))
