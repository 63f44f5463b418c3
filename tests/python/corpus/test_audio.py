"""Segments of recordings, short and long."""

import shutil
import subprocess

import numpy as np
import pytest
import soundfile

import semaphone as sp
from semaphone.corpus import audio


def stereo(rate):
    time = np.arange(3 * rate) / rate
    return 0.4 * np.sin(2 * np.pi * np.outer(time**2, [100, 170]))


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    ("name", "rate"),
    [("a.wav", 44100), ("a.flac", 8000), ("a.nist", 16000), ("a.mp3", 44100), ("a.m4a", 44100)],
)
def test_segments_are_the_channel_at_16_khz(tmp_path, monkeypatch, name, rate, whole):
    path = tmp_path / name
    soundfile.write(tmp_path / "b.wav" if name == "a.m4a" else path, stereo(rate), rate)
    if name == "a.m4a":
        if not shutil.which("ffmpeg"):
            pytest.skip("ffmpeg is absent")
        subprocess.run(["ffmpeg", "-v", "error", "-i", tmp_path / "b.wav", path], check=True)
    monkeypatch.setattr(audio, "_READ_WHOLE_S", 10 if whole else 1)
    _, segment = sp.read_segments(path, [0.9, 2.2345], [1.1, 2.5], channel=2)
    error = segment - stereo(16000)[35752:40000, 1]
    assert error.std() < (0.03 if name in ("a.mp3", "a.m4a") else 0.001)
    assert np.array_equal(segment, sp.read_segments(path, [2.2345], [2.5], channel=2)[0])


def test_a_stretch_past_the_end_is_an_error(tmp_path):
    soundfile.write(tmp_path / "a.wav", stereo(8000), 8000)
    with pytest.raises(sp.InputError, match=r"lasts 3\.000 s"):
        sp.read_segments(tmp_path / "a.wav", [2.9], [3.1])
