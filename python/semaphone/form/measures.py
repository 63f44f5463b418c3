"""The measures that Semaphone can take, by name."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus.exclusions import TOO_SHORT
from semaphone.errors import InputError, require_choice
from semaphone.form.form import Form, identify
from semaphone.form.formants import Formants
from semaphone.form.intensity import Intensity
from semaphone.form.layer import Layer
from semaphone.form.measure_base import Measure
from semaphone.form.moments import Moments
from semaphone.form.pitch import Pitch
from semaphone.form.registration import finer, phone_boundaries, registered
from semaphone.form.spectrogram import Spectrogram

MEASURES: dict[str, type[Measure]] = {
    "spectrogram": Spectrogram,
    "pitch": Pitch,
    "formants": Formants,
    "intensity": Intensity,
    "moments": Moments,
    "layer": Layer,
}


def choose_measure(name: str | Measure, **options: Any) -> Measure:
    """Return the named measure with these options, or say which one it does not have."""
    if isinstance(name, Measure):
        return replace(name, **options)
    require_choice(name, list(MEASURES), "The form")
    known = [field.name for field in fields(MEASURES[name])]
    if unknown := [option for option in options if option not in known]:
        raise InputError(
            f"The form {name!r} has no option {unknown[0]!r}. It has: {', '.join(known)}."
        )
    return MEASURES[name](**options)


def measure(
    tokens: pd.DataFrame,
    form: str | Measure = "spectrogram",
    *,
    reference: pd.DataFrame | None = None,
    phones: pd.DataFrame | None = None,
    jobs: int | None = None,
    device: str | None = None,
    **options: Any,
) -> Form:
    """Measure each token of a table.

    Args:
        tokens: A token table, with ``audio``, ``start`` and ``end``.
        form: ``"spectrogram"``, ``"pitch"``, ``"formants"``, ``"intensity"``, ``"moments"`` or
            ``"layer"``.
        reference: Tokens from which to learn about each speaker, such as a pitch range. By
            default, the tokens themselves.
        phones: The tokens' phones, as :func:`read_corpus` gives them with ``unit="phone"``, for
            ``register_phones=True``. That gives each phone of a word an equal share of the steps.
        jobs: The cores to use; by default all.
        device: The torch device of a measure that runs a model; by default the best available.
        **options: The measure's own, such as ``steps``.

    Returns:
        A :class:`Form` with a row for each token. One that could not be measured is all NaN, and
        ``faults`` says why.

    >>> sp.measure(tokens.head(3), "pitch", steps=20).shape
    (3, 1, 20)
    """
    chosen = choose_measure(form, **options)
    if chosen.register_phones:
        boundaries = phone_boundaries(tokens, phones)
        found = measure(tokens, finer(chosen), reference=reference, jobs=jobs, device=device)
        return registered(found, chosen, tokens, boundaries)
    if phones is not None:
        raise InputError("The phones serve only the option register_phones. Set it to true.")
    short = chosen.too_short(tokens)
    found = chosen(tokens[~short], reference=reference, jobs=jobs, device=device)
    if short.any():
        values = np.full((len(tokens), *found.shape[1:]), np.nan, found.values.dtype)
        values[~short] = found.values
        details = found.details.reindex(range(len(found))).assign(fault=found.faults)
        details = details.set_axis(np.flatnonzero(~short)).reindex(range(len(tokens)))
        found = replace(found, values=values, details=details.fillna({"fault": TOO_SHORT}))
    return replace(found, ids=identify(tokens))
