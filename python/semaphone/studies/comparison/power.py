"""A power analysis from a corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.execution.executor import limit_cores
from semaphone.inference.contrast import response_values
from semaphone.inference.power import power_curve
from semaphone.options import take_options
from semaphone.studies.comparison.contrast import choose_groups
from semaphone.studies.comparison.method import Method, given
from semaphone.studies.comparison.sample import measure_sample
from semaphone.studies.comparison.selection import TokenOptions


def corpus_power(
    source: str | Path | pd.DataFrame,
    by: str,
    size: float,
    *,
    levels: Sequence[str] = (),
    response: str | None = None,
    counts: Sequence[int] | None = None,
    **options: Any,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the :func:`power_curve` of a contrast's tokens, and the tokens that were left out."""
    options = given(options | {"responses": response})
    selection = take_options(TokenOptions, options)
    method = Method.of(options).testing([by], selection)
    test = method.verdicts
    with limit_cores(method.run.jobs):
        chosen = choose_groups(source, selection, method, by, levels)
        tokens, record = chosen.tokens, chosen.record
        if response:
            known = np.isfinite(response_values(tokens, response)[0])
            form: Any = response
            tokens = record.keep(tokens, known, f"no value for {response}")
        else:
            sample = measure_sample(tokens, chosen.reference, chosen.phones, method, record)
            tokens, form = sample.tokens, sample.form
        curve = power_curve(
            form,
            tokens,
            by,
            size=size,
            counts=counts,
            covariates=test.adjusted_for(tokens.columns, [by]),
            item=test.item,
            pair_by=test.pair_by,
            basis=test.basis,
            alpha=test.alpha,
            seed=test.seed,
        )
    return curve, record.close()["excluded"]
