import numpy as np
import pandas as pd
import parselmouth
import pytest
import scipy.linalg
import scipy.signal
import soundfile
import soxr
from synthetic_vowels import MARGIN_S, hillenbrand_sample, klatt_vowel, synthesize

import semaphone as sp
from semaphone.form.formants import Formants
from semaphone.form.linear_prediction import _solve

GLIDE = np.linspace([700, 1200, 2500], [400, 2000, 2700], 8).T
AT_POINTS = slice(2, 17, 2)


@pytest.fixture(scope="module")
def vowels(corpus):
    phones = sp.read_corpus(corpus, unit="phone").query("speaker in ['speaker01', 'speaker02']")
    return phones[phones.phone.isin(["IY", "EY", "EH", "AH"])].reset_index(drop=True)


def glide_token(tmp_path, rate=16000, scale=1.0):
    samples = klatt_vowel(GLIDE * scale, 110 * scale**2, 1000 * scale, 0.25)
    samples = soxr.resample(0.1 * samples / samples.std(), 16000, rate)
    noise = np.random.default_rng(0).normal(0, 1e-3, len(samples))
    soundfile.write(tmp_path / f"{rate}.wav", samples + noise, rate)
    token = {"audio": [str(tmp_path / f"{rate}.wav")], "start": MARGIN_S, "end": MARGIN_S + 0.25}
    return pd.DataFrame(token)


@pytest.mark.parametrize("seed", range(5))
def test_the_poles_are_those_of_scipy_and_numpy(seed):
    rng = np.random.default_rng(seed)
    signals = scipy.signal.lfilter(rng.normal(size=9), [1, -0.5], rng.normal(size=(6, 400)))
    correlation = np.array([np.correlate(x, x, "full")[399:411] for x in signals])
    found = _solve(correlation[None, :, :, None].copy(), np.array([5000.0]), 3)[:, 0, 0]
    for frame, lags in enumerate(correlation):
        roots = np.roots([1, *-scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])])
        roots = roots[np.argsort(np.angle(roots))]
        roots = roots[np.abs(np.angle(roots) / np.pi - 0.5) < 0.49][:3]
        expected = np.array([np.angle(roots), -2 * np.log(np.abs(roots))]) * 5000 / np.pi
        np.testing.assert_allclose(found[:, :, frame], expected, rtol=1e-4)


@pytest.mark.parametrize(("rate", "scale"), [(8000, 1), (16000, 1), (44100, 1), (16000, 1.3)])
def test_a_known_glide_is_tracked_at_any_rate_and_size_of_voice(tmp_path, rate, scale):
    form = sp.measure(glide_token(tmp_path, rate, scale), "formants")
    assert form.channels.label.tolist() == ["F1", "F2", "F3"]
    assert form.unit == "Hz"
    np.testing.assert_allclose(form.values[0, :, AT_POINTS], GLIDE * scale, rtol=0.08)


def test_a_fixed_ceiling_gives_praats_formants(tmp_path):
    token = glide_token(tmp_path)
    form = sp.measure(token, "formants", ceiling_hz=5000)
    praat = parselmouth.Sound(token.audio[0]).to_formant_burg(0.002, 5.5, 5000)
    times = MARGIN_S + 0.25 * form.times
    expected = [[praat.get_value_at_time(number, time) for time in times] for number in (1, 2, 3)]
    np.testing.assert_allclose(form.values[0, :, 1:-1], np.array(expected)[:, 1:-1], rtol=0.02)
    assert form.details.ceiling_hz[0] == 5000


@pytest.mark.slow
def test_men_women_and_children_are_tracked(shared, tmp_path):
    measured = hillenbrand_sample(shared / "data/published/hillenbrand-vowels/vowels.csv", 8)
    tokens, truth = synthesize(measured, tmp_path)
    errors = np.abs(sp.measure(tokens, "formants").values[..., AT_POINTS] / truth - 1)
    for group in ("men", "women", "children"):
        own = errors[measured.group.to_numpy() == group]
        assert np.median(own) < 0.02
        assert (own < 0.1).mean() > 0.93


@pytest.mark.slow
def test_a_token_is_the_same_whatever_is_measured_with_it_and_at_any_steps(vowels):
    whole = sp.measure(vowels, "formants")
    some = vowels.sample(7, random_state=0)
    for steps in (3, 7):
        part = sp.measure(some, "formants", reference=vowels, steps=steps)
        np.testing.assert_allclose(
            part.values[..., steps // 2], whole.of(some).values[..., 10], rtol=1e-5
        )


@pytest.mark.slow
def test_normalizations_follow_their_formulas(vowels):
    hertz = sp.measure(vowels, "formants").values[..., 10].astype(float)
    by_speaker = pd.DataFrame(hertz).groupby(vowels.speaker)
    log_mean = pd.Series(np.log(hertz).mean(axis=1)).groupby(vowels.speaker).transform("mean")
    expected = {
        "lobanov": (hertz - by_speaker.transform("mean")) / by_speaker.transform("std"),
        "nearey": np.log(hertz) - log_mean.to_numpy()[:, None],
        "Bark": 26.81 / (1 + 1960 / hertz) - 0.53,
    }
    for name, values in expected.items():
        form = sp.measure(vowels, "formants", normalize=name)
        np.testing.assert_allclose(form.values[..., 10], values, atol=1e-4)
        assert form.unit != "Hz"


def test_one_vowel_is_not_normalized_by_itself(vowels, corpus):
    one = vowels[vowels.phone == "EY"]
    with pytest.raises(sp.InputError, match="whole vowel system"):
        sp.measure(one, "formants", normalize="lobanov")
    reference = Formants().reference_in(sp.load_corpus(corpus), ["speaker01"])
    assert set(reference.phone) == set(vowels.phone)
    form = sp.measure(one, "formants", normalize="lobanov", reference=reference)
    known = (one.speaker == "speaker01").to_numpy()
    assert np.median(form.values[known, 1, 10]) > 0.1  # A front vowel.
    assert set(form.faults[~known]) == {"too few vowels to normalize"}


def test_a_closure_has_no_formants_even_if_it_hums(tmp_path):
    token = glide_token(tmp_path)
    samples = soundfile.read(token.audio[0])[0]
    hum = 0.03 * np.sin(2 * np.pi * 100 * np.arange(2000) / 16000)
    samples[:2000] = hum + np.random.default_rng(0).normal(0, 1e-3, 2000)
    soundfile.write(token.audio[0], samples, 16000)
    measured = sp.measure(token, "formants").measured[0]
    assert not measured[:, :5].any()
    assert measured[:, 7:].all()
