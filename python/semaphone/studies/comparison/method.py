"""The options of a comparison of two groups."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus import load_corpus
from semaphone.errors import InputError, require_at_least, require_choice, require_columns
from semaphone.inference.contrast import DEFAULT_DRAWS, response_values
from semaphone.inference.covariates import DEFAULT_COVARIATES
from semaphone.meaning.language_model import DEFAULT_MODEL, PRECISIONS

SURPRISAL = "surprisal"


@dataclass(frozen=True)
class Method:
    """Options of :func:`homophone_study` and :func:`contrast_study`, given to them as keywords.

    Attributes:
        form: ``"spectrogram"`` or ``"pitch"``.
        steps: Steps of normalized time.
        bands: Mel bands.
        pitch_range: The lowest and highest pitch in hertz; by default each speaker's own.
        basis: Cosines over bands and over steps: the resolution of the test.
        gam_basis: The GAM's basis size along each axis.
        covariates: Columns to adjust for besides the defaults. ``"surprisal"`` is computed with
            the language model, unless the table has such a column.
        without: Default covariates to leave out.
        responses: Numeric columns that get a verdict of their own, as duration does.
        meaning: Whether to run the language model and the analyses that need it.
        model: A causal or masked language model, by name or folder.
        window: The words that it reads, the token included.
        layer: Its layer; -1 is the last.
        precision: Its arithmetic: ``"float32"``, or the less exact ``"bfloat16"``.
        components: Principal components kept of forms and of meanings.
        alpha: The false discovery rate, and the level of regions and intervals.
        draws: Null draws per test.
        seed: The seed of all sampling, folds and permutations.
    """

    form: str = "spectrogram"
    steps: int = 50
    bands: int = 21
    pitch_range: Sequence[float] | None = None
    basis: Sequence[int] = (6, 6)
    gam_basis: int = 5
    covariates: Sequence[str] = ()
    without: Sequence[str] = ()
    responses: Sequence[str] = ()
    meaning: bool = True
    model: str | Path = DEFAULT_MODEL
    window: int = 5
    layer: int = -1
    precision: str = "float32"
    components: int = 50
    alpha: float = 0.05
    draws: int = DEFAULT_DRAWS
    seed: int = 0

    def __post_init__(self) -> None:
        for name, convert in _CONVERTERS.items():
            object.__setattr__(self, name, convert(getattr(self, name), name))
        require_choice(self.meaning, (True, False), "The option meaning")
        require_choice(self.precision, PRECISIONS, "The precision")
        require_choice(self.form, ("spectrogram", "pitch"), "The form")
        for name, least in {"steps": 5, "bands": 2, "gam_basis": 3, "components": 2}.items():
            require_at_least(getattr(self, name), least, f"The option {name}")
        require_at_least(min(self.basis), 1, "The size of the basis")
        if not 0 < self.alpha < 1:
            raise InputError(f"The level alpha must lie between 0 and 1, not {self.alpha}.")
        require_at_least(self.draws, round(2 / self.alpha) - 1, "The number of draws")
        for name in self.without:
            require_choice(name, DEFAULT_COVARIATES, "A covariate to leave out")

    def only(self, *names: str) -> "Method":
        """Return a method with just these options, for a stage that the others do not affect."""
        return Method(**{name: getattr(self, name) for name in names})

    def check_columns(self, tokens: pd.DataFrame) -> None:
        """Raise, before any long step, if a named column is absent or unusable."""
        named = [name for name in (*self.covariates, *self.responses) if name != SURPRISAL]
        require_columns(tokens.columns, named, "The token table")
        for response in set(self.responses).intersection(tokens.columns):
            response_values(tokens, response)

    def adjusted_for(self, tokens: pd.DataFrame, defaults: Sequence[str], by: str) -> list[str]:
        """Return the covariates: some defaults, with the user's additions and removals."""
        names = dict.fromkeys([*defaults, *self.covariates])
        return [name for name in names if name in tokens and name not in (by, *self.without)]


def split_options(options: dict[str, Any]) -> tuple[Method, dict[str, Any]]:
    """Sort a study's keywords into its method and the options for reading the corpus."""
    own = [field.name for field in fields(Method)]
    reading = [name for name in inspect.signature(load_corpus).parameters if name != "source"]
    for name in options:
        require_choice(name, own + reading, "An option's name")
    given = {name: value for name, value in options.items() if value is not None}
    method = Method(**{name: given.pop(name) for name in own if name in given})
    return method, given


def _number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"The option {name} must be a number, not {value!r}.")
    return float(value)


def _whole_number(value: Any, name: str) -> int:
    if not _number(value, name).is_integer():
        raise InputError(f"The option {name} must be a whole number, not {value!r}.")
    return int(value)


def _two(convert: Callable[[Any, str], float], values: Any, name: str) -> tuple:
    if np.shape(values) != (2,):
        raise InputError(f"The option {name} must be two numbers, not {values!r}.")
    return tuple(convert(value, name) for value in values)


def _names(value: Any, name: str) -> tuple:
    return (value,) if np.isscalar(value) else tuple(value)


# Equal options must look alike, whether they came from R, Python or the command line.
_CONVERTERS: dict[str, Callable[[Any, str], object]] = {
    **dict.fromkeys(("steps", "bands", "gam_basis", "window", "layer"), _whole_number),
    **dict.fromkeys(("components", "draws", "seed"), _whole_number),
    **dict.fromkeys(("covariates", "without", "responses"), _names),
    "alpha": _number,
    "basis": partial(_two, _whole_number),
    "pitch_range": lambda values, name: None if values is None else _two(_number, values, name),
}
