"""What every measure has in common."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from semaphone.corpus.loaded import Corpus
from semaphone.form.form import Form
from semaphone.form.segments import segment_lengths

MOST_STEPS = 1000


@dataclass(frozen=True)
class Measure:
    """A way to turn tokens into a :class:`Form`. Its fields are its options.

    A subclass checks its options in ``__post_init__``, and gets a line in ``measures.MEASURES``.

    Attributes:
        register_phones: Whether to warp time so that each phone of a word gets an equal share.
    """

    register_phones: bool = field(default=False, kw_only=True)

    #: How many of each speaker's tokens, from the whole corpus, it wants as ``reference``.
    reference_tokens: ClassVar[int] = 0
    #: The label of an axis for its `trace`, unless that is frequency, and the spectrogram's top.
    trace_axis: ClassVar[str] = ""
    picture_hz: ClassVar[float] = 5000

    def too_short(self, tokens: pd.DataFrame) -> np.ndarray:
        """Return which tokens are too short to be measured."""
        return segment_lengths(tokens) <= 0

    def normalized_time(self, at_s: float, length_s: float) -> float:
        """Return where on the form's axis of time a moment of a token lies."""
        return at_s / length_s

    def reference_in(self, corpus: Corpus, speakers: Iterable[str]) -> pd.DataFrame | None:
        """Return the tokens from which to learn about these speakers, whatever is measured."""
        if not self.reference_tokens:
            return None
        return corpus.sample_of_speakers(speakers, self.reference_tokens)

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

    def trace(self, tokens: pd.DataFrame, **given: Any) -> Form:
        """Return the tracks to draw over the tokens' spectrograms. The keywords are a call's."""
        return self(tokens, **given)

    def summarize(
        self, form: Form, tokens: pd.DataFrame, groups: pd.Series, alpha: float
    ) -> dict[str, pd.DataFrame]:
        """Return the tables that a study of this measure adds, for groups of its tokens.

        The tokens include those that could not be measured.
        """
        return {}


def silence_faults(values: np.ndarray) -> pd.DataFrame:
    """Return the details of a measure that fails only where a token has no sound."""
    empty = np.isnan(values).all(axis=(1, 2))
    return pd.DataFrame({"fault": np.where(empty, "silent or damaged audio", "")})


def speaker_rows(tokens: pd.DataFrame) -> dict[object, np.ndarray]:
    """Return the positions of each speaker's tokens; nothing if the table names no speakers."""
    if "speaker" not in tokens:
        return {}
    return dict(tokens.groupby("speaker", observed=True).indices)
