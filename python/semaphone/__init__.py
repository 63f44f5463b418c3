"""Semaphone tests whether meaning shapes how words sound.

Each subpackage lists its public names in its ``__init__.pyi``. They load on first use, so that
importing Semaphone starts neither torch nor R.
"""

from importlib import import_module
from typing import Any

_PACKAGES = (
    "errors",
    "io",
    "execution",
    "phonology",
    "corpus",
    "form",
    "meaning",
    "stats",
    "review",
    "inference",
    "ldl",
    "mappings",
    "decoding",
    "r",
    "models",
    "results",
    "report",
    "studies",
    "installation",
)


def _homes() -> dict[str, str]:
    packages = [import_module(f"semaphone.{package}") for package in _PACKAGES]
    return {name: package.__name__ for package in packages for name in package.__all__}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("semaphone.version").version()
    if name == "__all__":
        return sorted(_homes())
    if name in _PACKAGES:
        return import_module(f"semaphone.{name}")
    if home := _homes().get(name):
        return getattr(import_module(home), name)
    raise AttributeError(f"module 'semaphone' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(_homes())
