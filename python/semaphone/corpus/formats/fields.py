"""What the readers of line-based and JSON formats share."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from semaphone.corpus.formats.tiers import ALIGNMENT_LIMIT_MB, MalformedError
from semaphone.io.text_files import read_text


def numbered_lines(path: str | Path) -> Iterator[tuple[int, str]]:
    """Return a file's lines that are not blank, each with its number."""
    lines = re.finditer(".*\n?", read_text(path, limit_mb=ALIGNMENT_LIMIT_MB))
    return ((number, text) for number, line in enumerate(lines, 1) if (text := line[0].strip()))


def number(value: object, where: str) -> float:
    """Return a finite number, written with either decimal mark."""
    try:
        parsed = float(str(value).replace(",", "."))
    except ValueError:
        parsed = math.nan
    if not math.isfinite(parsed):
        raise MalformedError(f"{where} has {str(value)[:40]!r} where a number should stand")
    return parsed


def beside(path: str, suffix: str) -> Path | None:
    """Return the file of the same name with another suffix, in either letter case."""
    candidates = (Path(path).with_suffix(case) for case in (suffix, suffix.upper()))
    return next((candidate for candidate in candidates if candidate.is_file()), None)
