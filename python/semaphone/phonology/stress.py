"""Lexical stress, and weak forms."""

from collections.abc import Sequence

from semaphone.phonology.phones import bare_phone, is_syllabic, without_position

_BY_DIGIT = {"1": "primary", "2": "secondary", "0": "unstressed"}
_BY_MARK = {"ˈ": "primary", "'": "primary", '"': "primary", "ˌ": "secondary", "%": "secondary"}
_REDUCED = {
    *("ah", "ax", "ax-h", "axr", "er", "ih", "ix", "uh", "el", "em", "en"),
    *("ə", "ɚ", "ɐ", "ɨ", "ɪ", "ᵻ", "ʊ", "@", "6"),
}


def stress_marks(phones: Sequence[str]) -> list[str | None]:
    """Return the stress that a word's labels give each syllabic phone, and None for the others.

    A word with no stress digit or mark at all gets None throughout.
    """
    found: list[str | None] = []
    pending, marked = None, False
    for phone in map(without_position, phones):
        is_marked = phone != bare_phone(phone)
        pending = (is_marked and (_BY_MARK.get(phone[0]) or _BY_DIGIT.get(phone[-1]))) or pending
        marked |= is_marked
        found.append((pending or "unstressed") if is_syllabic(phone) else None)
        pending = None if is_syllabic(phone) else pending
    return found if marked else [None] * len(found)


def has_full_vowel(phones: Sequence[str]) -> bool:
    """Tell whether a pronunciation has a stressed vowel or, without marks, an unreduced one."""
    if any(marks := stress_marks(phones)):
        return any(mark not in (None, "unstressed") for mark in marks)
    return any(is_syllabic(x) and bare_phone(x).lower() not in _REDUCED for x in phones)
