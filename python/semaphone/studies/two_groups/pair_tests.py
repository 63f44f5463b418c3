"""One pair's verdicts and difference surfaces."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.r import difference_gam
from semaphone.r.gam import DifferenceGam
from semaphone.runtime.seeds import derive_seed
from semaphone.stats.contrast import ContrastTest, contrast_test, response_test, response_values
from semaphone.stats.covariates import DEFAULT_COVARIATES, two_levels
from semaphone.studies.two_groups.method import Method
from semaphone.studies.two_groups.sample import Sample

_GAM_COVARIATES = ("duration", "speaking_rate", "pause_before", "pause_after")


@dataclass(frozen=True)
class Pair:
    """Two groups to compare.

    Attributes:
        name: Its key in all tables.
        by: The column that holds the groups.
        members: The values that its tokens have, by column.
        item: The column of items, if any.
        pair_by: The column of minimal pairs, if any.
        columns: Further cells for its row of ``pairs.csv``.
    """

    name: str
    by: str
    members: dict[str, list]
    item: str | None = None
    pair_by: str | None = None
    columns: dict[str, object] = field(default_factory=dict)

    def rows(self, tokens: pd.DataFrame) -> np.ndarray:
        """Return the row numbers of its tokens."""
        matches = [tokens[column].isin(values) for column, values in self.members.items()]
        return np.flatnonzero(np.logical_and.reduce(matches))


def run_tests(
    pair: Pair, sample: Sample, method: Method, notes: list[str]
) -> tuple[ContrastTest, dict[str, ContrastTest]]:
    """Return the test of form, and those of duration and of the other responses."""
    rows = pair.rows(sample.tokens)
    tokens = sample.tokens.iloc[rows]
    options: dict[str, Any] = {
        "by": pair.by,
        "covariates": method.adjusted_for(tokens, DEFAULT_COVARIATES, pair.by),
        "item": pair.item,
        "pair_by": pair.pair_by,
        "alpha": method.alpha,
        "n_draws": method.draws,
        "seed": derive_seed(method.seed, pair.name),
    }
    # Every pair uses the study's bands, as if it too held the recording with the lowest rate.
    rate = sample.tokens["sample_rate"].min()
    shape = contrast_test(
        sample.form[rows], tokens.assign(sample_rate=rate), basis=method.basis, **options
    )
    labels, responses = two_levels(tokens, pair.by)[1], {}
    for response in dict.fromkeys(["duration", *method.responses]):
        known = np.isfinite(response_values(tokens, response)[0])
        if not known.all():
            notes.append(f"{(~known).sum()} tokens have no {response}, and are not in its test.")
        if min(known[labels == 0].sum(), known[labels == 1].sum()) >= 2:
            responses[response] = response_test(tokens[known], response, **options)
    return shape, responses


def fit_gam(pair: Pair, sample: Sample, method: Method, save: Path) -> DifferenceGam:
    """Fit the paper's two models, and save them for R."""
    rows = pair.rows(sample.tokens)
    covariates = method.adjusted_for(sample.tokens, _GAM_COVARIATES, pair.by)
    tokens = sample.tokens.iloc[rows][[pair.by, *covariates]]
    form = sample.form[rows, : sample.bands]
    return difference_gam(
        form, tokens, pair.by, covariates=covariates, k=method.gam_basis, save=save
    )
