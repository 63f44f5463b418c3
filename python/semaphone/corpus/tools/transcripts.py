"""What there is to align in a recording: one transcript, or each speaker's timed utterances."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise

from semaphone.corpus.formats.alignment import READERS, naming_file
from semaphone.corpus.formats.tiers import Tier
from semaphone.corpus.labels import Kind, Label, describe_label
from semaphone.errors import InputError
from semaphone.io.audio import END_TOLERANCE_S
from semaphone.io.text_files import read_text

PLAIN_SUFFIXES, TIMED_SUFFIXES = (".lab", ".txt"), (".textgrid", ".eaf")

_USUAL = r"(?:utterances?|utt|sentences?|transcript(?:ion)?|orthography|text|tx|speech)"
_USUAL_NAME = re.compile(rf"(?:(.+?)\s*[-_]\s*)?{_USUAL}(?:\s*[-_@]\s*(.+))?", re.IGNORECASE)
_COMMENT = re.compile(r"\[[^]]*\]|\{[^}]*\}|<[^>]*>|\(\([^)]*\)\)")
# Boundaries set by hand often cut into the first or last sound.
_SLACK_S = 0.1


@dataclass(frozen=True)
class Utterance:
    """Words, and the stretch of the recording that holds them. ``speaker`` may be unnamed."""

    speaker: str
    start: float
    end: float
    words: tuple[Label, ...]


def read_plain(path: str, duration: float) -> list[Utterance]:
    """Return a .lab or .txt file as one utterance."""
    if not (words := _words(read_text(path, limit_mb=1))):
        raise InputError(f"{path} holds no words.")
    return [Utterance("", 0.0, duration, words)]


def read_tiers(path: str) -> list[Tier]:
    """Return the tiers of a TextGrid or ELAN file that hold any words."""
    with naming_file(path):
        tiers = READERS["." + path.rpartition(".")[2].lower()](path)
    return [tier for tier in tiers if any(map(_words, tier.labels))]


def is_named(tier: Tier, pattern: str) -> bool:
    """Tell whether a name, in any letter case and perhaps with *, is a tier's."""
    name, pattern = tier.name.strip().casefold(), pattern.strip().casefold()
    return name == pattern or fnmatchcase(name, pattern)


def timed_utterances(
    path: str, tiers: list[Tier], asked: Sequence[str], duration: float
) -> list[Utterance]:
    """Return the utterances of the tiers that were ``asked`` for, or that plainly hold speech."""
    chosen = _speech_tiers(path, tiers, asked)
    speakers = [_speaker(tier, by_name=len(chosen) > 1 or len(asked) > 1) for tier in chosen]
    if len(set(speakers)) < len(speakers):
        raise _tier_error(path, "several tiers of one speaker", tiers)
    utterances = []
    for speaker, tier in zip(speakers, chosen, strict=True):
        rows = zip(tier.starts, tier.ends, map(_words, tier.labels), strict=True)
        spoken = sorted(row for row in rows if row[2])
        if not all(0 <= start < min(end, duration + END_TOLERANCE_S) for start, end, _ in spoken):
            raise InputError(
                f"The tier {tier.name!r} of {path} has utterances without times, or beyond the "
                f"recording's {duration:.1f} s. Check that the two belong together."
            )
        # Neighbours share the pause between them, so that their words cannot overlap.
        limits = [(one[1] + after[0]) / 2 for one, after in pairwise(spoken)]
        for (start, end, words), low, high in zip(
            spoken, [0.0, *limits], [*limits, duration], strict=True
        ):
            first, last = max(low, start - _SLACK_S), min(high, end + _SLACK_S, duration)
            utterances.append(Utterance(speaker, round(first, 6), round(last, 6), words))
    return utterances


def _speech_tiers(path: str, tiers: list[Tier], asked: Sequence[str]) -> list[Tier]:
    if not tiers:
        raise InputError(f"{path} holds no words.")
    if asked:
        if named := [tier for tier in tiers if any(is_named(tier, name) for name in asked)]:
            return named
        raise _tier_error(path, "none of the tiers that you named", tiers)
    if usual := [tier for tier in tiers if _USUAL_NAME.fullmatch(tier.name.strip())]:
        return usual
    # Otherwise a tier of notes or translations could pass for a speaker.
    if len(tiers) == 1 or len({tier.speaker for tier in tiers} - {""}) == len(tiers):
        return tiers
    raise _tier_error(path, "several tiers that may be speech", tiers)


def _speaker(tier: Tier, by_name: bool) -> str:
    """A lone tier's name, such as ELAN's "default", is no speaker."""
    if usual := _USUAL_NAME.fullmatch(tier.name.strip()):
        return tier.speaker or usual[1] or usual[2] or ""
    return tier.speaker or (tier.name.strip() if by_name else "")


def _tier_error(path: str, cause: str, tiers: list[Tier]) -> InputError:
    return InputError(
        f"{path} has {cause}. Its tiers are {', '.join(repr(tier.name) for tier in tiers)}. Name "
        "each speaker's tier of utterances with the option tiers (--tier)."
    )


def _words(text: str) -> tuple[Label, ...]:
    written = _COMMENT.sub(" ", text).replace("--", "— ").replace("—", "— ").split()
    return tuple(label for label in map(describe_label, written) if label.kind == Kind.WORD)
