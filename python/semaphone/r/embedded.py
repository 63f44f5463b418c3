"""The program of a worker process, and the one place that imports rpy2.

R has a process to itself because, embedded in the caller's, it swallows Ctrl-C, fails in threads,
clashes with other builds of the C++ library, and takes a notebook down with it when it crashes.
The worker answers each line on stdin with a line on stdout, once the request in its folder has
been replaced with the reply.
"""

import os
import queue
import shutil
import signal
import sys
import threading
from pathlib import Path


def serve(library: str, folder: str) -> None:
    """Start R with the package in ``library``, and answer requests until stdin closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.dup(1)
    os.dup2(2, 1)  # Whatever R prints goes to the log.
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests, folder], daemon=True).start()

    from rpy2 import rinterface
    from rpy2.rinterface_lib import embedded

    options = ("semaphone", "--quiet", "--no-save", "--no-restore", "--no-init-file")
    embedded.set_initoptions(options)  # type: ignore[arg-type]
    rinterface.initr(interactive=False)
    package = rinterface.baseenv["loadNamespace"]("semaphone", **{"lib.loc": library})
    package["start_worker"]()
    while True:
        # Ctrl-C reaches the whole process group. It ends a worker in a fit, and spares the rest.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.write(replies, b"\n")
        requests.get()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        package["serve"](folder)


def _listen(requests: queue.SimpleQueue[bytes], folder: str) -> None:
    while line := os.read(0, 1):
        requests.put(line)
    # The caller is gone, so a fit in progress is of no use, and nobody else will tidy up.
    shutil.rmtree(Path(folder).parent, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    serve(*sys.argv[1:])
