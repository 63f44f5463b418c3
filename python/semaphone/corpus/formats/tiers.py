"""Tiers, which every reader returns, and the choice of each speaker's words and phones."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from semaphone.corpus.labels import Kind, describe_label, has_letter_or_digit
from semaphone.errors import InputError

ALIGNMENT_LIMIT_MB = 256
_LONGEST_WORD_S = 2

# Each kind's usual names, the most telling first.
_USUAL_NAMES = {
    "word": ("words?|ort-mau", "ort|wrd|wd|wort|wörter|mots?|palabras?|woorden", "ortho"),
    "phone": ("phones?|mau", "phn|ph|phon|phonemes?|segments?|seg"),
}


class MalformedError(Exception):
    """Raised by a reader with the cause alone; the caller adds the file and the fix."""


class NoAlignmentError(InputError):
    """A sound JSON or CSV file that holds something other than an alignment."""


@dataclass(slots=True)
class Tier:
    """Labelled intervals in spoken order. Times are seconds, and NaN where a word has none.

    ``span`` is the start and end of the whole alignment, where its file states them.
    """

    name: str
    labels: list[str]
    starts: Sequence[float]
    ends: Sequence[float]
    speaker: str = ""
    channel: int = 0
    extras: dict[str, list[Any]] = field(default_factory=dict)
    span: tuple[float, float] | None = None

    @classmethod
    def of_rows(
        cls, name: str, rows: Sequence[Sequence[Any]], extras: Sequence[str] = (), **fields: Any
    ) -> "Tier":
        """Make a tier from rows of start, end, label and then a value for each of ``extras``."""
        columns = [list(column) for column in zip(*rows, strict=True)]
        starts, ends, labels, *more = columns or [[] for _ in range(3 + len(extras))]
        named = zip(extras, more, strict=True)
        given = {key: values for key, values in named if any(v is not None for v in values)}
        return cls(name, labels, starts, ends, extras=given, **fields)


@dataclass(slots=True)
class Voice:
    """One speaker's words and phones in one recording. ``speaker`` is "" where none is named."""

    speaker: str
    words: Tier
    phones: Tier | None


def choose_voices(
    tiers: list[Tier], path: object, word_tier: str | None, phone_tier: str | None
) -> list[Voice]:
    """Find each speaker's word and phone tier, by the given names or the usual ones."""
    words = _by_speaker(tiers, "word", word_tier, path)
    phones = _by_speaker(tiers, "phone", phone_tier, path)
    by_default = not words and not word_tier and len(tiers) == 1 and not phones
    if by_default:
        words = {tiers[0].speaker: tiers[0]}
    if not words:
        raise _tier_error(tiers, "word", f"no tier {word_tier!r}" if word_tier else "", path)
    for tier in [] if word_tier else words.values():
        if _holds_utterances(tier, named_for_words=not by_default):
            raise InputError(
                f"{path} has whole utterances on its tier {tier.name!r}, and no tier of words. "
                f"Its interval tiers are: {_listed(tiers)}. Align the words, or name the tier to "
                "use with the option word_tier (--word-tier)."
            )
    if phone_tier and not phones:
        raise _tier_error(tiers, "phone", f"no tier {phone_tier!r}", path)
    if len(words) == len(phones) == 1 and ("" in words or "" in phones):
        return [Voice(*words.popitem(), phones.popitem()[1])]
    return [Voice(speaker, tier, phones.get(speaker)) for speaker, tier in words.items()]


def _holds_utterances(tier: Tier, *, named_for_words: bool) -> bool:
    """Tell whether most of a tier's speech is in labels of several words, or in very long ones."""
    if named_for_words and "".join(tier.labels).count(" ") * 4 < len(tier.labels):
        return False
    spoken = [
        (sum(map(has_letter_or_digit, label.split())), end - start)
        for label, start, end in zip(tier.labels, tier.starts, tier.ends, strict=True)
        if describe_label(label).kind == Kind.WORD
    ]
    # A word may have two parts, as New York and much of Vietnamese do.
    most_parts, longest_s = (2, math.inf) if named_for_words else (1, _LONGEST_WORD_S)
    inside = sum(parts for parts, seconds in spoken if parts > most_parts or seconds > longest_s)
    return inside > sum(parts for parts, _ in spoken) / 2


def _by_speaker(tiers: list[Tier], kind: str, asked: str | None, path: object) -> dict[str, Tier]:
    names = [asked, *filter(None, map(str.strip, asked.split(",")))] if asked else [None]
    ranked: dict[str, list[tuple[int, Tier]]] = {}
    for tier in tiers:
        if match := next(filter(None, (_match(tier.name, kind, one) for one in names)), None):
            ranked.setdefault(tier.speaker or match[1], []).append((match[0], tier))
    chosen = {}
    for speaker, found in ranked.items():
        best = min(rank for rank, _ in found)
        rivals = [tier for rank, tier in found if rank == best]
        if len(rivals) > 1:
            raise _tier_error(tiers, kind, f"more than one {kind} tier for a speaker", path)
        chosen[speaker] = rivals[0]
    # "words" beside "target words" or "words-corrected" is one speaker's speech, not two.
    if len(chosen) > 1 and "" in chosen:
        return {
            speaker: tier
            for speaker, tier in chosen.items()
            if not speaker or tier.speaker or " - " in tier.name or "@" in tier.name
        }
    return chosen


@lru_cache(maxsize=4096)
def _match(name: str, kind: str, asked: str | None) -> tuple[int, str] | None:
    """Return how well a tier's name fits (0 is best) and the speaker that it names, if it fits."""
    name = name.strip().strip("\"'")
    if asked and name.casefold() == asked.strip().strip("\"'").casefold():
        usual = _match(name, kind, None)
        return -1, usual[1] if usual and (" - " in name or "@" in name) else ""
    for rank, names in enumerate([re.escape(asked)] if asked else _USUAL_NAMES[kind]):
        layouts = (
            f"(?:{names})()",
            rf"(.+?)\s+-\s+(?:{names})",
            rf"(?:{names})\s*@\s*(.+)",
            rf"(?!(?:ort|kan|kas|mas|trn)-mau$)(.+?)[-_:/ ]+(?:{names})",
            rf"(?!ort-)(?:{names})[-_:/ ]+(.+)",
        )
        for layout in layouts:
            if found := re.fullmatch(layout, name, re.IGNORECASE | re.DOTALL):
                return rank, found[1]
    return None


def _listed(tiers: list[Tier]) -> str:
    return ", ".join(repr(tier.name) for tier in tiers) or "none"


def _tier_error(tiers: list[Tier], kind: str, cause: str, path: object) -> InputError:
    return InputError(
        f"{path} has {cause or f'no tier with a usual name for {kind}s'}. "
        f"Its interval tiers are: {_listed(tiers)}. Name the right one with --{kind}-tier."
    )
