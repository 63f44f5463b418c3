"""Forms without gaps, and the principal components of forms and meanings that all pairs share."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from semaphone.execution.stages import run_once
from semaphone.form.form import EMBEDDING, SURFACE, TRACKS, Form
from semaphone.stats.components import Components, principal_components
from semaphone.studies.comparison.record import Record
from semaphone.studies.comparison.sample import shared_channels

# An embedding's channels are reduced first, so that its cells stay about a spectrogram's in number.
_MOST_CELLS = 1500


@dataclass(frozen=True)
class Spaces:
    """Components of forms, and of meanings. The forms' are over the ``channels`` marked."""

    form: Components
    meaning: Components | None
    channels: np.ndarray

    def take(self, rows: np.ndarray) -> "Spaces":
        """Return the scores of some tokens."""
        form, meaning = self.form, self.meaning
        own = meaning and replace(meaning, scores=meaning.scores[rows])
        return Spaces(replace(form, scores=form.scores[rows]), own, self.channels)

    def table(self) -> pd.DataFrame:
        """Return how many components each space has, and their share of its variance."""
        spaces = {"form": self.form, "meaning": self.meaning}
        rows = [(name, len(x.explained), x.explained.sum()) for name, x in spaces.items() if x]
        return pd.DataFrame(rows, columns=["space", "components", "variance_share"])


def find_spaces(form: Form, meaning: np.ndarray | None, count: int, record: Record) -> Spaces:
    """Return the first components of the study's forms and meanings."""
    values, channels = without_gaps(form)
    forms = run_once(_form_components, values, form.kind, count, label="Components of forms")
    if meaning is not None and not np.ptp(meaning, axis=0).any():
        record.notes.append("All tokens have the same embedding, so meaning was not analysed.")
        meaning = None
    if meaning is None:
        return Spaces(forms, None, channels)
    meanings = run_once(principal_components, meaning, count, label="Components of meanings")
    return Spaces(forms, meanings, channels)


def without_gaps(form: Form) -> tuple[np.ndarray, np.ndarray]:
    """Return values for the descriptive analyses that need every cell, and the channels kept.

    A surface keeps the channels that all tokens have. Elsewhere a gap is bridged by a line and held
    level at the edges, and a channel that a token lacks is the other tokens' mean.
    """
    measured = form.measured
    if measured.all():
        return form.values, np.ones(form.shape[1], bool)
    kept = np.asarray(shared_channels(form) if form.kind == SURFACE else measured.any(axis=(0, 2)))
    values, measured = form.values[:, kept], measured[:, kept]
    some, steps = np.asarray(measured.any(axis=2)), np.arange(form.shape[2])
    for token, channel in np.argwhere(some & ~measured.all(axis=2)):
        known = measured[token, channel]
        values[token, channel] = np.interp(steps, steps[known], values[token, channel, known])
    for channel in np.flatnonzero(~some.all(axis=0)):
        values[~some[:, channel], channel] = values[some[:, channel], channel].mean(axis=0)
    return values, kept


def _form_components(values: np.ndarray, kind: str, count: int) -> Components:
    """Return components whose axes and mean are in the form's own channels and units."""
    _, channels, steps = values.shape
    if kind == TRACKS and channels > 1:  # No unit may outweigh another.
        spread = values.std(axis=(0, 2), dtype=float)
        back = np.diag(np.where(spread > 0, spread, 1))
    elif kind == EMBEDDING and channels * steps > _MOST_CELLS:
        frames = values.transpose(0, 2, 1).reshape(-1, channels)
        back = principal_components(frames, max(count, _MOST_CELLS // steps)).axes
    else:
        return principal_components(values, count)
    found = principal_components(np.linalg.pinv(back).T.astype(values.dtype) @ values, count)
    axes = back.T @ found.axes.reshape(len(found.axes), len(back), steps)
    mean = values.mean(axis=0, dtype=float).ravel()
    return replace(found, axes=axes.reshape(len(axes), -1), mean=mean)
