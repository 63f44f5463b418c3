"""Reading recordings: whole, or just the stretches that tokens cover.

Channels count from 1, as in Praat. ``None`` and 0 stand for the mean of all channels.
"""

import math
import os
import re
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike

from semaphone.errors import InputError
from semaphone.io.ffmpeg import FfmpegFile, find_program

# In order of preference, where one recording exists in several formats.
_LOSSLESS_SUFFIXES = (".wav", ".flac", ".sph", ".nist", ".aiff", ".aif", ".w64", ".rf64", ".au")
_SOUNDFILE_SUFFIXES = (*_LOSSLESS_SUFFIXES, ".caf", ".ogg", ".oga", ".opus", ".mp3")
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv")
_FFMPEG_SUFFIXES = (".m4a", ".aac", ".wma", *_VIDEO_SUFFIXES)
AUDIO_SUFFIXES = _SOUNDFILE_SUFFIXES + _FFMPEG_SUFFIXES

# Times rounded to milliseconds can pass a recording's end by this much.
END_TOLERANCE_S = 0.001
_READ_WHOLE_S = 120
# A seek takes as long as reading this many.
_SEEK_SAMPLES = 12_000
_FFMPEG_COST = 12 * 2**20
# Lets the resampler, and a decoder after a seek, settle before the samples that count.
_MARGIN_S = 0.25
_EXACT_SUBTYPES = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", re.MULTILINE)
# A writer that cannot go back to its header leaves a length this large in it.
_UNKNOWN_LENGTH = 0x7FFF0000
_SPHERE_COUNT = re.compile(rb"\nsample_count -i (\d+)")
_MP3_LENGTH_TAG = re.compile(rb"Xing|Info")
_WAV_HEADER = struct.Struct("<4s4x8sIHHI4xH2x4sI")

_Sound: TypeAlias = soundfile.SoundFile | FfmpegFile


@dataclass(frozen=True)
class AudioInfo:
    """What a recording's header says."""

    sample_rate: int
    channels: int
    frames: int

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return self.frames / self.sample_rate


def audio_info(path: str | Path) -> AudioInfo:
    """Return a recording's sample rate, channels and length. A truncated file is an error.

    >>> sp.audio_info(tokens.audio[0]).sample_rate
    16000
    """
    if info := _plain_wav_info(path):
        return info
    with _opened(path) as sound:
        if _is_truncated(sound, path):
            raise InputError(f"{path} is cut short of its stated length. Copy it again.")
        return AudioInfo(sound.samplerate, sound.channels, sound.frames)


def header_cost(path: str) -> int:
    """Return the bytes of alignment that take as long to read as `audio_info` does."""
    return _FFMPEG_COST if path.lower().endswith(_FFMPEG_SUFFIXES) else 0


def read_audio(
    path: str | Path, *, channel: int | None = None, rate: int | None = None
) -> tuple[np.ndarray, int]:
    """Return a whole recording as mono float32 samples, and their rate: the file's by default.

    >>> samples, rate = sp.read_audio(tokens.audio[0], rate=8000)
    >>> samples.ndim, rate
    (1, 8000)
    """
    with _opened(path) as sound:
        rate = rate or sound.samplerate
        return _read(sound, path, 0, sound.frames, channel, rate), rate


def read_segments(
    path: str | Path,
    starts: ArrayLike,
    ends: ArrayLike,
    *,
    channel: int | None = None,
    rate: int = 16000,
) -> list[np.ndarray]:
    """Return samples ``round(start * rate)`` to ``round(end * rate)`` of the mono signal.

    A segment's samples never depend on which others are asked for. Recordings over two minutes
    are read only around the segments.

    >>> [len(part) for part in sp.read_segments(tokens.audio[0], [0.1, 0.2], [0.2, 0.25])]
    [1600, 800]
    """
    spans = [
        (round(start * rate), round(end * rate))
        for start, end in zip(np.asarray(starts).tolist(), np.asarray(ends).tolist(), strict=True)
    ]
    with _opened(path) as sound:
        duration = sound.frames / sound.samplerate
        for first, last in spans:
            if not 0 <= first <= last <= (duration + END_TOLERANCE_S) * rate + 1:
                raise InputError(
                    f"{path} lasts {duration:.3f} s, so it has no stretch from {first / rate:.3f} "
                    f"to {last / rate:.3f} s. Check that the times belong to this recording."
                )
        if duration <= _READ_WHOLE_S and not _is_quicker_in_parts(sound, spans, rate):
            signal = _read(sound, path, 0, sound.frames, channel, rate)
            return [_cut(signal, first, last) for first, last in spans]
        if isinstance(sound, FfmpegFile) or sound.subtype.startswith(_EXACT_SUBTYPES):
            # In time order, ffmpeg decodes no part of the recording twice.
            read = {span: _read_around(sound, path, *span, channel, rate) for span in sorted(spans)}
            return [read[span] for span in spans]
    segments = []
    for span in spans:
        # A lossy decoder's output depends on what it decoded before, so each starts afresh.
        with _opened(path) as sound:
            segments.append(_read_around(sound, path, *span, channel, rate))
    return segments


def _plain_wav_info(path: str | Path) -> AudioInfo | None:
    """Read the usual header of a complete PCM file, much faster than libsndfile does."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path a file is slow)
            *marks, channels, rate, frame_bytes, data, size = _WAV_HEADER.unpack(file.read(44))
            complete = 0 < size <= file.seek(0, os.SEEK_END) - 44
    except (OSError, struct.error):
        return None
    plain = (*marks, data) == (b"RIFF", b"WAVEfmt ", 16, 1, b"data")
    if plain and complete and rate and channels and frame_bytes:
        return AudioInfo(rate, channels, size // frame_bytes)
    return None


@contextmanager
def _opened(path: str | Path) -> Iterator[_Sound]:
    try:
        with closing(_open(path)) as sound:
            yield sound
    except soundfile.SoundFileError as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from error


def _open(path: str | Path) -> _Sound:
    if os.fspath(path).lower().endswith(_FFMPEG_SUFFIXES):
        return FfmpegFile(path)
    try:
        sound = soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)
    except (soundfile.SoundFileError, TypeError):
        # Such as SPHERE compressed with shorten.
        return FfmpegFile(path)
    if sound.format == "MP3" and not _states_length(path) and find_program("ffmpeg"):
        # libsndfile would guess the length from the first frame's bit rate, and stop there.
        sound.close()
        return FfmpegFile(path)
    return sound


def _states_length(mp3: str | Path) -> bool:
    with Path(mp3).open("rb") as file:
        head = file.read(10)
        if head.startswith(b"ID3"):
            file.seek(10 + sum(byte << 7 * at for at, byte in enumerate(reversed(head[6:]))))
        return bool(_MP3_LENGTH_TAG.search(file.read(64)))


def _is_truncated(sound: _Sound, path: str | Path) -> bool:
    if isinstance(sound, FfmpegFile):
        return sound.is_truncated()
    if sound.format == "NIST":
        with Path(path).open("rb") as file:
            stated = _SPHERE_COUNT.search(file.read(1024))
        # Some corpora count the samples of all channels together.
        return bool(stated and sound.frames < int(stated[1]) != sound.frames * sound.channels)
    if sound.frames and (
        sound.format == "FLAC" or (sound.format == "MP3" and _states_length(path))
    ):
        # Seeking into the last block can make libFLAC scan the whole file, so long ones stop short.
        long = sound.frames > _READ_WHOLE_S * sound.samplerate
        sound.seek(sound.frames - (sound.samplerate if long else 1))
        return not len(sound.read(1))
    log = sound.extra_info
    if short := _SHORT_DATA.search(log):
        return int(short[2]) + 1 < int(short[1]) < _UNKNOWN_LENGTH
    return "lacks an end-of-stream" in log


def _read(
    sound: _Sound, path: str | Path, first: int, count: int, channel: int | None, rate: int
) -> np.ndarray:
    if channel and not 1 <= channel <= sound.channels:
        raise InputError(
            f"{path} has {sound.channels} channel(s), so channel {channel} cannot be read. "
            "Channels count from 1."
        )
    if first or sound.tell():
        sound.seek(first)
    frames = sound.read(count, dtype="float32", always_2d=True)
    if channel or sound.channels == 1:
        signal = np.ascontiguousarray(frames[:, int(channel or 1) - 1])
    else:
        signal = frames @ np.full(sound.channels, 1 / sound.channels, np.float32)
    return signal if rate == sound.samplerate else soxr.resample(signal, sound.samplerate, rate)


def _seeks_exactly(sound: _Sound, rate: int) -> bool:
    """Tell whether a stretch, read alone, has the very samples that the whole recording has."""
    if isinstance(sound, FfmpegFile) or sound.samplerate != rate or sound.channels > 2:
        return False
    return bool(sound.subtype.startswith(_EXACT_SUBTYPES))


def _is_quicker_in_parts(sound: _Sound, spans: list[tuple[int, int]], rate: int) -> bool:
    cost = sum(last - first + _SEEK_SAMPLES for first, last in spans)
    return cost < sound.frames and _seeks_exactly(sound, rate)


def _read_around(
    sound: _Sound, path: str | Path, first: int, last: int, channel: int | None, rate: int
) -> np.ndarray:
    margin_s = 0 if _seeks_exactly(sound, rate) else _MARGIN_S
    # Reading starts at an instant that is a whole sample at both rates.
    ticks_per_second = math.gcd(rate, sound.samplerate)
    tick = max(0, math.floor((first / rate - margin_s) * ticks_per_second))
    begin = min(sound.frames, tick * sound.samplerate // ticks_per_second)
    stop = min(sound.frames, math.ceil((last / rate + margin_s) * sound.samplerate))
    offset = tick * rate // ticks_per_second
    signal = _read(sound, path, begin, stop - begin, channel, rate)
    return _cut(signal, first - offset, last - offset)


def _cut(signal: np.ndarray, first: int, last: int) -> np.ndarray:
    part = signal[first:last]
    return part.copy() if len(part) == last - first else np.pad(part, (0, last - first - len(part)))
