"""The lexicon study: what a discriminative lexicon predicts, and whether it explains durations."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from semaphone.ldl.evaluation import evaluate_lexicon, held_out_split
from semaphone.ldl.lexicon import Lexicon, add_pseudowords, fit_lexicon
from semaphone.ldl.measures import REFERENCES, lexicon_measures
from semaphone.ldl.model import LDL
from semaphone.ldl.production import THRESHOLDS, produce_forms
from semaphone.r import r_versions, start_r
from semaphone.report.lexicon import lexicon_page
from semaphone.report.page import write_page
from semaphone.results.folder import results_folder
from semaphone.results.study import Study
from semaphone.runtime.errors import InputError, SemaphoneWarning, require_at_least, require_choice
from semaphone.runtime.executor import count_jobs
from semaphone.runtime.progress import step
from semaphone.runtime.tables import TableSource
from semaphone.studies import lexicon_meanings as sources
from semaphone.studies.lexicon_durations import model_durations, read_durations
from semaphone.studies.lexicon_tables import (
    TOP_K,
    accuracy_table,
    candidate_table,
    group_table,
    measure_table,
    warn_of_exclusions,
    warn_of_unknown_forms,
)
from semaphone.studies.lexicon_words import WordTable, read_words

_CSV = ("measures", "accuracy", "candidates", "groups", "excluded", "durations")


def lexicon_study(
    words: TableSource,
    output: str | Path,
    *,
    form: str | None = None,
    separator: str | None = None,
    n: int = 3,
    lexomes: str | Sequence[str] = (),
    add: str | Sequence[str] = (),
    vectors: sources.Vectors | None = None,
    sentences: sources.Sentences | None = None,
    model: str | Path | None = None,
    dimensions: int | None = None,
    ridge: float = 0.0,
    learning: str = "endstate",
    learning_rate: float = 0.01,
    epochs: int = 1,
    use_frequency: bool = False,
    algorithm: str = "graph",
    threshold: float | None = None,
    max_weak: int = 0,
    max_paths: int = 1000,
    reference: str = "real",
    held_out: float = 0.0,
    split: str = "careful",
    by: str | None = None,
    durations: TableSource | None = None,
    segment: str | Sequence[str] = "S",
    covariates: str | Sequence[str] | None = None,
    random: str | Sequence[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    device: str | None = None,
) -> Study:
    """Fit a discriminative lexicon to a word table, and write its measures, model and report.

    Args:
        words: A table with ``word`` and, as needed, a form, ``base``, ``affix``, ``lexomes``,
            ``pseudoword`` and ``frequency``.
        output: The results folder.
        form: The column of forms. By default the first of form, phones, disc, arpabet and
            transcription, or else the spelling.
        separator: What parts a form's units. By default spaces if most forms have them, or else
            each character is a unit.
        n: Units in a cue.
        lexomes: Columns that hold a word's lexomes, its content lexome first. By default
            ``lexomes``, or ``base`` and ``affix``, or ``lexeme`` with features such as ``tense``.
        add: Lexomes to add to every pseudoword, such as alien and creature.
        vectors: Meanings from a word2vec, GloVe or fastText text file, or a table of vectors.
        sentences: Meanings learned by NDL from a text file with a sentence a line, or a list.
        model: Meanings from a language model. Without any of these three they are simulated.
        dimensions: How many dimensions simulated or learned meanings have.
        ridge, learning, learning_rate, epochs: As in `LDL`.
        use_frequency: Let the ``frequency`` column inform learning.
        algorithm, threshold, max_weak, max_paths: As in `produce_forms`.
        reference: As in `lexicon_measures`.
        held_out: The share of real words on which to test a second fit that lacks them.
        split: ``"careful"`` or ``"random"``, as in `held_out_split`.
        by: The column of groups whose measures are compared; by default ``affix``.
        durations: A table with ``word`` and ``duration``, or an aligned corpus, for the models.
        segment: The word-final phones to measure in such a corpus.
        covariates: The controls of the models; by default those of the paper that are present.
        random: Their random intercepts; by default ``speaker`` and the word's ``entry``.
        seed: Of simulated meanings, the split and the order of tokens.
        jobs: The cores to use; by default all.
        device: The torch device of a language model.

    >>> words = pd.DataFrame({"word": ["cat", "cats", "cap", "caps", "hat", "hats"]})
    >>> sp.lexicon_study(words, "out").accuracy["strict"].tolist()
    [1.0, 1.0]
    """
    require_choice(algorithm, THRESHOLDS, "The production algorithm")
    require_choice(reference, REFERENCES, "The reference set")
    require_choice(split, ("careful", "random"), "The split")
    require_at_least(n, 2, "For cues to overlap in production, their length")
    lexomes, add, segment = _listed(lexomes), _listed(add), _listed(segment)
    ldl = LDL(ridge, learning=learning, learning_rate=learning_rate, epochs=epochs, seed=seed)
    search: dict[str, Any] = {"algorithm": algorithm, "threshold": threshold}
    search |= {"max_weak": max_weak, "max_paths": max_paths}
    table, unusable = read_words(words, form=form, separator=separator, lexomes=lexomes, by=by)
    if use_frequency and table.frequency is None:
        raise InputError(f"{table.name} has no column 'frequency' to inform learning. Add one.")
    if add and table.real.all():
        raise InputError(f"{table.name} has no pseudowords to add {add[0]!r} to. Mark them TRUE.")
    with (
        results_folder(output, "lexicon") as folder,
        threadpool_limits(count_jobs(jobs), "blas"),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", SemaphoneWarning)
        source, meanings = _meanings(
            table, add, vectors, sentences, model, dimensions, n, seed, jobs, device
        )
        table, tokens = meanings.words, None
        tables = {"excluded": pd.concat([unusable, meanings.left_out]).assign(table="words")}
        if durations is not None:
            start_r()
            roles = {"covariates": covariates, "random": random}
            named = {
                role: None if names is None else _listed(names) for role, names in roles.items()
            }
            tokens = read_durations(durations, table, segment=segment, jobs=jobs, **named)
            lost = tokens.left_out.assign(table="durations")
            tables["excluded"] = pd.concat([tables["excluded"], lost])
        warn_of_exclusions(tables["excluded"])

        real = table.select(table.real)
        test = np.zeros(len(real.table), dtype=bool)
        if held_out:
            test = held_out_split(
                real.forms,
                held_out,
                careful=split == "careful",
                lexomes=real.lexomes,
                n=n,
                seed=seed,
            )
        lexicon = _fit(real, meanings.S, n, ldl, use_frequency)
        if not table.real.all():
            new = table.select(~table.real)
            lexicon = add_pseudowords(
                lexicon, new.forms, added=meanings.added, words=new.table.word
            )
            warn_of_unknown_forms(lexicon)
        productions = produce_forms(lexicon, **search)
        search["threshold"] = float(productions.words["threshold"].iloc[0])
        measures = lexicon_measures(lexicon, productions, reference=reference, jobs=jobs)
        tables["accuracy"] = accuracy_table(measures, table)
        if test.any():
            trained = _fit(real.select(~test), meanings.S[~test], n, ldl, use_frequency)
            tested = _test(trained, real.select(test), meanings.S[test], search, jobs)
            tables["accuracy"] = pd.concat([tables["accuracy"], tested], ignore_index=True)
            del trained
        tables["measures"] = measures = measure_table(measures, table)
        tables["candidates"] = candidate_table(productions.candidates, table)
        by = {name.lower(): name for name in table.table}.get((by or "affix").lower())
        by = f"given_{by}" if f"given_{by}" in measures else by
        if by and (groups := group_table(measures, by)) is not None:
            tables["groups"] = groups
        lexicon.save(folder.staging / "model.npz")

        notes: list[str] = []
        versions = {}
        if tokens is not None:
            with step("Fitting the duration models"):
                tables["durations"], fits, effects, notes = model_durations(tokens, measures)
            parts = fits.tables | {"effects": effects}
            tables |= {f"model_{name}": part for name, part in parts.items()}
            for letter, fitted in fits.models.items():
                fitted.save(folder.staging / "models" / f"{letter}.rds")
            versions = r_versions()
        settings = {
            "words": _shown(words),
            "form": table.form_column,
            "n": n,
            "n_cues": lexicon.C.shape[1],
            "lexomes": table.lexome_columns or None,
            "summed": table.explicit or source in ("simulated", "sentences"),
            "add": add or None,
            "meanings": source,
            "meanings_from": _shown(
                next((x for x in (vectors, sentences, model) if x is not None), None)
            ),
            "dimensions": lexicon.S.shape[1],
            **{name: value for name, value in ldl.get_params().items() if value is not None},
            "use_frequency": use_frequency,
            **search,
            "threshold_lowered": threshold is None and search["threshold"] < THRESHOLDS[algorithm],
            "reference": reference,
            "top_k": TOP_K,
            "held_out": held_out,
            "split": split if held_out else None,
            "by": by,
            "durations": _shown(durations),
            "covariates": tokens and tokens.covariates,
            "random": tokens and tokens.random,
        }
        ours = [str(one.message) for one in caught if one.category is SemaphoneWarning]
        tables["excluded"] = tables["excluded"].reset_index(drop=True)
        study = Study("lexicon", tables, {}, settings, list(dict.fromkeys(ours + notes)), versions)
        study = folder.save(study, csv=[*_CSV, "model_fit", "model_coefficients"])
        write_page(lexicon_page(study), study, folder.staging / "report.html")
    for one in caught:
        warnings.warn(one.message, stacklevel=2)
    return study


def _meanings(
    words: WordTable,
    add: Sequence[str],
    vectors: sources.Vectors | None,
    sentences: sources.Sentences | None,
    model: str | Path | None,
    dimensions: int | None,
    n: int,
    seed: int,
    jobs: int | None,
    device: str | None,
) -> tuple[str, sources.Meanings]:
    if sum(choice is not None for choice in (vectors, sentences, model)) > 1:
        raise InputError("Meanings have one source. Give only one of vectors, sentences and model.")
    if dimensions is not None and (vectors is not None or model is not None):
        raise InputError("These vectors have their own dimensions. Leave the dimensions out.")
    with step("Gathering meanings"):
        if vectors is not None:
            return "vectors", sources.given_meanings(words, add, vectors)
        if sentences is not None:
            return "sentences", sources.learned_meanings(words, add, sentences, dimensions, jobs)
        if model is not None:
            return "model", sources.model_meanings(words, add, model, device, jobs)
        return "simulated", sources.simulated_meanings(words, add, dimensions, n, seed)


def _fit(words: WordTable, S: np.ndarray, n: int, ldl: LDL, use_frequency: bool) -> Lexicon:
    frequency = words.frequency if use_frequency else None
    return fit_lexicon(words.forms, S, words=words.table["word"], n=n, frequency=frequency, ldl=ldl)


def _test(
    trained: Lexicon, words: WordTable, S: np.ndarray, search: dict[str, Any], jobs: int | None
) -> pd.DataFrame:
    frequency = words.frequency if np.any(words.frequency) else None
    scores = evaluate_lexicon(
        trained, words.forms, S, frequency=frequency, k=TOP_K, jobs=jobs, **search
    )
    return scores.assign(words="held-out words")


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _shown(source: object) -> str | None:
    if source is None:
        return None
    return str(source) if isinstance(source, str | Path) else "data in memory"
