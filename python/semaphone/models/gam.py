"""The difference surface between two groups of tokens, fitted by mgcv."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.form.form import Form
from semaphone.form.form_array import FormArray, as_form
from semaphone.io.files import atomic_path
from semaphone.r.bridge import call_r


@dataclass(frozen=True, eq=False, repr=False)
class DifferenceGam:
    """The two GAMs of Tseng et al. for one pair of groups.

    Attributes:
        levels: The groups ``(a, b)``. Differences are b minus a.
        counts: Their numbers of tokens.
        delta_aic: ``null_aic`` minus ``aic``. It treats the cells of a token as independent, so it
            describes the fit and tests nothing; ``contrast_test`` gives the verdict.
        aic: AIC of the model with a difference surface.
        null_aic: AIC of the model in which the groups differ in level only.
        difference: The difference surface, ``(bands, steps)``, in the unit of the form.
        standard_error: Its standard error, which is too small for the same reason.
        fitted: Each group's fitted surface with the covariates held equal, ``(2, bands, steps)``.
        means: Each group's observed mean, ``(2, bands, steps)``.
        formula: The model with a difference surface, in mgcv's notation.
        null_formula: The model without one.
        covariates: A row per ``covariate``, with its number of ``missing`` values and its ``term``:
            smooth, linear, factor or random, or, if it was left out, absent, constant or redundant.
        warnings: What R warned of.
        versions: The versions of R and mgcv.
    """

    levels: tuple[Any, Any]
    counts: tuple[int, int]
    delta_aic: float
    aic: float
    null_aic: float
    difference: np.ndarray
    standard_error: np.ndarray
    fitted: np.ndarray
    means: np.ndarray
    formula: str
    null_formula: str
    covariates: pd.DataFrame
    warnings: tuple[str, ...]
    versions: dict[str, str]

    def __repr__(self) -> str:
        (a, b), (n_a, n_b) = self.levels, self.counts
        lines = [
            f"Difference GAM: {b} ({n_b} tokens) minus {a} ({n_a} tokens)",
            self.formula,
            f"Delta AIC: {self.delta_aic:.1f}. It describes the fit; contrast_test tests the "
            "difference.",
        ]
        return "\n".join([*lines, *(f"Warning: {text}" for text in self.warnings)])


def difference_gam(
    form: Form | np.ndarray,
    tokens: pd.DataFrame,
    by: str = "word",
    *,
    covariates: Sequence[str] | None = None,
    k: int | Sequence[int] | Mapping[str, int] | None = None,
    formula: str | None = None,
    null_formula: str | None = None,
    rho: float = 0.0,
    discrete: bool = False,
    save: str | Path | None = None,
) -> DifferenceGam:
    """Fit the surface by which two groups of tokens differ, and compare it with a change of level.

    Args:
        form: Spectrograms or contours, ``(tokens, bands, steps)``.
        tokens: A row per token.
        by: A column with two values. They are sorted, unless it is categorical.
        covariates: Columns to control for. By default, those of ``duration``, ``speaking_rate``,
            ``pause_before`` and ``pause_after`` that are present. Tokens with a missing value stay
            in, at a level of their own.
        k: Basis sizes: one for both axes (5), a pair for time and band, or a mapping with any of
            ``"time"``, ``"band"`` and ``"covariate"`` (10).
        formula: An mgcv formula of your own, which ``fast_bam`` fits on the long table. That
            has ``value``, ``time``, ``band``, ``second`` (1 for group b), ``token`` and the
            columns of ``tokens``. It is R code, and R runs it.
        null_formula: The model to compare ``formula`` with. By default, it is without the terms
            that cross the groups with time or band.
        rho: With ``formula``, the AR(1) correlation of the errors along time.
        discrete: With a ``formula`` that goes to ``bam``, whether it discretizes the covariates.
        save: An ``.rds`` file to write, which ``readRDS`` loads in R as the whole fit.

    Returns:
        A :class:`DifferenceGam`, whose surfaces are (bands, steps) in the form's unit.

    >>> gam = sp.difference_gam(form, tokens, by="word")
    >>> gam.levels, gam.difference.shape
    (('wait', 'weight'), (21, 50))
    """
    if isinstance(form, Form | FormArray):
        form = as_form(form).of(tokens)
    with atomic_path(Path(save).expanduser().absolute()) if save else nullcontext() as scratch:
        reply = call_r(
            "gam_for_python",
            form=np.asarray(form),
            tokens=tokens,
            by=by,
            covariates=covariates,
            k=k,
            formula=formula,
            null_formula=null_formula,
            rho=rho,
            discrete=discrete or None,
            save=scratch,
        )
    fields = reply.value
    a, b = tokens[by].iloc[fields.pop("examples")].tolist()
    fields["counts"] = tuple(fields["counts"])
    return DifferenceGam(levels=(a, b), warnings=reply.warnings, **fields)
