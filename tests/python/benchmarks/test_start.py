import subprocess
import sys

import pytest

HEAVY = {"torch", "transformers", "rpy2", "numba", "librosa", "sklearn", "scipy.stats", "dask"}


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    "arguments", [["-c", "import semaphone; dir(semaphone)"], ["-m", "semaphone", "--help"]]
)
def test_starting_loads_neither_torch_nor_r(arguments):
    loaded = imported_by(*arguments)
    assert "semaphone" in loaded
    assert not loaded & {*HEAVY, "numpy", "semaphone.r.workers"}


@pytest.mark.slow
def test_analyses_load_heavy_libraries_only_when_they_use_them():
    names = "contrast_test, pause_tests, mapping_accuracy, duration_regressions, centroid_contrast"
    names += ", lexicon_study"
    loaded = imported_by("-c", f"from semaphone import {names}")
    assert "semaphone.stats.ridge" in loaded
    assert not loaded & HEAVY
