"""The costly steps of a lexicon study. Each is cached under what it depends on, and no more."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from semaphone.errors import SemaphoneWarning
from semaphone.execution.stages import run_once
from semaphone.form.cues import Form
from semaphone.ldl.cross_validation import cross_validate_lexicon
from semaphone.ldl.evaluation import evaluate_lexicon
from semaphone.ldl.lexicon import Lexicon, add_pseudowords, fit_lexicon, read_lexicon
from semaphone.ldl.measures import lexicon_measures
from semaphone.ldl.production import Productions, produce_forms
from semaphone.studies.lexicon.meanings import Meanings
from semaphone.studies.lexicon.options import LearningOptions, SearchOptions
from semaphone.studies.lexicon.tables import TOP_K, warn_of_unknown_forms

Result = TypeVar("Result")


@dataclass(frozen=True)
class Training:
    """All that determines a lexicon, and so the key of every step that uses it.

    Attributes:
        words: The labels of the real words, and then of any pseudowords.
        forms: Their forms.
        S: The real words' meanings.
        added: What is added to each pseudoword's estimated meaning.
        frequency: Of the real words, if it informs learning.
        options: How to learn.
        device: Where networks are trained.
        file: Where the fitted lexicon is saved.
    """

    words: list[str]
    forms: list[Form]
    S: np.ndarray
    added: np.ndarray
    frequency: np.ndarray | None
    options: LearningOptions
    device: str | None = field(compare=False)
    file: Path = field(compare=False)

    @classmethod
    def of(
        cls, meanings: Meanings, options: LearningOptions, device: str | None, file: Path
    ) -> "Training":
        """Take what learning needs from a study's words."""
        words = meanings.words
        frequency = words.select(words.real).frequency if options.use_frequency else None
        labels = words.table["word"].tolist()
        return cls(
            labels, words.forms, meanings.S, meanings.added, frequency, options, device, file
        )

    def save(self) -> dict[str, Any]:
        """Write the lexicon's file, and return its sizes and the settings that it learned with."""
        content, settings = remembered(_learn_and_save, self, label="Mappings")
        self.file.write_bytes(content)
        return settings

    @cached_property
    def lexicon(self) -> Lexicon:
        """The saved lexicon, which is read only if a step needs it."""
        lexicon = read_lexicon(self.file)
        if not lexicon.linear:
            lexicon.ldl.set_params(device=self.device)
        return lexicon


def remembered(
    function: Callable[..., Result], *arguments: Any, label: str, **keywords: Any
) -> Result:
    """Run a cached step whose warnings, which become the study's notes, come again on a rerun."""
    result, messages = run_once(_with_warnings, function, *arguments, label=label, **keywords)
    for message in messages:
        warnings.warn(message, stacklevel=2)
    return result  # type: ignore[no-any-return]


def produce(training: Training, search: SearchOptions) -> Productions:
    """Return what the lexicon says for each meaning, with the candidates' supports as text."""
    said = produce_forms(training.lexicon, **asdict(search))
    supports = [" ".join(f"{x:.3f}" for x in values) for values in said.candidates["supports"]]
    return Productions(said.words, said.candidates.assign(supports=supports))


def measure(training: Training, said: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Return the lexicon's measures, given the words of its productions."""
    return lexicon_measures(
        training.lexicon, Productions(said, pd.DataFrame()), reference=reference
    )


def evaluate_held_out(
    training: Training, held: np.ndarray, frequency: np.ndarray | None, search: SearchOptions
) -> pd.DataFrame:
    """Fit the real words but those that a mask holds out, and return the accuracies of those."""
    rest = training.lexicon.refitted(np.pad(~held, (0, len(training.added))))
    forms = [training.forms[row] for row in np.flatnonzero(held)]
    counts = frequency[held] if frequency is not None and frequency[held].any() else None
    scores = evaluate_lexicon(
        rest, forms, training.S[held], frequency=counts, k=TOP_K, **asdict(search)
    )
    return scores.assign(words="held-out words")


def cross_validate(
    training: Training, folds: int | str, search: SearchOptions | None
) -> pd.DataFrame:
    """Return each real word's result without it in training; with a search, in production too."""
    production = {"production": True, **asdict(search)} if search else {}
    return cross_validate_lexicon(training.lexicon, folds, seed=training.options.seed, **production)


def _learn_and_save(training: Training) -> tuple[bytes, dict[str, Any]]:
    forms, words, real = training.forms, training.words, len(training.S)
    lexicon = fit_lexicon(
        forms[:real],
        training.S,
        words=words[:real],
        n=training.options.n,
        frequency=training.frequency,
        ldl=training.options.learner(training.device),
    )
    if real < len(forms):
        lexicon = add_pseudowords(lexicon, forms[real:], added=training.added, words=words[real:])
        warn_of_unknown_forms(lexicon)
    lexicon.save(training.file)
    settings = lexicon.ldl.get_params() | {"ridge": lexicon.ridge or 0.0}
    settings |= {"n_cues": lexicon.C.shape[1], "dimensions": lexicon.S.shape[1]}
    if not lexicon.linear:
        settings["epochs_trained"] = lexicon.ldl.epochs_
    del lexicon
    return training.file.read_bytes(), settings


def _with_warnings(
    function: Callable[..., Any], *arguments: Any, **keywords: Any
) -> tuple[Any, list[Warning | str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SemaphoneWarning)
        result = function(*arguments, **keywords)
    return result, [one.message for one in caught]
