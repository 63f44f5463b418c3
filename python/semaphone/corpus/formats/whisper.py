"""The JSON of Whisper, its API, whisper-timestamped, WhisperX, whisper.cpp and transformers."""

import math
import re
from collections import defaultdict
from typing import Any, NamedTuple

from semaphone.corpus.formats.fields import number
from semaphone.corpus.formats.tiers import MalformedError, Tier
from semaphone.corpus.labels import has_letter_or_digit

# whisper.cpp lists its control tokens, such as [_BEG_] and [_TT_150], among those of speech.
_CONTROL_TOKEN = re.compile(r"\[_\w+\]|<\|.*\|>")
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words, and a dash needs none.
_OWN_WORD = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_DASH = re.compile(r"[\u2013\u2014\u2026]|--|\.\.\.")
_SPACED_SHARE = 0.25
_STRAY_SHARE = 0.1
_SEGMENT_SLACK_S = 0.1
_NO_WORD_TIMES = "it has times for segments but none for words ({})"


class _Piece(NamedTuple):
    """A word or a part of one. What is not known is NaN."""

    start: float
    end: float
    text: str
    score: float
    speaker: str


def whisper_tiers(document: dict[str, Any]) -> list[Tier]:
    """Return a word tier for each speaker. WhisperX's second list of the words is not repeated."""
    segments = document.get("segments") or []
    if not any(segment.get("words") for segment in segments):
        listed = document.get("word_segments") or document.get("words")
        if not listed and any(segment.get("text", "").strip() for segment in segments):
            raise MalformedError(_NO_WORD_TIMES.format("Whisper's --word_timestamps True"))
        segments = [{"words": listed or []}]
    pieces: list[list[_Piece]] = []
    speaker = ""
    for at, segment in enumerate(segments, 1):
        where = f"segment {at}"
        untimed = [{"word": f" {word}"} for word in segment.get("text", "").split()]
        pieces.append([])
        for word in segment.get("words") or untimed:
            speaker = str(word.get("speaker") or segment.get("speaker") or speaker)
            start, end = (_optional(word.get(edge), where) for edge in ("start", "end"))
            scores = (word[key] for key in ("probability", "score", "confidence") if key in word)
            score = _optional(next(scores, None), where)
            label = str(word["word"] if "word" in word else word["text"])
            pieces[-1].append(_Piece(start, end, label, score, speaker))
    # Whisper starts each word with a space. WhisperX and the API start none so.
    timed = [one.text for own in pieces for one in own if one.end >= one.start]
    spaced = [text[0].isspace() for text in timed if has_letter_or_digit(text)]
    if spaced and sum(spaced) >= _SPACED_SHARE * len(spaced):
        pieces = list(map(_joined, pieces))
    stated = document.get("duration")
    span = None if stated is None else (0.0, number(stated, "its duration"))
    return _tiers([one for own in pieces for one in own], span)


def whisper_cpp_tiers(document: dict[str, Any]) -> list[Tier]:
    """Join whisper.cpp's tokens, or its segments of a word or less, into words."""
    pieces, strays, speaker = [], 0, ""
    for at, segment in enumerate(document["transcription"], 1):
        # With --diarize, a segment's speaker is its louder channel, and "?" where neither is.
        channel = segment.get("speaker")
        speaker = f"SPEAKER_0{channel}" if channel in ("0", "1") else speaker
        first, last = _offsets(segment, at)
        tokens = segment.get("tokens", [])
        for token in tokens if any("offsets" in one for one in tokens) else [segment]:
            text, (start, end) = token["text"], _offsets(token, at)
            if not text or _CONTROL_TOKEN.fullmatch(text.strip()):
                continue
            if len(text.split()) > 1:
                raise MalformedError(_NO_WORD_TIMES.format("whisper.cpp's --output-json-full"))
            if end < first - _SEGMENT_SLACK_S or start > last + _SEGMENT_SLACK_S:
                start, end, strays = math.nan, math.nan, strays + has_letter_or_digit(text)
            score = _optional(token.get("p"), f"segment {at}")
            pieces.append(_Piece(start, end, text, score, speaker))
    if strays > _STRAY_SHARE * len(pieces):
        raise MalformedError(
            "its tokens lie outside their segments, as they do when whisper.cpp runs with --vad "
            "and times them without the silences"
        )
    return _tiers(_joined(pieces), None)


def _offsets(entry: dict[str, Any], at: int) -> tuple[float, float]:
    given = entry.get("offsets", {})
    start, end = (_optional(given.get(edge), f"segment {at}") / 1000 for edge in ("from", "to"))
    return start, end


def _joined(pieces: list[_Piece]) -> list[_Piece]:
    """Join each piece without a leading space to the word before it.

    A word has times only if all its pieces have. Punctuation after it stays apart, since a full
    stop's time is the pause that follows.
    """
    runs: list[list[_Piece]] = []
    for one in pieces:
        apart = not runs or one.text[:1].isspace() or _OWN_WORD.match(one.text)
        if apart or _DASH.match(one.text) or _DASH.search(runs[-1][-1].text):
            runs.append([])
        runs[-1].append(one)
    words = []
    for run in runs:
        spoken = [at for at, one in enumerate(run) if has_letter_or_digit(one.text)]
        if spoken:
            timed = all(run[at].end >= run[at].start for at in spoken)
            word = run[spoken[0]]._replace(
                end=run[spoken[-1]].end if timed else math.nan,
                text="".join(one.text for one in run[: spoken[-1] + 1]),
                score=min(run[at].score for at in spoken),
            )
            # An apostrophe is part of the word, as in boys'.
            marks = "".join(one.text for one in run[spoken[-1] + 1 :])
            if marks.startswith(("'", "\u2019")):
                word, marks = word._replace(text=word.text + marks), ""
            run = [word, *[_Piece(math.nan, math.nan, marks, math.nan, word.speaker)] * bool(marks)]
        words += run
    return words


def _tiers(words: list[_Piece], span: tuple[float, float] | None) -> list[Tier]:
    rows = defaultdict(list)
    for start, end, text, score, speaker in words:
        rows[speaker].append((start, end, text, None if math.isnan(score) else score))
    return [
        Tier.of_rows("words", own, ["confidence"], speaker=name, span=span)
        for name, own in rows.items()
    ] or [Tier.of_rows("words", [])]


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
