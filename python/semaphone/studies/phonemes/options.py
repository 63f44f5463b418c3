"""The options of the phoneme study. The command's are made from these, so nothing heavy loads."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any

from semaphone.errors import InputError, require_between, require_choice

_MOST_TIMES = 1001
_OF_RECORDINGS = ("tasks", "listeners", "datatype", "derivative", "processing", "filter_hz", "maps")


def _option(default: object, about: str, flag: str = "", typed: object = None) -> Any:
    """Describe an option. The command calls it ``flag`` and reads it as ``typed``, if given."""
    return field(default=default, metadata={"help": about, "flag": flag, "typed": typed})


@dataclass(frozen=True, kw_only=True)
class PhonemeOptions:
    """The options of `phoneme_study`, which are checked as they are made.

    ``semaphone phonemes --help`` and the manual's page on phonemes describe each one.

    >>> sp.PhonemeOptions(event="word", window_ms=[-200, 1000]).window_ms
    (-200, 1000)
    """

    tasks: Sequence[str] | str = _option(
        (), "A BIDS task to analyse; by default all whose events hold speech.", "task", list[str]
    )
    listeners: Sequence[str] | str = _option(
        (), "A listener to analyse; by default all. One alone is tested within their own data.",
        "listener", list[str],
    )  # fmt: skip
    datatype: str | None = _option(None, "meg, eeg or ieeg, where the folder holds several.")
    derivative: str | Path | None = _option(  # noqa: RUF009
        None, "Cleaned recordings: a folder, or its name under derivatives/.", typed=Path
    )
    processing: str | None = _option(
        None, "Where a run has several versions, the label after proc- or desc- to take."
    )
    window_ms: Sequence[float] = _option(
        (-200, 600),
        "An epoch's first and last time, from the event's onset.",
        typed=tuple[int, int],
    )
    filter_hz: Sequence[float] = _option(
        (0.1, 50), "The recordings' high-pass (0 for none) and low-pass.", typed=tuple[float, float]
    )
    event: str = _option("phoneme", "What epochs are cut around: phoneme or word.")
    columns: Sequence[str] | str = _option(
        (), "A column of the events or the corpus to decode.", "column", list[str]
    )
    language_model: str | None = _option(
        None, "Decode a layer of this language model, such as gpt2."
    )
    speech_model: str | None = _option(
        None, "Decode a layer of this speech model, such as facebook/wav2vec2-base."
    )
    layer: int | None = _option(
        None, "The model's layer; by default a language model's last and a speech model's middle."
    )
    components: int = _option(10, "Principal components of a layer to decode.")
    features: object = _option(None, "A table of features by phone.", typed=Path)
    lexicon: object = _option(None, "A table of word, phones and frequency.", typed=Path)
    morphemes: object = _option(None, "A table of word and morphemes.", typed=Path)
    n_splits: int | None = _option(
        None, "Splits per unit; by default 100 for a listener and 4 for the sound.", "splits"
    )
    n_permutations: int = _option(10_000, "Draws of each test over time.", "permutations")
    step_ms: int | None = _option(
        None, "Time between samples; by default 4 with recordings and 20 without."
    )
    n_bands: int = _option(208, "Frequency bands of the sound.", "bands")
    spacing: str = _option("mel", "Of the bands: mel or linear.")
    scale: str = _option("decibels", "Of the bands: decibels, or the paper's power.")
    noise_levels: Sequence[float] | float = _option(
        (), "Repeat the sound's overlap with this much noise, in SDs.", "noise_level", list[float]
    )
    split: str = _option("blocks", "blocks, or the paper's shuffle, which leaks.")
    alpha_search: str = _option("gcv", "gcv, or the paper's slower loo.")
    second_alpha: float = _option(
        0.0, "Penalty of the second stage. Above 0 it credits unencoded features."
    )
    dependent: str = _option(
        "reference", "For features that are sums of others: reference or pseudoinverse."
    )
    neighbours: bool = _option(True, "Hold the surrounding phonemes constant. The paper does not.")
    margin: float = _option(
        0.02, "Share of the strongest feature's score that a feature must exceed."
    )
    maps: str = _option("weights", "Sensor maps: weights or patterns.")

    def __post_init__(self) -> None:
        for name in ("tasks", "listeners", "columns", "noise_levels", "window_ms", "filter_hz"):
            given = getattr(self, name)
            values = [given] if isinstance(given, str | Real) else list(given)
            is_text = name in ("tasks", "listeners", "columns")
            if not is_text and not all(isinstance(value, Real) for value in values):
                raise InputError(f"{name} must be numbers, not {given!r}.")
            object.__setattr__(self, name, tuple(map(str, values) if is_text else values))
        self._check_choices()
        self._check_sizes()
        self._check_epochs()
        if not (self.language_model or self.speech_model):
            self.require_unused(["layer", "components"], "a language model or a speech model")

    def require_unused(self, names: Sequence[str], needed: str) -> None:
        """Refuse options that would have no effect, because what is ``needed`` is not given."""
        for option in fields(self):
            if option.name in names and getattr(self, option.name) != option.default:
                flag = (option.metadata["flag"] or option.name).replace("_", "-")
                raise InputError(f"The option {option.name} (--{flag}) needs {needed}.")

    def settings(self, recordings: bool) -> dict[str, Any]:
        """Return all options by name, with the defaults that depend on having ``recordings``."""
        if not recordings:
            self.require_unused(_OF_RECORDINGS, "brain recordings (--recordings)")
        chosen = {option.name: getattr(self, option.name) for option in fields(self)}
        step_ms = int(self.step_ms or (4 if recordings else 20))
        first, last = map(int, self.window_ms)
        if (count := (last - first) // step_ms + 1) > _MOST_TIMES:
            raise InputError(
                f"An epoch would have {count:,} samples, and the limit is {_MOST_TIMES:,}. Choose "
                "a longer step_ms (--step-ms) or a shorter window_ms (--window-ms)."
            )
        splits = {"n_splits": int(self.n_splits or 100), "n_sound_splits": int(self.n_splits or 4)}
        return chosen | splits | {"step_ms": step_ms, "window_ms": (first, last)}

    def _check_choices(self) -> None:
        from semaphone.decoding import bids, decoders, halves, second_stage, sound, trajectories

        choices = {
            "event": ("phoneme", "word"),
            "datatype": (None, *bids.BRAIN_CHANNELS),
            "spacing": ("mel", "linear"),
            "scale": sound.SCALES,
            "split": halves.SPLITS,
            "alpha_search": decoders.ALPHA_SEARCHES,
            "dependent": second_stage.DEPENDENT,
            "neighbours": (True, False),
            "maps": trajectories.MAPS,
        }
        for name, allowed in choices.items():
            require_choice(getattr(self, name), allowed, name)

    def _check_sizes(self) -> None:
        from semaphone.decoding.halves import MOST_SPLITS
        from semaphone.stats.clusters import MOST_PERMUTATIONS

        counts = {"n_splits": (1, MOST_SPLITS), "n_bands": (1, 1024), "components": (1, 50)}
        # With under 19 permutations no test could reach 5%.
        counts |= {"n_permutations": (19, MOST_PERMUTATIONS), "step_ms": (1, 50)}
        for name, (least, most) in counts.items():
            if (value := getattr(self, name)) is not None and value not in range(least, most + 1):
                raise InputError(
                    f"{name} must be a whole number from {least} to {most:,}, not {value!r}."
                )
        if not (isinstance(self.margin, Real) and 0 <= self.margin < 1):
            raise InputError(f"margin must be a share from 0 to under 1, not {self.margin!r}.")
        require_between(self.second_alpha, 0, 10**12, "second_alpha")
        levels: Any = self.noise_levels
        require_between(len(levels), 0, 20, "The number of noise levels")
        for level in levels:
            require_between(level, 0, 1000, "Each noise level")

    def _check_epochs(self) -> None:
        for name in ("window_ms", "filter_hz"):
            if len(getattr(self, name)) != 2:
                raise InputError(f"{name} must be two numbers, not {getattr(self, name)!r}.")
        require_between(self.window_ms[0], -2000, 0, "The window's start in milliseconds")
        require_between(self.window_ms[1], 200, 2000, "The window's end in milliseconds")
        high_pass, low_pass = self.filter_hz
        require_between(low_pass, 1, 390, "The low-pass in hertz")
        if high_pass:
            require_between(high_pass, 0.01, low_pass / 2, "The high-pass in hertz, unless 0,")
