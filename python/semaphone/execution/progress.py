"""Progress of long steps, on stderr: a bar on a terminal, a line a step elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_shown = ContextVar("shown", default=False)
_LINE_INTERVAL_S = 15


@contextmanager
def show_progress(enabled: bool = True) -> Iterator[None]:
    """Show the progress of Semaphone's long steps inside a ``with`` block.

    >>> with show_progress():
    ...     form = sp.time_normalized_spectrograms(tokens)
    """
    before = _shown.set(enabled)
    try:
        yield
    finally:
        _shown.reset(before)


@contextmanager
def step(
    label: str, total: int | None = None, *, announce: bool = False
) -> Iterator[Callable[[int], None]]:
    """Mark a long step, and yield a function that takes the number of units just finished.

    Steps inside a step stay silent. ``announce`` puts the start in a log too.
    """
    if not _shown.get():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True, highlight=False, soft_wrap=True)
    started = last_line = time.monotonic()
    live = console.is_terminal or console.is_jupyter
    if announce and not live:
        console.print(label, markup=False)
    with show_progress(False), Progress(console=console, transient=True, disable=not live) as bar:
        task = bar.add_task(escape(label), total=total)

        def advance(done: int) -> None:
            nonlocal last_line
            bar.advance(task, done)
            if not live and time.monotonic() - last_line > _LINE_INTERVAL_S:
                last_line = time.monotonic()
                console.print(f"{label}: {bar.tasks[0].percentage:.0f}%", markup=False)

        yield advance
    console.print(f"{label}: done in {time.monotonic() - started:.1f} s", markup=False)


def report_finding(text: str) -> None:
    """Print what a user should check before the long steps, such as the number of speakers."""
    if _shown.get():
        print(text, flush=True)


def report_reuse(label: str, reused: int, total: int) -> None:
    """Say how much of a step an earlier run has done."""
    if reused and _shown.get():
        part = "kept" if reused == total else f"{reused:,} of {total:,} kept"
        print(f"{label}: {part} from an earlier run", file=sys.stderr)
