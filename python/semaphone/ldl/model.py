"""The two mappings of linear discriminative learning."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from semaphone.errors import InputError, require_at_least, require_choice
from semaphone.ldl.archive import read_archive, write_archive
from semaphone.ldl.checks import checked_frequency, checked_matrix
from semaphone.ldl.solvers import Matrix, dense, product, solve_both_ways, widrow_hoff
from semaphone.seeds import random_stream

LEARNING = ("endstate", "incremental")
_MOST_EVENTS = 100_000_000


class LDL(BaseEstimator):
    """Linear mappings from form to meaning (comprehension) and back (production).

    Args:
        ridge: The penalty on squared weights in the end state. 0 gives the least-squares mapping
            of smallest norm, as the pseudoinverse does. JudiLing uses 0.02.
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
        ridge: float = 0.0,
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
        if not 0 <= self.ridge < np.inf:
            raise InputError(f"The ridge must be a finite number of 0 or more, not {self.ridge}.")
        C, S, counts = _checked_data(C, S, frequency)
        if self.learning == "incremental":
            if self.ridge:
                raise InputError("Incremental learning has no ridge. Give one or the other.")
            return self._learn(C, S, counts, np.zeros((C.shape[1], S.shape[1])))
        weights = None if counts is None else counts / counts.max()
        self.F_, self.G_ = solve_both_ways(C, S, self.ridge, weights)
        return self

    def partial_fit(self, C: Any, S: Any, frequency: ArrayLike | None = None) -> Self:
        """Go on learning by the Widrow-Hoff rule, from the present mappings if there are any."""
        C, S, counts = _checked_data(C, S, frequency)
        if not hasattr(self, "F_"):
            return self._learn(C, S, counts, np.zeros((C.shape[1], S.shape[1])))
        self._input(C, "C", axis=0)
        self._input(S, "S", axis=1)
        return self._learn(C, S, counts, self.F_, self.G_)

    def comprehend(self, C: Any) -> np.ndarray:
        """Return the meanings (words, dimensions) that forms predict: S-hat."""
        return product(self._input(C, "C", axis=0), self.F_)

    def produce(self, S: Any) -> np.ndarray:
        """Return the support (words, cues) that meanings give to each cue: C-hat."""
        return self._input(S, "S", axis=1) @ self.G_

    def save(self, path: str | Path) -> None:
        """Write the settings and mappings to a ``.npz`` file, without pickle."""
        self._require_fitted()
        write_archive(path, {"ldl": self.get_params()}, {"F": self.F_, "G": self.G_})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote, or the mappings of a saved `Lexicon`."""
        return cls.from_archive(*read_archive(path))

    @classmethod
    def from_archive(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild a model from the parts of a saved file."""
        model = cls(**header["ldl"])
        model.F_, model.G_ = arrays["F"], arrays["G"]
        return model

    def _learn(
        self,
        C: Matrix,
        S: np.ndarray,
        counts: np.ndarray | None,
        F: np.ndarray,
        G: np.ndarray | None = None,
    ) -> Self:
        require_at_least(self.epochs, 1, "The number of epochs")
        back_rate = self.production_rate
        if back_rate is None:
            back_rate = min(self.learning_rate, 1 / (np.vecdot(S, S).max() or 1))
        if not (self.learning_rate > 0 and back_rate > 0):
            raise InputError("A learning rate must be above 0.")
        order = np.arange(len(S))
        if counts is not None:
            if (counts % 1).any() or counts.sum() > _MOST_EVENTS:
                raise InputError(
                    "Incremental learning meets every token, so frequencies must be whole numbers "
                    f"that sum to at most {_MOST_EVENTS:,}. Scale and round them."
                )
            order = np.repeat(order, counts.astype(int))
        G = np.zeros(F.shape[::-1]) if G is None else G
        for epoch in range(int(self.epochs)):
            if counts is not None:
                random_stream(self.seed, "tokens", epoch).shuffle(order)
            G = widrow_hoff(S, C, order, back_rate, G)
            F = widrow_hoff(C, S, order, self.learning_rate, F)
        self.F_, self.G_ = F, G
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


def _checked_data(
    C: Any, S: Any, frequency: ArrayLike | None
) -> tuple[Matrix, np.ndarray, np.ndarray | None]:
    C, S = checked_matrix(C, "C"), dense(checked_matrix(S, "S"))
    if C.shape[0] != len(S):
        raise InputError(f"C has {C.shape[0]} rows and S has {len(S)}. Each needs a row per word.")
    return C, S, checked_frequency(frequency, len(S))
