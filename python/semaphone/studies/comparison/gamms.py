"""The GAMM of each pair, or of a formula's terms, as a study's tables."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from semaphone.errors import InputError, SemaphoneError, SemaphoneWarning
from semaphone.execution.stages import run_stage
from semaphone.form.form import SURFACE, Form
from semaphone.inference.model import Model
from semaphone.models.gamm import fit_plan
from semaphone.models.gamm_terms import GammPlan, plan_of_model, why_no_gamm
from semaphone.r.requirements import r_stamp
from semaphone.results.failures import GAMMS
from semaphone.studies.comparison.method import Method
from semaphone.studies.comparison.pairs import Pair, Tables, for_each_pair
from semaphone.studies.comparison.record import Record
from semaphone.studies.comparison.sample import Sample
from semaphone.studies.comparison.verdicts import PairTests

# More R workers cost more memory and start-up than they save on fits this short.
MOST_R_WORKERS = 4
_TABLES = ("contrasts", "cells", "checks", "residuals", "autocorrelation", "models")
# Beyond these, a track's GAMM takes many minutes, which nobody should meet unasked.
_MOST_VALUES, _MOST_LEVELS = 1_000_000, 500


@dataclass(frozen=True)
class StudyGamm:
    """A GAMM's tables and software, or else only a remark on why there is none."""

    tables: Tables = field(default_factory=dict)
    remarks: Sequence[str] = ()
    versions: dict[str, str] = field(default_factory=dict)


def pair_gamms(
    pairs: list[Pair], sample: Sample, tests: dict[str, PairTests], method: Method, record: Record
) -> dict[str, StudyGamm]:
    """Fit for each pair the GAMM of the very model that gave its verdict."""
    if not method.verdicts.gamm or why_no_gamm(sample.form):
        return {}

    def task(pair: Pair) -> tuple[Form, Model]:
        model = tests[pair.name].form.model
        return sample.form.take(pair.rows(sample.tokens)[model.rows]), model

    running = {"depends_on": r_stamp(), "at_once": MOST_R_WORKERS}
    with warnings.catch_warnings(action="ignore", category=SemaphoneWarning):  # They are noted.
        gamms = for_each_pair(GAMMS, _fitter(sample.form, method), task, pairs, record, **running)
    for pair, gamm in gamms.items():
        record.remark(pair, *gamm.remarks)
    return gamms


def terms_gamm(form: Form, model: Model, method: Method, record: Record) -> StudyGamm:
    """Fit the GAMM of a model, whose tokens the form has. The verdicts stand if that fails."""
    if not method.verdicts.gamm or why_no_gamm(form):
        return StudyGamm()
    with warnings.catch_warnings(action="ignore", category=SemaphoneWarning):
        fit, tasks = _fitter(form, method), [(form, model)]
        (gamm,) = run_stage(fit, tasks, label=GAMMS, depends_on=r_stamp(), keep_failures=True)
    if isinstance(gamm, Exception):
        kind = "" if isinstance(gamm, SemaphoneError) else f"{type(gamm).__name__}: "
        gamm = StudyGamm(remarks=[f"There is no GAMM. {kind}{gamm}"])
    for remark in gamm.remarks:
        record.warn(remark)
    return gamm


def _fitter(form: Form, method: Method) -> partial[StudyGamm]:
    k = method.experiments.gam_basis if form.kind == SURFACE else None
    return partial(_fit, k=k, alpha=method.verdicts.alpha, seed=method.verdicts.seed)


def _fit(task: tuple[Form, Model], **options: object) -> StudyGamm:
    try:
        plan = plan_of_model(*task)
        if plan.kind != SURFACE and _takes_long(plan):
            raise InputError("It would take many minutes; form_gamm fits it from Python or R.")
        gamm = fit_plan(plan, **options)
    except InputError as error:
        return StudyGamm(remarks=[f"There is no GAMM. {error}"])
    tables = {f"gamm_{name}": getattr(gamm, name) for name in _TABLES}
    tables = {name: table for name, table in tables.items() if len(table)}
    return StudyGamm(tables, gamm.warnings, gamm.versions)


def _takes_long(plan: GammPlan) -> bool:
    """The largest factor is cheap, and the others cost the cube of their levels."""
    levels = plan.random["factor"].map(plan.tokens.nunique()).groupby(plan.random["factor"]).sum()
    return bool(plan.values.size > _MOST_VALUES or levels.sum() - levels.max() > _MOST_LEVELS)
