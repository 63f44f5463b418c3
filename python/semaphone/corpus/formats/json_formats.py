"""Telling apart the aligners that write JSON."""

import json
import re
from dataclasses import replace

from semaphone.corpus.formats.gentle import gentle_tiers
from semaphone.corpus.formats.mfa import mfa_json_tiers
from semaphone.corpus.formats.tiers import (
    ALIGNMENT_LIMIT_MB,
    MalformedError,
    NoAlignmentError,
    Tier,
)
from semaphone.corpus.formats.whisper import transformers_tiers, whisper_cpp_tiers, whisper_tiers
from semaphone.corpus.labels import has_letter_or_digit
from semaphone.io.text_files import read_bytes

_GENTLE_FIELDS = frozenset(("case", "alignedWord", "phones"))
_BYTE = re.compile("[\udc80-\udcff]")


def read_json(path: str) -> list[Tier]:
    """Return the tiers of a file from Montreal Forced Aligner, Gentle, Whisper or WhisperX."""
    # JSON is always UTF-8, but whisper.cpp can cut a letter's bytes in two. They are kept as they
    # are until its pieces have been joined into words.
    content = read_bytes(path, limit_mb=ALIGNMENT_LIMIT_MB).decode("utf-8-sig", "surrogateescape")
    return [
        tier
        if "".join(tier.labels).isascii()
        else replace(tier, labels=[*map(_whole, tier.labels)])
        for tier in _tiers(content, path)
    ]


def _whole(label: str) -> str:
    """Return a label with its bytes made into letters. A stray byte on its own is no word."""
    text = label.encode(errors="surrogateescape" if _BYTE.search(label) else "replace")
    mended = text.decode(errors="replace")
    if _BYTE.search(label) and "\ufffd" in mended and has_letter_or_digit(mended):
        raise MalformedError(f"the word {mended.strip()!r} is not in UTF-8, as JSON must be")
    return mended


def _tiers(content: str, path: str) -> list[Tier]:
    try:
        document = json.loads(content)
    except RecursionError as error:
        raise MalformedError("it is nested past the limit of about 1,000 levels") from error
    except ValueError as error:
        raise MalformedError(f"it is not complete JSON in UTF-8 ({error})") from error
    keys = set(document) if isinstance(document, dict) else set()
    try:
        if "tiers" in keys:
            return mfa_json_tiers(document)
        if keys & {"segments", "word_segments"}:
            return whisper_tiers(document)
        if "transcription" in keys and isinstance(document["transcription"], list):
            return whisper_cpp_tiers(document)
        if {"text", "chunks"} <= keys:
            return transformers_tiers(document)
        if "words" in keys and isinstance(document["words"], list):
            gentle = any(_GENTLE_FIELDS.intersection(word) for word in document["words"])
            return gentle_tiers(document) if gentle else whisper_tiers(document)
    except KeyError as error:
        raise MalformedError(f"an entry lacks the field {error}") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise MalformedError(
            f"an entry is not laid out as its aligner does it ({error})"
        ) from error
    raise NoAlignmentError(
        f"{path} is no alignment from Montreal Forced Aligner, Gentle, Whisper or WhisperX."
    )
