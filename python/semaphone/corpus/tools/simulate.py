"""A small corpus of synthetic speech whose truth is known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile

from semaphone.corpus import write_textgrid
from semaphone.errors import InputError
from semaphone.io.files import atomic_path
from semaphone.seeds import random_stream

TRUTH = {
    ("wait", "weight"): "a planted difference: 'weight' is 8 dB stronger near 2 kHz, mid-word",
    ("sea", "see"): "no difference",
    ("son", "sun"): "no difference, but low voices mostly say 'son' and high voices 'sun'",
}

_RATE_HZ, _HOP, _WINDOW = 16000, 80, 256
_SPEAKERS, _UTTERANCES = 12, 6
_WORDS = {
    **dict.fromkeys(["wait", "weight"], "W EY T"),
    **dict.fromkeys(["sea", "see"], "S IY"),
    **dict.fromkeys(["son", "sun"], "S AH N"),
}
_FILLERS = {
    **{"we": "W IY", "say": "S EY", "some": "S AH M", "late": "L EY T", "me": "M IY"},
    **{"neat": "N IY T", "same": "S EY M", "mean": "M IY N", "nut": "N AH T", "a": "AH"},
    **{"team": "T IY M", "may": "M EY", "us": "AH S", "let": "L EH T", "tell": "T EH L"},
}
# Three resonances in Hz, the levels of voicing and of noise, and the duration in seconds.
_PHONES = {
    "IY": (290, 2250, 2950, 1.0, 0.01, 0.13),
    "EY": (470, 2000, 2650, 1.0, 0.01, 0.15),
    "EH": (560, 1750, 2550, 1.0, 0.01, 0.10),
    "AH": (650, 1220, 2500, 1.0, 0.01, 0.10),
    "W": (320, 700, 2250, 0.5, 0.005, 0.07),
    "L": (370, 1100, 2800, 0.5, 0.005, 0.06),
    "M": (260, 1000, 2200, 0.25, 0.003, 0.07),
    "N": (260, 1550, 2600, 0.25, 0.003, 0.07),
    "S": (4400, 5600, 6800, 0.0, 0.12, 0.11),
    "T": (2000, 3600, 4800, 0.0, 0.03, 0.07),
    "": (500, 1500, 2500, 0.0, 0.0, 0.16),
}

Interval = tuple[float, float, str]


@dataclass(frozen=True)
class _Voice:
    pitch_hz: float
    resonance_scale: float
    tempo: float


def simulate_corpus(folder: str | Path, *, seed: int = 0) -> Path:
    """Write WAV files and TextGrids of twelve synthetic speakers to a new folder, and return it.

    *wait* and *weight* differ by a planted bump. *sea* and *see* do not differ. *son* and *sun*
    differ only in who says them.

    >>> folder = sp.simulate_corpus("simulated")
    >>> sp.read_corpus(folder)["speaker"].nunique()
    12
    """
    folder = Path(folder).expanduser()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder for the simulated corpus.")
    for number in range(_SPEAKERS):
        rng, high = random_stream(seed, "speaker", number), number % 2
        voice = _Voice(
            rng.uniform(90, 125) * (1 + 0.8 * high),
            rng.uniform(0.92, 1.0) + 0.14 * high,
            rng.uniform(0.9, 1.1),
        )
        usual, rare = ("sun", "son") if high else ("son", "sun")
        for utterance in range(_UTTERANCES):
            targets = ["wait", "weight", "sea", "see", usual, rare if utterance % 3 == 0 else usual]
            words, phones = _timeline(list(rng.permutation(targets)), voice, rng)
            stem = folder / f"speaker{number + 1:02d}" / f"utterance{utterance + 1}"
            sound = _synthesize(words, phones, voice, rng)
            with atomic_path(stem.with_suffix(".wav")) as scratch:
                soundfile.write(scratch, sound, _RATE_HZ)
            tiers = {"words": words, "phones": phones}
            write_textgrid(stem.with_suffix(".TextGrid"), tiers, phones[-1][1])
    return folder


def _timeline(
    targets: list[str], voice: _Voice, rng: np.random.Generator
) -> tuple[list[Interval], list[Interval]]:
    said = [""]
    for target in targets:
        said += [*rng.choice(list(_FILLERS), rng.integers(1, 3)), target]
        said += [""] if rng.random() < 0.2 or target is targets[-1] else []
    words, phones, now = [], [], 0.0
    for word in said:
        began, stretch = now, voice.tempo * rng.lognormal(0, 0.12)
        for phone in (_WORDS | _FILLERS)[word].split() if word else [""]:
            end = round(now + _PHONES[phone][-1] * stretch * rng.lognormal(0, 0.08), 3)
            phones.append((now, end, phone))
            now = end
        words.append((began, now, str(word)))
    return words, phones


def _synthesize(
    words: list[Interval], phones: list[Interval], voice: _Voice, rng: np.random.Generator
) -> np.ndarray:
    """Filter a buzz and a hiss through resonances that glide from phone to phone."""
    time = np.arange(round(phones[-1][1] * _RATE_HZ)) / _RATE_HZ
    anchors = [start + share * (end - start) for start, end, _ in phones for share in (0.15, 0.85)]
    targets = np.array([_PHONES[phone][:5] for *_, phone in phones])
    targets *= rng.lognormal(0, [0.04, 0.04, 0.04, 0.2, 0.2], targets.shape)
    targets = np.repeat(targets, 2, axis=0)
    accents = np.interp(time, anchors[::4], rng.normal(0, 0.05, len(anchors[::4])))
    cycles = np.cumsum(voice.pitch_hz * (1.1 - 0.2 * time / time[-1] + accents)) / _RATE_HZ
    buzz, hiss = cycles % 1 - 0.5, rng.standard_normal(len(time))
    source = buzz * np.interp(time, anchors, targets[:, 3])
    source += hiss * np.interp(time, anchors, targets[:, 4])

    transform = scipy.signal.ShortTimeFFT.from_window("hann", _RATE_HZ, _WINDOW, _WINDOW - _HOP)
    hertz, frames = transform.f[:, None], transform.t(len(time))
    gain = np.full((len(hertz), len(frames)), 0.03)
    for resonance in targets[:, :3].T:
        centre = voice.resonance_scale * np.interp(frames, anchors, resonance)
        gain += 1 / (1 + ((hertz - centre) / (60 + 0.05 * centre)) ** 2)
    for start, end, word in words:
        if word == "weight":
            position = (frames - start) / (end - start)
            bump = np.exp(-0.5 * (((hertz - 2000) / 500) ** 2 + ((position - 0.5) / 0.13) ** 2))
            gain *= 10 ** (8 * bump / 20)
    sound = transform.istft(transform.stft(source) * gain, k1=len(time))
    return 0.3 * sound + 3e-4 * rng.standard_normal(len(time))
