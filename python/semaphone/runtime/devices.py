"""The choice of a torch device."""

from semaphone.runtime.errors import SetupError


def choose_device(device: str | None = None) -> str:
    """Return a usable torch device: the one named, or the best available for ``None``."""
    if device == "cpu":
        return device
    import torch

    if device in (None, "auto"):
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
