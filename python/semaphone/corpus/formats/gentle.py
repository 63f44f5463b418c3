"""Gentle's JSON, in which phones have only durations."""

import math
import re
from typing import Any

from semaphone.corpus.formats.fields import number
from semaphone.corpus.formats.tiers import Tier
from semaphone.phonology.phones import without_position

_CLOSING_MARKS = re.compile(r"[^\w\s]*(?=\s|$)")


def gentle_tiers(document: dict[str, Any]) -> list[Tier]:
    """Return words and phones. Words not found in the audio have no times."""
    words: list[tuple] = []
    phones = []
    for at, word in enumerate(document["words"], 1):
        where = f"word {at}"
        label = str(word.get("word") or word["alignedWord"])
        start = end = math.nan
        if word.get("start") is not None:
            reached = start = round(number(word["start"], where), 9)
            # Older versions give some words only a duration.
            end = (
                number(word["end"], where)
                if "end" in word
                else start + number(word["duration"], where)
            )
            end = round(end, 9)
            for phone in word.get("phones") or []:
                begin, reached = reached, round(reached + number(phone["duration"], where), 9)
                if end > start:
                    phones.append((begin, reached, without_position(phone["phone"])))
        marks = "endOffset" in word and _CLOSING_MARKS.match(
            document.get("transcript", ""), word["endOffset"]
        )
        words.append((start, end, label, word.get("case")))
        if marks and marks[0]:
            # The transcript's punctuation belongs in the context, though Gentle strips it.
            words.append((math.nan, math.nan, marks[0], None))
    return [Tier.of_rows("words", words, ["alignment_case"]), Tier.of_rows("phones", phones)]
