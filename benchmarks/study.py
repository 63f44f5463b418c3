"""A whole study of the paper's size, without drawing, beside a script glued from the usual parts.

The corpus is 14,000 real tokens in distinct contexts, renamed as the words of 35 pairs. The script
is timed on a seventh of the embeddings and on one pair, and scaled; its work per pair is counted as
if it spread perfectly over all cores. It runs no adjusted test, which the study does. The study
is timed with the same analyses, and again with its explanations, GAMMs and check of the alignment.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import show_growth, show_ratio, timed
from peers import librosa_spectrograms, load_gpt2, padded_embeddings
from r_half import run_r_half
from real_speech import PAIRS, WORDS, as_wav, usable_tokens
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.manifold import TSNE
from sklearn.model_selection import StratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

import semaphone as sp
from semaphone.r.exchange import write_message
from semaphone.r.workers import stop_idle_r

FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)
PAPERS_ANALYSES = {"explain": False, "gamm": False, "check_alignment": False}
RNG = np.random.default_rng(0)


def paper_sized_tokens(folder: Path) -> pd.DataFrame:
    tokens = usable_tokens()
    tokens = tokens[tokens["context"].str.count(" ") >= 3]
    tokens = tokens.drop_duplicates("context").sample(14000, random_state=0)
    tokens["word"] = np.resize(WORDS, len(tokens))
    return as_wav(tokens.sort_index(), folder)


def classify(features: np.ndarray, labels: np.ndarray, permutations: int) -> float:
    model = LinearDiscriminantAnalysis(solver="lsqr")
    orders = [labels, *(RNG.permutation(labels) for _ in range(permutations))]
    scores = [cross_val_score(model, features, order, cv=FOLDS).mean() for order in orders]
    return scores[0]


def map_and_score(source: np.ndarray, target: np.ndarray, labels: np.ndarray, runs: int) -> list:
    hits = []
    for order in [np.arange(len(labels)), *(RNG.permutation(len(labels)) for _ in range(runs))]:
        for train, test in FOLDS.split(source, labels):
            model = LinearRegression(fit_intercept=False).fit(source[train], target[order][train])
            fits = np.corrcoef(model.predict(source[test]), target[test])[: len(test), len(test) :]
            hits.append((labels[test][fits.argmax(axis=1)] == labels[test]).mean())
    return hits


def one_pair(
    form: np.ndarray, meaning: np.ndarray, labels: np.ndarray, duration: np.ndarray
) -> None:
    """Experiments 2, 4.1 and 4.2 and Section 6; 4.2 with the paper's 30 permutations, not 1,998."""
    pls = PLSRegression(3, scale=False).fit(form, duration)
    deflated = form - pls.x_scores_ @ pls.x_loadings_.T
    for features, permutations in ((form, 99), (deflated, 0), (duration[:, None], 0)):
        classify(features, labels, permutations)
        map_and_score(features, meaning, labels, permutations)
    map_and_score(meaning, form, labels, 99)
    for _ in range(31):
        shuffled = RNG.permutation(meaning)
        LinearRegression().fit(form, shuffled).predict(form)
        LinearRegression().fit(shuffled, form).predict(shuffled)


def script_seconds(study: sp.Study, folder: Path) -> dict[str, float]:
    tokens, seconds, share_per_core = study.tokens, {}, len(study.pairs) / (os.cpu_count() or 1)
    seconds["spectrograms"], form = timed(lambda: librosa_spectrograms(tokens), 1)
    np.testing.assert_allclose(form, study.form, atol=0.05)
    seconds["model"], gpt2 = timed(load_gpt2, 1)
    seventh_s, meaning = timed(lambda: padded_embeddings(tokens[::7], *gpt2), 1)
    np.testing.assert_allclose(meaning, study.meaning[::7], atol=2e-3, rtol=1e-3)
    seconds["embeddings"] = 7 * seventh_s
    spaces = (form.reshape(len(form), -1), study.meaning)
    seconds["PCA"], (sound, sense) = timed(lambda: [PCA(50).fit_transform(x) for x in spaces], 1)
    words = pd.factorize(tokens["word"], sort=True)[0]
    seconds["Experiments 1 and 2"] = 2 * 20 * timed(lambda: classify(sound, words, 0), 1)[0]
    seconds["t-SNE"] = timed(lambda: TSNE().fit(sense[study.embedding_map["row"]]), 1)[0]

    pair = study.pairs.iloc[0]
    rows = tokens["word"].isin([pair["word_a"], pair["word_b"]]).to_numpy()
    parts = (sound[rows], sense[rows], words[rows], tokens["duration"].to_numpy()[rows])
    with threadpool_limits(1):
        seconds["pairs"] = share_per_core * timed(lambda: one_pair(*parts), 1)[0]
    write_message({"form": form[rows], "tokens": tokens[rows]}, folder)
    bam = run_r_half(__file__, folder)
    np.testing.assert_allclose(bam["delta_aic"], pair["delta_aic"], rtol=0.02, atol=2)
    return seconds | {"discrete bam": share_per_core * bam["seconds"]}


def growth_of_the_test(study: sp.Study) -> None:
    """Resampled tokens with noise, from a speaker for every 50 tokens."""
    spoken = study.tokens.drop(columns="context")  # Repeated contexts would count as items.
    counts, seconds = (10_000, 100_000), []
    for count in counts:
        rows = RNG.integers(len(study.form), size=count)
        form = study.form[rows] + RNG.standard_normal((count, 21, 50), dtype=np.float32)
        tokens = spoken.iloc[rows].assign(
            word=RNG.choice(["a", "b"], count), speaker=RNG.integers(count // 50, size=count)
        )
        seconds.append(timed(lambda: sp.contrast_test(form, tokens), 2)[0])  # noqa: B023
    show_growth("`contrast_test`, tokens", counts, tuple(seconds), 11)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tokens = paper_sized_tokens(folder)
        sp.contextual_embeddings(tokens.head(1))  # Neither side pays for importing torch.
        run = partial(sp.homophone_study, tokens, pairs=PAIRS, device="cpu", report=False)
        with sp.show_progress():
            ours_s, study = timed(partial(run, folder / "out", **PAPERS_ANALYSES), 1)
            stop_idle_r()
            whole_s = timed(partial(run, folder / "whole"), 1)[0]
        (folder / "pair").mkdir()
        seconds = script_seconds(study, folder / "pair")
    print("The script:", ", ".join(f"{step} {value:.1f} s" for step, value in seconds.items()))
    job = f"homophone study, {len(study.pairs)} pairs, {len(study.tokens):,} tokens"
    show_ratio(job, ours_s, "glued script", sum(seconds.values()), 4)
    show_ratio(f"{job}, with all its defaults", whole_s, "glued script", sum(seconds.values()), 2)
    growth_of_the_test(study)


if __name__ == "__main__":
    main()
