"""Each pair's descriptive experiments: classification, mappings, and duration's part."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semaphone.form.form import EMBEDDING
from semaphone.inference.covariates import two_levels
from semaphone.inference.descriptives import pause_correlations, pause_tests
from semaphone.inference.meaning_tests import NO_PHONES, TOO_FEW
from semaphone.mappings.centroids import centroid_contrast
from semaphone.mappings.discriminant import discriminant_accuracy
from semaphone.mappings.duration_parts import duration_regressions, frobenius_decomposition
from semaphone.mappings.pair_mappings import mapping_accuracy
from semaphone.mappings.token_alignment import distinct_meanings, recovered_shares
from semaphone.results.failures import EXPERIMENTS
from semaphone.results.stored_form import cell_means
from semaphone.seeds import derive_seed, random_stream
from semaphone.stats.deflation import pls_deflate
from semaphone.stats.permutation import false_discovery_rate
from semaphone.studies.comparison.pairs import Pair, Tables, as_cells, for_each_pair
from semaphone.studies.comparison.record import Record
from semaphone.studies.comparison.sample import Sample
from semaphone.studies.comparison.spaces import Spaces
from semaphone.studies.comparison.verdicts import PairDesign, PairTests

# Nearest neighbours cost the square of the tokens, and this many fix an accuracy to within 1%.
MOST_TOKENS_PER_GROUP = 1000
# With about as many components as tokens, held-out predictions are noise.
_TOKENS_PER_COMPONENT = 4
_IN_PAIRS = {"discriminant": "lda", "comprehension": "comprehension", "production": "production"}


@dataclass(frozen=True)
class _Task:
    """A pair with its tokens, their scores, and the difference that centroids should predict."""

    pair: Pair
    tokens: pd.DataFrame
    design: PairDesign
    spaces: Spaces
    surface: np.ndarray
    has_cells: bool


def run_experiments(
    pairs: list[Pair],
    sample: Sample,
    spaces: Spaces,
    tests: dict[str, PairTests],
    gams: dict[str, Tables],
    seed: int,
    record: Record,
) -> dict[str, Tables]:
    """Return the tables of each pair whose experiments succeed."""

    def task(pair: Pair) -> _Task:
        rows, shape = pair.rows(sample.tokens), sample.form.shape[1:]
        tokens = sample.tokens.iloc[rows].reset_index(drop=True)
        if "surfaces" in gams.get(pair.name, {}):
            difference = gams[pair.name]["surfaces"]["gam_difference"].to_numpy()
        else:
            labels = two_levels(tokens, pair.by)[1]
            first, second = (cell_means(sample.form.values[rows[labels == x]])[0] for x in (0, 1))
            difference = second - first
        surface = np.nan_to_num(difference).reshape(shape)[spaces.channels]
        design, drawn = tests[pair.name].design, sample.form.kind != EMBEDDING
        return _Task(pair, tokens, design, spaces.take(rows), surface, drawn)

    return for_each_pair(EXPERIMENTS, partial(_experiments, seed=seed), task, pairs, record)


def judge_experiments(tables: Tables, p_values: dict[str, float], alpha: float) -> Tables:
    """Return what needs all pairs: verdicts on alignment, and how pauses go with accuracy.

    ``p_values`` are those of the pairs' tests of meaning, and none if the phones are unknown.
    """
    found = {}
    if "alignment" in tables:
        alignment = tables["alignment"]
        alignment = alignment.assign(p_value=alignment["pair"].map(p_values).astype(float))
        by_direction = alignment.groupby("direction")["p_value"]
        alignment["q_value"] = by_direction.transform(false_discovery_rate)
        alignment["verdict"] = np.select(
            [alignment["q_value"].isna(), alignment["q_value"] <= alpha],
            [TOO_FEW if p_values else NO_PHONES, "aligned"],
            "no evidence",
        )
        found["alignment"] = alignment
    if "pauses" in tables:
        accuracy = tables["pairs"].set_index("pair")["lda_accuracy"]
        found["pauses"] = tables["pauses"].assign(accuracy=tables["pauses"]["pair"].map(accuracy))
        found["pause_correlations"] = pause_correlations(found["pauses"])
    return found


def _experiments(task: _Task, seed: int) -> Tables:
    pair, spaces, seed = task.pair, task.spaces, derive_seed(seed, task.pair.name)
    tables = {"pauses": pause_tests(task.tokens, pair.by)}
    labels, rng = two_levels(task.tokens, pair.by)[1], random_stream(seed, "experiments")
    groups = [rng.permutation(np.flatnonzero(labels == level)) for level in (0, 1)]
    rows = np.sort(np.concatenate([group[:MOST_TOKENS_PER_GROUP] for group in groups]))
    tokens, enough = task.tokens.iloc[rows], _components_for(len(rows))
    form = spaces.form.scores[rows, enough]
    meaning = spaces.meaning.scores[rows, enough] if spaces.meaning else None

    accuracies = _accuracies(pair, tokens, task.design, form, meaning, seed)
    tables["accuracies"] = accuracies.assign(tokens=len(rows), components=form.shape[1])
    suffixes = {"original": "", "adjusted": "_adjusted"}
    tables["pairs"] = pd.DataFrame(
        {
            f"{_IN_PAIRS[row.method]}_accuracy{suffixes[row.input]}": [row.accuracy]
            for row in accuracies.itertuples()
            if row.input in suffixes
        }
    )
    if meaning is None:
        return tables
    duration, few = tokens["duration"], _components_for(len(distinct_meanings(meaning, rng)))
    tables["alignment"] = recovered_shares(
        form[:, few], meaning[:, few], tokens, pair.by, seed=seed
    )
    tables["duration_regressions"] = duration_regressions(form, meaning, duration, seed=seed)
    tables["decomposition"] = frobenius_decomposition(form, meaning, duration)
    centroids = centroid_contrast(
        replace(spaces.form, scores=form), meaning, tokens, task.surface, pair.by, seed=seed
    )
    numbers = {name: value for name, value in vars(centroids).items() if np.ndim(value) == 0}
    tables["centroids"] = pd.DataFrame([numbers])
    if task.has_cells:
        first, second = centroids.predicted
        tables["surfaces"] = as_cells(spaces.channels, predicted_a=first, predicted_b=second)
    return tables


def _components_for(n_tokens: int) -> slice:
    return slice(max(3, n_tokens // _TOKENS_PER_COMPONENT))


def _accuracies(
    pair: Pair,
    tokens: pd.DataFrame,
    design: PairDesign,
    form: np.ndarray,
    meaning: np.ndarray | None,
    seed: int,
) -> pd.DataFrame:
    labels, duration = two_levels(tokens, pair.by)[1], tokens["duration"].to_numpy()
    names = list(dict.fromkeys([*design.covariates, *design.factors]))
    covariates = tokens[names].astype(dict.fromkeys(design.factors, str))
    # Units that have one label cannot be adjusted for, and must be new to the classifier instead.
    covariates = covariates.drop(columns=list(design.whole_units), errors="ignore")
    apart = design.kept_apart
    no_baseline: dict[str, Any] = {"n_permutations": 0}
    inputs: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "original": (form, {}),
        "deflated": (pls_deflate(form, duration), no_baseline),
        "duration only": (np.column_stack([duration, np.ones(len(form))]), no_baseline),
    }
    if tokens.groupby(labels)[apart].nunique().min() > 1:
        inputs["adjusted"] = (form, {"groups": tokens[apart], "covariates": covariates})
    rows = []
    for name, (values, special) in inputs.items():
        options = {"seed": seed, **special}
        results = {"discriminant": discriminant_accuracy(values, labels, **options)}
        if meaning is not None:
            results["comprehension"] = mapping_accuracy(values, meaning, labels, **options)
        if meaning is not None and name != "duration only":
            results["production"] = mapping_accuracy(meaning, values, labels, **options)
        rows += [{"method": key, "input": name, **one.figures()} for key, one in results.items()]
    return pd.DataFrame(rows)
