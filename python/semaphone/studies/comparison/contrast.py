"""The homophone study's method, for any two groups of tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus import load_corpus
from semaphone.errors import InputError
from semaphone.execution.cluster import cluster
from semaphone.execution.executor import limit_cores
from semaphone.inference.covariates import two_levels
from semaphone.inference.designs import choose_design
from semaphone.results.folder import results_folder
from semaphone.results.study import Study
from semaphone.studies.comparison.contrast_tokens import Selection, select_tokens, with_values
from semaphone.studies.comparison.method import Method, split_options
from semaphone.studies.comparison.pair_tests import Pair
from semaphone.studies.comparison.pipeline import Comparison, compare_pairs
from semaphone.studies.comparison.sample import Record, describe_source, voice_samples


def contrast_study(
    tokens: str | Path | pd.DataFrame,
    output: str | Path,
    *,
    by: str,
    levels: Sequence[str] | None = None,
    where: Mapping[str, object] | None = None,
    item: str | None = None,
    pair_by: str | None = None,
    within: str | None = None,
    unit: str = "word",
    phones: Sequence[str] | None = None,
    position: str = "any",
    margin_ms: float = 0.0,
    report: bool = True,
    audio: bool = True,
    embed_audio: bool = False,
    jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Study:
    """Compare two groups of tokens, and write results and a report. Every token is used.

    Args:
        tokens: A token table, or a folder of aligned recordings.
        output: The results folder.
        by: The column that holds the groups.
        levels: Its two values (a, b), where it has more or their order matters.
        where: The value or values that tokens must have, by column.
        item: The column of the items in each group; by default the word, where each has several.
        pair_by: The column that names minimal pairs.
        within: A column for each of whose values the groups are compared.
        unit: ``"word"`` or ``"phone"``.
        phones: Use only these phones.
        position: Use only each word's ``"first"`` or ``"last"`` phone.
        margin_ms: Sound to include on both sides of each token.
        report: Whether to draw ``report.html``.
        audio: Whether the report plays tokens and shows their context, from ``clips/``.
        embed_audio: Whether to put those in ``report.html`` itself, for whoever gets it.
        jobs: The cores to use; by default all.
        device: The language model's torch device; by default the best available.
        scheduler: The address of a Dask scheduler, whose workers then do the costly stages.
        **options: The fields of :class:`Method`, and the options of :func:`read_corpus`.

    >>> study = sp.contrast_study(
    ...     corpus, "out", by="word", levels=["wait", "weight"], phones=["EY"],
    ...     meaning=False, report=False,
    ... )
    >>> study.pairs["verdict"].tolist()
    ['differs']
    """
    method, reading = split_options(options)
    selection = Selection(
        by,
        levels or (),
        where or {},
        unit,
        [phones] if isinstance(phones, str) else phones or (),
        position,
        margin_ms,
    )
    if within == by:
        raise InputError(f"The groups of {by!r} cannot be compared within {by!r} itself.")
    with results_folder(output, "contrast") as folder, cluster(scheduler), limit_cores(jobs):
        chosen = _choose(tokens, selection, method, reading, item, pair_by, within)
        return compare_pairs(
            folder,
            chosen,
            method,
            report=report,
            audio=audio,
            embed_audio=embed_audio,
            device=device,
        )


def _choose(
    tokens: str | Path | pd.DataFrame,
    selection: Selection,
    method: Method,
    reading: dict[str, Any],
    item: str | None,
    pair_by: str | None,
    within: str | None,
) -> Comparison:
    """Take what the study needs from the corpus, whose memory is then free."""
    by = selection.by
    corpus = load_corpus(tokens, **reading)
    record = Record([corpus.excluded])
    chosen = select_tokens(corpus, selection, record)
    chosen = with_values(chosen, list(filter(None, [item, pair_by, within])), record)
    chosen = record.long_enough(chosen, method)
    method.check_columns(chosen)
    (a, b), labels = two_levels(chosen, by)
    choose_design(chosen, labels, by, item=item, pair_by=pair_by)  # Refuses early.

    members = {by: [a, b]}
    pairs = [Pair(f"{a}/{b}", by, members, item, pair_by)]
    if within:
        counts = pd.crosstab(chosen[within], labels)
        values = counts.index[counts.min(axis=1) >= 2]
        enough = np.asarray(chosen[within].isin(values))
        chosen = record.keep(chosen, enough, f"its {within} has under 2 tokens of a group")
        if chosen.empty:
            raise InputError(f"No value of {within!r} has 2 tokens of both {a!r} and {b!r}.")
        pairs = [
            Pair(f"{a}/{b} ({x})", by, members | {within: [x]}, item, pair_by, {"within": x})
            for x in values
        ]
    settings = {"corpus": describe_source(tokens), **asdict(selection), **reading}
    settings |= {"item": item, "pair_by": pair_by, "within": within}
    whole_words = not (selection.on_phones or selection.margin_ms or "phone" in chosen)
    profiled = corpus.phones_of(chosen) if whole_words else None
    voices = voice_samples(corpus, chosen, method)
    return Comparison("contrast", pairs, chosen, profiled, voices, record, settings)
