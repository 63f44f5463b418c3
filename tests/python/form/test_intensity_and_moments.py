import librosa
import numpy as np
import pandas as pd
import pytest
import scipy.signal
import soundfile
from peers import praat_intensity, praat_moments

import semaphone as sp


def written(tmp_path, samples, rate, name="a"):
    soundfile.write(tmp_path / f"{name}.wav", samples, rate, "FLOAT")
    return pd.DataFrame({"audio": [str(tmp_path / f"{name}.wav")], "start": 0.1, "end": 0.9})


def hiss(rate, centre_hz, seed=0):
    """A second of noise whose power spectrum is a normal curve with a deviation of 800 Hz."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(0, 0.1, rate))
    return np.fft.irfft(spectrum * np.exp(-(((np.arange(len(spectrum)) - centre_hz) / 1600) ** 2)))


def test_intensity_equals_praats(tokens):
    some = tokens.head(12)
    form = sp.measure(some, "intensity")
    assert form.channels.follows_gain.all()
    np.testing.assert_allclose(form.values, praat_intensity(some, step_s=0.001), atol=0.1)


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_a_tone_has_its_level_at_any_rate_and_offset(tmp_path, rate):
    tone = 0.2 + 0.1 * np.sqrt(2) * np.sin(2 * np.pi * 0.4 * np.arange(rate))
    form = sp.measure(written(tmp_path, tone, rate), "intensity")
    np.testing.assert_allclose(form.values, 20 * np.log10(0.1 / 2e-5), atol=0.01)


def test_moments_equal_praats_of_the_same_spectra(tmp_path):
    token = written(tmp_path, hiss(32000, 5000) + 0.3 * hiss(32000, 9000, 1), 32000)
    ours = sp.measure(token, "moments", min_hz=0).values[:, :4]
    praats = praat_moments(token, scipy.signal.windows.dpss(640, 4, 5))
    np.testing.assert_allclose(ours, praats, rtol=2e-3)


def test_moments_find_a_known_spectrum_above_8_khz(tmp_path):
    form = sp.measure(written(tmp_path, hiss(44100, 11000), 44100), "moments", steps=40)
    centre, deviation, skewness, kurtosis, peak = form.values[0].mean(axis=1)
    assert [centre, peak] == pytest.approx([11000, 11000], abs=150)
    assert deviation == pytest.approx(800, abs=40)
    assert [skewness, kurtosis] == pytest.approx([0, 0], abs=0.2)


def test_sample_rates_alone_do_not_move_the_moments(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 48000)
    low = scipy.signal.resample_poly(noise, 1, 3, window=("kaiser", 8))
    both = pd.concat([written(tmp_path, noise, 48000), written(tmp_path, low, 16000, "b")])
    with pytest.warns(sp.SemaphoneWarning, match="below 7200 Hz"):
        centres = sp.measure(both, "moments").values[:, 0].mean(axis=1)
    assert centres[0] == pytest.approx(centres[1], rel=0.015)
    with pytest.raises(sp.InputError, match="half of the lowest sample rate"):
        sp.measure(both, "moments", max_hz=11000)


@pytest.mark.slow
def test_a_spectrogram_above_8_khz_equals_librosas(tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, 32000)
    form = sp.measure(written(tmp_path, samples, 32000), "spectrogram", max_hz=16000)
    part = librosa.effects.preemphasis(samples[3200:28800], coef=0.97)
    framing = {"n_fft": 320, "hop_length": (len(part) - 320) // 49, "center": False}
    power = librosa.feature.melspectrogram(y=part, sr=32000, n_mels=21, **framing)
    np.testing.assert_allclose(form.values[0], 10 * np.log10(power[:, :50]), atol=1e-3)
    assert form.channels.frequency_hz.iloc[-1] > 13000
    with pytest.raises(sp.InputError, match="No recording holds"):
        sp.measure(written(tmp_path, samples, 16000), "spectrogram", max_hz=16000)


@pytest.mark.parametrize("name", ["formants", "intensity", "moments", "pitch", "spectrogram"])
@pytest.mark.filterwarnings("error")
def test_tokens_without_sound_or_length_are_missing_and_say_why(tmp_path, tokens, name):
    silent = written(tmp_path, np.zeros(16000), 16000)
    damaged = written(tmp_path, np.full(16000, np.nan), 16000, "b")
    good = tokens[["audio", "start", "end"]].head(1)
    table = pd.concat([silent, damaged, good, good.assign(end=good.start)])
    form = sp.measure(table, name)
    assert (form.faults != "").tolist() == [True, True, False, True]
    np.testing.assert_array_equal(form.values[2], sp.measure(good, name).values[0])
    assert sp.measure(table.head(0), name).shape == (0, *form.shape[1:])
