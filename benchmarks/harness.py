"""What all benchmarks share: timing a job beside its peer, and printing the ratio."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def timed(job: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """Return the shortest of several runs in seconds, and the job's result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def show_ratio(job: str, ours_s: float, peer: str, peer_s: float, target: float) -> None:
    """Print one row of the table in docs/performance.md. Check that the results agree first."""
    ratio = peer_s / ours_s
    verdict = "" if ratio >= target else " (missed)"
    print(
        f"| {job} | {ours_s:.3g} s | {peer} | {peer_s:.3g} s | {ratio:.1f}x "
        f"| {target:g}x{verdict} |",
        flush=True,
    )
