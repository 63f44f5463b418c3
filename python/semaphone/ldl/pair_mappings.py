"""Held-out accuracy of the mappings between tokens' forms and meanings (Tseng et al., Experiment 4.1)."""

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
    The mapping is that of :class:`LDL`, and the nearest token is the best correlated of all. The
    baseline learns from targets in a shuffled order. ``groups`` are kept apart across folds.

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
    predicted = np.empty_like(trials.orders)
    for held, predictions in held_out_predictions(source, target[trials.orders.T], trials.folds):
        rows = predictions.reshape(-1, target.shape[1]).astype(np.float32)
        batch = max(1, _VALUES_AT_ONCE // len(target))
        nearest = [
            (rows[first : first + batch] @ candidates).argmax(axis=1)
            for first in range(0, len(rows), batch)
        ]
        predicted[:, held] = trials.codes[np.concatenate(nearest)].reshape(len(held), -1).T
    return trials.score(trials.codes, predicted)


def held_out_predictions(
    source: np.ndarray, targets: np.ndarray, folds: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each fold's rows, and the targets (rows, ...) that the other folds predict for them.

    A fold's sums are the whole sample's less its own, and one solve serves all targets.
    """
    flat = targets.reshape(len(targets), -1)
    gram, cross = source.T @ source, source.T @ flat
    for held in folds:
        test = source[held]
        lever = solve_ridge(gram - test.T @ test, test.T).T
        predictions = lever @ cross - (lever @ test.T) @ flat[held]
        yield held, predictions.reshape(len(held), *targets.shape[1:])


def matched_rows(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two matrices in double precision, having checked that they have a row per token."""
    if len(first) != len(second):
        raise InputError(
            f"Form and meaning need a row for each token, and have {len(first)} and {len(second)}."
        )
    rows = len(first)
    return np.asarray(first, float).reshape(rows, -1), np.asarray(second, float).reshape(rows, -1)
