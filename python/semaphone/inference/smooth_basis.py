"""The smooth surfaces on which forms are tested and shown."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.fft

from semaphone.errors import InputError, require_at_least
from semaphone.form.spectrogram import recorded_bands

# Surfaces are shown at this multiple of the test's resolution, at which a bump does not ring.
_DETAIL = 2
_TOKENS_AT_ONCE = 256


class SmoothBasis:
    """Products of cosines over bands and steps. The first ``tested`` are the smoothest.

    Bands that some recording cannot hold take no part, and are NaN in surfaces.
    """

    def __init__(self, shape: tuple[int, ...], tokens: pd.DataFrame, size: Sequence[int]) -> None:
        require_at_least(min(size), 1, "The size of the basis")
        self.shape = shape
        bands = recorded_bands(tokens, shape[0]) if shape[0] > 1 else 1
        require_at_least(bands, 1, "The number of bands below the recordings' highest frequency")
        self.size = (min(int(size[0]), bands), min(int(size[-1]), shape[1]))
        self._cosines = [
            scipy.fft.dct(np.eye(length), norm="ortho", axis=0)[: _DETAIL * count]
            for length, count in zip((bands, shape[1]), self.size, strict=True)
        ]
        rows, columns = np.indices([len(cosines) for cosines in self._cosines])
        self._order = np.argsort((rows >= self.size[0]) | (columns >= self.size[1]), None, "stable")
        self.tested = self.size[0] * self.size[1]
        self.cells = bands * shape[1]

    def project(self, form: np.ndarray) -> np.ndarray:
        """Return the coefficients of (tokens, bands, steps)."""
        across, along = self._cosines
        coefficients = np.empty((len(form), len(self._order)))
        for first in range(0, len(form), _TOKENS_AT_ONCE):
            rows = slice(first, first + _TOKENS_AT_ONCE)
            part = across @ form[rows, : across.shape[1]] @ along.T
            coefficients[rows] = part.reshape(len(part), -1)[:, self._order]
        return coefficients

    def cell_values(self, coefficients: np.ndarray) -> np.ndarray:
        """Return (rows, recorded cells) for (rows, coefficients)."""
        across, along = (cosines.astype(coefficients.dtype) for cosines in self._cosines)
        grid = coefficients[:, np.argsort(self._order)].reshape(-1, len(along)) @ along
        return (across.T @ grid.reshape(len(coefficients), len(across), -1)).reshape(-1, self.cells)

    def surface(self, cell_values: np.ndarray) -> np.ndarray:
        """Lay the recorded cells' values out as (bands, steps)."""
        empty = np.full(self.shape[0] * self.shape[1] - self.cells, np.nan)
        return np.concatenate([cell_values, empty]).reshape(self.shape)


def as_surfaces(form: np.ndarray, tokens: pd.DataFrame) -> np.ndarray:
    """Check a form against its tokens, and return it as (tokens, bands, steps)."""
    form = np.asarray(form)
    if form.ndim not in (2, 3) or len(form) != len(tokens):
        raise InputError(
            f"The form must be (tokens, bands, steps) for the table's {len(tokens)} tokens, "
            f"not {form.shape}. Select the same rows of both."
        )
    form = form[:, None] if form.ndim == 2 else form
    if broken := (~np.isfinite(form).all(axis=(1, 2))).sum():
        raise InputError(
            f"{broken} tokens have missing values in their form, as unvoiced tokens do in pitch "
            "contours. Leave them out of both the form and the table."
        )
    return form
