"""The one way in which independent pieces of work run in parallel."""

import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from semaphone.runtime.errors import require_at_least
from semaphone.runtime.progress import step

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_jobs(jobs: int | None) -> int:
    """Return the number of cores to use: all of them for ``None``."""
    if jobs is None:
        return int(joblib.cpu_count())
    require_at_least(jobs, 1, "The number of jobs")
    return int(jobs)


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    label: str,
    jobs: int | None = None,
    processes: bool = False,
) -> list[Result]:
    """Apply a function to each item, in order, and show progress under ``label``.

    Threads suit NumPy and audio decoding. Pure Python needs ``processes``, which take about a
    second to start. The workers share the ``jobs`` cores, so BLAS is never oversubscribed.
    """
    cores = count_jobs(jobs)
    workers = max(1, min(cores, len(items)))
    run = joblib.Parallel(
        workers, prefer="processes" if processes else "threads", return_as="generator"
    )
    libraries = _thread_pools(len(sys.modules))
    threads = min([cores // workers, *(pool["num_threads"] for pool in libraries.info())])

    def run_in_thread(item: Item) -> Result:
        # OpenMP keeps a limit for each thread, and a new thread starts without one.
        libraries.select(user_api="openmp").limit(limits=threads)
        return function(item)

    work, results = joblib.delayed(function if processes else run_in_thread), []
    with step(label, len(items)) as advance, libraries.limit(limits=threads):
        for result in run(work(item) for item in items):
            results.append(result)
            advance(1)
    return results


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Find the libraries that have threads. That is slow, and changes only with an import."""
    return ThreadpoolController()
