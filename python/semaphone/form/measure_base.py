"""What every measure has in common."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from semaphone.form.form import Form
from semaphone.form.segments import segment_lengths


@dataclass(frozen=True)
class Measure:
    """A way to turn tokens into a :class:`Form`. Its fields are its options.

    A subclass checks its options in ``__post_init__``, and gets a line in ``measures.MEASURES``.
    """

    #: How many of each speaker's tokens, from the whole corpus, it wants as ``reference``.
    reference_tokens: ClassVar[int] = 0

    def too_short(self, tokens: pd.DataFrame) -> np.ndarray:
        """Return which tokens are too short to be measured."""
        return segment_lengths(tokens) <= 0

    def normalized_time(self, at_s: float, length_s: float) -> float:
        """Return where on the form's axis of time a moment of a token lies."""
        return at_s / length_s

    def __call__(
        self,
        tokens: pd.DataFrame,
        *,
        reference: pd.DataFrame | None = None,
        jobs: int | None = None,
        device: str | None = None,
    ) -> Form:
        """Measure tokens, none of which is too short.

        What a measure learns about a speaker it takes from ``reference``, if that is given, so
        that a token's values do not depend on the tokens measured with it.
        """
        raise NotImplementedError
