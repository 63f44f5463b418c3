"""A power analysis from a corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.corpus import load_corpus
from semaphone.execution.executor import limit_cores
from semaphone.inference.covariates import DEFAULT_COVARIATES
from semaphone.inference.power import power_curve
from semaphone.studies.comparison.contrast_tokens import Selection, select_tokens, with_values
from semaphone.studies.comparison.method import split_options
from semaphone.studies.comparison.sample import Record, measure, voice_samples


def corpus_power(
    source: str | Path | pd.DataFrame,
    selection: Selection,
    size: float,
    *,
    response: str | None = None,
    counts: Sequence[int] | None = None,
    item: str | None = None,
    pair_by: str | None = None,
    jobs: int | None = None,
    device: str | None = None,
    **options: Any,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the :func:`power_curve` of a contrast's tokens, and the tokens that were left out."""
    method, reading = split_options(options | {"meaning": False, "responses": response})
    with limit_cores(jobs):
        corpus = load_corpus(source, **reading)
        record = Record([corpus.excluded])
        tokens = record.long_enough(select_tokens(corpus, selection, record), method)
        method.check_columns(tokens)
        named = [name for name in (item, pair_by, response in tokens and response) if name]
        tokens = with_values(tokens, named, record)
        voices = voice_samples(corpus, tokens, method)
        skip_bad = reading.get("skip_bad", False)
        sample = measure(tokens, method, record, voices=voices, skip_bad=skip_bad, device=device)
        curve = power_curve(
            response or sample.form,
            sample.tokens,
            selection.by,
            size=size,
            counts=counts,
            covariates=method.adjusted_for(sample.tokens, DEFAULT_COVARIATES, selection.by),
            item=item,
            pair_by=pair_by,
            basis=method.basis,
            alpha=method.alpha,
            seed=method.seed,
        )
    return curve, pd.concat(record.excluded, ignore_index=True)
