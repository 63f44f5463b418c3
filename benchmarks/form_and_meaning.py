"""Spectrograms, pitch and embeddings of real speech, beside librosa, Praat and transformers."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
import soundfile
from harness import SHARED, show_ratio, timed
from peers import librosa_spectrograms, load_gpt2, padded_embeddings
from threadpoolctl import threadpool_limits

import semaphone as sp


def as_wav(tokens: pd.DataFrame, folder: Path) -> pd.DataFrame:
    copies = {path: str(folder / f"{n}.wav") for n, path in enumerate(tokens["audio"].unique())}
    for path, copy in copies.items():
        soundfile.write(copy, *soundfile.read(path))
    return tokens.assign(audio=tokens["audio"].map(copies))


def spectrograms(tokens: pd.DataFrame) -> None:
    with threadpool_limits(1):
        ours_s, ours = timed(lambda: sp.time_normalized_spectrograms(tokens, jobs=1))
        loop_s, peer = timed(lambda: librosa_spectrograms(tokens, tuned=False), 1)
        tuned_s, _ = timed(lambda: librosa_spectrograms(tokens), 2)
    np.testing.assert_allclose(ours, peer, atol=0.05)
    job = f"spectrograms of {len(tokens):,} tokens in {tokens['audio'].nunique()} WAV files, 1 core"
    show_ratio(job, ours_s, "librosa's melspectrogram in a loop", loop_s, 5)
    show_ratio(job, ours_s, "the same, with its filters built once", tuned_s, 2)


def pitch(paths: list[str]) -> None:
    sounds = [soundfile.read(path, dtype="float32")[0] for path in paths]
    ours_s, ours = timed(lambda: [sp.pitch_track(sound, 16000) for sound in sounds])
    peer_s, peer = timed(lambda: [parselmouth.Sound(x, 16000).to_pitch_ac(0.01) for x in sounds])
    ratios = np.concatenate(
        [
            track[np.round(praat.xs() * 100).astype(int)]
            / praat.selected_array["frequency"].clip(1)
            for track, praat in zip(ours, peer, strict=True)
        ]
    )
    both_voiced = ratios[ratios < 20]
    agreement = (np.abs(12 * np.log2(both_voiced)) < 1).mean()
    assert agreement > 0.9
    job = f"pitch of {len(paths)} recordings ({agreement:.0%} of voiced frames within a semitone)"
    show_ratio(job, ours_s, "Praat", peer_s, 2)


def embeddings(tokens: pd.DataFrame) -> None:
    model, tokenizer = load_gpt2()
    sp.contextual_embeddings(tokens.head(), device="cpu")
    ours_s, ours = timed(lambda: sp.contextual_embeddings(tokens, device="cpu"), 2)
    peer_s, peer = timed(lambda: padded_embeddings(tokens, model, tokenizer), 2)
    np.testing.assert_allclose(ours, peer, atol=2e-3, rtol=1e-3)
    show_ratio(f"{len(tokens):,} GPT-2 embeddings", ours_s, "padded batches of 64", peer_s, 2)


def main() -> None:
    tokens = sp.read_corpus(SHARED / "data/librispeech")
    tokens = tokens[~sp.too_short(tokens)]
    with tempfile.TemporaryDirectory() as folder:
        tokens = as_wav(tokens, Path(folder))
        spectrograms(tokens.sample(14000, random_state=0).sort_index())
        spectrograms(tokens.sample(2500, random_state=0).sort_index())
        pitch(tokens["audio"].unique().tolist()[::10])
    embeddings(tokens.sample(2000, random_state=0).sort_index())


if __name__ == "__main__":
    main()
