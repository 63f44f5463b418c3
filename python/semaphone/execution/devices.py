"""The choice of a torch device, and working within its memory."""

import platform
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from semaphone.errors import SetupError
from semaphone.execution.executor import count_threads

Result = TypeVar("Result")

# NVIDIA, AMD, Intel, and any of them under Windows' Linux subsystem.
_GPU_DRIVERS = ("nvidiactl", "kfd", "dri", "accel", "dxg")
_threads_before: list[int] = []
_changing_threads = threading.Lock()


def choose_device(device: str | None = None) -> str:
    """Return a usable torch device: the one named, or the best available for ``None``."""
    automatic = device in (None, "auto")
    if device == "cpu" or (automatic and not _may_have_gpu()):
        return "cpu"
    import torch

    if automatic:
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        return str(accelerator) if accelerator else "cpu"
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SetupError(
            f"The device {device!r} cannot be used ({str(error).splitlines()[0]}). "
            "Name no device to get the best available one, or name the processor (--device cpu)."
        ) from error
    return str(device)


def with_shrinking_batches(compute: Callable[[int], Result], size: int) -> Result:
    """Return ``compute(size)``, halving the size for as long as the device runs out of memory."""
    while True:
        try:
            return compute(size)
        except RuntimeError as error:
            if not _is_out_of_memory(error):
                raise
            if size <= 1:
                raise SetupError(
                    "The device has too little memory, even for the smallest batch. "
                    "Free it, or name the processor as the device (--device cpu)."
                ) from error
        size //= 2


@contextmanager
def torch_threads() -> Iterator[None]:
    """Hold torch to the running task's share of the cores."""
    import torch

    with _changing_threads:
        # A new thread starts with the number that another has set, which is not the user's.
        _threads_before.append(_threads_before[0] if _threads_before else torch.get_num_threads())
        torch.set_num_threads(count_threads(None))
    try:
        yield
    finally:
        with _changing_threads:
            torch.set_num_threads(_threads_before.pop())


def _is_out_of_memory(error: RuntimeError) -> bool:
    # Only CUDA's allocator has a class of its own for this.
    texts = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
    return type(error).__name__ == "OutOfMemoryError" or any(text in str(error) for text in texts)


def _may_have_gpu() -> bool:
    """Rule out a GPU without the seconds that importing torch takes."""
    if sys.platform == "linux":
        return any(Path("/dev", driver).exists() for driver in _GPU_DRIVERS)
    return sys.platform != "darwin" or platform.machine() == "arm64"
