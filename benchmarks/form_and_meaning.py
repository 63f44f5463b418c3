"""Spectrograms, pitch and embeddings of real speech, beside librosa, Praat and transformers."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
import soundfile
import torch
from harness import show_ratio, show_skipped, show_time, timed
from peers import librosa_spectrograms, load_gpt2, padded_embeddings
from real_speech import as_wav, usable_tokens
from threadpoolctl import threadpool_limits

import semaphone as sp
from semaphone.meaning.language_model import DEFAULT_MODEL, find_model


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


def embeddings_on_a_gpu(tokens: pd.DataFrame) -> None:
    job = f"{len(tokens):,} GPT-2 embeddings on a GPU, in float32, the model's time alone"
    if not torch.cuda.is_available():
        show_skipped(job, "unmeasured: no GPU")
        return
    on_gpu = sp.contextual_embeddings(tokens, device="cuda")
    moments = []

    def note_the_time(*_: object) -> None:
        torch.cuda.synchronize()
        moments.append(time.perf_counter())

    network = find_model(DEFAULT_MODEL).load("cuda").network
    with (
        network.register_forward_pre_hook(note_the_time),
        network.register_forward_hook(note_the_time),
    ):
        sp.contextual_embeddings(tokens, device="cuda")
    on_cpu = sp.contextual_embeddings(tokens[::50], device="cpu")
    np.testing.assert_allclose(on_gpu[::50], on_cpu, atol=2e-3, rtol=1e-3)
    show_time(job, np.diff(moments)[::2].sum(), 0.5)


def main() -> None:
    tokens = usable_tokens()
    with tempfile.TemporaryDirectory() as folder:
        tokens = as_wav(tokens, Path(folder))
        spectrograms(tokens.sample(14000, random_state=0).sort_index())
        spectrograms(tokens.sample(2500, random_state=0).sort_index())
        pitch(tokens["audio"].unique().tolist()[::10])
    embeddings(tokens.sample(2000, random_state=0).sort_index())
    embeddings_on_a_gpu(tokens.sample(14000, random_state=0))


if __name__ == "__main__":
    main()
