"""Video, M4A and whatever else libsndfile cannot decode, through the ffmpeg programs."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from bisect import bisect_right
from collections.abc import Generator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semaphone.errors import InputError
from semaphone.io.fingerprints import file_stamps

# Playlists are left out: they would make ffmpeg open files or addresses that they name.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,aac,mp3,ogg,flac,wav,w64,aiff,au,caf,nistsphere"
_OPTIONS = ["-v", "error", "-protocol_whitelist", "file", "-format_whitelist", _CONTAINERS]
# These state no length, and ffprobe's guess from the bit rate can be far off.
_UNMEASURED = ("aac", "mp3")
_ENDS_EARLY = re.compile(rb"partial file|ended prematurely")
_INDEXED = ("mov", "matroska")
# AVI's RIFF size, and the size in ASF's file properties, 40 bytes after their identifier's start.
_STATED_SIZE = {
    "avi": re.compile(rb"\ARIFF(.{4})", re.DOTALL),
    "asf": re.compile(re.escape(bytes.fromhex("a1dcab8c47a9cf11")) + b".{32}(.{8})", re.DOTALL),
}
_UNKNOWN_SIZE = 2**32 - 1
_PACKET = re.compile(rb"^(-?[\d.]+),(\w+)", re.MULTILINE)
_BLOCK_FRAMES = 2**16
_OPENING_PACKETS = 12
_LAST_S = 10
# Up to here, decoding is quicker than counting the packets.
_SKIP_AFTER_S = 120
_ENTRY_EVERY_S = 30
_SETTLING_S = 1


def find_program(name: str) -> str | None:
    """Return the path of ffmpeg or ffprobe, if it is installed."""
    return shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)


class FfmpegFile:
    """A file's first audio stream, with as much of ``soundfile.SoundFile`` as reading needs.

    Samples count from the stream's first, as in the WAV that ffmpeg extracts for an aligner. A
    container's clock can differ from that by anything. So seeking decodes and discards: in a long
    AAC stream from the last `_Entry`, which is found by counting packets, and else from the start.
    """

    _entry: "_Entry"
    _held: np.ndarray
    _held_from: int

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path).absolute()
        if not self._path.is_file():
            raise InputError(f"The recording {path} does not exist. Check the path.")
        fields = "stream=codec_name,sample_rate,channels,duration:format=duration,format_name"
        probed = json.loads(_probe(self._path, fields, "-of", "json"))
        stream = {**probed.get("format", {}), **next(iter(probed.get("streams", [])), {})}
        self.samplerate = int(stream.get("sample_rate", 0))
        self.channels = int(stream.get("channels", 0))
        if not self.samplerate or not self.channels:
            raise InputError(f"{path} holds no audio. Check that it is the right file.")
        self._format = stream["format_name"].partition(",")[0]
        self._can_skip = stream.get("codec_name") == "aac" and self._format in _INDEXED
        if "duration" in stream and self._format not in _UNMEASURED:
            self.frames = round(float(stream["duration"]) * self.samplerate)
        else:
            counted = self._format in _UNMEASURED and self._packets().frames
            self.frames = counted or sum(map(len, self._decode(_START)))
        self._restart(_START)

    def is_truncated(self) -> bool:
        """Tell whether the file ends before the last packets that its header promises."""
        if self._format in _STATED_SIZE:
            # For these, ffprobe makes the duration fit what is left of the file.
            with self._path.open("rb") as file:
                stated = _STATED_SIZE[self._format].search(file.read(2**16))
            size = int.from_bytes(stated[1], "little") if stated else 0
            return self._path.stat().st_size < size != _UNKNOWN_SIZE
        if self._format not in _INDEXED:
            return False
        near_end = ["-ss", str(max(0, self.frames / self.samplerate - _LAST_S))]
        before = ["-nostdin", *(near_end if self._format == "mov" else [])]
        done = _run(
            self._path, "ffmpeg", before, ["-map", "0:a:0", "-c", "copy", "-f", "null", "-"]
        )
        return bool(_ENDS_EARLY.search(done.stderr))

    def seek(self, frame: int) -> None:
        """Set where the next read starts. Its samples do not depend on what was read before."""
        entry = _START
        if self._can_skip and frame > _SKIP_AFTER_S * self.samplerate:
            entries = self._packets().entries
            entry = entries[bisect_right(entries, frame, key=lambda one: one.frame) - 1]
        if entry != self._entry or frame < self._held_from:
            self.close()
            self._restart(entry)
        self._position = frame

    def tell(self) -> int:
        """Return where the next read starts."""
        return self._position

    def read(self, frames: int, **_: object) -> np.ndarray:
        """Decode float32 samples, shaped (frame, channel)."""
        first, parts = self._position, [self._held]
        reached = self._held_from + len(self._held)
        while reached < first + frames and (block := next(self._blocks, None)) is not None:
            if reached <= first:
                parts, self._held_from = [], reached
            parts.append(block)
            reached += len(block)
        self._held = np.concatenate(parts)[first - self._held_from :]
        self._held_from, self._position = min(first, reached), first + frames
        return self._held[:frames]

    def close(self) -> None:
        """Stop the decoder."""
        self._blocks.close()

    def _packets(self) -> "_Packets":
        return _count_packets(self._path, self.samplerate, *file_stamps([self._path]))

    def _restart(self, entry: "_Entry") -> None:
        self._entry, self._blocks = entry, self._decode(entry)
        self._held = np.empty((0, self.channels), np.float32)
        self._held_from = self._position = entry.frame

    def _decode(self, entry: "_Entry") -> Generator[np.ndarray, None, None]:
        before, after = ["-nostdin"], ["-map", "0:a:0"]
        if entry != _START:
            # The decoder starts early, so that it has settled when it reaches the entry.
            before += ["-copyts", "-seek_timestamp", "1", "-noaccurate_seek"]
            before += ["-ss", f"{entry.time_s - _SETTLING_S:.6f}"]
            after += ["-af", f"aselect='gte(t,{entry.time_s:.6f})',asetpts=N/SR/TB"]
        after += ["-ac", str(self.channels), "-ar", str(self.samplerate), "-f", "f32le", "-"]
        command = _command(self._path, "ffmpeg", before, after)
        with (
            tempfile.TemporaryFile() as log,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as decoder,
        ):
            # Leaving early closes the pipe, which ends ffmpeg.
            while decoder.stdout and (
                data := decoder.stdout.read(_BLOCK_FRAMES * 4 * self.channels)
            ):
                yield np.frombuffer(data, "<f4").reshape(-1, self.channels)
            if decoder.wait():
                log.seek(0)
                raise _unreadable(self._path, log.read())


class _Entry(NamedTuple):
    """A packet at which decoding can start: its first sample, and a time just before its own."""

    frame: int
    time_s: float


class _Packets(NamedTuple):
    """A stream's length, or 0 if only decoding can tell, and its entries."""

    frames: int
    entries: list[_Entry]


_START = _Entry(0, 0.0)


@lru_cache(maxsize=64)
def _count_packets(path: Path, rate: int, stamp: str) -> _Packets:
    """Place the packets of AAC or MP3, which all hold as many samples, without decoding them.

    ``stamp`` keeps the answer for an earlier version of the file from being used.
    """
    unknown = _Packets(0, [_START])
    listing = _probe(path, "packet=pts_time,flags", "-of", "csv=p=0")
    packets = _PACKET.findall(listing)
    times = np.array([time for time, _ in packets], float)
    # An edit list marks packets that are decoded and thrown away.
    thrown_away = [at for at, (_, flags) in enumerate(packets) if b"D" in flags]
    if thrown_away != list(range(len(thrown_away))) or b"N/A" in listing:
        return unknown
    opening = ["-read_intervals", f"%+#{len(thrown_away) + _OPENING_PACKETS}", "-of", "json"]
    first = json.loads(_probe(path, "frame=pts_time,nb_samples", *opening)).get("frames", [])
    if len(first) < 2 or not len(found := np.flatnonzero(times == float(first[-1]["pts_time"]))):
        return unknown
    times, size = times[found[0] :], first[-1]["nb_samples"]
    frames = sum(one["nb_samples"] for one in first[:-1]) + size * np.arange(len(times) + 1)
    steps = np.diff(times) * rate / size
    # A clock that goes back, or whose pace changes with the sample rate, cannot name packets.
    if len(steps) and (steps.min() <= 0 or np.mean(abs(steps - 1) > 0.05) > 0.01):
        return unknown
    apart = round(_ENTRY_EVERY_S * rate / size)
    entries = [
        _Entry(int(frames[at]), (times[at - 1] + times[at]) / 2)
        for at in range(apart, len(times), apart)
        if steps[at - 1] > 0.5
    ]
    return _Packets(int(frames[-1]), [_START, *entries])


def _probe(path: Path, fields: str, *options: str) -> bytes:
    return _run(
        path, "ffprobe", ["-select_streams", "a:0", "-show_entries", fields, *options], []
    ).stdout


def _run(path: Path, name: str, before: list[str], after: list[str]) -> subprocess.CompletedProcess:
    done = subprocess.run(_command(path, name, before, after), capture_output=True, check=False)
    if done.returncode:
        raise _unreadable(path, done.stderr)
    return done


def _command(path: Path, name: str, before: list[str], after: list[str]) -> list[str]:
    if (program := find_program(name)) is None:
        raise InputError(
            f"{path} is damaged, or in a format that needs ffmpeg, which is not installed. "
            "Install ffmpeg, or convert the file to WAV."
        )
    return [program, *_OPTIONS, *before, "-i", f"file:{path}", *after]


def _unreadable(path: Path, log: bytes) -> InputError:
    cause = log.decode(errors="replace").strip().rpartition(": ")[2]
    return InputError(f"{path} is not readable audio ({cause}). Copy or convert it again.")
