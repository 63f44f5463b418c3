"""What the usual names of folders, files and tiers stand for."""

import re
from functools import lru_cache

_NUMBER = r"[-_ ]?\d+"
_PERSON = "speaker|spkr?|talker|subject|subj|sub|participant|informant|pp|vp"
_ID = rf"(?:{_PERSON}|sp|[spfm]){_NUMBER}"
_OCCASIONS = (
    "session|sess|ses|day|visit|week|wave|take|block|run|round|part|list|task|chapter|rec|recording"
)
_TASKS = (
    "read|reading|story|passage|sentences|words|wordlist|spontaneous|spont|interview|conversation"
    "|clear|casual|careful|pre|post|pretest|posttest|before|after|morning|evening"
)

_SESSION = re.compile(
    rf"(?:{_OCCASIONS})(?:{_NUMBER}|[-_ ]?[abc]|[-_ ].+)|(?:{_TASKS})(?:{_NUMBER})?"
    r"|(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d",
    re.IGNORECASE,
)
# Each group may number its speakers from 1.
_GROUP = re.compile(
    r"(?:fe)?males?|(?:wo)?men|young(?:er)?|old(?:er)?|adults?|children|(?:non[-_]?)?natives?"
    r"|controls?|patients?|l[12]|group[-_ ]?\w{1,2}",
    re.IGNORECASE,
)
# The splits of machine learning, and TIMIT's dialect regions.
_SPLIT = re.compile(r"(?:train|dev|test)(?:[-_].*)?|dr\d", re.IGNORECASE)
_SPEAKER_ID = re.compile(_ID, re.IGNORECASE)
# A bare letter counts only at the start. Buckeye's s0101a is speaker s01.
_ID_IN_NAME = (
    re.compile(rf"(?<![a-z\d])(?:{_PERSON}){_NUMBER}", re.IGNORECASE),
    re.compile(rf"^s\d\d(?=\d\d[ab]$)|^{_ID}(?!\d|.*[-_ ]{_ID})", re.IGNORECASE),
)
_PLACE_IN_RECORDING = re.compile(
    r"[a-z]|\d|left|right|(?:speaker|spkr?|talker|sp|s|p|person|voice|channel|chan|ch|tier)"
    r"[-_ ]?(?:\d{1,2}|[a-z](?<![a-z]{2}))|speaker[a-z]?|[^\W\d_]+ \d",
    re.IGNORECASE,
)
# The capitals are CHAT's codes.
_PART_IN_RECORDING = re.compile(
    r"(?i:interviewer|interviewee|participant|subject|informant|experimenter|child|mother|father"
    r"|caller|callee|agent|giver|follower|director|matcher)|CHI|MOT|FAT|INV|PAR"
)


@lru_cache(maxsize=4096)
def is_session(name: str) -> bool:
    """Tell a name such as day2, 2024-05-17 or story."""
    return bool(_SESSION.fullmatch(name))


def is_group(name: str) -> bool:
    """Tell a name such as female or controls."""
    return bool(_GROUP.fullmatch(name))


@lru_cache(maxsize=4096)
def may_be_person(name: str) -> bool:
    """Tell whether a folder could be one speaker's."""
    return not (is_session(name) or is_group(name) or _SPLIT.fullmatch(name))


def is_speaker_id(name: str) -> bool:
    """Tell a name such as s01 or participant_3."""
    return bool(_SPEAKER_ID.fullmatch(name))


def speaker_id_in(stem: str) -> str | None:
    """Return the speaker's id in a file's name, as s1 in s1_read."""
    return next((found[0] for usual in _ID_IN_NAME if (found := usual.search(stem))), None)


def is_numbering(label: str) -> bool:
    """Tell a tier's speaker such as A, Speaker 1 or, in any language, Sprecher 1."""
    return bool(_PLACE_IN_RECORDING.fullmatch(label))


def is_part(label: str) -> bool:
    """Tell a tier's speaker such as interviewer or CHI."""
    return bool(_PART_IN_RECORDING.fullmatch(label))


def is_diarized(label: str) -> bool:
    """Tell the labels that diarization gives afresh in each recording."""
    return bool(re.fullmatch(r"SPEAKER_\d+", label))
