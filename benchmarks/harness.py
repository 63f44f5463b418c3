"""What all benchmarks share: measuring time and memory, and printing the rows of their tables."""

import json
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

Result = TypeVar("Result")

SHARED = Path(__file__).resolve().parents[2] / "shared"
SKIPPED = 77
ROWS_FILE_VARIABLE = "SEMAPHONE_BENCHMARK_ROWS"
HEADERS = {
    "Ratios": ("Job", "Semaphone", "Peer", "Its time", "Ratio", "Target"),
    "Peak memory": ("Job", "Time", "Peak memory", "Limit"),
    "Growth": ("Job", "Size", "Small", "Large", "Growth", "Limit"),
    "Times": ("Job", "Time", "Limit"),
    "Skipped": ("Job", "Why"),
}


def shared(path: str) -> Path:
    """Return the place of real data under ../shared, or end the benchmark as skipped."""
    if not (SHARED / path).exists():
        show_skipped(Path(sys.argv[0]).stem, f"needs ../shared/{path}")
        sys.exit(SKIPPED)
    return SHARED / path


def timed(job: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """Return the shortest of several runs in seconds, and the job's result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def measured(job: Callable[[], Result]) -> tuple[float, float, Result]:
    """Run a job once, and return its seconds, its peak memory in GB and its result.

    The memory is that of this process and all its descendants, including what they held before the
    job. A page that several of them share is counted once (on Linux; elsewhere, for each).
    """
    finished, peaks = threading.Event(), [0]

    def watch() -> None:
        highest_resident, last, listed = 0, False, -math.inf
        while not last:
            last = finished.wait(0.02)
            if time.monotonic() - listed > 0.5:  # Listing reads every process of the machine.
                tree = [psutil.Process(), *psutil.Process().children(recursive=True)]
                listed = time.monotonic()
            # Telling shared pages apart is slow, so it waits until the quick count sets a record.
            resident = _total(tree, lambda process: process.memory_info().rss)
            if resident > 1.01 * highest_resident:
                highest_resident = resident
                peaks.append(_total(tree, _own_share))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        seconds, result = timed(job, 1)
    finally:
        finished.set()
        watcher.join()
    return seconds, max(peaks) / 1e9, result


def _own_share(process: psutil.Process) -> int:
    return process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss


def _total(processes: list[psutil.Process], size: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):  # It has ended since it was listed.
            total += size(process)
    return total


def show_ratio(job: str, ours_s: float, peer: str, peer_s: float, target: float) -> None:
    """Print how many times faster than a peer a job is. Check that the results agree first."""
    ratio = peer_s / ours_s
    goal = _goal(f"{target:g}x", ratio >= target)
    _show("Ratios", job, duration(ours_s), peer, duration(peer_s), f"{ratio:.1f}x", goal)


def show_memory(job: str, seconds: float, peak_gb: float, limit_gb: float) -> None:
    """Print what `measured` found."""
    limit = _goal(f"{limit_gb:.3g} GB", peak_gb <= limit_gb)
    _show("Peak memory", job, duration(seconds), f"{peak_gb:.2f} GB", limit)


def show_growth(
    job: str, sizes: tuple[int, int], seconds: tuple[float, float], limit: float | None = None
) -> None:
    """Print how much longer a large input takes than a small one. The job names the sizes' unit."""
    growth = seconds[1] / seconds[0]
    goal = "" if limit is None else _goal(f"{limit:g}x", growth <= limit)
    size = f"{sizes[0]:,} to {sizes[1]:,}"
    _show("Growth", job, size, *map(duration, seconds), f"{growth:.1f}x", goal)


def show_time(job: str, seconds: float, limit_s: float | None = None) -> None:
    """Print the time of a job that has no peer."""
    limit = "" if limit_s is None else _goal(duration(limit_s), seconds <= limit_s)
    _show("Times", job, duration(seconds), limit)


def show_skipped(job: str, why: str) -> None:
    _show("Skipped", job, why)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def markdown_row(cells: tuple[str, ...] | list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _goal(text: str, met: bool) -> str:
    return text if met else f"{text} (missed)"


def _show(table: str, *cells: str) -> None:
    """Print a row as docs/performance.md has it, and leave it where all.py collects the tables."""
    print(markdown_row(cells), flush=True)
    if rows_file := os.environ.get(ROWS_FILE_VARIABLE):
        with Path(rows_file).open("a", encoding="utf-8") as rows:
            print(json.dumps([table, cells]), file=rows)
