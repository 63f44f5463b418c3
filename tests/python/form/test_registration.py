"""Registration puts each phone at the same steps in every token."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import semaphone as sp


@pytest.fixture
def steps_in_level(tmp_path):
    """Three tokens of 400 ms that get 20 dB louder at their second phone, early to late."""
    boundaries, time = [0.1, 0.2, 0.3], np.arange(6400) / 16000
    parts = [np.sin(2 * np.pi * 1000 * time) * np.where(time < x, 0.03, 0.3) for x in boundaries]
    soundfile.write(tmp_path / "a.wav", np.concatenate(parts), 16000)
    starts = 0.4 * np.arange(3)
    tokens = pd.DataFrame({"token_id": list("abc"), "start": starts, "end": starts + 0.4})
    inner = starts + boundaries
    phones = pd.concat([tokens.assign(end=inner), tokens.assign(start=inner)])
    return tokens.assign(audio=str(tmp_path / "a.wav")), phones


def rises(form):
    level = np.asarray(form).max(axis=1)
    return form.times[np.diff(level).argmax(axis=1) + 1]


@pytest.mark.parametrize("name", ["spectrogram", "intensity"])
def test_the_boundary_of_two_phones_lands_in_the_middle(steps_in_level, name):
    tokens, phones = steps_in_level
    plain = sp.measure(tokens, name)
    warped = sp.measure(tokens, name, register_phones=True, phones=phones)
    assert warped.shape == plain.shape
    assert rises(plain) == pytest.approx([0.25, 0.5, 0.75], abs=0.04)
    assert rises(warped) == pytest.approx([0.5] * 3, abs=0.04)


def test_a_token_without_phones_has_a_fault(steps_in_level):
    tokens, phones = steps_in_level
    warped = sp.measure(tokens, register_phones=True, phones=phones[phones["token_id"] != "b"])
    assert warped.faults.tolist() == ["", "no phones to register", ""]


def test_the_option_and_the_phones_need_each_other(steps_in_level):
    tokens, phones = steps_in_level
    with pytest.raises(sp.InputError, match="phone tier"):
        sp.measure(tokens, register_phones=True)
    with pytest.raises(sp.InputError, match="register_phones"):
        sp.measure(tokens, phones=phones)
