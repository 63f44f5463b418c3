"""Force-aligning English recordings to their transcripts with pocketsphinx."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus.folders.discovery import by_name, walk
from semaphone.corpus.formats.textgrid import write_textgrid
from semaphone.corpus.labels import Kind, describe_label
from semaphone.errors import InputError
from semaphone.execution.executor import count_jobs, parallel_map
from semaphone.io.audio import AUDIO_SUFFIXES, audio_info, read_audio
from semaphone.io.text_files import read_text
from semaphone.phonology.spelling import guess_pronunciation

# The phone pass keeps a score for every state in every frame, so its memory grows quadratically.
ALIGN_LIMIT_S = 180
_RATE = 16000
_FRAMES_PER_S = 100
# Read speech scores about -15 a frame, -30 in loud noise, and -65 with another text.
_LEAST_FRAME_SCORE = -50
_BATCH_RECORDINGS = 20
_COLUMNS = ["audio", "textgrid", "problem", "guessed_words"]


def align_corpus(
    folder: str | Path, output: str | Path, *, overwrite: bool = False, jobs: int | None = None
) -> pd.DataFrame:
    """Write a TextGrid of words and phones for each recording with a .lab or .txt transcript.

    ``output`` mirrors the folder's layout and may be the folder itself. A TextGrid that is already
    there is kept unless ``overwrite``. Returns a row for each recording: ``audio``, ``textgrid``,
    the ``problem`` if it failed, and the ``guessed_words`` that the dictionary lacked.

    >>> sp.align_corpus("recordings", "aligned")  # doctest: +SKIP
    """
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder of recordings.")
    folder = os.fspath(Path(folder).absolute())
    files = walk(folder)
    audio, transcripts = by_name(files, AUDIO_SUFFIXES), by_name(files, (".lab", ".txt"))
    if not audio.keys() & transcripts.keys():
        raise InputError(
            f"{folder} has no recording with a transcript. Put a .lab or .txt file of the same "
            "name beside each recording."
        )
    tasks = [
        (paths[0], transcripts.get(name, [""])[0], Path(output).absolute() / f"{name}.TextGrid")
        for name, paths in audio.items()
    ]
    size = min(_BATCH_RECORDINGS, -(-len(tasks) // count_jobs(jobs)))
    batches = [tasks[at : at + size] for at in range(0, len(tasks), size)]
    align = partial(_align_batch, overwrite=overwrite)
    done = parallel_map(align, batches, label="Aligning", jobs=jobs, processes=True)
    return pd.DataFrame([row for rows in done for row in rows], columns=_COLUMNS, dtype="str")


def _align_batch(tasks: list[tuple[str, str, Path]], overwrite: bool) -> list[tuple]:
    aligner = _Aligner()
    rows: list[tuple] = []
    for audio, transcript, target in tasks:
        try:
            if target.exists() and not overwrite:
                rows.append((audio, str(target), None, None))
            else:
                rows.append((audio, str(target), None, aligner.write(audio, transcript, target)))
        except InputError as error:
            rows.append((audio, None, str(error), None))
    return rows


class _Aligner:
    def __init__(self) -> None:
        self._restart()

    def _restart(self) -> None:
        from pocketsphinx import Decoder

        beams = {"beam": 1e-100, "wbeam": 1e-80, "pbeam": 1e-100}
        self._decoder = Decoder(samprate=_RATE, lm=None, bestpath=False, loglevel="FATAL", **beams)

    def write(self, audio: str, transcript: str, target: Path) -> str:
        """Align one recording, and return the words whose pronunciation was guessed."""
        if not transcript:
            raise InputError("It has no .lab or .txt transcript.")
        written = read_text(transcript, limit_mb=1).replace("--", "— ").replace("—", "— ").split()
        labels = [label for label in map(describe_label, written) if label.kind == Kind.WORD]
        if not labels:
            raise InputError(f"{transcript} holds no words.")
        duration = audio_info(audio).duration
        if not 0.1 <= duration <= ALIGN_LIMIT_S:
            raise InputError(
                f"It lasts {duration:.1f} s, and 0.1 to {ALIGN_LIMIT_S} s can be aligned. Cut it "
                "into utterances, or use Montreal Forced Aligner."
            )
        samples = read_audio(audio, rate=_RATE)[0]
        if not samples.any():
            raise InputError("Its audio is silent.")
        entries = [self._entry(label.word) for label in labels]
        pcm = (samples / np.abs(samples).max() * 30000).astype("<i2").tobytes()
        spoken = self._align(" ".join(entries), pcm)
        if len(spoken) != len(labels):
            raise InputError(
                "The transcript does not fit the audio. Check that they belong together."
            )
        words = [(*span, label.written) for (span, _), label in zip(spoken, labels, strict=True)]
        phones = [phone for _, own in spoken for phone in own]
        write_textgrid(target, {"words": words, "phones": phones}, duration)
        return " ".join(dict.fromkeys(entry[1:] for entry in entries if entry.startswith("_")))

    def _entry(self, word: str) -> str:
        """Return a word's name in the dictionary. Guesses are marked, so none builds on another."""
        if self._decoder.lookup_word(word):
            return word
        entry = "_" + word.replace("(", "").replace(")", "")
        if not self._decoder.lookup_word(entry):
            phones = guess_pronunciation(word, self._decoder.lookup_word)
            self._decoder.add_word(entry, phones, update=False)
        return entry

    def _align(self, text: str, pcm: bytes) -> list[tuple[tuple[float, float], list[tuple]]]:
        try:
            self._decoder.set_align_text(text)
            self._decode(pcm)
            self._decoder.set_alignment()
            self._decode(pcm)
        except RuntimeError:
            self._restart()
            return []
        spoken, score, frames = [], 0, 0
        for word in self._decoder.get_alignment() or []:
            if not word.name.startswith(("<", "[")):
                spoken.append((_span(word), [(*_span(phone), phone.name) for phone in word]))
                score, frames = score + word.score, frames + word.duration
        return spoken if score >= _LEAST_FRAME_SCORE * frames else []

    def _decode(self, pcm: bytes) -> None:
        # Otherwise the noise estimate of one recording would carry over to the next.
        self._decoder.reinit_feat()
        self._decoder.start_utt()
        self._decoder.process_raw(pcm, full_utt=True)
        self._decoder.end_utt()


def _span(entry: Any) -> tuple[float, float]:
    return entry.start / _FRAMES_PER_S, (entry.start + entry.duration) / _FRAMES_PER_S
