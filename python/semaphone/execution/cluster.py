"""Running tasks on the workers of a Dask scheduler."""

import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import islice
from typing import Any

from threadpoolctl import threadpool_limits

from semaphone.errors import SetupError, WorkerLostError
from semaphone.execution.executor import run_task
from semaphone.execution.progress import step
from semaphone.io.fingerprints import source_digest

_CONNECT_S = 10
# Enough to keep workers busy, without holding every task's input in memory twice.
_QUEUED_PER_THREAD = 3

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Run the stages in a ``with`` block on the Dask scheduler at this address, if one is given."""
    if scheduler is None:
        yield
        return
    with _connect(scheduler) as client:
        if not any(client.nthreads().values()):
            with step(f"Waiting for a worker to join {scheduler}", announce=True):
                client.wait_for_workers(1)
        before = _client.set(client)
        try:
            yield
        finally:
            _client.reset(before)


def on_cluster() -> bool:
    """Tell whether stages run on a cluster."""
    return _client.get() is not None


def run_remotely(
    function: Callable[[Any], Any], items: Iterable[Any]
) -> Generator[tuple[int, Any]]:
    """Yield each item's place and result as it finishes. The scheduler redoes a lost worker's."""
    from distributed import KilledWorker, as_completed
    from distributed.client import FutureCancelledError
    from distributed.protocol.pickle import dumps

    client, waiting = _client.get(), enumerate(items)
    places: dict[Any, int] = {}
    finishing = as_completed(loop=client.loop)

    def submit() -> None:
        room = _QUEUED_PER_THREAD * max(1, sum(client.nthreads().values())) - len(places)
        for place, item in islice(waiting, max(room, 0)):
            # Unpacked within the task, a failed import is an error, and not a worker's silent end.
            task = dumps(partial(_run, function, item, source_digest()))
            future = client.submit(lambda task: pickle.loads(task)(), task, pure=False)
            places[future] = place
            finishing.add(future)

    try:
        submit()
        for future in finishing:
            try:
                result = future.result()
            except KilledWorker:
                result = WorkerLostError(
                    "Each worker that tried this task died, perhaps for lack of memory."
                )
            except (FutureCancelledError, OSError, SetupError):
                raise
            except Exception as error:  # A stage returns its own failures, so this is Dask's.
                raise SetupError(
                    f"The cluster cannot run a task ({str(error).strip()}). Start the workers "
                    "in this Semaphone's environment."
                ) from error
            yield places.pop(future), result
            submit()
    except Exception as error:
        if client.status == "running" and not isinstance(error, FutureCancelledError | OSError):
            raise
        raise SetupError(
            "The connection to the scheduler was lost. Start it again and repeat the command, "
            "which goes on from where it stopped."
        ) from error


def _run(function: Callable[[Any], Any], item: Any, source: str) -> Any:
    if source != source_digest():
        raise SetupError("A worker has other code than this Semaphone. Install one on all.")
    threadpool_limits(1)  # A worker has a thread for each of its cores.
    return run_task(function, 0, item, 1, 1)[1]


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise SetupError("A scheduler needs Dask. Run: pip install dask distributed") from error
    try:
        return Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        advice = "Check the address, such as tcp://HOST:8786, or leave it out to use this machine."
        if address.startswith("tls:"):
            advice = "Check the address, and the certificates in Dask's configuration."
        raise SetupError(f"No Dask scheduler answers at {address} ({error}). {advice}") from error
