"""Montreal Forced Aligner's CSV and JSON."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

from semaphone.corpus.formats.fields import number
from semaphone.corpus.formats.tiers import (
    ALIGNMENT_LIMIT_MB,
    MalformedError,
    NoAlignmentError,
    Tier,
)
from semaphone.errors import InputError
from semaphone.io.cell_types import as_numbers
from semaphone.io.tables import read_table
from semaphone.io.text_files import read_text

_SPAN_FIELDS = (("start", "xmin"), ("end", "xmax"))


def is_mfa_csv(path: str | Path) -> bool:
    """Tell whether one of a table's first lines has the headings Begin, End and Label."""
    with Path(path).open("rb") as file:
        # Without its zero bytes, UTF-16 spells the headings as every other encoding does.
        head = file.read(4096).replace(b"\0", b"").lower().splitlines()
    return any({b"begin", b"end", b"label"} <= set(re.findall(rb"\w+", line)) for line in head)


def read_mfa_csv(path: str) -> list[Tier]:
    """Return a tier for each speaker and type in a table of Begin, End, Label, Type, Speaker."""
    content = read_text(path, limit_mb=ALIGNMENT_LIMIT_MB)
    if content and not is_mfa_csv(path):
        raise NoAlignmentError(
            f"{path} is no alignment: it lacks the columns Begin, End and Label."
        )
    tiers = defaultdict(list)
    for start, end, label, kind, speaker in _rows_as_written(content) or _rows_as_saved(path):
        tiers[kind.lower(), unicodedata.normalize("NFC", speaker)].append((start, end, label))
    unnamed = {not speaker for _, speaker in tiers}
    if len(unnamed) > 1 or not all(kind for kind, _ in tiers):
        raise InputError(f"{path} has a row that is cut short. Correct it, or export it again.")
    return [Tier.of_rows(kind, rows, speaker=who) for (kind, who), rows in tiers.items()] or [
        Tier.of_rows("words", [])
    ]


def _rows_as_written(content: str) -> list[tuple]:
    """Read the aligner's own layout, hundreds of times quicker than any table; else return []."""
    if not content.startswith("Begin,End,Label,Type,Speaker\n") or "\0" in content:
        return []
    lines = filter(None, csv.reader(io.StringIO(content), skipinitialspace=True, strict=True))
    try:
        return [
            (number(start, ""), number(end, ""), label, kind.strip(), speaker.strip())
            for start, end, label, kind, speaker in islice(lines, 1, None)
        ]
    except (ValueError, MalformedError, csv.Error):
        return []


def _rows_as_saved(path: str) -> list[tuple]:
    text = ["label", "type", "speaker"]
    table = read_table(path, required=["begin", "end", "label"], text=text, what="alignment")
    table = table.assign(type=table.get("type", "words"), speaker=table.get("speaker", ""))
    times = [as_numbers(table[name], path) for name in ("begin", "end")]
    return list(zip(*times, *(table[name] for name in text), strict=True))


def mfa_json_tiers(document: dict[str, Any]) -> list[Tier]:
    """Return the interval tiers, which are keyed by name or, in the older layout, listed."""
    tiers = document["tiers"]
    named = tiers.items() if isinstance(tiers, dict) else [(tier["name"], tier) for tier in tiers]
    first, last = (document.get(new, document.get(old)) for new, old in _SPAN_FIELDS)
    span = None if last is None else (number(first or 0, "its start"), number(last, "its end"))
    return [
        Tier.of_rows(
            name,
            [
                (number(start, f"tier {name!r}"), number(end, f"tier {name!r}"), str(label))
                for start, end, label in tier["entries"]
            ],
            span=span,
        )
        for name, tier in named
        if tier.get("type", tier.get("class")) not in ("TextTier", "point")
    ]
