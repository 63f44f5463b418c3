"""The analyses that take all pairs together."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph

from semaphone.execution.stages import run_stage
from semaphone.inference.descriptives import embedding_map
from semaphone.mappings.discriminant import discriminant_accuracy
from semaphone.seeds import derive_seed, random_stream

_PERMUTATIONS = 19
# t-SNE takes longer than everything else but the language model, and more points only overlap.
_MAP_TOKENS_PER_LABEL, _MAP_TOKENS = 30, 2500


def classify_words(
    tokens: pd.DataFrame, pairs: list[tuple[str, str]], scores: np.ndarray, seed: int
) -> dict[str, pd.DataFrame]:
    """Tell pairs apart, and all words (Experiments 1 and 2). Pairs that share a word are one."""
    words = np.unique(pairs)
    first, second = np.searchsorted(words, pairs).T
    links = coo_array((np.ones(len(pairs)), (first, second)), shape=(len(words), len(words)))
    group = csgraph.connected_components(links, directed=False)[1]
    set_of = {word: "/".join(words[group == own]) for word, own in zip(words, group, strict=True)}
    tasks = {"pairs": tokens["word"].map(set_of), "words": tokens["word"]}
    folds = {"shuffled": None}
    if tokens["speaker"].nunique() > 1:
        folds["speakers apart"] = tokens["speaker"]
    runs = [(task, name) for task in tasks if tasks[task].nunique() > 1 for name in folds]
    results = run_stage(
        partial(_classify, scores),
        [(tasks[task], folds[name], derive_seed(seed, task)) for task, name in runs],
        label="Classifying across pairs",
    )
    rows, tables = [], {}
    for (task, name), (figures, confusion) in zip(runs, results, strict=True):
        rows.append({"task": task, "folds": name, "classes": tasks[task].nunique()} | figures)
        if (task, name) == ("pairs", "shuffled"):
            tables["confusion"] = confusion.stack().reset_index(name="tokens")
    return tables | {"classification": pd.DataFrame(rows)}


def _classify(
    scores: np.ndarray, task: tuple[pd.Series, pd.Series | None, int]
) -> tuple[dict[str, Any], pd.DataFrame]:
    labels, groups, seed = task
    result = discriminant_accuracy(
        scores, labels, groups=groups, n_permutations=_PERMUTATIONS, seed=seed
    )
    return result.figures(), result.confusion


def map_meanings(labels: pd.Series, scores: np.ndarray, seed: int) -> pd.DataFrame:
    """Return the t-SNE map of some tokens: each one's ``row``, ``label``, ``x`` and ``y``."""
    shuffled = labels.iloc[random_stream(seed, "map").permutation(len(labels))]
    most = max(2, min(_MAP_TOKENS_PER_LABEL, _MAP_TOKENS // labels.nunique()))
    chosen = shuffled.groupby(shuffled).head(most).head(_MAP_TOKENS).sort_index()
    # Unscaled, a few of GPT-2's directions that say little about the word fill the whole map.
    x, y = embedding_map(scores[chosen.index] / scores.std(axis=0), seed=seed).T
    return pd.DataFrame({"row": chosen.index, "label": chosen.to_numpy(), "x": x, "y": y})
