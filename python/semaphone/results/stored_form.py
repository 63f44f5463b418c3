"""A form's description as tables, so that a stored study's form knows what it is."""

from collections.abc import Mapping
from dataclasses import fields

import numpy as np
import pandas as pd

from semaphone.form.form import EMBEDDING, Form, identify

_ABOUT = [own.name for own in fields(Form) if own.type in (str, float)]


def form_tables(form: Form) -> dict[str, pd.DataFrame]:
    """Return the tables ``form_about``, ``form_channels``, ``form_steps`` and ``form_details``."""
    tables = {
        "form_about": pd.DataFrame([{name: getattr(form, name) for name in _ABOUT}]),
        "form_channels": form.channels,
        "form_steps": pd.DataFrame({"time": form.times}),
    }
    details = form.details.drop(columns="fault", errors="ignore")
    return tables | ({"form_details": details} if len(details.columns) else {})


def stored_form(values: np.ndarray, tables: Mapping[str, pd.DataFrame]) -> Form:
    """Return a study's forms, or some of them, with the description that its tables hold."""
    tokens = tables.get("tokens", ())
    whole = len(tokens) == len(values)
    return Form(
        np.asarray(values),
        channels=tables["form_channels"],
        times=tables["form_steps"]["time"].to_numpy(),
        ids=identify(tokens) if whole else pd.DataFrame(),
        details=tables.get("form_details", pd.DataFrame()) if whole else pd.DataFrame(),
        **tables["form_about"].iloc[0].to_dict(),
    )


def cell_table(form: Form) -> pd.DataFrame:
    """Return a row for each of a form's cells. ``band`` numbers the channels, and ``step`` time.

    An embedding has one channel here, the size of a difference over all of its own.
    """
    channels = form.channels
    if form.kind == EMBEDDING:
        channels = pd.DataFrame({"label": ["size"], "unit": form.unit})
    band, step = np.indices((len(channels), form.shape[2])).reshape(2, -1)
    channels = channels.reindex(columns=["label", "unit", "frequency_hz"]).iloc[band]
    cells = {"band": band, "step": step, "frequency_hz": channels["frequency_hz"].array}
    named = {"channel": channels["label"].array, "unit": channels["unit"].array}
    return pd.DataFrame(cells | {"time": form.times[step]} | named)


def cell_means(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's mean over the tokens that have it, and their share of all tokens."""
    measured = np.isfinite(values)
    counts = measured.sum(axis=0).ravel()
    sums = values.sum(axis=0, where=measured, dtype=float).ravel()
    return sums / np.where(counts, counts, np.nan), counts / len(values)
