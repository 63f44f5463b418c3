"""The GAMM with random smooths for speakers and words, beside bam(discrete = TRUE) and mssm.

Times are processor times on one thread. mssm is timed if it can be imported. Last comes a
pair's GAMM with random surfaces, which may take five times as long as the paper's model.
"""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import numpy as np
import pandas as pd
import psutil
from fake_pairs import frequent_words, some_tokens
from harness import measured, shared, show_memory, show_ratio, show_skipped, show_time
from r_half import run_r_half
from threadpoolctl import threadpool_limits

import semaphone as sp

SMALL, LARGE, HUGE = (2_000, 40, 100), (10_000, 60, 300), (50_000, 60, 3_000)
PEER, MSSM_LIMIT_S = "bam(discrete = TRUE)", 60


def run(job: str, size: tuple[int, int, int]) -> dict:
    return run_r_half(__file__, job, *map(str, size))


def name(size: tuple[int, int, int]) -> str:
    return "GAMM, {:,} tokens, {} speakers, {:,} words".format(*size)


def against_bam(size: tuple[int, int, int], target: float, gaps: bool = False) -> float:
    ours, peer = (run(fitter + "_gaps" * gaps, size) for fitter in ("fast", "bam"))
    apart = [np.max(np.abs(np.subtract(ours[x], peer[x])) / peer["se"]) for x in ("estimate", "se")]
    print("Curve and standard error differ by {:.2g} and {:.2g} standard errors.".format(*apart))
    assert max(apart) < 0.01
    show_ratio(name(size) + ", 5% missing" * gaps, ours["seconds"], PEER, peer["seconds"], target)
    with_curve = [fit["seconds"] + fit["curve_seconds"] for fit in (ours, peer)]
    show_ratio(
        "the same, with vcov() and a difference curve", with_curve[0], PEER, with_curve[1], 2
    )
    return ours["seconds"]


def fit_mssm(long: pd.DataFrame) -> float:
    """Its nearest model, which has B-splines, so the results are not compared."""
    import resource

    from mssm.models import GAMM, Formula, Gaussian, f, fs, i, lhs

    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + MSSM_LIMIT_S,) * 2)
    terms = [i(), f(["time"]), f(["time"], binary=["group", "b"]), fs(["time"], rf="speaker")]
    terms += [fs(["time"], rf="speaker", by_cont="second"), fs(["time"], rf="word")]
    long = long.astype(dict.fromkeys(["token", "speaker", "word", "group"], object))
    long["second"] = (long["group"] == "b").astype(float)
    started = time.process_time()
    with threadpool_limits(1):
        formula = Formula(lhs("f2"), terms, long, series_id="token", print_warn=False)
        GAMM(formula, Gaussian()).fit(rho=0.6, method="Chol", n_cores=1, progress_bar=False)
    return time.process_time() - started


def against_mssm(size: tuple[int, int, int], ours_s: float) -> None:
    if not find_spec("mssm"):
        return show_skipped(f"{name(size)}, beside mssm", "needs mssm")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        job = pool.submit(fit_mssm, pd.DataFrame(run("table", size)))
        stopped = type(job.exception()).__name__ == "BrokenProcessPool"
    peer, seconds = (
        ("mssm, stopped unfinished", MSSM_LIMIT_S) if stopped else ("mssm", job.result())
    )
    show_ratio(name(size), ours_s, peer, seconds, 2)


def processor_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The least of several runs, with the time of R's workers."""

    def used() -> float:
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return sum(sum(process.cpu_times()[:2]) for process in family)

    def once() -> float:
        before = used()
        job()
        return used() - before

    return min(once() for _ in range(repeats))


def a_pair() -> None:
    """400 tokens of one real word, with their speakers, sessions and neighbouring phones."""
    word = frequent_words(shared("data/librispeech"), 1)[0]
    pair = some_tokens(word, np.random.default_rng(0), 400).label(np.arange(400) % 2 == 0)
    paper_s = processor_seconds(lambda: sp.difference_gam(pair.form, pair.tokens, "group"))
    ours_s = processor_seconds(lambda: sp.form_gamm(pair.described, pair.tokens, "group"))
    show_time("the paper's two GAMs, 400 real spectrograms", paper_s)
    show_time("GAMM with random surfaces, 400 real spectrograms", ours_s, 5 * paper_s)


def main() -> None:
    against_mssm(SMALL, against_bam(SMALL, 20))
    against_bam(LARGE, 100)
    against_bam(LARGE, 10, gaps=True)
    for job, what in {
        "rho": "estimating rho",
        "tokens": "a smooth for every token",
        "tokens_gaps": "a smooth for every token, 5% missing",
    }.items():
        show_time(f"{name(LARGE)}, {what}", run(job, LARGE)["seconds"])
    _, peak_gb, fit = measured(lambda: run("once", HUGE))
    show_memory(name(HUGE), fit["seconds"], peak_gb, 4)
    a_pair()


if __name__ == "__main__":
    main()
