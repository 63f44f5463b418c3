"""A pool of R worker processes, which grows as threads ask for them."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from semaphone.errors import SemaphoneError, SetupError
from semaphone.execution.executor import machine_cores
from semaphone.r.library import r_library
from semaphone.r.requirements import (
    find_r,
    fitting_rpy2,
    r_environment,
    require_r_packages,
    require_rpy2,
)

_MOST_WORKERS = 8  # Each holds about 500 MB.
_THREAD_LIMITS = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class RError(SemaphoneError, RuntimeError):
    """R could not do what was asked, or its process ended."""


class Worker:
    """One R process, which finds requests and leaves replies in ``folder``."""

    def __init__(self, library: Path) -> None:
        home = Path(tempfile.mkdtemp(prefix="semaphone-r-"))
        self.folder, self._log = home / "exchange", home / "log"
        environment = r_environment() | dict.fromkeys(_THREAD_LIMITS, "1") | {"TMPDIR": str(home)}
        # With R's small first heap, collecting garbage takes a third of a fit's time.
        environment.setdefault("R_VSIZE", "192M")
        # R CMD sets R_HOME and the loader's path, which rpy2 needs.
        program = [find_r(), "CMD", sys.executable, "-P", Path(__file__).with_name("embedded.py")]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*map(str, program), str(library), str(self.folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                bufsize=0,
            )
        self.stop = weakref.finalize(self, _stop, self.process, home, os.getpid())

    def wait(self) -> None:
        """Return when the worker is ready for a request."""
        assert self.process.stdout
        if self.process.stdout.read(1):
            return
        status = self.process.wait()
        last_words = self._log.read_text(errors="replace")[-1500:] if self._log.exists() else ""
        self.stop()
        if status == -signal.SIGINT:
            raise RError("R was interrupted.")
        raise RError(
            f"The R process ended unexpectedly with status {status}, perhaps for lack of memory. "
            f"The next call starts a new one.\n{last_words}".strip()
        )

    def run(self) -> None:
        """Have the request in ``folder`` answered. If the wait is cut short, so is R's work."""
        assert self.process.stdin
        try:
            os.truncate(self._log, 0)
            with suppress(BrokenPipeError):
                self.process.stdin.write(b"\n")
            self.wait()
        except BaseException:
            self.stop()
            raise


def _started_worker() -> Worker:
    worker = Worker(r_library())
    try:
        worker.wait()
    except RError as error:
        require_r_packages()
        last_words = "\n".join(str(error).splitlines()[1:][-3:])
        raise SetupError(
            "rpy2 could not start R. It may have been built for another R; run: pip install "
            f"--force-reinstall --no-cache-dir {fitting_rpy2()}\n{last_words}"
        ) from error
    return worker


def _stop(process: subprocess.Popen[bytes], home: Path, owner: int) -> None:
    if os.getpid() == owner:
        with process:
            process.kill()
        shutil.rmtree(home, ignore_errors=True)


class Pool:
    """Lends workers. A caller takes the first to be free, whether it is new or just finished."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget all workers, as a forked process must."""
        self._changed = threading.Condition()
        self._idle: list[Worker] = []
        self._size = self._callers = 0
        self._failure: Exception | None = None

    def grow(self, size: int) -> None:
        """Start workers in the background, until there are ``size`` or the cores are used up."""
        find_r()
        require_rpy2()
        with self._changed:
            while self._size < min(size, machine_cores(), _MOST_WORKERS):
                self._size += 1
                self._failure = None
                threading.Thread(target=self._start_one, daemon=True).start()

    def stop_idle(self) -> None:
        """End the workers that have nothing to do."""
        with self._changed:
            while self._idle:
                self._idle.pop().stop()
                self._size -= 1
            self._changed.notify_all()

    @contextmanager
    def borrow(self) -> Iterator[Worker]:
        """Yield a worker with an empty folder."""
        worker = None
        with self._changed:
            self._callers += 1
        try:
            worker = self._take()
            shutil.rmtree(worker.folder, ignore_errors=True)
            worker.folder.mkdir(parents=True)
            yield worker
        finally:
            with self._changed:
                self._callers -= 1
                if worker:
                    self._idle.append(worker)
                    self._changed.notify_all()

    def _take(self) -> Worker:
        with self._changed:
            while True:
                while self._idle:
                    if (worker := self._idle.pop()).process.poll() is None:
                        return worker
                    worker.stop()
                    self._size -= 1
                self.grow(self._callers)
                self._changed.wait()
                if self._failure and not self._idle:
                    raise self._failure

    def _start_one(self) -> None:
        ready = []
        failure: Exception | None = None
        try:
            ready.append(_started_worker())
        except Exception as error:
            failure = error
        with self._changed:
            self._idle += ready
            self._size -= not ready
            self._failure = failure
            self._changed.notify_all()


POOL = Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.reset)


def start_r(workers: int = 1) -> None:
    """Start R in the background, so that its few seconds of start-up overlap other work.

    Calls start R themselves when they need it. Each of up to eight threads gets its own worker.

    Raises:
        SetupError: R or rpy2 is missing.

    >>> sp.start_r()
    """
    POOL.grow(workers)


def stop_idle_r() -> None:
    """Free the memory of the workers that have nothing to do. Later calls start new ones."""
    POOL.stop_idle()
