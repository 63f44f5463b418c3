import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile

import semaphone as sp


def voice(hertz, rate=16000):
    phase = 2 * np.pi * np.cumsum(hertz) / rate
    return sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9)) / 5


def contour_of(signal, tmp_path, start=0.0):
    soundfile.write(tmp_path / "a.wav", signal, 16000)
    token = pd.DataFrame({"audio": [str(tmp_path / "a.wav")], "start": start})
    return sp.pitch_contours(token.assign(end=len(signal) / 16000 - start))[0, 0]


@pytest.mark.parametrize("hertz", [80, 123, 210, 345, 560])
@pytest.mark.parametrize("rate", [16000, 44100])
def test_steady_pitch_is_found(hertz, rate):
    track = sp.pitch_track(voice(np.full(rate // 2, hertz), rate), rate)
    np.testing.assert_allclose(track[5:-5], hertz, rtol=0.01)


def test_a_glide_comes_out_in_semitones_with_its_gap_bridged(tmp_path):
    signal = voice(100 * 2 ** np.linspace(-0.25, 1.25, 9600))
    signal[4000:5600] = np.random.default_rng(0).normal(0, 0.02, 1600)
    np.testing.assert_allclose(contour_of(signal, tmp_path, 0.1), np.linspace(0, 12, 50), atol=0.5)


def test_a_token_may_fill_its_recording(tmp_path):
    np.testing.assert_allclose(contour_of(voice(np.full(4800, 200)), tmp_path), 12, atol=0.5)


@pytest.mark.parametrize("level", [0, 0.1])
def test_noise_and_silence_have_no_contour(tmp_path, level):
    assert np.isnan(contour_of(np.random.default_rng(0).normal(0, level, 4800), tmp_path)).all()


def test_agrees_with_praat_on_real_speech(shared):
    ours, praats = [], []
    for path in sorted((shared / "data/librispeech").glob("*/*.opus"))[::60]:
        samples, rate = soundfile.read(path)
        praat = parselmouth.Sound(samples, rate).to_pitch_ac(0.01)
        ours.append(sp.pitch_track(samples, rate)[np.round(praat.xs() * 100).astype(int)])
        praats.append(praat.selected_array["frequency"])
    ours, praats = np.concatenate(ours), np.concatenate(praats)
    assert (np.isnan(ours) == (praats == 0)).mean() > 0.9
    both = ~np.isnan(ours) & (praats > 0)
    assert (np.abs(12 * np.log2(ours[both] / praats[both])) < 1).mean() > 0.93


def test_a_speakers_own_range_removes_most_octave_errors(shared):
    tokens = sp.read_corpus(shared / "data/librispeech/84").query("duration > 0.1")

    def strays(**options):
        contours = sp.pitch_contours(tokens, **options)
        return (np.abs(contours - np.nanmedian(contours)) > 9).any(axis=(1, 2)).mean()

    assert strays() < strays(pitch_range=(75, 600)) / 2
