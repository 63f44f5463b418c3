"""Segments of recordings, short and long."""

import shutil
import subprocess

import numpy as np
import pytest
import soundfile

import semaphone as sp
from semaphone.io import audio, ffmpeg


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


def encode(source, target, before="", after=""):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is absent")
    command = ["ffmpeg", "-v", "error", *before.split(), "-i", source, *after.split(), target]
    subprocess.run(command, check=True)


LATE_SOUND = "-f lavfi -i color=s=16x16:d=3 -itsoffset 0.5"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("late.mp4", LATE_SOUND, "-c:v mpeg4"),
        ("a.webm", "", ""),
        ("a.mp3", "", "-q:a 4 -write_xing 0"),
    ],
)
def test_times_are_those_of_the_wav_that_ffmpeg_extracts(
    tmp_path, monkeypatch, name, before, after
):
    soundfile.write(tmp_path / "a.wav", stereo(48000), 48000)
    encode(tmp_path / "a.wav", tmp_path / name, before, after)
    encode(tmp_path / name, tmp_path / "extracted.wav", after="-c:a pcm_f32le")
    monkeypatch.setattr(audio, "_READ_WHOLE_S", 1)
    times = [2.7, 0.1, 0.15, 1.3, 0.1], [2.95, 0.9, 0.2, 1.5, 0.9]
    ours, expected = (sp.read_segments(tmp_path / n, *times) for n in (name, "extracted.wav"))
    assert np.array_equal(np.concatenate(ours), np.concatenate(expected))


CLOCK_JUMPS = "-af asetpts=PTS+gt(T\\,1)*0.3/TB"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.m4a", "", ""),
        ("late.mp4", LATE_SOUND, "-c:v mpeg4"),
        ("gap.m4a", "", CLOCK_JUMPS),
        ("gap.mkv", "", CLOCK_JUMPS),
    ],
)
def test_skipping_into_aac_reaches_the_same_samples(tmp_path, monkeypatch, name, before, after):
    soundfile.write(tmp_path / "a.wav", stereo(48000), 48000)
    encode(tmp_path / "a.wav", tmp_path / name, before, f"{after} -c:a aac -aac_pns 0")
    encode(tmp_path / name, tmp_path / "extracted.wav", after="-c:a pcm_f32le")
    monkeypatch.setattr(audio, "_READ_WHOLE_S", 1)
    for setting, value in {"_SKIP_AFTER_S": 0, "_ENTRY_EVERY_S": 0.7, "_SETTLING_S": 0.2}.items():
        monkeypatch.setattr(ffmpeg, setting, value)
    times = [2.6, 0.1, 1.0, 1.8], [2.9, 0.9, 2.0, 1.9]
    ours, expected = (sp.read_segments(tmp_path / n, *times) for n in (name, "extracted.wav"))
    np.testing.assert_allclose(np.concatenate(ours), np.concatenate(expected), atol=1e-6)
    assert len(ffmpeg.FfmpegFile(tmp_path / name)._packets().entries) > 3


@pytest.mark.parametrize(("name", "options"), [("a.aac", ""), ("a.mp3", "-q:a 4 -write_xing 0")])
def test_a_stream_that_states_no_length_is_measured(tmp_path, name, options):
    soundfile.write(tmp_path / "a.wav", stereo(22050), 22050)
    encode(tmp_path / "a.wav", tmp_path / name, after=options)
    encode(tmp_path / name, tmp_path / "extracted.wav")
    assert sp.audio_info(tmp_path / name) == sp.audio_info(tmp_path / "extracted.wav")


@pytest.mark.parametrize("name", ["a.mp3", "a.nist", "a.flac", "a.mkv", "a.m4a", "a.wma", "a.avi"])
def test_truncation_is_found(tmp_path, monkeypatch, name):
    monkeypatch.setattr(ffmpeg, "_LAST_S", 0.5)
    path = tmp_path / name
    if name in ("a.mkv", "a.m4a"):
        soundfile.write(tmp_path / "a.wav", stereo(16000), 16000)
        encode(tmp_path / "a.wav", path, after="-c:a aac -movflags +faststart")
    elif name in ("a.wma", "a.avi"):
        soundfile.write(tmp_path / "a.wav", stereo(16000), 16000)
        encode(tmp_path / "a.wav", path)
    else:
        soundfile.write(path, stereo(16000), 16000)
    assert sp.audio_info(path).duration == pytest.approx(3, abs=0.2)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(sp.InputError, match="cut short"):
        sp.audio_info(path)


@pytest.mark.parametrize("suffix", [".wav", ".flac"])
def test_a_few_segments_are_those_of_the_whole_recording(tmp_path, suffix):
    path = tmp_path / f"stereo{suffix}"
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, (160_000, 2)), 16000)
    whole = np.pad(sp.read_audio(path)[0], (0, 16))
    spans = np.array([[80_000, 81_000], [0, 500], [159_000, 160_008], [160_000, 160_008]])
    for (first, last), part in zip(spans, sp.read_segments(path, *spans.T / 16000), strict=True):
        np.testing.assert_array_equal(part, whole[first:last])
