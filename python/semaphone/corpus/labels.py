"""What a label on a word tier stands for: a word, silence, noise or unknown speech."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

SILENCES = frozenset(
    ("", "sil", "sp", "ns", "<eps>", "<p:>", "{pause}", "h#", "pau", "epi", "iver", "vocnoise")
) | {"{b_trans}", "{e_trans}", "<sil>", "<iver>", "<vocnoise>", "<noise>"}

# Buckeye's tags wrap speech that is laughed, cut off, drawn out or mispronounced.
_UNKNOWN = re.compile(
    r"spn|xxx+|[<\[{(]+(unk|oov|unknown|unintelligible|inaudible|bracketed|spoken_noise|usb|spn"
    r"|(cutoff|error|ext|hes|exclude|unknown)\b.*|(laugh|noise|vocnoise)-.*)[>\]})]+"
)
_NOISE = re.compile(r"!sil|<.*>|\[.*\]|\{.*\}|\+\+.*\+\+|\(\(.*\)\)")
_HESITATION = "[*]"  # from whisper-timestamped
_VARIANT_NUMBER = re.compile(r"(?<=\S)\(\d+\)$")
_SPELLED_SYLLABLE = re.compile(
    "[aeiouyæøœɑɐɒɔəɚɛɜɝɨɪɯʉʊʌʏıαεηιουω]+|[аеиоуыэюяіє\u3040-\u30ff\u3400-\u9fff\u1161-\u1175]"
)


class Kind(IntEnum):
    """The kinds of label."""

    WORD = 0
    UNKNOWN = 1
    NOISE = 2
    SILENCE = 3
    PUNCTUATION = 4
    OTHER_SPEAKER = 5


class Label(NamedTuple):
    """A label's kind, its text for contexts, its word for the token table, and its syllables."""

    kind: Kind
    written: str
    word: str
    syllables: int


@lru_cache(maxsize=2**17)
def describe_label(label: str) -> Label:
    """Classify a label, and spell it both ways."""
    written = " ".join(unicodedata.normalize("NFC", label).split())
    lower = written.lower()
    if lower == "iver" or lower.startswith("<iver"):
        kind = Kind.OTHER_SPEAKER
    elif lower in SILENCES or lower.startswith("<sil"):
        kind = Kind.SILENCE
    elif not has_letter_or_digit(lower) and lower != _HESITATION:
        kind = Kind.PUNCTUATION
    elif _UNKNOWN.fullmatch(lower.rstrip(".,?!")):
        kind = Kind.UNKNOWN
    elif _NOISE.fullmatch(lower.rstrip(".,?!")):
        kind = Kind.NOISE
    else:
        written = _VARIANT_NUMBER.sub("", written)
        word = plain_word(written)
        return Label(Kind.WORD, written, word, _spelled_syllables(word))
    return Label(kind, written, written, 0)


def plain_word(written: str) -> str:
    """Return a word in lower case, without surrounding punctuation."""
    word = unicodedata.normalize("NFC", written).lower().replace("\u2019", "'")
    marks = [mark for mark in word if unicodedata.category(mark)[0] in "PZC"]
    return word.strip("".join(marks) + "`´<>|~^+=♪")


def with_capitals(label: Label) -> str:
    """Return a label's word with the capitals that it was written with."""
    at = label.written.lower().replace("\u2019", "'").find(label.word)
    written = label.written[at : at + len(label.word)].replace("\u2019", "'")
    return written if written.lower() == label.word else label.word


def has_letter_or_digit(label: str) -> bool:
    """Tell a word from punctuation, in any script."""
    return any(map(str.isalnum, label))


def _spelled_syllables(word: str) -> int:
    letters = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
    return max(1, len(_SPELLED_SYLLABLE.findall(letters)))
