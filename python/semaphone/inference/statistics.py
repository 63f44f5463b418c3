"""Three statistics of a form's score, and one p-value from them.

An omnibus statistic finds broad differences of any shape, a scan with Gaussian templates finds
narrow ones, and matched filters find a shift of the overall level or tilt.
"""

from dataclasses import dataclass

import numpy as np

from semaphone.inference.adjustment import whitener
from semaphone.inference.basis import FormBasis, separable
from semaphone.inference.null_draws import Filter, NullDraws
from semaphone.stats.permutation import permutation_p_value

# Omnibus, scan, and level or tilt.
_WEIGHTS = np.array([0.3, 0.4, 0.3])
_MOST_ROWS = 1000
_SCAN_SHRINKAGE = 0.01
_NEGLIGIBLE, _TINY = 1e-9, 1e-30


@dataclass(frozen=True)
class Evidence:
    """The statistics, and the template that fits best.

    Attributes:
        statistics: (statistics, 1 + draws), the observed first.
        template: (k, *shape): that template's coefficients, scaled to fit each column's score.
    """

    statistics: np.ndarray
    template: np.ndarray

    @property
    def omnibus(self) -> float:
        """The observed omnibus statistic."""
        return float(self.statistics[0, 0])

    def p_value(self, shrunk: float = 1.0) -> float:
        """Return the share of draws with as small a harmonic mean of p-values (Wilson, 2019).

        With ``shrunk``, it is the p-value that this share of the observed score would have had.
        """
        statistics = self.statistics.copy()
        statistics[:, 0] *= shrunk**2
        combined = np.zeros(statistics.shape[1])
        for weight, row in zip(_WEIGHTS, statistics, strict=False):
            combined += weight / (len(row) - np.searchsorted(np.sort(row), row * (1 - 1e-6)))
        return float(permutation_p_value(combined[0], combined[1:]))

    def margin(self, alpha: float) -> float:
        """Return the share by which a significant score could shrink and stay so."""
        low, high = 0.0, 1.0
        for _ in range(8):
            middle = (low + high) / 2
            low, high = (low, middle) if self.p_value(middle) <= alpha else (middle, high)
        return 1 - (low + high) / 2


def weigh_evidence(
    null: NullDraws, residuals: np.ndarray, basis: FormBasis, blind: np.ndarray, between: np.ndarray
) -> Evidence:
    """Compute the statistics for the observed score and each draw.

    ``blind`` holds rows of coefficients that are projected out, since they are no evidence.
    ``between`` is the score from differences between speakers. It could be their voices', so it is
    added to every draw alike: it tells the statistics where to look, and is no evidence itself.
    """
    if len(residuals) > _MOST_ROWS:
        ranks = np.argsort(np.square(residuals).sum(axis=(1, 2)))
        sample = residuals[ranks[np.linspace(0, len(ranks) - 1, _MOST_ROWS).astype(int)]]
    else:
        sample = residuals
    scores = null.scores(residuals)

    def draw(apply: Filter, *, pooled: bool = False) -> tuple[np.ndarray, np.ndarray]:
        draws, added = null.draw(scores, apply, pooled=pooled)
        if np.prod(basis.shape) > 1:
            draws += apply(between)
        return draws, added

    def studentized(apply: Filter) -> np.ndarray:
        """Return (1 + draws, outputs) of squared scores over their variances, summed over k."""
        draws, added = draw(apply)
        np.square(draws, out=draws)
        variances = np.square(apply(sample)).mean(axis=0) + added
        # A filter for just what is projected out holds nothing but rounding.
        draws *= 1 / (variances + 1e-6 * variances.mean() + _TINY)
        return draws[:, 0] if null.count == 1 else draws.sum(axis=1)

    whiten = whitener(basis.coarse_part(residuals).astype(float))
    whiten = _without(_span(basis.coarse_part(blind) @ whiten), whiten)
    omnibus = draw(lambda rows: basis.coarse_part(rows) @ whiten, pooled=True)[0]
    statistics = [np.square(omnibus).sum(axis=(1, 2))]
    if np.prod(basis.shape) == 1:
        statistics[0] *= not len(blind)
        return Evidence(np.array(statistics), np.zeros((null.count, *basis.shape)))

    scan = _Scan(sample, basis, blind)
    found = studentized(scan)
    groups = [whiten @ _span(whiten[own]).T for own in basis.broad_functions()]
    ends = np.cumsum([group.shape[1] for group in groups])[:-1]
    broad = studentized(lambda rows: basis.coarse_part(rows) @ np.hstack(groups))
    statistics += [
        found.max(axis=1),
        np.max([x.sum(axis=1) for x in np.split(broad, ends, axis=1)], axis=0),
    ]
    observed = scores.main.reshape(-1, null.count, *basis.shape).sum(axis=0)
    return Evidence(np.array(statistics), scan.fit(observed, int(found[0].argmax())))


def _span(rows: np.ndarray) -> np.ndarray:
    """Return as many orthonormal rows that span the same, with zeros for any that add nothing."""
    _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
    return directions * (sizes > _NEGLIGIBLE)[:, None]


def _without(directions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows - rows @ directions.T @ directions if len(directions) else rows


class _Scan:
    """Matched filters for all templates, under a covariance that is separable over the two axes."""

    def __init__(self, sample: np.ndarray, basis: FormBasis, blind: np.ndarray) -> None:
        dtype, (rows, columns) = sample.dtype, basis.shape
        along = whitener(sample.reshape(-1, columns).astype(float), _SCAN_SHRINKAGE)
        across = whitener((sample @ along).transpose(0, 2, 1).reshape(-1, rows), _SCAN_SHRINKAGE)
        along = whitener((across.T @ sample).reshape(-1, columns), _SCAN_SHRINKAGE)
        self._whiten = (across.T.astype(dtype), along.astype(dtype))
        self._templates = basis.templates()
        self._match = (
            (self._templates[0] @ across).astype(dtype),
            (self._templates[1] @ along).T.astype(dtype),
        )
        self._blind = _span(separable(blind, *self._whiten).reshape(len(blind), rows * columns))

    def __call__(self, coefficients: np.ndarray) -> np.ndarray:
        white = separable(coefficients, *self._whiten)
        white = _without(self._blind, white.reshape(len(white), -1)).reshape(white.shape)
        return separable(white, *self._match).reshape(len(white), -1)

    def fit(self, observed: np.ndarray, which: int) -> np.ndarray:
        """Return (k, *shape): one template, scaled to fit each observed score."""
        across, along = divmod(which, len(self._templates[1]))
        template = np.outer(self._templates[0][across], self._templates[1][along])
        responses = self(np.concatenate([template[None], observed]))[:, which]
        return responses[1:, None, None] / max(responses[0], _TINY) * template
