"""The JSON of Whisper, its API, whisper-timestamped, WhisperX, whisper.cpp and transformers."""

import math
import re
from collections import defaultdict
from typing import Any

from semaphone.corpus.formats.fields import number
from semaphone.corpus.formats.tiers import MalformedError, Tier
from semaphone.corpus.labels import has_letter_or_digit

# whisper.cpp lists its control tokens, such as [_BEG_] and [_TT_150], among those of speech.
_CONTROL_TOKEN = re.compile(r"\[_\w+\]|<\|.*\|>")
_UNSPACED_SCRIPT = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_NO_WORD_TIMES = "it has times for segments but none for words ({})"


def whisper_tiers(document: dict[str, Any]) -> list[Tier]:
    """Return a word tier for each speaker. WhisperX's second list of the words is not repeated."""
    segments = document.get("segments") or []
    if not any(segment.get("words") for segment in segments):
        listed = document.get("word_segments") or document.get("words")
        if not listed and any(segment.get("text", "").strip() for segment in segments):
            raise MalformedError(_NO_WORD_TIMES.format("Whisper's --word_timestamps True"))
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


def whisper_cpp_tiers(document: dict[str, Any]) -> list[Tier]:
    """Join whisper.cpp's tokens, or its segments of a word or less, into words."""
    words: list[dict[str, Any]] = []
    for at, segment in enumerate(document["transcription"], 1):
        # With --diarize, a segment's speaker is its louder channel, and "?" where neither is.
        channel = segment.get("speaker")
        speaker = f"SPEAKER_0{channel}" if channel in ("0", "1") else None
        tokens = [token for token in segment.get("tokens", []) if "offsets" in token]
        for piece in tokens or [segment]:
            text = piece["text"]
            if not text.strip() or _CONTROL_TOKEN.fullmatch(text.strip()):
                continue
            if len(text.split()) > 1:
                raise MalformedError(_NO_WORD_TIMES.format("whisper.cpp's --output-json-full"))
            start, end = (
                number(piece["offsets"][edge], f"segment {at}") / 1000 for edge in ("from", "to")
            )
            if not words or text[0].isspace() or _UNSPACED_SCRIPT.match(text):
                words.append({"word": "", "start": start, "end": end, "speaker": speaker})
            word = words[-1]
            # A full stop's token takes up the pause after the word.
            if has_letter_or_digit(text):
                word["start"] = word["start"] if has_letter_or_digit(word["word"]) else start
                word["end"] = end
                if "p" in piece:
                    word["probability"] = min(piece["p"], word.get("probability", 1))
            word["word"] += text
    return whisper_tiers({"words": words})


def transformers_tiers(document: dict[str, Any]) -> list[Tier]:
    """Return the words of the speech recognition pipeline of transformers."""
    words = [
        dict(zip(("word", "start", "end"), (chunk["text"], *chunk["timestamp"]), strict=True))
        for chunk in document["chunks"]
    ]
    if any(len(word["word"].split()) > 2 for word in words):
        raise MalformedError(_NO_WORD_TIMES.format("return_timestamps='word'"))
    return whisper_tiers({"words": words})


def _optional(value: object, where: str) -> float:
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return math.nan if missing else number(value, where)
