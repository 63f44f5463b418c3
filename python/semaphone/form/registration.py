"""Landmark registration (Ramsay and Silverman, 2005), with the phones' boundaries as landmarks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_columns
from semaphone.form.form import Form
from semaphone.form.measure_base import Measure

NO_PHONES = "no phones to register"
_SAME_TIME_S = 0.005
_MOST_FINE_STEPS = 100


def finer(measure: Any) -> Measure:
    """Return a measure with more steps, so that a short phone still has some to stretch."""
    steps = max(measure.steps, min(2 * measure.steps, _MOST_FINE_STEPS))
    return replace(measure, steps=steps, register_phones=False)


def phone_boundaries(tokens: pd.DataFrame, phones: pd.DataFrame | None) -> list[np.ndarray | None]:
    """Return the seconds into each token at which a phone follows another, or None if unknown."""
    if phones is None or phones.empty or "phone" in tokens:
        raise InputError(
            "The option register_phones (--register-phones) needs whole words without margins, and "
            "their phones: a corpus with a phone tier or, for measure, the table phones."
        )
    for table, what in ((tokens, "The token table"), (phones, "The phone table")):
        require_columns(table.columns, ["token_id", "start", "end"], what)
    starts, rows = phones["start"].to_numpy(float), phones.groupby("token_id").indices
    found: list[np.ndarray | None] = []
    for token, start, end in tokens[["token_id", "start", "end"]].itertuples(index=False):
        own = np.unique(starts[rows.get(token, [])])
        inside = own[(own > start + _SAME_TIME_S) & (own < end - _SAME_TIME_S)]
        found.append(inside - start if len(own) else None)
    return found


def registered(
    form: Form, measure: Any, tokens: pd.DataFrame, boundaries: list[np.ndarray | None]
) -> Form:
    """Warp what the `finer` measure gave, so that each of a token's phones gets an equal share."""
    fine, times = finer(measure), np.linspace(0, 1, measure.steps)
    values = np.full((*form.shape[:2], len(times)), np.nan, form.values.dtype)
    lengths, faults = (tokens["end"] - tokens["start"]).tolist(), form.faults
    last = len(form.times) - 1
    for row in np.flatnonzero(faults == ""):
        if (inner := boundaries[row]) is None:
            continue
        marks = np.clip([0, *(fine.normalized_time(at, lengths[row]) for at in inner), 1], 0, 1)
        places = last * np.interp(times, np.linspace(0, 1, len(marks)), marks)
        before = np.minimum(places.astype(int), last - 1)
        left, right = form.values[row][:, before], form.values[row][:, before + 1]
        between = left + (places - before) * (right - left)
        nearest = form.values[row][:, places.round().astype(int)]
        values[row] = np.where(np.isnan(between), nearest, between)
    faults = np.where([own is None for own in boundaries], NO_PHONES, faults)
    description = (
        f"{form.description} Time was then warped, phone by phone, to {len(times)} steps of which "
        "each of a token's phones has an equal share."
    )
    details = form.details.reindex(range(len(form))).assign(fault=faults)
    return replace(form, values=values, times=times, description=description, details=details)


def evenly_spaced(phones: pd.DataFrame) -> pd.DataFrame:
    """Return phones with the times that registration gives them."""
    own = phones.groupby("token_id")
    first = own["start"].transform("min")
    length = (own["end"].transform("max") - first) / own["start"].transform("size")
    start = first + length * (own["start"].rank(method="first") - 1)
    return phones.assign(start=start, end=start + length)
