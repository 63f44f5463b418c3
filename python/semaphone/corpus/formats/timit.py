"""TIMIT's .wrd and .phn files, whose times are samples at 16 kHz."""

from pathlib import Path

from semaphone.corpus.formats.fields import beside, number, numbered_lines
from semaphone.corpus.formats.tiers import MalformedError, Tier

_RATE = 16000


def read_timit(path: str) -> list[Tier]:
    """Return the words, and the phones beside them."""
    phones = beside(path, ".phn")
    return [_tier("words", path), *([_tier("phones", phones)] if phones else [])]


def _tier(name: str, path: str | Path) -> Tier:
    rows = []
    for at, line in numbered_lines(path):
        fields, where = line.split(None, 2), f"line {at} of the {Path(path).suffix} file"
        if len(fields) < 3 or not (fields[0] + fields[1]).isdecimal():
            raise MalformedError(f"{where} is not a first sample, a last sample and a label")
        rows.append((number(fields[0], where) / _RATE, number(fields[1], where) / _RATE, fields[2]))
    return Tier.of_rows(name, rows)
