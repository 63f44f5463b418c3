"""The three stages of each pair: tests, GAMs and experiments. Each sees only what it depends on."""

import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError, SemaphoneError, SemaphoneWarning, SetupError
from semaphone.execution.cluster import on_cluster
from semaphone.execution.executor import count_jobs
from semaphone.execution.stages import has_run, run_stage
from semaphone.r import start_r
from semaphone.r.requirements import r_stamp
from semaphone.studies.comparison.method import Method
from semaphone.studies.comparison.pair_experiments import Spaces, run_experiments
from semaphone.studies.comparison.pair_tables import PairResult
from semaphone.studies.comparison.pair_tests import Pair, fit_gam, gam_input, run_tests
from semaphone.studies.comparison.sample import Sample

_GAMS = "GAMs"
# More R workers cost more memory and start-up than they save on fits this short.
_MOST_R_WORKERS = 4


def start_r_early(pairs: int) -> None:
    """Let R's start-up overlap other work, unless the GAMs are cached or fitted elsewhere."""
    if not on_cluster() and not has_run(_GAMS):
        with suppress(SetupError):  # Each pair's fit reports it.
            start_r(min(count_jobs(None), pairs, _MOST_R_WORKERS))


def analyse_pairs(
    pairs: list[Pair], sample: Sample, spaces: Spaces, method: Method, staging: Path
) -> tuple[list[PairResult], list[str]]:
    """Return the pairs' results and the notes on them. What fails is noted, and the rest stands."""
    notes = _Notes()
    results = _test(pairs, sample, method, notes)
    if not results:
        raise InputError(" ".join(notes.lines()))
    _fit_gams(results, sample, method, staging, notes)
    _experiment(results, sample, spaces, method, notes)
    for line in notes.lines():
        warnings.warn(line, SemaphoneWarning, stacklevel=2)
    return results, notes.lines()


class _Notes:
    """Remarks, each with the pairs that it concerns."""

    def __init__(self) -> None:
        self._concerned: dict[str, list[str]] = {}

    def add(self, pair: Pair, *remarks: str) -> None:
        for remark in remarks:
            self._concerned.setdefault(remark, []).append(pair.name)

    def add_failure(self, pair: Pair, loss: str, error: Exception) -> None:
        kind = "" if isinstance(error, SemaphoneError) else f"{type(error).__name__}: "
        self.add(pair, f"{loss}. {kind}{error}")

    def lines(self) -> list[str]:
        return [f"{', '.join(names)}: {remark}" for remark, names in self._concerned.items()]


class _OnDemand(Sequence):
    """Tasks that are made as they are fetched, since together they would double the sample."""

    def __init__(self, make: Callable[[Any], Any], sources: Sequence) -> None:
        self._make, self._sources = make, sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, place: Any) -> Any:
        return self._make(self._sources[place])


def _test(pairs: list[Pair], sample: Sample, method: Method, notes: _Notes) -> list[PairResult]:
    own = method.only("basis", "covariates", "without", "responses", "alpha", "draws", "seed")
    tasks = _OnDemand(lambda pair: (pair, sample.forms_of(pair.rows(sample.tokens))), pairs)
    outcomes = run_stage(partial(run_tests, method=own), tasks, label="Tests", keep_failures=True)
    results = []
    for pair, outcome in zip(pairs, outcomes, strict=True):
        if isinstance(outcome, Exception):
            notes.add_failure(pair, "not analysed", outcome)
        else:
            *found, remarks = outcome
            results.append(PairResult(pair, *found))
            notes.add(pair, *remarks)
    return results


def _fit_gams(
    results: list[PairResult], sample: Sample, method: Method, staging: Path, notes: _Notes
) -> None:
    tasks = _OnDemand(lambda result: gam_input(result.pair, sample, method), results)
    with warnings.catch_warnings(action="ignore", category=SemaphoneWarning):  # They are noted.
        fit = partial(fit_gam, basis=method.gam_basis)
        outcomes = run_stage(
            fit,
            tasks,
            label=_GAMS,
            depends_on=r_stamp(),
            at_once=_MOST_R_WORKERS,
            keep_failures=True,
        )
    for number, (result, outcome) in enumerate(zip(results, outcomes, strict=True), 1):
        if isinstance(outcome, Exception):
            notes.add_failure(result.pair, "no GAM was fitted", outcome)
            continue
        result.gam, saved = outcome
        name = re.sub("[^A-Za-z0-9]+", "-", result.pair.name)[:40]
        result.model_file = f"models/{number:03d}-{name}.rds"
        (staging / "models").mkdir(exist_ok=True)
        (staging / result.model_file).write_bytes(saved)
        notes.add(result.pair, *(f"R warned: {warning}" for warning in outcome[0].warnings))


def _experiment(
    results: list[PairResult], sample: Sample, spaces: Spaces, method: Method, notes: _Notes
) -> None:
    def task(result: PairResult) -> tuple[Pair, pd.DataFrame, Spaces, np.ndarray]:
        rows = result.pair.rows(sample.tokens)
        own = [x and replace(x, scores=x.scores[rows]) for x in (spaces.form, spaces.meaning)]
        surface = result.gam.difference if result.gam else result.means[1] - result.means[0]
        tokens = sample.tokens.iloc[rows].reset_index(drop=True)
        return result.pair, tokens, Spaces(*own), surface[: sample.bands]  # type: ignore[arg-type]

    options = method.only("covariates", "without", "components", "seed")
    run = partial(run_experiments, method=options)
    outcomes = run_stage(run, _OnDemand(task, results), label="Experiments", keep_failures=True)
    for result, outcome in zip(results, outcomes, strict=True):
        if isinstance(outcome, Exception):
            notes.add_failure(result.pair, "no accuracies or mappings were computed", outcome)
        else:
            result.tables = outcome
