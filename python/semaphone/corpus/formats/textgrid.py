"""Praat TextGrids: long, short, chronological and binary, read by Praat's own rules."""

import re
import struct
from array import array
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from semaphone.corpus.formats.tiers import ALIGNMENT_LIMIT_MB, MalformedError, Tier
from semaphone.io.files import atomic_path
from semaphone.io.text_files import decode, read_bytes

# To Praat a text file is a run of numbers, "strings" and <flags>. It skips comments (from "!") and
# any word that starts otherwise, which is all that sets the long form apart from the short.
_VALUE = re.compile(
    r"""(?: [^"!<+\-0-9]++ | (?<=\S)\S++ | !.*+ )*+
        ( "[^"]*+(?:""[^"]*+)*+" | \S++ | \Z )""",
    re.VERBOSE,
)
_LEADING_NUMBER = re.compile(r"([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)(%?)")
_BINARY_START = b"ooBinaryFile\x08TextGrid"
_CUT_SHORT = "it ends before its last interval"


def read_textgrid(path: str) -> list[Tier]:
    """Return a TextGrid's interval tiers."""
    data = read_bytes(path, limit_mb=ALIGNMENT_LIMIT_MB)
    try:
        if data.startswith(_BINARY_START):
            tiers = _BinaryGrid(data).tiers()
            span = struct.unpack_from(">dd", data, len(_BINARY_START))
        else:
            content = decode(data, path)
            tiers = _regular_tiers(content) or _text_tiers(content)
            values = (found[1] for found in _VALUE.finditer(content))
            span = tuple(map(_number, islice((v for v in values if not v.startswith('"')), 2)))
    except (IndexError, struct.error) as error:
        raise MalformedError(_CUT_SHORT) from error
    for tier in tiers:
        tier.span = span
    return tiers


def _regular_tiers(content: str) -> list[Tier] | None:
    """Read interval tiers laid out as Praat writes them, which is quicker; else return None."""
    parts = content.split('"')
    if parts[1:4:2] != ["ooTextFile", "TextGrid"] or len(parts) < 6:
        return None
    tiers, at = [], 5
    try:
        while at < len(parts):
            long_form = "=" in parts[at + 3]
            count = int(parts[at + 3].split()[9 if long_form else 2])
            stop = at + 4 + 2 * count
            between = "".join(parts[at + 3 : stop - 1 : 2]).encode()
            edges = (_long_edges if long_form else _short_edges)(between)
            if parts[at] != "IntervalTier" or len(edges) != count + 1 or b"!" in between:
                return None
            times = array("d", list(map(float, edges)))
            tiers.append(Tier(parts[at + 2], parts[at + 4 : stop : 2], times[:-1], times[1:]))
            at = stop
    except (IndexError, ValueError):
        return None
    sizes = [word for word in parts[4].split() if word.isdecimal()]
    return tiers if at == len(parts) and sizes[-1:] == [str(len(tiers))] else None


def _long_edges(tier: bytes) -> list[bytes]:
    """Return the boundaries in a tier without its labels, or none unless its intervals touch."""
    # Each piece is a value and the name of the next: "0.5 xmax", "0.7 text".
    pieces = tier.split(b"=")
    starts, ends = b"".join(pieces[7::3]), b"".join(pieces[5::3])
    if len(pieces) % 3 != 1 or not ends.startswith(starts.replace(b"xmax", b"text")):
        return []
    return [pieces[4].rpartition(b"xmax")[0], *ends.split(b"text")[:-1]]


def _short_edges(tier: bytes) -> list[bytes]:
    times = tier.split()[3:]
    return [times[0], *times[1::2]] if times[2::2] == times[1:-1:2] else []


def _text_tiers(content: str) -> list[Tier]:
    if "TextGrid" not in content[:200]:
        raise MalformedError("it does not start like a TextGrid" if content else "it is empty")
    values = _VALUE.findall(content)
    while values and not values[-1]:
        values.pop()
    if values[0].startswith('"Praat chronological'):
        return _chronological_tiers(values)
    at = 0
    while values[at].startswith('"'):
        at += 1
    flag = values[at + 2].lower()
    if flag == "<absent>":
        return []
    if flag != "<exists>":
        raise MalformedError(f"it has {values[at + 2]} where <exists> should stand")
    tiers = []
    count, at = _count(values[at + 3]), at + 4
    for _ in range(count):
        kind, name = _strings([values[at], values[at + 1]])
        width = _values_per_item(kind)
        first = at + 5
        at = first + width * _count(values[at + 4])
        if at > len(values):
            raise MalformedError(_CUT_SHORT)
        if width == 3:
            starts, ends = _numbers(values[first:at:3]), _numbers(values[first + 1 : at : 3])
            tiers.append(Tier(name, _strings(values[first + 2 : at : 3]), starts, ends))
    if at + 2 < len(values) and values[at + 2].startswith('"') and values[at][0] != '"':
        # Praat would drop these intervals without a word.
        raise MalformedError("its last tier has more intervals than its stated size")
    return tiers


def _chronological_tiers(values: list[str]) -> list[Tier]:
    at = 4 + 4 * _count(values[3])
    if at > len(values):
        raise MalformedError(_CUT_SHORT)
    widths = [_values_per_item(kind) for kind in _strings(values[4:at:4])]
    names = _strings(values[5:at:4])
    rows: list[list[tuple[float, float, str]]] = [[] for _ in names]
    while at < len(values):
        tier = _count(values[at]) - 1
        if not 0 <= tier < len(names):
            raise MalformedError(f"it has an interval on tier {tier + 1}, which does not exist")
        label = _strings([values[at + widths[tier]]])[0]
        if widths[tier] == 3:
            rows[tier].append((_number(values[at + 1]), _number(values[at + 2]), label))
        at += 1 + widths[tier]
    return [Tier.of_rows(n, r) for n, r, w in zip(names, rows, widths, strict=True) if w == 3]


def _values_per_item(kind: str) -> int:
    if kind.startswith("IntervalTier"):
        return 3
    if kind.startswith(("TextTier", "MarkTier", "PointTier")):
        return 2
    raise MalformedError(f"it has {kind[:40]!r} where a tier's class should stand")


def _strings(values: list[str]) -> list[str]:
    strings = [value[1:-1] for value in values if value[0] == '"' == value[-1] and value != '"']
    if len(strings) < len(values):
        wrong = next(v for v in values if not v[0] == '"' == v[-1] or v == '"')
        raise MalformedError(f"it has {wrong[:40]} where a label in quotes should stand")
    return [s.replace('""', '"') for s in strings] if '"' in "".join(strings) else strings


def _numbers(values: list[str]) -> list[float]:
    try:
        return list(map(float, values))
    except ValueError:
        return list(map(_number, values))


def _number(value: str) -> float:
    """Read a number as Praat does, which takes fractions and percentages too."""
    numerator, slash, denominator = value.partition("/")
    if slash and "/" not in denominator and _number(denominator):
        return _number(numerator) / _number(denominator)
    # Praat would read 1,5 as 1. Such a file was written under a locale with decimal commas.
    found = _LEADING_NUMBER.match(value.replace(",", "."))
    if not found or slash:
        raise MalformedError(f"it has {value[:40]} where a number should stand")
    return float(found[1]) / (100 if found[2] else 1)


def _count(value: str) -> int:
    count = _number(value) if not value.isdecimal() else int(value)
    if not 0 <= count < 2**31:
        raise MalformedError(f"it has {value[:40]} where a size should stand")
    return int(count)


class _BinaryGrid:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = len(_BINARY_START)

    def tiers(self) -> list[Tier]:
        tiers = []
        exists = self._unpack(">dd?")[2]
        for _ in range(self._unpack(">i")[0] if exists else 0):
            width = _values_per_item(self._take(self._unpack("B")[0]).decode("latin-1"))
            name, times = self._string(), ">" + "d" * (width - 1)
            rows = [(*self._unpack(times), self._string()) for _ in range(self._unpack(">ddi")[2])]
            if width == 3:
                tiers.append(Tier.of_rows(name, rows))
        return tiers

    def _take(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._data):
            raise MalformedError(_CUT_SHORT)
        return self._data[self._at - size : self._at]

    def _unpack(self, layout: str) -> tuple:
        return struct.unpack(layout, self._take(struct.calcsize(layout)))

    def _string(self) -> str:
        (length,) = self._unpack(">H")
        if length != 0xFFFF:
            return self._take(length).decode("latin-1")
        # The length counts characters, and one outside the basic plane takes two UTF-16 units.
        units = b""
        for _ in range(self._unpack(">H")[0]):
            unit = self._take(2)
            units += unit + self._take(2) if 0xD8 <= unit[0] < 0xDC else unit
        return units.decode("utf-16-be", errors="replace")


def write_textgrid(
    path: str | Path, tiers: Mapping[str, Sequence[tuple[float, float, str]]], duration: float
) -> None:
    """Write tiers of (start, end, label) as a long TextGrid in UTF-8, with gaps left empty.

    Praat allows no overlap within a tier, so an interval starts no earlier than the last one ends.

    >>> sp.write_textgrid("a.TextGrid", {"words": [(0.1, 0.4, "hello")]}, duration=0.5)
    >>> sp.read_alignment("a.TextGrid").words.label.tolist()
    ['hello']
    """
    span = ["xmin = 0", f"xmax = {float(duration)!r}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, labelled) in enumerate(tiers.items(), 1):
        intervals = _tiled(labelled, float(duration))
        head = ['class = "IntervalTier"', f"name = {_quoted(name)}", *span]
        body = [*head, f"intervals: size = {len(intervals)}"]
        for index, (start, end, label) in enumerate(intervals, 1):
            body += [f"intervals [{index}]:", f"    xmin = {start!r}", f"    xmax = {end!r}"]
            body.append(f"    text = {_quoted(label)}")
        lines += [f"    item [{number}]:", *(f"        {line}" for line in body)]
    with atomic_path(path) as scratch:
        scratch.write_text(" \n".join(lines) + " \n", encoding="utf-8")


def _tiled(
    labelled: Sequence[tuple[float, float, str]], duration: float
) -> list[tuple[float, float, str]]:
    intervals, reached = [], 0.0
    for start, end, label in sorted(labelled):
        start, end = min(float(start), duration), min(float(end), duration)
        if start > reached + 1e-9:
            intervals.append((reached, start, ""))
            reached = start
        if end > reached:
            intervals.append((reached, end, label))
            reached = end
    if reached < duration or not intervals:
        intervals.append((reached, duration, ""))
    return intervals


def _quoted(label: str) -> str:
    return '"' + label.replace('"', '""') + '"'
