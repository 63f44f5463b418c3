"""How many tokens it takes to find a difference of a given size."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_at_least
from semaphone.execution.progress import step
from semaphone.inference.adjustment import whitener
from semaphone.inference.contrast import response_values
from semaphone.inference.covariates import balance_table, choose_covariates, two_levels
from semaphone.inference.designs import choose_design
from semaphone.inference.null_draws import NullDraws, adjust_for_design, draw_null
from semaphone.inference.smooth_basis import SmoothBasis, as_surfaces
from semaphone.inference.verdicts import INSEPARABLE, find_obstacle
from semaphone.seeds import random_stream
from semaphone.stats.folds import shuffled_folds

_COUNTS = (20, 40, 80, 120, 160, 240, 320, 480, 640, 1000, 2000, 4000)
_DRAWS, _FOLDS = 499, 10


def bump(
    shape: Sequence[int] = (21, 50),
    size: float = 8.0,
    *,
    centre: Sequence[float] = (0.5, 0.5),
    width: Sequence[float] = (0.15, 0.15),
) -> np.ndarray:
    """Return a smooth (bands, steps) difference whose peak is ``size``.

    Its centre and standard deviations are shares of the two axes.

    >>> round(float(sp.bump(size=8).max()))
    8
    """
    distances = [
        ((np.linspace(0, 1, length) - middle) / spread) ** 2 if length > 1 else np.zeros(1)
        for length, middle, spread in zip(shape, centre, width, strict=True)
    ]
    return size * np.exp(-np.add.outer(*distances) / 2)


def power_curve(
    form: np.ndarray | str,
    tokens: pd.DataFrame,
    by: str = "word",
    *,
    size: float | np.ndarray,
    counts: Sequence[int] | None = None,
    covariates: Sequence[str] | None = None,
    item: str | None = None,
    pair_by: str | None = None,
    basis: Sequence[int] = (6, 6),
    alpha: float = 0.05,
    n_samples: int = 20,
    seed: int = 0,
) -> pd.DataFrame:
    """Return the chance that :func:`contrast_test` finds a difference, by the number of tokens.

    The tokens' own difference is removed, and their noise, confounding and design are kept. Counts
    up to their number are subsamples. Larger ones are ``extrapolated``: they assume that speakers
    and items grow in proportion, and do not count what that gains in null draws, so they err low.

    Args:
        form: Spectrograms or pitch contours, or the name of a numeric column.
        tokens: Pilot tokens of the two groups.
        by: The column with the two groups.
        size: The peak of a :func:`bump`, or a whole (bands, steps) difference. For a column, the
            difference in its unit, which is milliseconds for duration.
        counts: Numbers of tokens, both groups together.
        n_samples: Subsamples per count. The other options are those of :func:`contrast_test`.

    >>> curve = sp.power_curve(form, tokens, size=3, counts=[40, 400], n_samples=3)
    >>> curve["power"].is_monotonic_increasing
    True
    """
    column = form if isinstance(form, str) else None
    values = response_values(tokens, form)[0][:, None] if isinstance(form, str) else form
    form = as_surfaces(values, tokens)
    difference = bump(form.shape[1:], float(size)) if np.ndim(size) == 0 else np.asarray(size)
    if difference.shape != form.shape[1:]:
        raise InputError(
            f"The difference must have the shape {form.shape[1:]} of one token's form."
        )
    if not np.isfinite(difference).all():
        raise InputError("The size of the difference must be a finite number.")
    smooth = SmoothBasis(form.shape[1:], tokens, basis)
    response = smooth.project(form)[:, : smooth.tested]
    planted = smooth.project(difference[None])[0, : smooth.tested]
    names = choose_covariates(tokens.columns, covariates, without=[by, column])
    labels, rng = two_levels(tokens, by)[1], random_stream(seed, "power")

    def null_of(rows: np.ndarray) -> NullDraws:
        sample = tokens.iloc[rows]
        design = choose_design(sample, labels[rows], by, item=item, pair_by=pair_by)
        adjustment = adjust_for_design(sample, names, design, response[rows])
        options = {"tested": smooth.tested, "n_draws": _DRAWS}
        return draw_null(response[rows], labels[rows], adjustment, design, rng=rng, **options)

    everyone = np.arange(len(tokens))
    response -= np.outer(labels, null_of(everyone).estimate)
    whole = null_of(everyone)
    design = choose_design(tokens, labels, by, item=item, pair_by=pair_by)
    obstacle = find_obstacle(balance_table(tokens, labels, names), design, whole, by, alpha)
    if obstacle and obstacle.fatal:
        raise InputError(
            f"In these tokens a difference of any size {INSEPARABLE} {obstacle.column}: "
            f"{obstacle.reason}."
        )
    counts = sorted({*_COUNTS, len(tokens)} if counts is None else set(counts))
    require_at_least(min(counts, default=0), 4, "The number of tokens")
    require_at_least(n_samples, 1, "The number of subsamples")
    power = []
    with step("Power", len(counts)) as advance:
        for count in counts:
            if count >= len(tokens):
                power.append(_power(whole, planted * np.sqrt(count / len(tokens)), alpha))
            else:
                samples = (null_of(_subsample(labels, count, rng)) for _ in range(n_samples))
                power.append(float(np.mean([_power(null, planted, alpha) for null in samples])))
            advance(1)
    curve = pd.DataFrame({"tokens": counts, "power": power})
    return curve.assign(extrapolated=curve["tokens"] > len(tokens), design=design.name)


def tokens_needed(curve: pd.DataFrame, power: float = 0.8) -> int | None:
    """Return the number of tokens at which a :func:`power_curve` reaches a power, if it does.

    >>> sp.tokens_needed(pd.DataFrame({"tokens": [40, 80], "power": [0.7, 0.9]}))
    60
    """
    reached = np.flatnonzero(curve["power"] >= power)
    if not len(reached):
        return None
    around = curve.iloc[max(0, reached[0] - 1) : reached[0] + 1]
    return int(np.ceil(round(np.interp(power, around["power"], around["tokens"]), 6)))


def _subsample(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    second = int(np.clip(round(count * labels.mean()), 2, count - 2))
    groups = (np.flatnonzero(labels == 0), np.flatnonzero(labels == 1))
    sizes = (count - second, second)
    return np.concatenate(
        [rng.permutation(rows)[:n] for rows, n in zip(groups, sizes, strict=True)]
    )


def _power(null: NullDraws, planted: np.ndarray, alpha: float) -> float:
    """Let each null draw stand for the noise of one study in which the difference is real."""
    if null.smallest_p_value() > alpha:
        return 0.0
    planted = planted * _held_out_share(null.residuals, planted)
    spread = np.vstack([null.residuals, planted * np.sqrt(null.information)])
    whiten = whitener(spread)
    observed = np.square((null.draws + planted) @ whiten).sum(axis=1)
    under_null = np.square((null.draws + np.outer(null.carried, planted)) @ whiten).sum(axis=1)
    # A draw that reverses the labels always ties with the observed value.
    ties = np.abs(null.carried) > 1 - 1e-6
    reached = (under_null >= observed[:, None]) | ties
    return float(((1 + reached.sum(axis=1)) / (1 + len(ties)) <= alpha).mean())


def _held_out_share(residuals: np.ndarray, planted: np.ndarray) -> float:
    """Return how much of a difference's salience holds for new tokens.

    Few tokens leave some directions quiet by chance, and whitening flatters a difference there.
    """

    def filter_of(rows: np.ndarray) -> np.ndarray:
        whiten = whitener(rows)
        weights = whiten @ (planted @ whiten)
        return weights / max(weights @ planted, 1e-30)

    folds = shuffled_folds(np.zeros(len(residuals)), _FOLDS, random_stream(0, "salience"))
    held_out = sum(
        np.square(residuals[folds == fold] @ filter_of(residuals[folds != fold])).sum()
        for fold in np.unique(folds)
    )
    return float(np.sqrt(np.square(residuals @ filter_of(residuals)).sum() / max(held_out, 1e-30)))
