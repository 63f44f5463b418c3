"""Telling apart the aligners that write JSON."""

import json

from semaphone.corpus.formats.gentle import gentle_tiers
from semaphone.corpus.formats.mfa import mfa_json_tiers
from semaphone.corpus.formats.tiers import (
    ALIGNMENT_LIMIT_MB,
    MalformedError,
    NoAlignmentError,
    Tier,
)
from semaphone.corpus.formats.whisper import transformers_tiers, whisper_cpp_tiers, whisper_tiers
from semaphone.io.text_files import read_text

_GENTLE_FIELDS = frozenset(("case", "alignedWord", "phones"))


def read_json(path: str) -> list[Tier]:
    """Return the tiers of a file from Montreal Forced Aligner, Gentle, Whisper or WhisperX."""
    content = read_text(path, limit_mb=ALIGNMENT_LIMIT_MB)
    try:
        document = json.loads(content)
    except RecursionError as error:
        raise MalformedError("it is nested past the limit of about 1,000 levels") from error
    except ValueError as error:
        raise MalformedError(f"it is not complete JSON ({error})") from error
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
