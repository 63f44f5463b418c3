"""Aligning an hour-long interview, which is put together from two LibriSpeech speakers."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from harness import measured, shared, show_memory

import semaphone as sp

HOUR_S = 3600


def write_interview(folder: Path) -> pd.DataFrame:
    """Write the recording and its utterances, and return its words as they were aligned alone."""
    corpus, names = shared("data/librispeech"), {"84": "Ann", "251": "Bob"}
    paths = {speaker: sorted((corpus / speaker).glob("*.opus")) for speaker in names}
    tiers, words = {name: [] for name in names.values()}, []
    with soundfile.SoundFile(folder / "talk.wav", "w", 16000, 1) as file:
        turn, start = 0, 0
        while start < HOUR_S:
            speaker = list(names)[turn % 2]
            path = paths[speaker][turn // 2 % len(paths[speaker])]
            samples, said = (
                soundfile.read(path)[0],
                sp.read_alignment(path.with_suffix(".TextGrid")),
            )
            length_s = len(samples) // 16000 + 2
            file.write(np.pad(samples, (0, length_s * 16000 - len(samples))))
            text = " ".join(said.words["label"])
            tiers[names[speaker]].append((start, start + len(samples) / 16000, text))
            words.append(said.words.assign(start=said.words["start"] + start))
            turn, start = turn + 1, start + length_s
    sp.write_textgrid(folder / "talk.TextGrid", tiers, start)
    return pd.concat(words, ignore_index=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "in")).mkdir()
        alone, out = write_interview(folder), Path(name, "out")
        seconds, peak, _ = measured(
            lambda: sp.align_corpus(folder, out, tiers=["Ann", "Bob"], jobs=1)
        )
        words = sp.read_alignment(out / "talk.TextGrid").words
    assert words["label"].tolist() == alone["label"].tolist()
    near = ((words["start"] - alone["start"]).abs() < 0.021).mean()
    job = f"`align` of an hour with {len(words):,} words ({near:.0%} within 20 ms of short files')"
    show_memory(job, seconds, peak, 1)


if __name__ == "__main__":
    main()
