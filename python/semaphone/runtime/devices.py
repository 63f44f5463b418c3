"""The choice of a torch device, and working within its memory."""

import platform
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from semaphone.runtime.errors import SetupError

Result = TypeVar("Result")

# NVIDIA, AMD, Intel, and any of them under Windows' Linux subsystem.
_GPU_DRIVERS = ("nvidiactl", "kfd", "dri", "accel", "dxg")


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
            "Leave --device out to take the best available one, or give --device cpu."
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
                    "Free it, or give --device cpu."
                ) from error
        size //= 2


def _is_out_of_memory(error: RuntimeError) -> bool:
    # Only CUDA's allocator has a class of its own for this.
    texts = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
    return type(error).__name__ == "OutOfMemoryError" or any(text in str(error) for text in texts)


def _may_have_gpu() -> bool:
    """Rule out a GPU without the seconds that importing torch takes."""
    if sys.platform == "linux":
        return any(Path("/dev", driver).exists() for driver in _GPU_DRIVERS)
    return sys.platform != "darwin" or platform.machine() == "arm64"
