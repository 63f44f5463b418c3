"""The lexicon study: what a discriminative lexicon predicts, and whether it explains durations."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError, SemaphoneWarning, require_at_least, require_choice
from semaphone.execution.executor import limit_cores
from semaphone.execution.stages import has_run
from semaphone.io.tables import TableSource
from semaphone.ldl.evaluation import held_out_split
from semaphone.ldl.measures import REFERENCES
from semaphone.ldl.production import THRESHOLDS
from semaphone.r import start_r
from semaphone.r.requirements import r_stamp
from semaphone.report.writing import write_report
from semaphone.results.folder import results_folder
from semaphone.results.study import Study
from semaphone.studies.lexicon import meanings as sources
from semaphone.studies.lexicon.durations import model_durations, read_durations
from semaphone.studies.lexicon.stages import (
    Training,
    evaluate_held_out,
    measure,
    produce,
    remembered,
)
from semaphone.studies.lexicon.tables import TOP_K, candidate_table, warn_of_exclusions, word_tables
from semaphone.studies.lexicon.words import read_words

_MODELS = "Duration models"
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

    A rerun into the same folder computes only what a changed input or option affects.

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
    ldl = {"ridge": ridge, "learning": learning, "learning_rate": learning_rate}
    ldl |= {"epochs": epochs, "seed": seed}
    search: dict[str, Any] = {"algorithm": algorithm, "threshold": threshold}
    search |= {"max_weak": max_weak, "max_paths": max_paths}
    table, unusable = read_words(words, form=form, separator=separator, lexomes=lexomes, by=by)
    if use_frequency and table.frequency is None:
        raise InputError(f"{table.name} has no column 'frequency' to inform learning. Add one.")
    if add and table.real.all():
        raise InputError(f"{table.name} has no pseudowords to add {add[0]!r} to. Mark them TRUE.")
    with (
        results_folder(output, "lexicon") as folder,
        limit_cores(jobs),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", SemaphoneWarning)
        source, meanings = sources.gather_meanings(
            table, add, vectors, sentences, model, dimensions, n=n, seed=seed, device=device
        )
        table, tokens = meanings.words, None
        excluded = [pd.concat([unusable, meanings.left_out]).assign(table="words")]
        if durations is not None:
            if not has_run(_MODELS):
                start_r()
            covariates, random = (x if x is None else _listed(x) for x in (covariates, random))
            tokens = read_durations(durations, table, segment, covariates, random)
            excluded.append(tokens.left_out.assign(table="durations"))
        tables = {"excluded": pd.concat(excluded, ignore_index=True)}
        warn_of_exclusions(tables["excluded"])
        real, held = table.select(table.real), np.zeros(0, dtype=bool)
        if held_out:
            careful = split == "careful"
            held = held_out_split(
                real.forms, held_out, careful=careful, lexomes=real.lexomes, n=n, seed=seed
            )

        training = Training.of(meanings, n, ldl, use_frequency, folder.staging / "model.npz")
        sizes = training.save()
        said, candidates = remembered(
            produce, training, search, label="Production", own_progress=True
        )
        search["threshold"] = float(said["threshold"].iloc[0])
        measures = remembered(
            measure, training, said, reference, label="Measures", own_progress=True
        )
        described, by = remembered(word_tables, measures, table, by, label="Tables")
        tables |= described | {"candidates": candidate_table(candidates, table)}
        if held.any():
            tested = remembered(
                evaluate_held_out, training, held, real.frequency, search, label="Held-out words"
            )
            tables["accuracy"] = pd.concat([tables["accuracy"], tested], ignore_index=True)

        notes: list[str] = []
        versions = {}
        if tokens is not None:
            fits = remembered(
                model_durations, tokens, tables["measures"], label=_MODELS, depends_on=r_stamp()
            )
            tables, notes, versions = tables | fits.tables, fits.notes, fits.versions
            for letter, fitted in fits.models.items():
                fitted.save(folder.staging / "models" / f"{letter}.rds")
        settings = {
            "words": _shown(words),
            "form": table.form_column,
            "n": n,
            "lexomes": table.lexome_columns or None,
            "summed": table.explicit or source in ("simulated", "sentences"),
            "add": add or None,
            "meanings": source,
            "meanings_from": _shown(
                next((x for x in (vectors, sentences, model) if x is not None), None)
            ),
            **sizes,
            **ldl,
            "use_frequency": use_frequency,
            **search,
            "threshold_lowered": threshold is None and search["threshold"] < THRESHOLDS[algorithm],
            "reference": reference,
            "top_k": TOP_K,
            "held_out": held_out,
            "split": split if held_out else None,
            "by": by,
            "durations": _shown(durations),
            "segment": tokens and tokens.segment,
            "covariates": tokens and tokens.covariates,
            "random": tokens and tokens.random,
        }
        ours = [str(one.message) for one in caught if one.category is SemaphoneWarning]
        study = Study("lexicon", tables, {}, settings, list(dict.fromkeys(ours + notes)), versions)
        study = folder.save(study, csv=[*_CSV, "model_fit", "model_coefficients"])
        write_report(study, folder.staging, jobs=jobs)
    for one in caught:
        warnings.warn(one.message, stacklevel=2)
    return study


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _shown(source: object) -> str | None:
    if source is None:
        return None
    return str(source) if isinstance(source, str | Path) else "data in memory"
