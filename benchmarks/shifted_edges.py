"""Fake pairs in which the aligner has placed one group's edges differently."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from fake_pairs import Rng, Sample, at_random

import semaphone as sp

SHIFTS = [(edge, ms) for edge in ("start", "end") for ms in (-25, -10, -5, 5, 10, 25)]
_LEAST_S, _MOST_TOKENS = 0.05, 400


def with_shifts(word: Sample, form: str = "spectrogram") -> Sample:
    """Measure some of a word's tokens again for each shift, and keep those in `shifted`."""
    tokens = word.tokens
    lengths = tokens["audio"].astype(str).map(lambda path: sp.audio_info(path).duration)
    room = (tokens["start"] > 0.03) & (tokens["end"] < lengths - 0.03)
    word = word.take(np.flatnonzero(room & (tokens["duration"] >= _LEAST_S))[:_MOST_TOKENS])
    moved = [word.tokens.assign(**{edge: word.tokens[edge] + ms / 1000}) for edge, ms in SHIFTS]
    values = sp.measure(pd.concat(moved, ignore_index=True), form).values
    word.shifted = dict(zip(SHIFTS, np.split(values, len(SHIFTS)), strict=True))
    return word


def shifted(edge: str, ms: int) -> Callable[[Sample, Rng], Sample]:
    def scenario(word: Sample, rng: Rng) -> Sample:
        rows = rng.permutation(len(word.form))[: rng.choice([100, 200, 400])]
        sample = at_random(word.take(rows), rng)
        second, tokens = sample.second, sample.tokens
        sample.form = np.where(second[:, None, None], word.shifted[edge, ms][rows], sample.form)
        tokens[edge] += second * ms / 1000
        tokens["duration"] = tokens["end"] - tokens["start"]
        return sample

    return scenario
