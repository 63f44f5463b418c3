"""The JSON of Whisper, its API, whisper-timestamped and WhisperX."""

import math
from collections import defaultdict
from typing import Any

from semaphone.corpus.readers.fields import number
from semaphone.corpus.tiers import MalformedError, Tier


def whisper_tiers(document: dict[str, Any]) -> list[Tier]:
    """Return a word tier for each speaker. WhisperX's second list of the words is not repeated."""
    segments = document.get("segments") or []
    if not any(segment.get("words") for segment in segments):
        listed = document.get("word_segments") or document.get("words")
        if not listed and any(segment.get("text", "").strip() for segment in segments):
            raise MalformedError(
                "it has times for segments but none for words (Whisper's --word_timestamps True)"
            )
        segments = [{"words": listed or []}]
    rows = defaultdict(list)
    speaker = ""
    for at, segment in enumerate(segments, 1):
        where = f"segment {at}"
        untimed = [{"word": word} for word in segment.get("text", "").split()]
        for word in segment.get("words") or untimed:
            speaker = str(word.get("speaker") or segment.get("speaker") or speaker)
            start, end = (_optional(word.get(edge), where) for edge in ("start", "end"))
            scores = (word[key] for key in ("probability", "score", "confidence") if key in word)
            score = _optional(next(scores, None), where)
            label = str(word["word"] if "word" in word else word["text"])
            rows[speaker].append((start, end, label, None if math.isnan(score) else score))
    return [
        Tier.of_rows("words", own, ["confidence"], speaker=name) for name, own in rows.items()
    ] or [Tier.of_rows("words", [])]


def _optional(value: object, where: str) -> float:
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return math.nan if missing else number(value, where)
