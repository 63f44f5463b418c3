"""Principal components, which see no labels and so may serve a whole study."""

from dataclasses import dataclass

import numpy as np

from semaphone.runtime.errors import require_at_least
from semaphone.stats.ridge import RidgeSpectrum

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Components:
    """Principal components, the largest first.

    Attributes:
        scores: (tokens, components).
        axes: (components, values per token).
        mean: The mean token, flattened.
        explained: Each component's share of the variance.
    """

    scores: np.ndarray
    axes: np.ndarray
    mean: np.ndarray
    explained: np.ndarray


def principal_components(values: np.ndarray, n_components: int = 50) -> Components:
    """Reduce spectrograms or embeddings, flattened per token, to their main directions.

    There are fewer components than asked for where the tokens vary in fewer directions. The sums
    are in double precision, without a double-precision copy of all tokens.

    >>> sp.principal_components(form, 10).scores.shape[1]
    10
    """
    require_at_least(n_components, 1, "The number of components")
    rows = np.asarray(values).reshape(len(values), -1)
    mean = rows.mean(axis=0, dtype=float)
    blocks = [rows[first : first + _ROWS_AT_ONCE] for first in range(0, len(rows), _ROWS_AT_ONCE)]
    scatter = np.zeros((len(mean), len(mean)))
    for block in blocks:
        centred = block - mean
        scatter += centred.T @ centred
    spectrum = RidgeSpectrum(scatter)
    axes = spectrum.vectors[:, ::-1][:, :n_components].T
    axes = axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))
    scores = np.vstack([(block - mean) @ axes.T for block in blocks])
    return Components(scores, axes, mean, spectrum.values[::-1][:n_components] / scatter.trace())
