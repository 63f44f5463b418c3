"""Formants, intensity, moments and a speech model's layer, beside fasttrackpy, Praat and a loop.

Times are processor time on one thread. Name parts to run only those, as in `measures.py formants`.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
from harness import shared, show_ratio, show_skipped
from peers import plain_states, praat_intensity, praat_moments
from real_speech import as_wav
from scipy.signal.windows import dpss
from synthetic_vowels import POINTS, hillenbrand_sample, synthesize
from threadpoolctl import threadpool_limits

import semaphone as sp
from semaphone.form.layer import Layer

VOWELS = ["AA", "AE", "AH", "AO", "EH", "EY", "IH", "IY", "OW", "UH", "UW"]


def spent(job: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    started = time.process_time()
    result = job()
    return time.process_time() - started, result


def ours(tokens: pd.DataFrame, name: str, **options: object) -> tuple[float, np.ndarray]:
    sp.measure(tokens.head(1), name, jobs=1, device="cpu", **options)
    return spent(lambda: sp.measure(tokens, name, jobs=1, device="cpu", **options).values)


def fasttrack(tokens: pd.DataFrame) -> np.ndarray:
    """Return (tokens, 3, POINTS) of the winning tracks under fasttrackpy's defaults."""
    from fasttrackpy import CandidateTracks

    result = []
    for token in tokens.itertuples():
        whole = parselmouth.Sound(token.audio)
        part = whole.extract_part(token.start - 0.025, token.end + 0.025, preserve_times=True)
        with warnings.catch_warnings(action="ignore"):
            winner = CandidateTracks(part).winner
        times = token.start + POINTS * (token.end - token.start)
        result.append([np.interp(times, winner.time_domain, x) for x in winner.formants[:3]])
    return np.array(result)


def formants(phones: pd.DataFrame, folder: Path) -> None:
    measured = hillenbrand_sample(shared("data/published/hillenbrand-vowels/vowels.csv"), 60)
    (folder / "synthetic").mkdir()
    synthetic, truth = synthesize(measured, folder / "synthetic")
    found = {"Semaphone": ours(synthetic, "formants")[1][..., 2:17:2]}
    if find_spec("fasttrackpy"):
        found["fasttrackpy"] = fasttrack(synthetic)
    for name, tracks in found.items():
        errors = np.nan_to_num(np.abs(tracks / truth - 1), nan=1)
        for group, rows in measured.groupby("group").indices.items():
            medians = ", ".join(f"{x:.1%}" for x in np.median(errors[rows], axis=(0, 2)))
            print(f"{name}, {group}: {medians}; {(errors[rows] > 0.1).mean():.1%} are 10% off")
    vowels = phones[phones["phone"].isin(VOWELS) & (phones["duration"] >= 0.06)].head(1000)
    if "fasttrackpy" not in found:
        show_skipped("formants", "needs fasttrackpy")
        return
    ours_s, tracks = ours(vowels, "formants")
    peer_s, peer = spent(lambda: fasttrack(vowels[::10]))
    agreement = (np.abs(tracks[::10, :, 10] / peer[..., 4] - 1) < 0.1).mean()
    assert agreement > 0.8
    job = f"formants of {len(vowels):,} vowels ({agreement:.0%} of midpoints within 10%)"
    show_ratio(job, ours_s, "fasttrackpy, from every tenth", 10 * peer_s, 30)


def intensity(phones: pd.DataFrame, _: Path) -> None:
    vowels = phones[phones["phone"].isin(VOWELS) & (phones["start"] > 0.05)]
    # Both take a fraction of a second, so each gets its best of five turns.
    turns = [(ours(vowels, "intensity"), spent(lambda: praat_intensity(vowels))) for _ in range(5)]
    (ours_s, found), (peer_s, peer) = (min(x, key=itemgetter(0)) for x in zip(*turns, strict=True))
    assert np.median(np.abs(found - peer)) < 0.1
    show_ratio(f"intensity of {len(vowels):,} vowels", ours_s, "Praat", peer_s, 2)


def moments(phones: pd.DataFrame, _: Path) -> None:
    hisses = phones[phones["phone"].isin(["S", "SH", "Z", "F"])]
    ours_s, found = ours(hisses, "moments", min_hz=0)
    peer_s, peer = spent(lambda: praat_moments(hisses, dpss(320, 4, 5)))
    assert np.median(np.abs(found[:, :4] / peer - 1)) < 0.01
    job = f"spectral moments of {len(hisses):,} fricatives"
    show_ratio(job, ours_s, "Praat, with the same tapers", peer_s, 2)


def layer(phones: pd.DataFrame, _: Path) -> None:
    every = phones[phones["phone"].isin(VOWELS)]
    # Neighbours share a pass through the model. Scattered tokens gain only by its early stop.
    samples = {"successive": every.head(16), "scattered": every[::300].head(8)}
    models = {"facebook/wav2vec2-base-960h": 6, "openai/whisper-tiny": 2}
    for (name, middle), (lying, vowels) in product(models.items(), samples.items()):
        stretches = Layer().stretches(vowels)
        ours_s, found = ours(vowels, "layer", speech_model=name)
        plain_states(vowels.head(1), stretches[:1], name, middle)
        peer_s, peer = spent(partial(plain_states, vowels, stretches, name, middle))
        np.testing.assert_allclose(found, peer, atol=1e-3, rtol=1e-3)
        job = f"the middle layer of {name} for {len(vowels)} {lying} vowels"
        show_ratio(job, ours_s, "transformers in a loop", peer_s, 2)


def main() -> None:
    parts = {part.__name__: part for part in (formants, intensity, moments, layer)}
    phones = sp.read_corpus(shared("data/librispeech"), unit="phone", jobs=1).head(12000)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        phones = as_wav(phones, Path(folder))
        for name in sys.argv[1:] or parts:
            parts[name](phones, Path(folder))


if __name__ == "__main__":
    main()
