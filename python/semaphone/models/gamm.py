"""The GAMM of a form, with the random smooths that its design calls for."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.form.form import Form
from semaphone.io.files import atomic_path
from semaphone.models.gamm_terms import GammPlan, gamm_plan
from semaphone.r.bridge import call_r


@dataclass(frozen=True, eq=False, repr=False)
class FormGamm:
    """A fitted GAMM, as tidy tables. Differences are b minus a.

    Attributes:
        terms: A row for each ``term``. Its ``p_value`` is the least of its contrasts', times their
            number. The verdict is still that of :func:`form_test`.
        contrasts: A row for each pair of a factor's levels (``level_a``, ``level_b``) and for each
            slope. Its ``p_value`` is the level at which the simultaneous band first excludes zero,
            from a multivariate t distribution with ``df`` degrees of freedom.
        cells: A row for each contrast, ``channel`` and ``step``: the ``estimate``, its
            ``standard_error``, the ``margin`` of the simultaneous band, and whether that excludes
            zero (``region``), all in the channel's ``unit``.
        checks: A row for each ``channel`` and ``check`` of the residuals, their autocorrelation and
            the basis size, with its ``value``, whether it is ``ok``, and ``advice`` if it is not.
        residuals: For each channel, the ``residual`` at 199 ``normal_quantile`` values, in standard
            deviations.
        autocorrelation: For each track and ``lag``, the residuals' correlation ``before`` and
            ``after`` the AR(1) correction. A surface has none.
        models: For each ``channel``, its ``formula`` in mgcv's notation, ``rho``, and the
            ``n_values`` that it was fitted to. A surface has one model.
        excluded: The ``row`` of each token that could not be used, and the ``reason``.
        warnings: What R warned of.
        versions: The versions of R and mgcv.
    """

    terms: pd.DataFrame
    contrasts: pd.DataFrame
    cells: pd.DataFrame
    checks: pd.DataFrame
    residuals: pd.DataFrame
    autocorrelation: pd.DataFrame
    models: pd.DataFrame
    excluded: pd.DataFrame
    warnings: tuple[str, ...]
    versions: dict[str, str]

    def __repr__(self) -> str:
        advice = self.checks.loc[~self.checks["ok"]]
        lines = [self.models["formula"].iloc[0], self.terms.to_string(index=False)]
        lines += [f"{row.channel}: {row.advice}" for row in advice.itertuples()]
        return "\n".join([*lines, "These p-values are the GAMM's; form_test gives the verdict."])


def form_gamm(
    form: Form | np.ndarray,
    tokens: pd.DataFrame,
    formula: str,
    *,
    speaker: str | None = None,
    item: str | None = None,
    session: str | None = None,
    pair_by: str | None = None,
    covariates: Sequence[str] | None = None,
    k: int | None = None,
    rho: float | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    save: str | Path | None = None,
) -> FormGamm:
    """Fit a GAMM with random smooths, and give difference curves with simultaneous intervals.

    Each track gets a model of its own, with AR(1) errors. A spectrogram gets difference surfaces,
    with random surfaces. Tokens, speakers and items have their own curves or surfaces, and their
    own differences wherever a term varies within them.

    Args:
        form: A :class:`Form` of tracks, which may have gaps, or a surface.
        tokens: Its tokens, in any order.
        formula: The terms, as in R: ``"nasal * sex"``.
        speaker: The column of speakers. This and the next four are as in :func:`form_test`.
        item: The column of items.
        session: The column of recording sessions.
        pair_by: The column that names minimal pairs.
        covariates: Columns to adjust for.
        k: The basis size: by default 10 for tracks, and 5 for each axis of a surface.
        rho: The tracks' AR(1) correlation. By default it is estimated for each.
        alpha: The chance that a simultaneous band misses the true curve somewhere.
        seed: That of the simulation behind the bands.
        save: An ``.rds`` file to write, which ``readRDS`` loads in R with the tracks' mgcv models.

    Returns:
        A :class:`FormGamm`, whose differences are in the form's unit.

    >>> gamm = sp.form_gamm(form, tokens, "word")
    >>> gamm.contrasts["contrast"].tolist(), len(gamm.cells)
    (['weight - wait'], 1050)
    """
    roles: dict[str, Any] = {
        "speaker": speaker,
        "item": item,
        "session": session,
        "pair_by": pair_by,
    }
    plan = gamm_plan(form, tokens, formula, covariates=covariates, **roles)
    with atomic_path(Path(save).expanduser().absolute()) if save else nullcontext() as scratch:
        return fit_plan(plan, k=k, rho=rho, alpha=alpha, seed=seed, save=scratch)


def fit_plan(plan: GammPlan, **options: object) -> FormGamm:
    """Have R fit a plan, with the options of :func:`form_gamm`."""
    reply = call_r("gamm_for_python", plan=plan, **options)
    return FormGamm(**reply.value, excluded=plan.excluded, warnings=reply.warnings)
