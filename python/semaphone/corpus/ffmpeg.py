"""Video, M4A and whatever else libsndfile cannot decode, through the ffmpeg programs."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path

import numpy as np

from semaphone.runtime.errors import InputError

# Playlists are left out: they would make ffmpeg open files or addresses that they name.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,aac,mp3,ogg,flac,wav,w64,aiff,au,caf,nistsphere"
_OPTIONS = ["-v", "error", "-protocol_whitelist", "file", "-format_whitelist", _CONTAINERS]
# These state no length, and ffprobe's guess from the bit rate can be far off.
_UNMEASURED = ("aac", "mp3")
_ENDS_EARLY = re.compile(rb"partial file|ended prematurely")
_BLOCK_FRAMES = 2**16


def find_program(name: str) -> str | None:
    """Return the path of ffmpeg or ffprobe, if it is installed."""
    return shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)


class FfmpegFile:
    """A file's first audio stream, with as much of ``soundfile.SoundFile`` as reading needs.

    Samples count from the stream's first, as in the WAV that ffmpeg extracts for an aligner. A
    container's clock can differ from that by anything, so seeking decodes and discards.
    """

    _held: np.ndarray
    _held_from: int

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path).absolute()
        if not self._path.is_file():
            raise InputError(f"The recording {path} does not exist. Check the path.")
        entries = "stream=sample_rate,channels,duration:format=duration,format_name"
        options = ["-select_streams", "a:0", "-show_entries", entries, "-of", "json"]
        probed = json.loads(self._run("ffprobe", options, []).stdout)
        stream = {**probed.get("format", {}), **next(iter(probed.get("streams", [])), {})}
        self.samplerate = int(stream.get("sample_rate", 0))
        self.channels = int(stream.get("channels", 0))
        if not self.samplerate or not self.channels:
            raise InputError(f"{path} holds no audio. Check that it is the right file.")
        if "duration" in stream and stream["format_name"] not in _UNMEASURED:
            self.frames = round(float(stream["duration"]) * self.samplerate)
        else:
            self.frames = sum(map(len, self._decode()))
        self._rewind()

    def is_truncated(self) -> bool:
        """Tell whether the file ends before the last packets that its header promises."""
        done = self._run("ffmpeg", ["-nostdin"], ["-map", "0:a:0", "-c", "copy", "-f", "null", "-"])
        return bool(_ENDS_EARLY.search(done.stderr))

    def seek(self, frame: int) -> None:
        """Set where the next read starts. Going back before the last read decodes afresh."""
        if frame < self._held_from:
            self.close()
            self._rewind()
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

    def _rewind(self) -> None:
        self._blocks = self._decode()
        self._held = np.empty((0, self.channels), np.float32)
        self._held_from = self._position = 0

    def _decode(self) -> Generator[np.ndarray, None, None]:
        layout = ["-ac", str(self.channels), "-ar", str(self.samplerate), "-f", "f32le"]
        command = self._command("ffmpeg", ["-nostdin"], ["-map", "0:a:0", *layout, "-"])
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
                raise self._unreadable(log.read())

    def _run(self, name: str, before: list[str], after: list[str]) -> subprocess.CompletedProcess:
        done = subprocess.run(self._command(name, before, after), capture_output=True, check=False)
        if done.returncode:
            raise self._unreadable(done.stderr)
        return done

    def _command(self, name: str, before: list[str], after: list[str]) -> list[str]:
        if (program := find_program(name)) is None:
            raise InputError(
                f"{self._path} is damaged, or in a format that needs ffmpeg, which is not "
                "installed. Install ffmpeg, or convert the file to WAV."
            )
        return [program, *_OPTIONS, *before, "-i", f"file:{self._path}", *after]

    def _unreadable(self, log: bytes) -> InputError:
        cause = log.decode(errors="replace").strip().rpartition(": ")[2]
        return InputError(
            f"{self._path} is not readable audio ({cause}). Copy or convert it again."
        )
