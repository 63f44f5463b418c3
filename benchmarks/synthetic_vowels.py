"""Vowels with known formant tracks, from Praat's KlattGrid and measurements of real speakers."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from parselmouth.praat import call

MARGIN_S = 0.05
#: Where Hillenbrand et al. (1995) measured, in normalized time.
POINTS = np.linspace(0.1, 0.8, 8)


def klatt_vowel(
    tracks: np.ndarray, pitch_hz: float, spacing_hz: float, duration: float
) -> np.ndarray:
    """Return 16 kHz samples with F1 to F3 of ``tracks`` at POINTS, and a margin on both sides.

    The higher formants are those of a tube whose resonances lie ``spacing_hz`` apart.
    """
    total = duration + 2 * MARGIN_S
    grid = call("Create KlattGrid", "vowel", 0, total, 12, 0, 0, 0, 0, 0, 0)
    call(grid, "Add pitch point", 0, 1.08 * pitch_hz)
    call(grid, "Add pitch point", total, 0.92 * pitch_hz)
    call(grid, "Add voicing amplitude point", 0, 90)
    fourth = max(3.5 * spacing_hz, tracks[2].max() + 0.4 * spacing_hz)
    higher = np.repeat(fourth + spacing_hz * np.arange(9)[:, None], len(POINTS), axis=1)
    for number, track in enumerate([*tracks, *higher], 1):
        for point, hertz in zip(POINTS, track, strict=True):
            time = MARGIN_S + point * duration
            call(grid, "Add oral formant frequency point", number, time, float(hertz))
        call(grid, "Add oral formant bandwidth point", number, 0, 50 + 0.04 * track.mean())
    return call(grid, "To Sound").resample(16000).values[0]


def synthesize(
    measured: pd.DataFrame, folder: Path, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a token table for rows of Hillenbrand et al.'s table, and their (tokens, 3, 8) tracks.

    White noise lies 30 dB below each vowel.
    """
    rng = np.random.default_rng(seed)
    columns = [f"f{formant}_{point}" for formant in (1, 2, 3) for point in range(1, 9)]
    truth = measured[columns].to_numpy(float).reshape(-1, 3, 8)
    rows = []
    for number, (vowel, tracks) in enumerate(zip(measured.itertuples(), truth, strict=True)):
        samples = klatt_vowel(tracks, vowel.f0, vowel.spacing, vowel.dur / 1000)
        samples = 0.1 * (samples / samples.std() + rng.normal(0, 10 ** (-30 / 20), len(samples)))
        soundfile.write(path := folder / f"{number}.wav", samples, 16000)
        rows.append((str(path), MARGIN_S, MARGIN_S + vowel.dur / 1000, vowel.speaker, vowel.vowel))
    return pd.DataFrame(rows, columns=["audio", "start", "end", "speaker", "word"]), truth


def hillenbrand_sample(table: Path, each: int, seed: int = 0) -> pd.DataFrame:
    """Return ``each`` complete vowels of men, of women and of children, with their ``group``."""
    measured = pd.read_csv(table).dropna()
    measured["spacing"] = measured.groupby("speaker")["f3"].transform("median") / 2.5
    names = {"m": "men", "w": "women", "b": "children", "g": "children"}
    measured["group"] = measured["speaker"].str[0].map(names)
    return measured.groupby("group").sample(each, random_state=seed)
