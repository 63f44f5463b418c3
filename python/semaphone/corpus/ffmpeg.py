"""Video, M4A and whatever else libsndfile cannot decode, through the ffmpeg programs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from semaphone.runtime.errors import InputError

# Playlists are left out: they would make ffmpeg open files or addresses that they name.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,aac,mp3,ogg,flac,wav,w64,aiff,au,caf,nistsphere"
_OPTIONS = ["-v", "error", "-protocol_whitelist", "file", "-format_whitelist", _CONTAINERS]


class FfmpegFile:
    """A file's first audio stream, with as much of ``soundfile.SoundFile`` as reading needs."""

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path).absolute()
        self._position = 0
        if not self._path.is_file():
            raise InputError(f"The recording {path} does not exist. Check the path.")
        entries = "stream=sample_rate,channels,duration:format=duration"
        probed = json.loads(
            self._run(
                "ffprobe", ["-select_streams", "a:0", "-show_entries", entries, "-of", "json"]
            )
        )
        stream = {**probed.get("format", {}), **next(iter(probed.get("streams", [])), {})}
        self.samplerate = int(stream.get("sample_rate", 0))
        self.channels = int(stream.get("channels", 0))
        if not self.samplerate or not self.channels:
            raise InputError(f"{path} holds no audio. Check that it is the right file.")
        if "duration" in stream:
            self.frames = round(float(stream["duration"]) * self.samplerate)
        else:
            self.frames = len(self._decode([], ["-ac", "1", "-f", "u8"]))

    def seek(self, frame: int) -> None:
        """Set where the next read starts."""
        self._position = frame

    def tell(self) -> int:
        """Return where the next read starts."""
        return self._position

    def read(self, frames: int, **_: object) -> np.ndarray:
        """Decode float32 samples, shaped (frame, channel)."""
        # Seeking alone can land hundreds of samples late, so the last second is decoded.
        start_s = self._position / self.samplerate
        jump_s = max(0, int(start_s) - 1)
        skip = ["-ss", f"{start_s - jump_s:.6f}"] if self._position else []
        keep = ["-t", f"{frames / self.samplerate + 0.1:.6f}", "-f", "f32le"]
        data = self._decode(["-ss", str(jump_s)] if jump_s else [], skip + keep)
        return np.frombuffer(data, "<f4").reshape(-1, self.channels)[:frames].copy()

    def _decode(self, before: list[str], after: list[str]) -> bytes:
        return self._run("ffmpeg", ["-nostdin", *before], ["-map", "0:a:0", *after, "-"])

    def _run(self, name: str, before: list[str], after: list[str] | None = None) -> bytes:
        program = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
        if program is None:
            raise InputError(
                f"{self._path} is damaged, or in a format that needs ffmpeg, which is not "
                "installed. Install ffmpeg, or convert the file to WAV."
            )
        command = [program, *_OPTIONS, *before, "-i", f"file:{self._path}", *(after or [])]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition(": ")[2]
            raise InputError(
                f"{self._path} is not readable audio ({cause}). Copy or convert it again."
            )
        return done.stdout
