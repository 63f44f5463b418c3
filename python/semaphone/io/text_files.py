"""Reading a user's text file."""

import codecs
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from charset_normalizer import from_bytes
from charset_normalizer.constant import IANA_SUPPORTED
from charset_normalizer.utils import iana_name

from semaphone.errors import InputError

Result = TypeVar("Result")

MEGABYTE = 2**20
NAME_ENCODING = "Save it as UTF-8, or name its encoding with the option encoding (--encoding)."
_named: ContextVar[str | None] = ContextVar("encoding", default=None)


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


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """Name the encoding of the files read in a ``with`` block that are not UTF-8 or UTF-16.

    ``None`` changes nothing. Cached stages carry the name to their workers.
    """
    before = _named.set(_standard_name(name) if name else _named.get())
    try:
        yield
    finally:
        _named.reset(before)


def named_encoding() -> str | None:
    """Return the encoding that `text_encoding` has set, if any."""
    return _named.get()


def keeping_encoding(function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Return a function that reads text as is done now, even later or in another process."""
    return partial(_call_with, name, function) if (name := _named.get()) else function


def decode(data: bytes, path: str | Path) -> str:
    """Return the text of a file's bytes, with Unix line ends. ``path`` names it in messages."""
    named = _named.get()
    # A free guess would turn French into Czech. So the first candidate that fits the bytes is
    # taken, and the text is not sampled for plausibility: phonetic symbols look like noise.
    candidates = [named] if named and "utf" in named else ["utf_8", "utf_16", named or "cp1252"]
    match = from_bytes(
        data, 1, 1, threshold=10, cp_isolation=candidates, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{path} is not text in {named or 'a usual encoding'}. {NAME_ENCODING}")
    text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: str | Path, *, limit_mb: int) -> str:
    """Return a file's text."""
    return decode(read_bytes(path, limit_mb=limit_mb), path)


def stream_encoding() -> str:
    """Return the codec for a file that is too large to be decoded at once."""
    named = _named.get()
    return "utf-8-sig" if named in (None, "utf_8") else str(named)


def _standard_name(name: str) -> str:
    try:
        standard = iana_name(codecs.lookup(name).name.removesuffix("-sig"))
    except (LookupError, ValueError):
        standard = ""
    if standard not in IANA_SUPPORTED:
        raise InputError(
            f"The encoding {name!r} is not known. Give a name such as cp1250, cp1251, mac-roman, "
            "shift-jis, gb18030 or utf-16-le."
        )
    return standard


def _call_with(name: str, function: Callable[[Any], Result], argument: Any) -> Result:
    with text_encoding(name):
        return function(argument)
