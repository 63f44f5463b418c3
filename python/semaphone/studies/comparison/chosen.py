"""How every study of forms begins and ends: choosing its tokens, and saving its results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.corpus import load_corpus
from semaphone.corpus.conditions import Condition
from semaphone.form.form_array import as_array
from semaphone.report.writing import write_report
from semaphone.results.folder import ResultsFolder
from semaphone.results.stored_form import form_tables
from semaphone.results.study import Study
from semaphone.studies.comparison.columns import Sources, with_columns
from semaphone.studies.comparison.label_fit import well_aligned
from semaphone.studies.comparison.method import Method, RunOptions
from semaphone.studies.comparison.record import Record, describe_source
from semaphone.studies.comparison.sample import Sample, check_responses
from semaphone.studies.comparison.selection import TokenOptions, select_tokens

_AS_CSV = (
    *("pairs", "terms", "contrasts", "responses", "accuracies", "balance", "excluded"),
    *("pillai", "misaligned", "explanations", "meaning_tests"),
)


@dataclass(frozen=True)
class Chosen:
    """What a study takes from its corpus.

    Attributes:
        kind: The study's kind.
        tokens: The tokens.
        phones: Their phones, where the tokens are whole words.
        reference: Tokens from which the measure learns about each speaker, if it needs them.
        record: What was left out.
        settings: The options that made the choice, for the manifest.
        margin_ms: The sound that each token was widened by on both sides.
    """

    kind: str
    tokens: pd.DataFrame
    phones: pd.DataFrame | None
    reference: pd.DataFrame | None
    record: Record
    settings: dict[str, Any]
    margin_ms: float = 0.0


def choose_tokens(
    source: str | Path | pd.DataFrame,
    kind: str,
    selection: TokenOptions,
    method: Method,
    needed: Sequence[str],
    levels: Condition | None = None,
    used: Sequence[str] = (),
    optional: Sequence[str] = (),
) -> Chosen:
    """Read a corpus, and return its selected tokens that have a value in each needed column.

    The ``optional`` columns are added where they can be computed.
    """
    corpus, options = load_corpus(source, **method.reading), method.verdicts
    record, sources = Record([corpus.excluded]), Sources(corpus, method)
    tokens = select_tokens(
        corpus,
        selection,
        sources,
        record,
        needed=[*needed, *options.units],
        used=[*used, *options.columns],
        levels=levels,
    )
    check_responses(tokens, options.responses)
    if options.check_alignment:
        tokens = well_aligned(corpus, tokens, record)
    whole_words = not (selection.margin_ms or "phone" in tokens)
    phones = corpus.phones_of(tokens) if whole_words else None
    margin_s, edges = selection.margin_ms / 1000, tokens[["start", "end"]]
    bare = tokens.assign(start=edges["start"] + margin_s, end=edges["end"] - margin_s)
    tokens = with_columns(bare, optional, sources, phones=phones, if_possible=True).assign(**edges)
    reference = method.measure.reference_in(corpus, tokens["speaker"].unique())
    settings = {"corpus": describe_source(source), **selection.settings()}
    return Chosen(kind, tokens, phones, reference, record, settings, selection.margin_ms)


def publish(
    folder: ResultsFolder, study: Study, sample: Sample, record: Record, run: RunOptions
) -> Study:
    """Stage a study with its tokens, their forms, what it left out, and its report."""
    study = replace(
        study,
        tables=study.tables | form_tables(sample.form) | {"tokens": sample.tokens} | record.close(),
        arrays={"form": as_array(sample.form)} | study.arrays,
        settings=study.settings | {"audio": run.audio, "embed_audio": run.embed_audio},
        notes=record.notes,
    )
    study = folder.save(study, csv=_AS_CSV)
    if run.report:
        write_report(study, folder.staging, audio=run.audio, embed_audio=run.embed_audio)
    return study
