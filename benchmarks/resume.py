"""Each study from the shell, and then again in the same folder."""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import shared, show_ratio, timed


def twice(job: str, *arguments: object) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "semaphone", *map(str, arguments), "-o", scratch]

        def run() -> dict[str, bytes]:
            subprocess.run(command, check=True, capture_output=True)
            return {file.name: file.read_bytes() for file in Path(scratch).glob("*.csv")}

        (first_s, first), (again_s, again) = timed(run, 1), timed(run, 2)
    assert first and first == again
    show_ratio(f"{job}, again", again_s, "its first run", first_s, 5)


def main() -> None:
    twice("`demo`", "demo")
    for command in ("homophones", "phonemes"):
        twice(f"`{command}` on LibriSpeech", command, shared("data/librispeech"))


if __name__ == "__main__":
    main()
