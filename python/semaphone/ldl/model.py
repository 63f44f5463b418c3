"""The two mappings of linear discriminative learning."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from semaphone.errors import InputError, require_between, require_choice
from semaphone.ldl.archive import read_archive, write_archive
from semaphone.ldl.checks import checked_data, checked_matrix
from semaphone.ldl.solvers import JUDILING_RIDGE, Matrix, product, solve_both_ways
from semaphone.seeds import random_stream

LEARNING = ("endstate", "incremental")
MOST_EPOCHS = 100_000
_MOST_EVENTS = 100_000_000


class LDL(BaseEstimator):
    """Linear mappings from form to meaning (comprehension) and back (production).

    Args:
        ridge: The penalty on squared weights in the end state. 0 gives the least-squares mapping
            of smallest norm, as the pseudoinverse does. That is the default, but with frequencies
            it is JudiLing's 0.02: a word that can be fitted exactly is so however little it weighs.
        learning: ``"endstate"`` solves for the mappings; ``"incremental"`` learns them word by
            word with the Widrow-Hoff rule.
        learning_rate: The step of that rule.
        production_rate: Its step for production. By default it is the same, but at most one over
            the largest squared length of a meaning, beyond which each step overshoots.
        epochs: How many times it passes through the words.
        seed: Shuffles the tokens where incremental learning is given frequencies.

    Attributes:
        F_: The comprehension mapping (cues, dimensions).
        G_: The production mapping (dimensions, cues).

    >>> C, cues = sp.cue_matrix(["cat", "cap"])
    >>> ldl = sp.LDL().fit(C, [[1.0, 0.5], [2.0, 3.0]])
    >>> ldl.comprehend(C).round(3).tolist()
    [[1.0, 0.5], [2.0, 3.0]]
    """

    F_: np.ndarray
    G_: np.ndarray

    def __init__(
        self,
        ridge: float | None = None,
        *,
        learning: str = "endstate",
        learning_rate: float = 0.01,
        production_rate: float | None = None,
        epochs: int = 1,
        seed: int = 0,
    ) -> None:
        self.ridge = ridge
        self.learning = learning
        self.learning_rate = learning_rate
        self.production_rate = production_rate
        self.epochs = epochs
        self.seed = seed

    def fit(self, C: Any, S: Any, frequency: ArrayLike | None = None) -> Self:
        """Learn from forms C (words, cues), dense or sparse, and meanings S (words, dimensions).

        With ``frequency``, the end state weighs each word by its frequency over the highest, and
        incremental learning meets each word that many times an epoch, in shuffled order.
        """
        require_choice(self.learning, LEARNING, "The kind of learning")
        if self.ridge is not None and not 0 <= self.ridge < np.inf:
            raise InputError(f"The ridge must be a finite number of 0 or more, not {self.ridge}.")
        C, S, counts = checked_data(C, S, frequency)
        if self.learning == "incremental":
            if self.ridge:
                raise InputError("Incremental learning has no ridge. Give one or the other.")
            return self._learn(C, S, counts, anew=True)
        weights = None if counts is None else counts / counts.max()
        self.F_, self.G_ = solve_both_ways(C, S, self.penalty(counts is not None), weights)
        return self

    def partial_fit(self, C: Any, S: Any, frequency: ArrayLike | None = None) -> Self:
        """Go on learning by the Widrow-Hoff rule, changing any present mappings in place."""
        C, S, counts = checked_data(C, S, frequency)
        if fitted := hasattr(self, "F_"):
            self._input(C, "C", axis=0)
            self._input(S, "S", axis=1)
        return self._learn(C, S, counts, anew=not fitted)

    def penalty(self, with_frequencies: bool) -> float:
        """Return the ridge of the end state, which by default depends on using frequencies."""
        if self.ridge is None:
            return JUDILING_RIDGE if with_frequencies else 0.0
        return self.ridge

    def comprehend(self, C: Any) -> np.ndarray:
        """Return the meanings (words, dimensions) that forms predict: S-hat."""
        return product(self._input(C, "C", axis=0), self.F_)

    def produce(self, S: Any) -> np.ndarray:
        """Return the support (words, cues) that meanings give to each cue: C-hat."""
        return self._input(S, "S", axis=1) @ self.G_

    def save(self, path: str | Path) -> None:
        """Write the settings and mappings to a ``.npz`` file, without pickle."""
        write_archive(path, *self.to_archive())

    def to_archive(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return the parts of a saved file."""
        self._require_fitted()
        return {"ldl": self.get_params()}, {"F": self.F_, "G": self.G_}

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote, or the mappings of a saved `Lexicon`."""
        return cls.from_archive(*read_archive(path))

    @classmethod
    def from_archive(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild a model from the parts of a saved file."""
        if "ldl" not in header:
            raise InputError("This lexicon has networks for mappings. Read it with read_lexicon.")
        model = cls(**header["ldl"])
        model.F_, model.G_ = arrays["F"], arrays["G"]
        return model

    def _learn(self, C: Matrix, S: np.ndarray, counts: np.ndarray | None, *, anew: bool) -> Self:
        from semaphone.ldl.incremental import stable_rates, widrow_hoff

        require_between(self.epochs, 1, MOST_EPOCHS, "The number of epochs")
        rate, back_rate = stable_rates(C, S, self.learning_rate, self.production_rate)
        order = np.arange(len(S))
        if counts is not None:
            if (counts % 1).any() or counts.sum() > _MOST_EVENTS:
                raise InputError(
                    "Incremental learning meets every token, so frequencies must be whole numbers "
                    f"that sum to at most {_MOST_EVENTS:,}. Scale and round them."
                )
            order = np.repeat(order, counts.astype(int))
        if anew:
            self.F_, self.G_ = (
                np.zeros((C.shape[1], S.shape[1])),
                np.zeros((S.shape[1], C.shape[1])),
            )
        self.F_, self.G_ = (np.require(M, float, ["C", "W"]) for M in (self.F_, self.G_))
        for epoch in range(int(self.epochs)):
            if counts is not None:
                random_stream(self.seed, "tokens", epoch).shuffle(order)
            widrow_hoff(S, C, order, back_rate, self.G_)
            widrow_hoff(C, S, order, rate, self.F_)
        return self

    def _require_fitted(self) -> None:
        if not hasattr(self, "F_"):
            raise NotFittedError("This LDL has no mappings yet. Call fit(C, S) first.")

    def _input(self, values: Any, name: str, axis: int) -> Matrix:
        self._require_fitted()
        matrix = checked_matrix(values, name)
        if matrix.shape[1] != self.F_.shape[axis]:
            fix = " Build it with cue_matrix(words, cues=cues)." if name == "C" else ""
            raise InputError(
                f"{name} has {matrix.shape[1]} columns, but the model was fitted to "
                f"{self.F_.shape[axis]}.{fix}"
            )
        return matrix
