"""From chosen tokens and pairs to a saved study."""

import re
import warnings
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.form.spectrogram import plain_spectrogram
from semaphone.r import start_r
from semaphone.report.page import write_page
from semaphone.report.two_groups.page import two_groups_page
from semaphone.results.folder import ResultsFolder
from semaphone.results.study import Study
from semaphone.runtime.errors import InputError, SemaphoneError, SemaphoneWarning, SetupError
from semaphone.runtime.executor import count_jobs, parallel_map
from semaphone.runtime.progress import step
from semaphone.stats.components import principal_components
from semaphone.stats.covariates import two_levels
from semaphone.stats.descriptives import duration_summary, phone_profiles
from semaphone.studies.two_groups.across_pairs import classify_words, component_table, map_meanings
from semaphone.studies.two_groups.method import Method
from semaphone.studies.two_groups.pair_experiments import Spaces, run_experiments
from semaphone.studies.two_groups.pair_tables import PairResult, gather
from semaphone.studies.two_groups.pair_tests import Pair, fit_gam, run_tests
from semaphone.studies.two_groups.sample import Record, Sample, measure

# More R workers cost more memory and start-up than they save on fits this short.
_MOST_R_WORKERS = 4


def compare_pairs(
    folder: ResultsFolder,
    kind: str,
    tokens: pd.DataFrame,
    phones: pd.DataFrame | None,
    pairs: list[Pair],
    method: Method,
    record: Record,
    settings: dict[str, Any],
    *,
    report: bool,
    jobs: int | None,
    device: str | None,
) -> Study:
    """Measure the tokens, analyse each pair and all together, and stage the results."""
    with suppress(SetupError):  # Each pair's fit reports it.
        start_r(min(count_jobs(jobs), len(pairs), _MOST_R_WORKERS))
    sample = measure(tokens, method, record, jobs=jobs, device=device)
    with step("Principal components"):
        spaces = _spaces(sample, method)
    if method.meaning and not spaces.meaning:
        record.notes.append("All tokens have the same embedding, so meaning was not analysed.")
    results = _analyse_all(pairs, sample, spaces, method, record, folder.staging, jobs)

    tokens, by = sample.tokens, pairs[0].by
    tables = gather(results, method.alpha)
    with step("Analyses across pairs"):
        if kind == "homophones":
            words = [tuple(pair.members["word"]) for pair in pairs]
            tables |= classify_words(tokens, words, spaces, method.seed)
        if spaces.meaning and spaces.meaning.scores.shape[1] > 1:
            labels = tokens["word" if kind == "homophones" else by].astype(str)
            tables["embedding_map"] = map_meanings(labels, spaces.meaning.scores, method.seed)
        if phones is not None and len(phones):
            tables["phone_profiles"] = _phone_profiles(results, tokens, phones, method)
    tables |= {
        "components": component_table(spaces),
        "durations": duration_summary(tokens, method.steps).head(
            1 if method.form == "pitch" else 2
        ),
        "tokens": tokens,
        "excluded": pd.concat(record.excluded, ignore_index=True),
    }
    arrays = {"form": sample.form}
    if sample.meaning is not None:
        arrays["meaning"] = sample.meaning
    if method.form == "spectrogram":
        lengths = tokens["end"] - tokens["start"]
        example = int((lengths - lengths.quantile(0.9)).abs().argmin())
        tables["example"] = tokens.iloc[[example]][["word", "start", "end"]].reset_index(
            names="row"
        )
        arrays["example_spectrogram"] = plain_spectrogram(tokens.iloc[[example]])

    versions = next((result.gam.versions for result in results if result.gam), {})
    study = Study(kind, tables, arrays, settings | asdict(method), record.notes, versions)
    study = folder.save(study, csv=["pairs", "responses", "accuracies", "balance", "excluded"])
    if report:
        write_page(two_groups_page(study), study, folder.staging / "report.html")
    return study


def _spaces(sample: Sample, method: Method) -> Spaces:
    form = principal_components(sample.form[:, : sample.bands], method.components)
    if sample.meaning is None:
        return Spaces(form, None)
    meaning = principal_components(sample.meaning, method.components)
    # Where all tokens have one word and context, there is no meaning to map.
    return Spaces(form, meaning if np.ptp(sample.meaning, axis=0).any() else None)


def _analyse_all(
    pairs: list[Pair],
    sample: Sample,
    spaces: Spaces,
    method: Method,
    record: Record,
    staging: Path,
    jobs: int | None,
) -> list[PairResult]:
    """Analyse each pair. One that fails is reported, and the others stand."""

    def analyse(numbered: tuple[int, Pair]) -> tuple[PairResult | None, list[str]]:
        number, pair = numbered
        notes: list[str] = []
        try:
            test, responses = run_tests(pair, sample, method, notes)
        except InputError as error:
            return None, [f"not analysed. {error}"]
        rows = pair.rows(sample.tokens)
        labels = two_levels(sample.tokens.iloc[rows], pair.by)[1]
        groups = [sample.form[rows[labels == level], : sample.bands] for level in (0, 1)]
        means = np.array([group.mean(axis=0, dtype=float) for group in groups])
        result = PairResult(pair, test, responses, means)
        model_file = f"models/{number:03d}-{re.sub('[^A-Za-z0-9]+', '-', pair.name)[:40]}.rds"
        try:
            result.gam = fit_gam(pair, sample, method, staging / model_file)
            result.model_file = model_file
            notes += [f"R warned: {warning}" for warning in result.gam.warnings]
        except SemaphoneError as error:
            notes.append(f"no GAM was fitted. {error}")
        surface = result.gam.difference if result.gam else means[1] - means[0]
        result.tables = run_experiments(pair, sample.tokens, spaces, surface, method)
        return result, notes

    outcomes = parallel_map(analyse, list(enumerate(pairs, 1)), label="Pairs", jobs=jobs)
    concerned: dict[str, list[str]] = {}
    for pair, (_, notes) in zip(pairs, outcomes, strict=True):
        for note in notes:
            concerned.setdefault(note, []).append(pair.name)
    notes = [f"{', '.join(names)}: {note}" for note, names in concerned.items()]
    if not (results := [result for result, _ in outcomes if result]):
        raise InputError(" ".join(notes))
    record.notes += notes
    for note in notes:
        if ": R warned: " not in note:  # The bridge has passed those on.
            warnings.warn(note, SemaphoneWarning, stacklevel=2)
    return results


def _phone_profiles(
    results: list[PairResult], tokens: pd.DataFrame, phones: pd.DataFrame, method: Method
) -> pd.DataFrame:
    profiles = [
        phone_profiles(tokens.iloc[pair.rows(tokens)], phones, pair.by, steps=method.steps).assign(
            pair=pair.name
        )
        for pair in (result.pair for result in results)
    ]
    return pd.concat(profiles, ignore_index=True)
