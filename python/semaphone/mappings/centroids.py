"""The forms that words' average meanings predict (Tseng et al., Experiment 4.3)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from semaphone.inference.covariates import two_levels
from semaphone.ldl.solvers import solve_mapping
from semaphone.mappings.pair_mappings import matched_rows
from semaphone.seeds import random_stream
from semaphone.stats.components import Components
from semaphone.stats.permutation import permutation_p_value
from semaphone.wording import format_p


@dataclass(frozen=True, repr=False)
class CentroidContrast:
    """Forms predicted from two semantic centroids.

    Attributes:
        predicted: (2, bands, steps), for the groups a and b.
        contrast: b minus a.
        r: The correlation of the contrast with the given surface.
        baseline: Its median when each word has a random vector in place of its centroid.
        baseline_low: The 2.5% point of those correlations.
        baseline_high: Their 97.5% point.
        p_value: The share of random vectors that did as well.
    """

    predicted: np.ndarray
    contrast: np.ndarray
    r: float
    baseline: float
    baseline_low: float
    baseline_high: float
    p_value: float

    def __repr__(self) -> str:
        return (
            f"The contrast that the centroids predict has r = {self.r:.2f} with the surface.\n"
            f"With random vectors: {self.baseline:.2f} (95% from {self.baseline_low:.2f} to "
            f"{self.baseline_high:.2f}), {format_p(self.p_value)}."
        )


def centroid_contrast(
    form: Components,
    meaning: np.ndarray,
    tokens: pd.DataFrame,
    surface: np.ndarray,
    by: str = "word",
    *,
    n_baselines: int = 99,
    seed: int = 0,
) -> CentroidContrast:
    """Map each group's mean embedding to a form, and correlate the contrast with a surface.

    Any vectors that tell the two words apart give back their mean difference, so a high
    correlation means nothing until it is set against the baseline.

    Args:
        form: Principal components of the forms, with a row of scores per token.
        meaning: (tokens, dimensions).
        tokens: Holds the column ``by``.
        surface: (bands, steps), such as a GAM's difference.

    Returns:
        A :class:`CentroidContrast`, with forms in the unit of those that were given.

    >>> meaning = sp.principal_components(sp.contextual_embeddings(tokens), 20).scores
    >>> surface = sp.contrast_test(form, tokens).difference
    >>> sp.centroid_contrast(sp.principal_components(form), meaning, tokens, surface).r > 0.5
    True
    """
    scores, meaning = matched_rows(form.scores, meaning)
    labels, rng = two_levels(tokens, by)[1].astype(int), random_stream(seed, "centroids")
    axes = form.axes[: scores.shape[1]]

    def centroids_of(vectors: np.ndarray) -> np.ndarray:
        return np.array([vectors[labels == level].mean(axis=0) for level in (0, 1)])

    def predict(vectors: np.ndarray) -> np.ndarray:
        return centroids_of(vectors) @ solve_mapping(vectors, scores) @ axes + form.mean

    centroids = centroids_of(meaning)
    around = meaning - centroids[labels]
    spread = np.sqrt(np.square(centroids).mean())
    random = (rng.normal(0, spread, centroids.shape) for _ in range(n_baselines))
    predictions = np.array(
        [predict(meaning), *(predict(words[labels] + rng.permutation(around)) for words in random)]
    )
    contrasts = predictions[:, 1] - predictions[:, 0]
    with np.errstate(invalid="ignore", divide="ignore"):  # Equal centroids have no contrast.
        r, *null = np.corrcoef(np.ravel(surface), contrasts)[0, 1:]
    low, median, high = np.quantile(null, [0.025, 0.5, 0.975])
    return CentroidContrast(
        predictions[0].reshape(2, *surface.shape),
        contrasts[0].reshape(surface.shape),
        *(float(value) for value in (r, median, low, high, permutation_p_value(r, null))),
    )
