"""Held-out accuracy of mappings between form and meaning (Tseng et al., Experiment 4.1)."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from semaphone.runtime.errors import InputError
from semaphone.stats.accuracy import Accuracy, plan_trials
from semaphone.stats.ridge import solve_ridge

_VALUES_AT_ONCE = 2_000_000


def mapping_accuracy(
    source: np.ndarray,
    target: np.ndarray,
    labels: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    n_folds: int = 10,
    n_permutations: int = 99,
    seed: int = 0,
) -> Accuracy:
    """Return how often a held-out token's prediction lies nearest to a token of its own word.

    Form as the source and meaning as the target is comprehension, and the reverse is production.
    The mapping is that of :class:`LDL`, and the nearest token is the best correlated of all, each
    scored as if its own target had been average in training. The baseline learns from targets in a
    shuffled order. ``groups`` are kept apart across folds.

    >>> sound = sp.principal_components(form, 20).scores
    >>> meaning = sp.principal_components(sp.contextual_embeddings(tokens), 20).scores
    >>> sp.mapping_accuracy(sound, meaning, tokens["word"]).p_value
    0.01
    """
    source, target = matched_rows(source, target)
    trials = plan_trials(labels, len(source), groups, n_folds, n_permutations, seed)
    # Correlation ignores a row's mean, so the mapping need not predict it.
    if target.shape[1] > 2:
        target = target - target.mean(axis=1, keepdims=True)
    norms = np.maximum(np.linalg.norm(target, axis=1), 1e-30)
    candidates = (target.T / norms).astype(np.float32)
    own_pull = np.einsum("ij,ji->i", target - target.mean(axis=0), candidates)
    predicted, batch = np.empty_like(trials.orders), max(1, _VALUES_AT_ONCE // len(target))
    targets = target[trials.orders.T]
    for held, weights, predictions in held_out_predictions(source, targets, trials.folds):
        # A training token draws predictions towards itself, which would put accuracy above
        # chance for forms that are pure noise. So its own pull is taken off its score.
        scores = predictions[:, 0] @ candidates - weights * own_pull
        predicted[0, held] = trials.codes[scores.argmax(axis=1)]
        rows = predictions[:, 1:].reshape(-1, target.shape[1]).astype(np.float32)
        nearest = np.empty(len(rows), dtype=int)
        for first in range(0, len(rows), batch):
            nearest[first : first + batch] = (rows[first : first + batch] @ candidates).argmax(1)
        predicted[1:, held] = trials.codes[nearest].reshape(len(held), -1).T
    return trials.score(trials.codes, predicted)


def held_out_predictions(
    source: np.ndarray, targets: np.ndarray, folds: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each fold's rows, every token's weight in their predictions, and those predictions.

    A fold's sums are the whole sample's less its own, and one solve serves all targets.
    """
    flat = targets.reshape(len(targets), -1)
    gram, cross = source.T @ source, source.T @ flat
    for held in folds:
        test = source[held]
        lever = solve_ridge(gram - test.T @ test, test.T).T
        weights = lever @ source.T
        predictions = lever @ cross - weights[:, held] @ flat[held]
        weights[:, held] = 0
        yield held, weights, predictions.reshape(len(held), *targets.shape[1:])


def matched_rows(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two matrices in double precision, having checked that they have a row per token."""
    if len(first) != len(second):
        raise InputError(
            f"Form and meaning need a row for each token, and have {len(first)} and {len(second)}."
        )
    rows = len(first)
    return np.asarray(first, float).reshape(rows, -1), np.asarray(second, float).reshape(rows, -1)
