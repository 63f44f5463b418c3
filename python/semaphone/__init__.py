"""Semaphone tests whether meaning shapes how words sound.

Most work needs only the names in ``FEATURED``. Each subpackage lists its own in its
``__init__.pyi``, and those too can be used as ``semaphone.NAME``. All load on first use, so that
importing Semaphone starts neither torch nor R.
"""

from importlib import import_module
from typing import Any

FEATURED = {
    "Run a study": (
        *("effects_study", "homophone_study", "contrast_study", "lexicon_study", "phoneme_study"),
        *("demo_study", "read_study", "redraw_report"),
    ),
    "Read a corpus": ("read_corpus", "read_table", "find_homophones", "check_alignment"),
    "Measure": ("measure", "Form", "track_table", "contextual_embeddings"),
    "Test and model": (
        *("form_test", "contrast_test", "meaning_test", "power_curve", "form_gamm", "mixed_model"),
        "fit_lexicon",
    ),
    "Draw": ("plot_difference", "plot_token", "save_figure"),
}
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
    return [*_PACKAGES, *(name for names in FEATURED.values() for name in names)]
