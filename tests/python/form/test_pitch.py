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
    tokens = sp.read_corpus(shared / "data/librispeech/84", speaker="{speaker}-*").query(
        "duration > 0.1"
    )

    def strays(**options):
        contours = sp.pitch_contours(tokens, **options)
        return (np.abs(contours - np.nanmedian(contours)) > 9).any(axis=(1, 2)).mean()

    assert strays() < strays(pitch_range=(75, 600)) / 2


def test_unvoiced_steps_are_missing(tmp_path):
    signal = voice(np.full(9600, 150))
    signal[:4800] = np.random.default_rng(0).normal(0, 0.02, 4800)
    soundfile.write(tmp_path / "a.wav", signal, 16000)
    token = pd.DataFrame({"audio": [str(tmp_path / "a.wav")], "start": 0.1, "end": 0.5})
    measured = sp.measure(token, "pitch").measured[0, 0]
    assert not measured[:22].any()
    assert measured[28:].all()


def test_a_rare_dip_is_followed_below_the_speakers_range(tmp_path):
    dip = 240 - 100 * np.sin(np.linspace(0, np.pi, 8000))
    soundfile.write(tmp_path / "a.wav", voice(np.append(np.full(72000, 240), dip)), 16000)
    starts = np.arange(10) / 2
    table = pd.DataFrame({"audio": str(tmp_path / "a.wav"), "start": starts, "end": starts + 0.5})
    form = sp.measure(table.assign(speaker="a"), "pitch")
    np.testing.assert_allclose(100 * 2 ** (form.values[9, 0] / 12), dip[::163], rtol=0.04)
    assert form.details.floor_hz.round().tolist() == [180] * 9 + [120]


def test_a_resonance_does_not_raise_a_speakers_ceiling(tmp_path):
    soundfile.write(tmp_path / "a.wav", voice(np.repeat([120] * 7 + [520] * 3, 4000)), 16000)
    starts = np.arange(10) / 4 + 0.05
    table = pd.DataFrame({"audio": str(tmp_path / "a.wav"), "start": starts, "end": starts + 0.15})
    form = sp.measure(table.assign(speaker="a"), "pitch")
    np.testing.assert_allclose(form.details.ceiling_hz, 180, atol=2)


def test_mandarin_tone_3_is_tracked_as_well_as_with_a_range_set_by_hand(shared):
    folder = shared / "data/published/mandarin-tones"
    table = pd.read_csv(folder / "tokens.csv")
    table["audio"] = [str(folder / path) for path in table.audio]

    def errors(**options):
        middles = sp.measure(table, "pitch", **options).values[table.tone == "T3", 0, 19:37]
        return (middles > 12 * np.log2(2.5)).any(axis=1).sum()

    assert errors() <= errors(pitch_range=(100, 450)) <= 4
