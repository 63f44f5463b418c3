"""The lexicon study: what a discriminative lexicon predicts, and what that adds to the controls."""

import warnings
from dataclasses import asdict, dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError, SemaphoneWarning
from semaphone.execution.executor import limit_cores
from semaphone.execution.stages import has_run
from semaphone.form.measures import choose_measure
from semaphone.io.tables import TableSource
from semaphone.io.text_files import text_encoding
from semaphone.ldl.evaluation import held_out_split
from semaphone.ldl.measures import PAPER_MEASURES
from semaphone.ldl.production import THRESHOLDS
from semaphone.options import as_annotated, flag_of, take_options
from semaphone.r import start_r
from semaphone.r.requirements import r_stamp
from semaphone.report.lexicon.terms import IN_MEMORY
from semaphone.report.writing import write_report
from semaphone.results.folder import results_folder
from semaphone.results.study import Study
from semaphone.studies.lexicon import stages
from semaphone.studies.lexicon.effects import estimate_effects, measured_tokens
from semaphone.studies.lexicon.listening import sound_tables
from semaphone.studies.lexicon.meanings import gather_meanings
from semaphone.studies.lexicon.options import (
    EvaluationOptions,
    LearningOptions,
    ResponseOptions,
    SearchOptions,
    SourceOptions,
    WordOptions,
)
from semaphone.studies.lexicon.paper_models import fit_paper_models
from semaphone.studies.lexicon.responses import Responses, read_responses
from semaphone.studies.lexicon.stages import Training, remembered
from semaphone.studies.lexicon.tables import (
    TOP_K,
    candidate_table,
    fold_tables,
    group_column,
    token_table,
    warn_of_exclusions,
    word_tables,
)
from semaphone.studies.lexicon.tokens import match_words, read_tokens, set_aside
from semaphone.studies.lexicon.words import WordTable, read_words, table_name

_EFFECTS = "Effects of the measures"
_CSV = (
    *("measures", "accuracy", "candidates", "groups", "excluded", "cross_validation", "sound"),
    *("tokens", "durations", "responses", "effects", "effects_left_out", "effects_summary"),
    *("effects_affix", "sound_accuracy", "model_fit", "model_coefficients"),
)


@dataclass(frozen=True)
class _Plan:
    columns: WordOptions
    meanings: SourceOptions
    learning: LearningOptions
    search: SearchOptions
    evaluation: EvaluationOptions
    response: ResponseOptions

    @classmethod
    def of(cls, given: dict[str, Any]) -> "_Plan":
        plan = cls(*(take_options(group.type, given) for group in fields(cls)))  # type: ignore[arg-type]
        for name in given:
            known = [own.name for group in vars(plan).values() for own in fields(group)]
            close = "".join(f" Did you mean {one}?" for one in get_close_matches(name, known, 1))
            raise InputError(f"A lexicon study has no option {name!r}.{close}")
        if plan.evaluation.sound:
            choose_measure(plan.evaluation.sound)
            if plan.response.tokens is None:
                raise InputError("Comprehension from sound needs a corpus as tokens (--tokens).")
        return plan

    def warn_of_idle_options(self) -> None:
        """Name each option that was given and has no effect."""
        needs: dict[str, str] = {}
        if not self.response.asked:
            idle = ["segment", "transform", "measures", "covariates", "without", "random"]
            idle += ["speaker"] if self.response.tokens is None else []
            needs |= {x: "a response or durations" for x in idle if getattr(self.response, x)}
        if self.learning.learning == "endstate":
            idle = [x for x in ("learning_rate", "epochs") if getattr(self.learning, x)]
            needs |= dict.fromkeys(idle, "incremental or deep learning")
        for name, need in needs.items():
            message = f"The option {name} ({flag_of(name, {})}) has no effect without {need}."
            warnings.warn(message, SemaphoneWarning, stacklevel=2)


@dataclass
class _Results:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


def lexicon_study(
    words: TableSource,
    output: str | Path,
    *,
    report: bool = True,
    encoding: str | None = None,
    jobs: int | None = None,
    device: str | None = None,
    **options: Any,
) -> Study:
    """Fit a discriminative lexicon to a word table, and test what its measures explain.

    A rerun into the same folder computes only what a changed input or option affects.

    Args:
        words: A table with ``word`` and, as needed, a form, ``base``, ``affix``, ``lexomes``,
            ``pseudoword`` and ``frequency``.
        output: The results folder.
        report: Whether to draw ``report.html``.
        encoding: That of text files, where it is unusual.
        jobs: The cores to use; by default all.
        device: The torch device of a language model or of deep mappings.
        options: Those of the command ``semaphone lexicon``, with ``_`` for ``-``: ``vectors``,
            ``response``, ``held_out`` and so on. Tables may be data frames, and sentences a list.

    Returns:
        The study, with ``measures``, ``accuracy`` and, given a response, ``effects``. Groups are
        compared and responses tested only with real meanings, or with ``simulate``.

    >>> words = pd.DataFrame({"word": ["cat", "cats", "cap", "caps", "hat", "hats"]})
    >>> sp.lexicon_study(words, "out").accuracy["strict"].tolist()
    [1.0, 1.0]
    """
    plan, found = _Plan.of(options), _Results()
    report = as_annotated(report, bool, "The option report")
    with text_encoding(encoding):
        table, unusable = _read_words(words, plan)
    with (
        text_encoding(encoding),
        results_folder(output, "lexicon") as folder,
        limit_cores(jobs),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", SemaphoneWarning)
        plan.warn_of_idle_options()
        meanings = gather_meanings(table, plan.meanings, plan.learning, device)
        table, responses, tokens = meanings.words, None, None
        excluded = [pd.concat([unusable, meanings.left_out]).assign(table="words")]
        if plan.response.asked:
            if plan.meanings.allow_tests and not has_run(_EFFECTS):
                start_r()
            responses = read_responses(plan.response, table, words)
            excluded.append(responses.left_out.assign(table=responses.table))
        if plan.response.tokens is not None:
            tokens, unmatched = _read_tokens(table, plan)
            excluded.append(unmatched.assign(table="tokens"))
        found.tables["excluded"] = pd.concat(excluded, ignore_index=True)
        warn_of_exclusions(found.tables["excluded"])

        training = Training.of(meanings, plan.learning, device, folder.staging / "model.npz")
        search = _fit_and_measure(training, table, plan, found)
        _test_on_new_words(training, table.select(table.real), plan.evaluation, search, found)
        if tokens is not None:
            found.tables["tokens"] = token_table(tokens, found.tables["measures"])
            if plan.evaluation.sound:
                entries = table.table.index
                found.tables |= sound_tables(tokens, entries, training, plan.evaluation.sound)
        if responses is not None:
            _explain(responses, plan, folder.staging, found)

        if plan.meanings.kind == "simulated":
            found.tables = {
                x: part.assign(simulated_meanings=True) for x, part in found.tables.items()
            }
        settings = _settings(words, table, plan) | found.settings
        notes = [str(one.message) for one in caught if one.category is SemaphoneWarning]
        study = Study(
            "lexicon", found.tables, {}, settings, list(dict.fromkeys(notes)), found.versions
        )
        study = folder.save(study, csv=_CSV)
        if report:
            write_report(study, folder.staging, jobs=jobs)
    for one in caught:
        warnings.warn(one.message, stacklevel=2)
    return study


def _read_words(words: TableSource, plan: _Plan) -> tuple[WordTable, pd.DataFrame]:
    table, unusable = read_words(words, plan.columns)
    if plan.learning.use_frequency and table.frequency is None:
        raise InputError(f"{table.name} has no column 'frequency' to inform learning. Add one.")
    if (add := plan.meanings.add) and table.real.all():
        raise InputError(f"{table.name} has no pseudowords to add {add[0]!r} to. Mark them TRUE.")
    return table, unusable


def _read_tokens(words: WordTable, plan: _Plan) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return all tokens, each with its ``entry`` if it has one, and the list of the others."""
    source, speaker, what = plan.response.tokens, plan.response.speaker, "token table"
    tokens = read_tokens(source, words, speaker, what, as_corpus=bool(plan.evaluation.sound))
    entries, reasons = match_words(tokens, words.table, words.key_columns)
    return tokens.assign(entry=entries), set_aside(tokens, reasons, table_name(source, what))


def _fit_and_measure(
    training: Training, words: WordTable, plan: _Plan, found: _Results
) -> SearchOptions:
    """Learn the mappings, and return the search with the threshold that it came to."""
    found.settings |= training.save()
    search, reference = plan.search, plan.evaluation.reference
    said = remembered(stages.produce, training, search, label="Production", own_progress=True)
    measures = remembered(
        stages.measure, training, said.words, reference, label="Measures", own_progress=True
    )
    compare = plan.meanings.allow_tests
    found.tables |= remembered(word_tables, measures, words, plan.columns, compare, label="Tables")
    by = group_column(found.tables["measures"], words, plan.columns.by)
    found.tables["candidates"] = candidate_table(said.candidates, words)
    threshold = float(said.words["threshold"].iloc[0])
    lowered = search.threshold is None and threshold < THRESHOLDS[search.algorithm]
    search = replace(search, threshold=None if np.isnan(threshold) else threshold)
    found.settings |= asdict(search) | {"threshold_lowered": lowered, "by": by}
    return search


def _test_on_new_words(
    training: Training,
    real: WordTable,
    options: EvaluationOptions,
    search: SearchOptions,
    found: _Results,
) -> None:
    scores, learning = [found.tables["accuracy"]], training.options
    if options.held_out:
        held = held_out_split(
            real.forms,
            options.held_out,
            careful=options.split == "careful",
            lexomes=real.lexomes,
            n=learning.n,
            seed=learning.seed,
        )
        if held.any():
            test = stages.evaluate_held_out, training, held, real.frequency, search
            scores.append(remembered(*test, label="Held-out words"))
    if options.folds:
        producing = search if options.produce_folds else None
        results = remembered(
            stages.cross_validate, training, options.folds, producing, label="Cross-validation"
        )
        found.tables["cross_validation"], accuracy = fold_tables(results, real)
        scores.append(accuracy)
    found.tables["accuracy"] = pd.concat(scores, ignore_index=True)


def _explain(responses: Responses, plan: _Plan, folder: Path, found: _Results) -> None:
    tokens = measured_tokens(responses, found.tables["measures"])
    found.tables[responses.table] = tokens.rename_axis("token_row").reset_index()
    described = ("response", "scale", "covariates", "word_controls", "frequency_from", "random")
    for name in (*described, "segment", "lacks_frequency"):
        found.settings[name] = getattr(responses, name)
    found.settings["n_speakers"] = tokens["speaker"].nunique() if "speaker" in tokens else 0
    if not plan.meanings.allow_tests:
        return
    names = plan.response.measures
    effects = remembered(
        estimate_effects, responses, tokens, names, label=_EFFECTS, depends_on=r_stamp()
    )
    found.tables |= {"effects": effects.tested, "effects_left_out": effects.left_out}
    found.tables["effects_summary"], found.versions = effects.summary, effects.versions
    found.settings |= effects.settings
    if effects.affix is not None:
        found.tables["effects_affix"] = effects.affix
    if responses.table == "durations":
        usable = [name for name in effects.tested["measure"] if names or name in PAPER_MEASURES]
        fits = remembered(
            fit_paper_models, responses, tokens, usable, label="Models A to C", depends_on=r_stamp()
        )
        found.tables, found.versions = found.tables | fits.tables, found.versions | fits.versions
        for letter, fitted in fits.models.items():
            fitted.save(folder / "models" / f"{letter}.rds")


def _settings(source: TableSource, words: WordTable, plan: _Plan) -> dict[str, Any]:
    meanings, sizes = plan.meanings, list(plan.learning.n)
    return {
        "words": _shown(source),
        "word": words.word_column,
        "form": words.form_column,
        "n": sizes if len(sizes) > 1 else sizes[0],
        "lexomes": words.lexome_columns or None,
        "summed": words.explicit or meanings.kind in ("simulated", "sentences"),
        "add": list(meanings.add) or None,
        "meanings": meanings.kind,
        "meanings_from": _shown(meanings.source),
        "simulate": meanings.simulate,
        "learning": plan.learning.learning,
        "use_frequency": plan.learning.use_frequency,
        "top_k": TOP_K,
        **asdict(plan.evaluation),
        "split": plan.evaluation.split if plan.evaluation.held_out else None,
        "durations": _shown(plan.response.durations),
        "tokens": _shown(plan.response.tokens),
        **dict.fromkeys(("response", "segment", "covariates", "random")),
    }


def _shown(source: object) -> str | None:
    if source is None:
        return None
    return str(source) if isinstance(source, str | Path) else IN_MEMORY
