"""Montreal Forced Aligner's CSV and JSON."""

import re
from pathlib import Path
from typing import Any

from semaphone.corpus.readers.fields import number
from semaphone.corpus.tiers import ALIGNMENT_LIMIT_MB, NoAlignmentError, Tier
from semaphone.runtime.cell_types import as_numbers
from semaphone.runtime.errors import InputError
from semaphone.runtime.tables import read_table
from semaphone.runtime.text_files import read_bytes


def is_mfa_csv(path: str | Path) -> bool:
    """Tell whether one of a table's first lines has the headings Begin, End and Label."""
    with Path(path).open("rb") as file:
        # Without its zero bytes, UTF-16 spells the headings as every other encoding does.
        head = file.read(4096).replace(b"\0", b"").lower().splitlines()
    return any({b"begin", b"end", b"label"} <= set(re.findall(rb"\w+", line)) for line in head)


def read_mfa_csv(path: str) -> list[Tier]:
    """Return a tier for each speaker and type in a table of Begin, End, Label, Type, Speaker."""
    if read_bytes(path, limit_mb=ALIGNMENT_LIMIT_MB) and not is_mfa_csv(path):
        raise NoAlignmentError(
            f"{path} is no alignment: it lacks the columns Begin, End and Label."
        )
    text = ["label", "type", "speaker"]
    table = read_table(path, required=["begin", "end", "label"], text=text, what="alignment")
    for name in ("begin", "end"):
        table[name] = as_numbers(table[name], path)
    table = table.assign(type=table.get("type", "words"), speaker=table.get("speaker", ""))
    table["type"], table["speaker"] = (
        table["type"].str.lower(),
        table["speaker"].str.normalize("NFC"),
    )
    unnamed = table["speaker"].eq("")
    if table["type"].eq("").any() or 0 < unnamed.sum() < len(table):
        raise InputError(f"{path} has a row that is cut short. Correct it, or export it again.")
    return [
        Tier(kind, rows["label"].tolist(), rows["begin"].tolist(), rows["end"].tolist(), speaker)
        for (speaker, kind), rows in table.groupby(["speaker", "type"], sort=False)
    ] or [Tier.of_rows("words", [])]


def mfa_json_tiers(document: dict[str, Any]) -> list[Tier]:
    """Return the interval tiers, which are keyed by name or, in the older layout, listed."""
    tiers = document["tiers"]
    named = tiers.items() if isinstance(tiers, dict) else [(tier["name"], tier) for tier in tiers]
    return [
        Tier.of_rows(
            name,
            [
                (number(start, f"tier {name!r}"), number(end, f"tier {name!r}"), str(label))
                for start, end, label in tier["entries"]
            ],
        )
        for name, tier in named
        if tier.get("type", tier.get("class")) not in ("TextTier", "point")
    ]
