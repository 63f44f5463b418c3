"""Trial-to-trial learning, with a record of what the lexicon knew at each trial."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_at_least, require_choice
from semaphone.ldl.lexicon import Lexicon
from semaphone.ldl.neighbours import paired_correlations

_MOST_CURVE_POINTS = 20_000_000


@dataclass(frozen=True, repr=False)
class TrialHistory:
    """What `learn_trials` returns.

    Attributes:
        trials: A row per ``trial``, counted from 1, with its ``word`` and, from before the trial's
            update: the ``target_correlation`` of the predicted meaning, its ``l1norm``, and the
            length of its ``error``. With production, also ``production_correlation`` and
            ``production_error``. The correlation of an empty prediction is missing.
        curves: Each ``word``'s ``target_correlation`` after every so many trials.
        F: The comprehension mapping (cues, dimensions) after the last trial.
        G: The production mapping (dimensions, cues), if it was learned.
    """

    trials: pd.DataFrame
    curves: pd.DataFrame
    F: np.ndarray
    G: np.ndarray | None

    def __repr__(self) -> str:
        return f"History of {len(self.trials):,} trials. The tables are .trials and .curves."


def learn_trials(
    lexicon: Lexicon,
    trials: Sequence[str] | Sequence[int],
    *,
    learning_rate: float = 0.01,
    start: str = "empty",
    production: bool = False,
    every: int | None = None,
) -> TrialHistory:
    """Learn by the Widrow-Hoff rule from a sequence of words, and keep the history.

    Args:
        lexicon: Gives the words' forms and meanings. It is not changed.
        trials: The words in the order that they are met: their labels, or their rows.
        learning_rate: The step of the rule. That of production is lowered as in `LDL`.
        start: ``"empty"`` starts from zeros, and ``"fitted"`` from the lexicon's mappings, as a
            participant does who knows the language.
        production: Whether to learn the production mapping too, which takes far longer.
        every: After this many trials, and after the last, test every word for ``curves``.

    Returns:
        The tables ``trials`` and ``curves``, and the final mappings ``F`` and ``G``.

    >>> lexicon = sp.fit_lexicon(["cat", "dog"], [[1, 0, 0], [0, 1, 0]])
    >>> history = sp.learn_trials(lexicon, ["cat", "dog", "cat"], learning_rate=0.1)
    >>> history.trials["error"].round(2).tolist()
    [1.0, 1.0, 0.7]
    """
    from semaphone.ldl.incremental import stable_rates, widrow_hoff

    require_choice(start, ("empty", "fitted"), "The start")
    C, S, order = lexicon.C, lexicon.S, _rows(lexicon, trials)
    span = len(order) if every is None else int(every)
    require_at_least(span, 1, "The number of trials between tests")
    if len(S) * len(order) / span > _MOST_CURVE_POINTS:
        raise InputError(f"Testing {len(S):,} words every {span:,} trials is too much. Test less.")
    rate, back_rate = stable_rates(C, S, learning_rate, None)
    if start == "fitted":
        F, G = (np.array(M, order="C") for M in lexicon.matrices("Learning by trials"))
    else:
        F, G = np.zeros((C.shape[1], S.shape[1])), np.zeros((S.shape[1], C.shape[1]))
    heard, said, curves = _Record(), _Record(), []
    for first in range(0, len(order), span):
        rows = order[first : first + span]
        widrow_hoff(C, S, rows, rate, F, heard.add)
        if production:
            widrow_hoff(S, C, rows, back_rate, G, said.add)
        if every is not None:
            curve = {"trial": first + len(rows), "word": lexicon.words}
            curves.append(
                pd.DataFrame(curve).assign(target_correlation=paired_correlations(C @ F, S))
            )
    words = pd.array(lexicon.words, dtype="str")[order]
    table = pd.DataFrame({"trial": np.arange(1, len(order) + 1), "word": words})
    table[["target_correlation", "error", "l1norm"]] = np.concatenate(heard.runs)
    if production:
        table[["production_correlation", "production_error"]] = np.concatenate(said.runs)[:, :2]
    no_curves = pd.DataFrame(columns=["trial", "word", "target_correlation"])
    return TrialHistory(
        table, pd.concat(curves or [no_curves], ignore_index=True), F, G if production else None
    )


class _Record:
    """The correlation, error and L1 norm of each trial's prediction, a run of trials at a time."""

    def __init__(self) -> None:
        self.runs: list[np.ndarray] = []

    def add(self, targets: np.ndarray, errors: np.ndarray) -> None:
        predicted = targets - errors
        correlations = paired_correlations(predicted, targets)
        lengths = np.sqrt(np.vecdot(errors, errors))
        self.runs.append(np.column_stack([correlations, lengths, np.abs(predicted).sum(axis=1)]))


def _rows(lexicon: Lexicon, trials: Sequence[str] | Sequence[int]) -> np.ndarray:
    given = pd.Index([trials] if isinstance(trials, str) else trials)
    if given.empty:
        raise InputError("There are no trials. Give the words in the order that they are met.")
    if given.dtype.kind in "iu":
        rows = pd.RangeIndex(len(lexicon.words)).get_indexer(given)
    else:
        row_of = pd.Series(range(len(lexicon.words)), lexicon.words)
        row_of = row_of[~row_of.index.duplicated(keep=False)]
        rows = row_of.reindex(given, fill_value=-1).to_numpy()
    if len(lost := np.flatnonzero(rows < 0)):
        raise InputError(
            f"Trial {lost[0] + 1}, '{given[lost[0]]}', is no word of the lexicon or is several. "
            "Add it, or give the trials as rows of the lexicon."
        )
    return rows
