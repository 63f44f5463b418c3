"""Formants on scales that take out the size of a speaker's vocal tract, or follow hearing."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from semaphone.errors import InputError
from semaphone.form.form import Form
from semaphone.form.measure_base import speaker_rows
from semaphone.phonology.phones import bare_phone, phone_classes

#: Each one's unit, and what the methods say of it.
NORMALIZATIONS = {
    "lobanov": ("SD", "Each formant was standardized (Lobanov, 1971)"),
    "nearey": ("log ratio", "Log formants were centred on their common mean (Nearey, 1978)"),
    "bark": ("Bark", "They were converted to Bark (Traunmüller, 1990)"),
}
_LEAST_VOWELS, _LEAST_QUALITIES = 10, 3


def only_vowels(tokens: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a table of phones that are vowels."""
    labels = tokens["phone"].dropna().unique().tolist()
    vowels = [x for x, kind in zip(labels, phone_classes(labels), strict=True) if kind == "vowel"]
    return tokens[tokens["phone"].isin(vowels)]


def normalized(
    form: Form,
    tokens: pd.DataFrame,
    method: str,
    reference: pd.DataFrame,
    midpoints: Callable[[pd.DataFrame], np.ndarray],
) -> Form:
    """Return formants in hertz on another scale.

    A speaker is known by the ``midpoints`` (tokens, formants) of their vowels in ``reference``.
    """
    unit, sentence = NORMALIZATIONS[method]
    hertz, details = form.values, form.details
    if method == "bark":
        values = 26.81 * hertz / (1960 + hertz) - 0.53
    else:
        vowels = _vowel_system(reference, tokens, method)
        measured, values = midpoints(vowels), np.full_like(hertz, np.nan)
        complete, theirs = np.isfinite(measured).all(axis=1), speaker_rows(vowels)
        for who, rows in speaker_rows(tokens).items():
            own = theirs.get(who, np.empty(0, int))
            if len(known := measured[own[complete[own]]]) >= _LEAST_VOWELS:
                values[rows] = _by_speaker(hertz[rows], known, method)
        lost = np.isnan(values).all(axis=(1, 2)) & (form.faults == "")
        details = details.assign(fault=np.where(lost, "too few vowels to normalize", form.faults))
        what = "vowels" if "phone" in vowels else "tokens"
        sentence += (
            f", by the midpoints of {len(vowels) / max(len(theirs), 1):.0f} {what} of each "
            "speaker, on average"
        )
    return replace(
        form,
        values=values,
        channels=form.channels.assign(unit=unit),
        description=f"{form.description} {sentence}.",
        details=details,
    )


def _by_speaker(hertz: np.ndarray, midpoints: np.ndarray, method: str) -> np.ndarray:
    if method == "nearey":
        return np.log(hertz) - np.log(midpoints).mean()
    return (hertz - midpoints.mean(axis=0)[:, None]) / midpoints.std(axis=0, ddof=1)[:, None]


def _vowel_system(reference: pd.DataFrame, tokens: pd.DataFrame, method: str) -> pd.DataFrame:
    """Return the reference's vowels, or refuse too few kinds: they would normalize themselves."""
    if "speaker" not in reference or "speaker" not in tokens:
        raise InputError(f"The normalization {method!r} needs the column 'speaker'.")
    if "phone" in reference:
        vowels = only_vowels(reference)
        reference = reference if vowels.empty else vowels  # Labels such as FLEECE.
    column = "phone" if "phone" in reference else "word"
    if column in reference and len(reference):
        kinds = {bare_phone(str(label)) for label in reference[column].dropna().unique()}
        if len(kinds) < _LEAST_QUALITIES:
            raise InputError(
                f"The normalization {method!r} needs each speaker's whole vowel system, and has "
                f"only {', '.join(sorted(kinds))}. Give the whole corpus, or in Python all the "
                "speakers' vowels as reference; or use hertz or 'bark'."
            )
    return reference
