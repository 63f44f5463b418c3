"""One pair's descriptive experiments: classification, mappings, and the part played by duration."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from semaphone.inference.covariates import DEFAULT_COVARIATES, two_levels
from semaphone.inference.descriptives import pause_tests
from semaphone.inference.designs import choose_design
from semaphone.mappings.centroids import centroid_contrast
from semaphone.mappings.discriminant import discriminant_accuracy
from semaphone.mappings.duration_parts import duration_regressions, frobenius_decomposition
from semaphone.mappings.pair_mappings import mapping_accuracy
from semaphone.mappings.token_alignment import distinct_meanings, token_alignment
from semaphone.seeds import derive_seed, random_stream
from semaphone.stats.components import Components
from semaphone.stats.deflation import pls_deflate
from semaphone.studies.comparison.method import Method
from semaphone.studies.comparison.pair_tests import Pair

# Nearest neighbours cost the square of the tokens, and this many fix an accuracy to within 1%.
MOST_TOKENS_PER_GROUP = 1000
# With about as many components as tokens, held-out predictions are noise.
_TOKENS_PER_COMPONENT = 4


@dataclass(frozen=True)
class Spaces:
    """The study-wide principal components of forms and meanings."""

    form: Components
    meaning: Components | None


def run_experiments(
    task: tuple[Pair, pd.DataFrame, Spaces, np.ndarray], method: Method
) -> dict[str, pd.DataFrame]:
    """Return a pair's tables, from its tokens, their scores, and its difference surface."""
    pair, tokens, spaces, surface = task
    seed, rows = derive_seed(method.seed, pair.name), np.arange(len(tokens))
    tables = {"pauses": pause_tests(tokens, pair.by)}
    labels = two_levels(tokens, pair.by)[1]
    rng = random_stream(seed, "experiments")
    chosen = [rng.permutation(rows[labels == level])[:MOST_TOKENS_PER_GROUP] for level in (0, 1)]
    rows = np.sort(np.concatenate(chosen))
    tokens = tokens.iloc[rows]
    components = _components_for(len(rows), method)
    form = spaces.form.scores[rows, :components]
    meaning = spaces.meaning.scores[rows, :components] if spaces.meaning else None

    accuracies = _accuracies(pair, tokens, form, meaning, method, seed)
    tables["accuracies"] = accuracies.assign(tokens=len(rows), components=form.shape[1])
    if meaning is None:
        return tables
    duration = tokens["duration"]
    few = slice(_components_for(len(distinct_meanings(meaning, rng)), method))
    tables["alignment"] = token_alignment(form[:, few], meaning[:, few], tokens, pair.by, seed=seed)
    tables["duration_regressions"] = duration_regressions(form, meaning, duration, seed=seed)
    tables["decomposition"] = frobenius_decomposition(form, meaning, duration)
    centroids = centroid_contrast(
        replace(spaces.form, scores=form), meaning, tokens, surface, pair.by, seed=seed
    )
    numbers = {name: value for name, value in vars(centroids).items() if np.ndim(value) == 0}
    tables["centroids"] = pd.DataFrame([numbers])
    tables["predicted"] = pd.DataFrame(
        centroids.predicted.reshape(2, -1).T, columns=["predicted_a", "predicted_b"]
    )
    return tables


def _components_for(n_tokens: int, method: Method) -> int:
    return max(3, min(method.components, n_tokens // _TOKENS_PER_COMPONENT))


def _accuracies(
    pair: Pair,
    tokens: pd.DataFrame,
    form: np.ndarray,
    meaning: np.ndarray | None,
    method: Method,
    seed: int,
) -> pd.DataFrame:
    labels, duration = two_levels(tokens, pair.by)[1], tokens["duration"].to_numpy()
    design = choose_design(tokens, labels, pair.by, item=pair.item, pair_by=pair.pair_by)
    names = [*method.adjusted_for(tokens, DEFAULT_COVARIATES, pair.by), *design.factors]
    covariates = tokens[list(dict.fromkeys(names))].astype(dict.fromkeys(design.factors, str))
    # Units that have one label cannot be adjusted for, and must be new to the classifier instead.
    covariates = covariates.drop(columns=design.whole_units, errors="ignore")
    apart = [*design.whole_units, "speaker"][0]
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
