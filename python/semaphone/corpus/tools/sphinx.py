"""Aligning one English utterance to its words with pocketsphinx."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semaphone.corpus.tools.transcripts import Utterance
from semaphone.errors import InputError
from semaphone.io.audio import read_segments
from semaphone.phonology.spelling import guess_pronunciation

# The phone pass keeps a score for every state in every frame, so its memory grows quadratically.
ALIGN_LIMIT_S = 180
_RATE = 16000
_FRAMES_PER_S = 100
# Read speech scores about -15 a frame, -30 in loud noise, and -65 with another text.
_LEAST_FRAME_SCORE = -50

Interval = tuple[float, float, str]


@dataclass(frozen=True)
class Aligned:
    """An utterance's intervals and the words whose sounds were ``guessed``, or its ``problem``."""

    words: list[Interval] = field(default_factory=list)
    phones: list[Interval] = field(default_factory=list)
    guessed: list[str] = field(default_factory=list)
    problem: str = ""


class Aligner:
    """A decoder, which takes a moment to start and serves many utterances."""

    def __init__(self) -> None:
        self._restart()

    def _restart(self) -> None:
        from pocketsphinx import Decoder

        beams = {"beam": 1e-100, "wbeam": 1e-80, "pbeam": 1e-100}
        self._decoder = Decoder(samprate=_RATE, lm=None, bestpath=False, loglevel="FATAL", **beams)

    def __call__(self, audio: str, channel: int | None, utterance: Utterance) -> Aligned:
        """Align an utterance, for which only its own stretch of the recording is read."""
        start, end, labels = utterance.start, utterance.end, utterance.words
        if not 0.1 <= end - start <= ALIGN_LIMIT_S:
            return Aligned(
                problem=f"It lasts {end - start:.1f} s, and 0.1 to {ALIGN_LIMIT_S} s can be "
                "aligned at once. Mark shorter utterances on a tier in Praat or ELAN."
            )
        try:
            samples = read_segments(audio, [start], [end], channel=channel, rate=_RATE)[0]
        except InputError as error:
            return Aligned(problem=str(error))
        if not samples.any():
            return Aligned(problem="Its audio is silent.")
        entries = [self._entry(label.word) for label in labels]
        pcm = (samples / np.abs(samples).max() * 30000).astype("<i2").tobytes()
        spoken = self._align(" ".join(entries), pcm)
        if len(spoken) != len(labels):
            return Aligned(
                problem="The transcript does not fit the audio. Check that they belong together."
            )

        def placed(first: float, last: float, label: str) -> Interval:
            return round(start + first, 6), round(min(start + last, end), 6), label

        return Aligned(
            [placed(*span, label.written) for (span, _), label in zip(spoken, labels, strict=True)],
            [placed(*phone) for _, own in spoken for phone in own],
            [entry[1:] for entry in entries if entry.startswith("_")],
        )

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
