"""Where the heavy products run: in NumPy, or in torch on a device that the caller names."""

from typing import Any

import numpy as np

from semaphone.runtime.devices import choose_device


class Backend:
    """Moves arrays to and from a device. ``xp`` is its array library."""

    def __init__(self, device: str | None = None) -> None:
        self.device = None if device in (None, "auto", "cpu") else choose_device(device)
        self.xp: Any = np
        if self.device:
            import torch

            self.xp = torch

    def put(self, array: np.ndarray) -> Any:
        """Return the array on the device."""
        return self.xp.asarray(array, device=self.device) if self.device else array

    def get(self, array: Any) -> np.ndarray:
        """Return the array in NumPy."""
        return array.cpu().numpy() if self.device else array
