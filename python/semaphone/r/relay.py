"""What reticulate imports. It loads no compiled library until that is known to be safe.

An R from outside this Python's environment has already loaded its own C++ library, which is often
too old for the environment's pyarrow and torch. For such an R, calls run in a child process.
"""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

DONE = b"\0"


def connect(r_home: str) -> Callable[[str], None]:
    """Return a function that replaces the request in a folder with its reply."""
    if Path(r_home).resolve().is_relative_to(Path(sys.prefix).resolve()):
        from semaphone.r.console import serve

        return serve
    return _Child().serve


class _Child:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def serve(self, folder: str) -> None:
        if self._process is None or self._process.poll() is not None:
            self._process = _start()
        process = self._process
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(os.fsencode(folder) + b"\n")
            printed = b""
            while not printed.endswith(DONE):
                # A wait without end would hold back Ctrl-C, whose handler is R's.
                if not select.select([process.stdout], [], [], 0.1)[0]:
                    continue
                if not (printed := process.stdout.read(65536)):
                    raise RuntimeError("Python ended unexpectedly. The next call starts it again.")
                sys.stderr.write(printed.removesuffix(DONE).decode(errors="replace"))
        except BaseException:
            self._process = None
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
            process.communicate()
            raise


def _start() -> subprocess.Popen[bytes]:
    environment = dict(os.environ)
    if Path(sys.executable).with_name("R").exists():
        # The environment's own R fits the models, and cannot load the caller's builds of packages.
        foreign = [name for name in environment if name.startswith(("R_", "LD_"))]
        environment = {name: value for name, value in environment.items() if name not in foreign}
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", "semaphone.r.console"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        bufsize=0,
        start_new_session=True,  # Ctrl-C at R's prompt must not end it.
    )
