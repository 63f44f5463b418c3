"""What the aligned phones say about a token: its pronunciation and its lexical stress."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from semaphone.errors import InputError
from semaphone.phonology.dictionary import Pronunciations
from semaphone.phonology.phones import is_syllabic, without_position
from semaphone.phonology.stress import stress_marks


def pronunciations(tokens: pd.DataFrame, phones: pd.DataFrame) -> pd.Series:
    """Return the phones of each token's word, with spaces between them."""
    if phones.empty:
        raise InputError(
            "The corpus has no phones. Give a folder whose alignments have a phone tier."
        )
    said: dict[str, list[str]] = {}
    ordered = phones.dropna(subset="phone").sort_values("start", kind="stable")
    labels = {phone: without_position(phone) for phone in ordered["phone"].unique()}
    for token, phone in zip(ordered["token_id"].tolist(), ordered["phone"].tolist(), strict=True):
        said.setdefault(token, []).append(labels[phone])
    joined = {token: " ".join(own) for token, own in said.items()}
    return tokens["token_id"].astype("str").map(joined).astype("str")


def has_stress_marks(said: pd.Series) -> bool:
    """Tell whether any of these pronunciations marks its stress."""
    return any(any(stress_marks(phones.split())) for phones in said.dropna().unique())


def lexical_stress(
    tokens: pd.DataFrame, said: pd.Series, dictionary: Pronunciations | None
) -> list[str | None]:
    """Return a vowel's stress, or that of each syllable of a word, as in "primary unstressed".

    It comes from the aligned phones, or else from a dictionary's entry with as many syllables.
    """

    @cache
    def of_phones(word: str, phones: str) -> Sequence[str | None]:
        own = phones.split()
        marks, nuclei = stress_marks(own), [is_syllabic(phone) for phone in own]
        if dictionary is None:  # A word that lacks the marks which others have is unstressed.
            return [x or "unstressed" if y else None for x, y in zip(marks, nuclei, strict=True)]
        for entry in dictionary.get(word, ()):
            if len(listed := [*filter(None, stress_marks(entry))]) == sum(nuclei):
                return [listed.pop(0) if nucleus else None for nucleus in nuclei]
        return marks

    found = map(of_phones, tokens["word"], said.fillna(""))
    if "phone" not in tokens:
        return [" ".join(filter(None, marks)) or None for marks in found]
    if "position" not in tokens:
        raise InputError("A phone's stress needs the column position, its number in the word.")
    places = zip(found, tokens["position"].astype(int), strict=True)
    return [marks[place - 1] if place <= len(marks) else None for marks, place in places]
