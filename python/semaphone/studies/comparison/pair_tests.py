"""One pair's verdicts and difference surfaces."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.inference.contrast import ContrastTest, contrast_test, response_test, response_values
from semaphone.inference.covariates import DEFAULT_COVARIATES, two_levels
from semaphone.models import difference_gam
from semaphone.models.gam import DifferenceGam
from semaphone.seeds import derive_seed
from semaphone.studies.comparison.method import Method
from semaphone.studies.comparison.sample import Sample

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
    task: tuple[Pair, Sample], method: Method
) -> tuple[ContrastTest, dict[str, ContrastTest], np.ndarray, list[str]]:
    """Return the test of form, those of duration and other responses, both means, and notes."""
    pair, sample = task
    tokens = sample.tokens
    options: dict[str, Any] = {
        "by": pair.by,
        "covariates": method.adjusted_for(tokens, DEFAULT_COVARIATES, pair.by),
        "item": pair.item,
        "pair_by": pair.pair_by,
        "alpha": method.alpha,
        "n_draws": method.draws,
        "seed": derive_seed(method.seed, pair.name),
    }
    shape = contrast_test(sample.form, tokens, basis=method.basis, **options)
    labels, responses, notes = two_levels(tokens, pair.by)[1], {}, []
    for response in dict.fromkeys(["duration", *method.responses]):
        known = np.isfinite(response_values(tokens, response)[0])
        if not known.all():
            notes.append(f"{(~known).sum()} tokens have no {response}, and are not in its test.")
        if min(known[labels == 0].sum(), known[labels == 1].sum()) >= 2:
            responses[response] = response_test(tokens[known], response, **options)
    groups = [sample.form[labels == level, : sample.bands] for level in (0, 1)]
    return shape, responses, np.array([group.mean(axis=0, dtype=float) for group in groups]), notes


def gam_input(pair: Pair, sample: Sample, method: Method) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the pair's forms, and a table of its groups and then its covariates."""
    own = sample.forms_of(pair.rows(sample.tokens))
    covariates = method.adjusted_for(own.tokens, _GAM_COVARIATES, pair.by)
    return own.form[:, : own.bands], own.tokens[[pair.by, *covariates]]


def fit_gam(task: tuple[np.ndarray, pd.DataFrame], basis: int) -> tuple[DifferenceGam, bytes]:
    """Fit the paper's two models, and return them with the file that R reads them from."""
    form, tokens = task
    by, *covariates = tokens.columns
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "models.rds")
        gam = difference_gam(form, tokens, by, covariates=covariates, k=basis, save=saved)
        return gam, saved.read_bytes()
