"""The discriminative lexicon beside dense NumPy, discriminative_lexicon_model and pyndl.

    ./run python benchmarks/lexicon.py [--full]

The peers take minutes, so they are timed on part of each job and scaled; --full times NumPy and
pyndl on all of it. discriminative_lexicon_model would bring fasttext into the environment, so pip
fetches it alone into a temporary folder. Where that fails, it is skipped.
"""

import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
from harness import shared, show_ratio, show_skipped, timed

import semaphone as sp
from semaphone.execution.executor import machine_cores

FULL = "--full" in sys.argv
TARGETS = {300: 50, 5000: 8}
PACKAGE, VERSION = "discriminative_lexicon_model", "2.0.1"


def ours(forms: list[str], S: np.ndarray) -> tuple[sp.LDL, float]:
    C, _ = sp.cue_matrix(forms)
    ldl = sp.LDL().fit(C, S)
    return ldl, sp.target_accuracy(ldl.comprehend(C), S)["strict"]


def inverse_gram(matrix: np.ndarray) -> np.ndarray:
    """The quickest pinv that NumPy has: of the Gram matrix, known to be symmetric."""
    return np.linalg.pinv(matrix.T @ matrix, rcond=1e-10, hermitian=True)


def dense_mappings(C: np.ndarray, inverse: np.ndarray, S: np.ndarray) -> tuple[np.ndarray, ...]:
    cross = C.T @ S
    F = inverse @ cross
    return F, inverse_gram(S) @ cross.T, C @ F


def dense_accuracy(S_hat: np.ndarray, S: np.ndarray) -> float:
    S = S - S.mean(axis=1, keepdims=True)
    winners = (S_hat @ (S / np.linalg.norm(S, axis=1, keepdims=True)).T).argmax(axis=1)
    return float(np.mean(winners == np.arange(len(S))))


def fetch_model_package(folder: str) -> bool:
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--retries=1", "--target"]
    if subprocess.run([*install, folder, f"{PACKAGE}=={VERSION}"], capture_output=True).returncode:
        show_skipped(f"the lexicon beside {PACKAGE}", "pip could not fetch it")
        return False
    sys.path.append(folder)
    return True


def model_package_seconds(forms: list[str], S: np.ndarray, n_cues: int) -> float:
    """Return its time for cues and accuracy alone, which grow with the product of two sizes."""
    # It imports fasttext only to read that library's models.
    sys.modules.setdefault("fasttext", ModuleType("fasttext"))
    from discriminative_lexicon_model import mapping, performance

    some = list(dict.fromkeys(forms[::20]))
    cue_s, C = timed(lambda: mapping.gen_cmat(some, count=False), 1)
    gold = mapping.gen_smat_from_df(pd.DataFrame(S[: len(some)], index=some))
    S_hat = mapping.gen_shat(cmat=C, fmat=mapping.gen_fmat(C, gold))
    accuracy_s, accuracy = timed(lambda: performance.accuracy(pred=S_hat, gold=gold), 1)
    assert abs(accuracy - ours(some, gold.values)[1]) < 0.01
    return cue_s * len(forms) * n_cues / C.size + accuracy_s * (len(forms) / len(some)) ** 2


def mappings(folder: str) -> None:
    table = sp.read_table(shared("data/ldl/english_8000.csv"), text=["word", "form"])
    has_package = fetch_model_package(folder)
    forms = table["form"].tolist()
    C = sp.cue_matrix(forms)[0]
    # Each dense step is a product of three sizes, so halving all sizes takes an eighth of the time.
    every = 1 if FULL else 2
    part = C[::every][:, ::every]
    dense = part.toarray()
    inverse_s, inverse = timed(lambda: inverse_gram(dense), 1)
    scaled = "" if FULL else ", scaled from half of each size"
    for dimensions, target in TARGETS.items():
        S = np.random.default_rng(0).normal(size=(len(forms), dimensions))
        ours_s, _ = timed(lambda S=S: ours(forms, S), 3 if dimensions < 1000 else 1)
        few = S[::every, ::every].copy()
        mappings_s, (F, G, S_hat) = timed(lambda S=few: dense_mappings(dense, inverse, S), 1)
        accuracy_s, accuracy = timed(lambda S=few, S_hat=S_hat: dense_accuracy(S_hat, S), 1)
        ldl = sp.LDL().fit(part, few)
        assert np.linalg.norm(ldl.F_ - F) < 1e-5 * np.linalg.norm(F)
        assert np.linalg.norm(ldl.G_ - G) < 1e-5 * np.linalg.norm(G)
        assert abs(sp.target_accuracy(ldl.comprehend(part), few)["strict"] - accuracy) < 0.002
        job = f"cues, F, G and accuracy, {dimensions:,} dimensions"
        solving_s = (inverse_s + mappings_s) * every**3
        show_ratio(job, ours_s, f"NumPy pinv{scaled}", solving_s + accuracy_s * every**3, target)
        if has_package:
            # Its pinv is by SVD, which is slower than NumPy's above, so this is a lower bound.
            peer = f"{PACKAGE} {VERSION}, at least, scaled from 400 words"
            show_ratio(
                job, ours_s, peer, solving_s + model_package_seconds(forms, S, C.shape[1]), target
            )


def rerun(folder: Path) -> None:
    words = shared("data/ldl/english_8000.csv")
    command = [
        sys.executable,
        "-m",
        "semaphone",
        "lexicon",
        words,
        "--dimensions=300",
        "-o",
        folder,
    ]

    def measures() -> bytes:
        subprocess.run(command, check=True, capture_output=True)
        return (folder / "measures.csv").read_bytes()

    (first_s, first), (again_s, again) = timed(measures, 1), timed(measures, 1)
    assert again == first
    job = "rerun of `semaphone lexicon`, 8,000 words, 300 dimensions"
    show_ratio(job, again_s, "its first run", first_s, 5)


def zipf_sentences(count: int, vocabulary: int = 8000) -> list[list[str]]:
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(1, vocabulary + 1)
    lengths = rng.integers(5, 16, count)
    tokens = rng.choice(vocabulary, lengths.sum(), p=chances / chances.sum())
    return [
        [f"w{n}" for n in set(part.tolist())] for part in np.split(tokens, lengths.cumsum()[:-1])
    ]


def pyndl_here(sentences: list[list[str]]) -> tuple[float, pd.DataFrame]:
    from pyndl import io, ndl

    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder) / "events.tab.gz")
        io.events_to_file(((sentence, sentence) for sentence in sentences), file)
        multiprocessing.set_start_method("fork", force=True)
        seconds, weights = timed(
            lambda: ndl.ndl(file, 0.1, (0.01, 0.01), n_jobs=machine_cores()), 1
        )
    return seconds, weights.to_pandas().T.loc[sentences[0]]


def pyndl_seconds(sentences: list[list[str]]) -> tuple[float, pd.DataFrame]:
    """Run pyndl in a new process, as it hangs in one where xarray has already imported Dask."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(pyndl_here, sentences).result()


def lexomes() -> None:
    sentences = zipf_sentences(200_000)
    sp.ndl_vectors(sentences[:100])
    ours_s, _ = timed(lambda: sp.ndl_vectors(sentences, min_variance=0), 1)
    some = sentences if FULL else sentences[:40_000]
    peer_s, weights = pyndl_seconds(some)
    vectors = sp.ndl_vectors(some, min_variance=0, zero_diagonal=False, lexomes=sentences[0])
    np.testing.assert_allclose(vectors, weights.loc[vectors.index, vectors.columns], atol=1e-10)
    peer = "pyndl"
    if not FULL:
        # A line through two sizes keeps its fixed costs from being multiplied.
        peer_s += (peer_s - pyndl_seconds(some[:20_000])[0]) * 8
        peer += ", scaled from 20,000 and 40,000 sentences"
    show_ratio("NDL on 200,000 sentences of 8,000 lexomes", ours_s, peer, peer_s, 3)


if __name__ == "__main__":
    lexomes()
    with tempfile.TemporaryDirectory() as scratch:
        mappings(scratch)
        rerun(Path(scratch, "out"))
