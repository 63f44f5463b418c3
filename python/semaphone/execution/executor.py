"""The one way in which independent pieces of work share this machine's cores."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from contextvars import Context, ContextVar
from functools import lru_cache
from typing import TypeVar

import joblib
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import ThreadpoolController

from semaphone.errors import WorkerLostError, require_between
from semaphone.execution.progress import step

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_JOBS = 4096
_share: ContextVar[int | None] = ContextVar("share", default=None)
# Dropping the other tasks is what a caller wants when one has failed.
warnings.filterwarnings("ignore", r"\d+ tasks", UserWarning, "joblib")


def machine_cores() -> int:
    """Return the cores that this process may use, within any limit of a container or a queue."""
    return int(joblib.cpu_count())


def count_jobs(jobs: int | None) -> int:
    """Return the cores to use: all for ``None``, and inside a parallel task at most its share."""
    share = _share.get()
    if jobs is None:
        return share or machine_cores()
    require_between(jobs, 1, _MOST_JOBS, "The option jobs (--jobs)")
    return int(min(jobs, share or jobs))


def count_threads(jobs: int | None) -> int:
    """Return the threads for linear algebra: as many as jobs, unless the user has set fewer."""
    return int(min([count_jobs(jobs), *(pool["num_threads"] for pool in _thread_pools().info())]))


@contextmanager
def limit_cores(jobs: int | None) -> Iterator[None]:
    """Hold all work in a ``with`` block, linear algebra included, to ``jobs`` cores."""
    cores = count_jobs(jobs)
    before = _share.set(cores)
    try:
        with _thread_pools().limit(limits=count_threads(cores)):
            yield
    finally:
        _share.reset(before)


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
    results = {}
    with step(label, len(items)) as advance:
        for place, result in run_here(function, items, len(items), jobs=jobs, processes=processes):
            results[place] = result
            advance(1)
    return [results[place] for place in range(len(items))]


def run_here(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    at_once: int,
    *,
    jobs: int | None,
    processes: bool = False,
) -> Generator[tuple[int, Result]]:
    """Yield each item's place and result as it finishes, with at most ``at_once`` under way."""
    cores = count_jobs(jobs)
    workers = max(1, min(cores, at_once))
    share = cores // workers
    threads = count_threads(share)
    backend = {"backend": "loky", "inner_max_num_threads": threads, "initializer": _end_with_parent}
    with joblib.parallel_config(**(backend if processes else {"backend": "threading"})):
        run = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
    work = joblib.delayed(run_task)
    try:
        with _thread_pools().limit(limits=threads):
            yield from run(work(function, *placed, share, threads) for placed in enumerate(items))
    except BrokenProcessPool as error:
        raise WorkerLostError(
            "A worker process died, perhaps for lack of memory. Try again with a lower value of "
            "the option jobs (--jobs)."
        ) from error
    if processes and workers > 1:  # Idle workers would keep their memory for five minutes.
        get_reusable_executor(reuse=True).shutdown()


def run_task(
    function: Callable[[Item], Result], place: int, item: Item, share: int, threads: int
) -> tuple[int, Result]:
    """Run one task on its share of the cores, apart from the caller's cache and cluster."""
    # OpenMP keeps a limit for each thread, and a new thread starts without one.
    _thread_pools().select(user_api="openmp").limit(limits=threads)
    context = Context()
    context.run(_share.set, share)
    return place, context.run(function, item)


def _end_with_parent() -> None:
    """After ``kill -9``, a worker would wait for ever to hand over its result."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _thread_pools() -> ThreadpoolController:
    return _find_thread_pools(len(sys.modules))


@lru_cache(maxsize=1)
def _find_thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Find the libraries that have threads. That is slow, and changes only with an import."""
    return ThreadpoolController()
