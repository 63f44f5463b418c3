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
#: What the demo's further utterances hold.
FURTHER_TRUTH = {
    ("to", "two"): "only a weak form: 'to' is T AH in half of its tokens",
    ("meat", "meet"): "only a shifted boundary: 'meet' is labelled 20 ms late",
    ("sole", "soul"): "no difference, but 'sole' sounds brighter as a fish than as part of a shoe",
}

_RATE_HZ, _HOP, _WINDOW = 16000, 80, 256
_SPEAKERS, _UTTERANCES = 12, 6
_WORDS = {
    **dict.fromkeys(["wait", "weight"], "W EY T"),
    **dict.fromkeys(["sea", "see"], "S IY"),
    **dict.fromkeys(["son", "sun"], "S AH N"),
    **dict.fromkeys(["to", "two"], "T UW"),
    **dict.fromkeys(["meat", "meet"], "M IY T"),
    **dict.fromkeys(["sole", "soul"], "S OW L"),
}
_WEAK_TO, _LATE_S = "T AH", 0.02
# The words before 'sole' tell its senses apart.
_FISH = {
    **{"tuna": "T UW N AH", "salmon": "S AE M AH N", "lemon": "L EH M AH N", "meal": "M IY L"},
    **{"sauce": "S AO S", "salt": "S AO L T", "stew": "S T UW", "tasty": "T EY S T IY"},
    **{"fish": "F IH SH", "clam": "K L AE M", "chef": "SH EH F", "fillet": "F IH L EY"},
    **{"eel": "IY L", "steak": "S T EY K", "sushi": "S UW SH IY", "toast": "T OW S T"},
}
_SHOE = {
    **{"shoe": "SH UW", "toe": "T OW", "lace": "L EY S", "feet": "F IY T", "heel": "HH IY L"},
    **{"walk": "W AO K", "skate": "S K EY T", "kick": "K IH K", "knee": "N IY", "shin": "SH IH N"},
    **{"cleat": "K L IY T", "scuff": "S K AH F", "flat": "F L AE T", "welt": "W EH L T"},
    **{"latex": "L EY T EH K S", "stiletto": "S T AH L EH T OW"},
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
    "IH": (410, 1950, 2600, 1.0, 0.01, 0.08),
    "AE": (720, 1650, 2450, 1.0, 0.01, 0.13),
    "AO": (590, 880, 2500, 1.0, 0.01, 0.13),
    "OW": (470, 950, 2400, 1.0, 0.01, 0.14),
    "UW": (310, 950, 2250, 1.0, 0.01, 0.12),
    "W": (320, 700, 2250, 0.5, 0.005, 0.07),
    "L": (370, 1100, 2800, 0.5, 0.005, 0.06),
    "M": (260, 1000, 2200, 0.25, 0.003, 0.07),
    "N": (260, 1550, 2600, 0.25, 0.003, 0.07),
    "S": (4400, 5600, 6800, 0.0, 0.12, 0.11),
    "T": (2000, 3600, 4800, 0.0, 0.03, 0.07),
    "SH": (2600, 3400, 4800, 0.0, 0.12, 0.11),
    "F": (1500, 4000, 7000, 0.0, 0.02, 0.09),
    "K": (1700, 2300, 4000, 0.0, 0.03, 0.07),
    "HH": (500, 1900, 2700, 0.0, 0.02, 0.06),
    "": (500, 1500, 2500, 0.0, 0.0, 0.16),
}

Interval = tuple[float, float, str]


@dataclass(frozen=True)
class _Voice:
    pitch_hz: float
    resonance_scale: float
    tempo: float


@dataclass(frozen=True)
class _Word:
    """A word as it is said, with so many dB more near 2 kHz in its middle."""

    label: str
    phones: str
    bump_db: float = 0


def simulate_corpus(folder: str | Path, *, seed: int = 0, further: bool = False) -> Path:
    """Write WAV files and TextGrids of twelve synthetic speakers to a new folder, and return it.

    *wait* and *weight* differ by a planted bump. *sea* and *see* do not differ. *son* and *sun*
    differ only in who says them.

    ``further`` adds the rest of the demo: *to* differs from *two* only by a weak form, *meet* from
    *meat* only by its boundaries, and the sound of *sole* follows its meaning.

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
        for utterance in range(_UTTERANCES * (1 + further)):
            targets = _targets(utterance, high) if utterance < _UTTERANCES else _further(utterance)
            said = _sentence([targets[place] for place in rng.permutation(len(targets))], rng)
            words, phones = _timeline(said, voice, rng)
            sound = _synthesize(words, [word.bump_db for word in said], phones, voice, rng)
            stem = folder / f"speaker{number + 1:02d}" / f"utterance{utterance + 1}"
            with atomic_path(stem.with_suffix(".wav")) as scratch:
                soundfile.write(scratch, sound, _RATE_HZ)
            write_textgrid(stem.with_suffix(".TextGrid"), _labelled(words, phones), phones[-1][1])
    return folder


def _word(label: str, bump_db: float = 0) -> _Word:
    return _Word(str(label), (_WORDS | _FILLERS | _FISH | _SHOE).get(label, ""), bump_db)


def _targets(utterance: int, high: int) -> list[_Word]:
    usual, rare = ("sun", "son") if high else ("son", "sun")
    others = ["sea", "see", usual, rare if utterance % 3 == 0 else usual]
    return [_word("wait"), _word("weight", 8), *map(_word, others)]


def _further(utterance: int) -> list[_Word]:
    to = _Word("to", _WEAK_TO) if utterance % 2 else _word("to")
    sole = _word("sole", 7 if utterance % 6 < 3 else -7)
    return [to, sole, *map(_word, ["two", "meat", "meet", "soul"])]


def _sentence(targets: list[_Word], rng: np.random.Generator) -> list[_Word]:
    said = [pause := _word("")]
    for target in targets:
        if target.label == "sole":
            before = rng.choice(list(_FISH if target.bump_db > 0 else _SHOE), 4, replace=False)
        else:
            before = rng.choice(list(_FILLERS), rng.integers(1, 3))
        said += [*map(_word, before), target]
        said += [pause] if rng.random() < 0.2 or target is targets[-1] else []
    return said


def _timeline(
    said: list[_Word], voice: _Voice, rng: np.random.Generator
) -> tuple[list[Interval], list[Interval]]:
    words, phones, now = [], [], 0.0
    for word in said:
        began, stretch = now, voice.tempo * rng.lognormal(0, 0.12)
        for phone in word.phones.split() or [""]:
            end = round(now + _PHONES[phone][-1] * stretch * rng.lognormal(0, 0.08), 3)
            phones.append((now, end, phone))
            now = end
        words.append((began, now, word.label))
    return words, phones


def _labelled(words: list[Interval], phones: list[Interval]) -> dict[str, list[Interval]]:
    """Return the tiers of an aligner that is late at both edges of 'meet'."""
    late = {at: round(at + _LATE_S, 3) for *edges, word in words if word == "meet" for at in edges}
    return {
        name: [(late.get(start, start), late.get(end, end), label) for start, end, label in tier]
        for name, tier in {"words": words, "phones": phones}.items()
    }


def _synthesize(
    words: list[Interval],
    bumps_db: list[float],
    phones: list[Interval],
    voice: _Voice,
    rng: np.random.Generator,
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
    for (start, end, _), bump_db in zip(words, bumps_db, strict=True):
        if bump_db:
            position = (frames - start) / (end - start)
            bump = np.exp(-0.5 * (((hertz - 2000) / 500) ** 2 + ((position - 0.5) / 0.13) ** 2))
            gain *= 10 ** (bump_db * bump / 20)
    sound = transform.istft(transform.stft(source) * gain, k1=len(time))
    return 0.3 * sound + 3e-4 * rng.standard_normal(len(time))
