"""Descriptions of a sample of tokens: durations, pauses, phone timing and a map of meanings."""

import numpy as np
import pandas as pd

from semaphone.errors import require_at_least, require_columns
from semaphone.form.spectrogram import step_sizes_ms
from semaphone.inference.covariates import two_levels
from semaphone.seeds import derive_seed

PAUSES = ("pause_before", "pause_after")


def duration_summary(tokens: pd.DataFrame, steps: int = 50) -> pd.DataFrame:
    """Return the mean, standard deviation and quartiles of durations and step sizes, in ms.

    Returns:
        A row for each ``measure``, with ``mean_ms``, ``sd_ms``, ``lower_quartile_ms``,
        ``median_ms`` and ``upper_quartile_ms``.

    >>> sp.duration_summary(tokens)["measure"].tolist()
    ['duration', 'step size']
    """
    durations = 1000 * (tokens["end"] - tokens["start"]).to_numpy()
    measures = pd.DataFrame({"duration": durations, "step size": step_sizes_ms(tokens, steps)})
    summary = measures.describe().T[["mean", "std", "25%", "50%", "75%"]]
    summary.columns = ["mean_ms", "sd_ms", "lower_quartile_ms", "median_ms", "upper_quartile_ms"]
    return summary.reset_index(names="measure")


def pause_tests(tokens: pd.DataFrame, by: str = "word") -> pd.DataFrame:
    """Compare the groups' shares of tokens beside a pause, as R's ``prop.test`` does.

    Returns:
        A row for each ``pause``, with the groups' ``share_a`` and ``share_b``, the chi-square
        ``statistic`` and its ``p_value``.

    >>> sp.pause_tests(tokens)["pause"].tolist()
    ['pause_before', 'pause_after']
    """
    from scipy.stats import chi2_contingency

    labels, rows = two_levels(tokens, by)[1].astype(int), []
    for pause in (name for name in PAUSES if name in tokens):
        known = tokens[pause].notna().to_numpy()
        paused = tokens[pause][known].to_numpy(dtype=bool)
        counts = np.bincount(2 * labels[known] + paused, minlength=4).reshape(2, 2)
        testable = counts.sum(axis=0).all() and counts.sum(axis=1).all()
        statistic, p_value = chi2_contingency(counts)[:2] if testable else (0.0, 1.0)
        rows.append((pause, *counts[:, 1] / np.maximum(counts.sum(axis=1), 1), statistic, p_value))
    return pd.DataFrame(rows, columns=["pause", "share_a", "share_b", "statistic", "p_value"])


def pause_correlations(tests: pd.DataFrame) -> pd.DataFrame:
    """Correlate pairs' pause statistics with their accuracies, given at least three pairs.

    ``tests`` stacks the pairs' :func:`pause_tests`, with an ``accuracy`` column.

    Returns:
        A row for each ``pause``, with the number of ``pairs``, Pearson's ``r`` and its ``p_value``.

    >>> tests = pd.DataFrame({"statistic": [0, 1, 2], "accuracy": [0.5, 0.6, 0.7]})
    >>> sp.pause_correlations(tests.assign(pause="pause_before"))["r"].round(2).tolist()
    [1.0]
    """
    from scipy.stats import pearsonr

    rows = []
    for pause, part in tests.dropna(subset="accuracy").groupby("pause", sort=False):
        values = part[["statistic", "accuracy"]]
        testable = len(values) > 2 and (values.nunique() > 1).all()
        result = pearsonr(*values.to_numpy().T) if testable else (np.nan, np.nan)
        rows.append((pause, len(values), *result))
    return pd.DataFrame(rows, columns=["pause", "pairs", "r", "p_value"])


def phone_profiles(
    tokens: pd.DataFrame, phones: pd.DataFrame, by: str = "word", *, steps: int = 50
) -> pd.DataFrame:
    """Return the share of each group's tokens that are in each phone, along normalized time.

    Returns:
        A row for each ``level``, ``phone`` and ``step`` whose ``share`` is above 0.

    >>> profiles = sp.phone_profiles(tokens, sp.read_corpus(corpus, unit="phone"))
    >>> profiles.query("level == 'wait' and step == 25")[["phone", "share"]].values.tolist()
    [['EY', 1.0]]
    """
    require_columns(tokens.columns, ["token_id", "start", "end", by], "The token table")
    require_columns(phones.columns, ["token_id", "start", "end", "phone"], "The phone table")
    words = tokens[["token_id", "start", "end"]].assign(level=tokens[by].astype(str))
    spans = phones[["token_id", "phone", "start", "end"]].merge(
        words, on="token_id", suffixes=("", "_word")
    )
    begin, length = spans["start_word"], spans["end_word"] - spans["start_word"]
    start, end = (((spans[edge] - begin) / length).to_numpy()[:, None] for edge in ("start", "end"))
    middles = (np.arange(steps) + 0.5) / steps
    inside = pd.DataFrame((start <= middles) & (middles < end))
    counts = inside.groupby([spans["level"], spans["phone"].astype(str)]).sum()
    shares = counts.div(spans.groupby("level")["token_id"].nunique(), axis=0, level=0)
    tidy = shares.rename_axis(columns="step").stack().reset_index(name="share")
    return tidy.astype({"step": int, "share": float})[tidy["share"] > 0].reset_index(drop=True)


def embedding_map(embeddings: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """Return two t-SNE coordinates for each token. Give it principal components, for speed.

    Returns:
        (tokens, 2), with no unit.

    >>> sp.embedding_map(np.random.default_rng(0).normal(size=(20, 5))).shape
    (20, 2)
    """
    from sklearn.manifold import TSNE

    require_at_least(min(embeddings.shape), 2, "The number of tokens, and of dimensions,")
    perplexity = min(30, max(1, (len(embeddings) - 1) / 3))
    # Half the usual steps and a coarser Barnes-Hut angle keep neighbours together just as well.
    quick = {"max_iter": 500, "angle": 0.8}
    tsne = TSNE(perplexity=perplexity, random_state=derive_seed(seed, "map"), **quick)
    return tsne.fit_transform(embeddings)
