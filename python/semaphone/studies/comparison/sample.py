"""The tokens of a study, with their forms and meanings."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus import Corpus, set_aside
from semaphone.corpus.exclusions import TOO_SHORT, UNREADABLE, split_off
from semaphone.errors import InputError
from semaphone.form.pitch import pitch_contours
from semaphone.form.segments import RecordingError
from semaphone.form.spectrogram import (
    is_silent,
    recorded_bands,
    step_sizes_ms,
    time_normalized_spectrograms,
)
from semaphone.meaning.contextual import contextual_embeddings, word_surprisal
from semaphone.studies.comparison.method import SURPRISAL, Method

_TOKENS_FOR_PITCH_RANGE = 30
_LEAST_TOKENS = 4


@dataclass
class Record:
    """What a study left out, and what else its reader should know."""

    excluded: list[pd.DataFrame]
    notes: list[str] = field(default_factory=list)

    def keep(self, tokens: pd.DataFrame, kept: np.ndarray, reason: str) -> pd.DataFrame:
        """Return the kept tokens, and list the others with a reason."""
        if not kept.all():
            self.excluded.append(set_aside(tokens[~kept], reason))
        return tokens[kept]

    def long_enough(self, tokens: pd.DataFrame, method: Method) -> pd.DataFrame:
        """Return the tokens that are long enough to have a form."""
        return self.keep(tokens, step_sizes_ms(tokens, method.steps) > 0, TOO_SHORT)


@dataclass(frozen=True)
class Sample:
    """Tokens, with a form and perhaps an embedding for each. Only ``bands`` bands hold sound."""

    tokens: pd.DataFrame
    form: np.ndarray
    bands: int
    meaning: np.ndarray | None

    def forms_of(self, rows: np.ndarray) -> "Sample":
        """Return some tokens with their forms, and the bands that their own recordings hold."""
        tokens = self.tokens.iloc[rows].reset_index(drop=True)
        return Sample(tokens, self.form[rows], _bands(tokens, self.form), None)


def describe_source(source: str | Path | pd.DataFrame) -> str:
    """Return what messages and the manifest call a corpus."""
    return "the token table" if isinstance(source, pd.DataFrame) else str(source)


def voice_samples(corpus: Corpus, tokens: pd.DataFrame, method: Method) -> pd.DataFrame | None:
    """Return the tokens that give each speaker's pitch range, whichever words are compared."""
    if method.form != "pitch" or method.pitch_range:
        return None
    return corpus.sample_of_speakers(tokens["speaker"].unique(), _TOKENS_FOR_PITCH_RANGE)


def measure(
    tokens: pd.DataFrame,
    method: Method,
    record: Record,
    *,
    device: str | None,
    voices: pd.DataFrame | None = None,
    skip_bad: bool = False,
) -> Sample:
    """Compute forms and meanings, leaving out tokens that prove to have no form."""
    while True:
        try:
            form, faults = _forms(tokens, method, voices)
            break
        except RecordingError as error:  # Reading the corpus opened only the headers.
            message, path = error.args
            others = (tokens["audio"] != path).to_numpy()
            if not skip_bad or others.sum() < _LEAST_TOKENS:
                raise
            record.notes.append(f"A recording was left out. {message}")
            tokens = record.keep(tokens, others, UNREADABLE)
            voices = None if voices is None else voices[voices["audio"] != path]
    usable, left_out = split_off(tokens, faults)
    if not usable.all():
        if usable.sum() < _LEAST_TOKENS:
            reason, audio = left_out[["reason", "audio"]].iloc[0]
            raise InputError(
                f"{len(left_out)} of the {len(tokens)} tokens were left out ({reason}), for "
                f"example in {audio}. Check the audio and --channel."
            )
        form = form[usable]
        record.excluded.append(left_out)
    tokens = tokens[usable].reset_index(drop=True)

    if (bands := _bands(tokens, form)) < form.shape[1]:
        record.notes.append(
            "Some recordings are sampled below 16 kHz. Each pair's test and GAM use the bands that "
            f"all its recordings hold, and the other analyses the lowest {bands} of {method.bands}."
        )
    running: dict[str, Any] = {"model": method.model, "device": device}
    if SURPRISAL in (*method.covariates, *method.responses) and SURPRISAL not in tokens:
        tokens[SURPRISAL] = word_surprisal(tokens, **running)
    meaning = None
    if method.meaning:
        meaning = contextual_embeddings(
            tokens, window=method.window, layer=method.layer, precision=method.precision, **running
        )
    return Sample(tokens, form, bands, meaning)


def _forms(
    tokens: pd.DataFrame, method: Method, voices: pd.DataFrame | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the forms, and mark by reason those that cannot be used."""
    if method.form == "pitch":
        form = pitch_contours(
            tokens, steps=method.steps, pitch_range=method.pitch_range, reference=voices
        )
        return form, {"unvoiced": np.isnan(form[:, 0, 0])}
    form = time_normalized_spectrograms(tokens, steps=method.steps, bands=method.bands)
    # One sample that is no number would spoil the components that all pairs share.
    damaged = ~np.isfinite(form.sum(axis=(1, 2)))
    return form, {"silent audio": is_silent(form), "damaged audio": damaged}


def _bands(tokens: pd.DataFrame, form: np.ndarray) -> int:
    return recorded_bands(tokens, form.shape[1]) if form.shape[1] > 1 else 1
