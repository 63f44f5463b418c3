"""Fixtures for all tests, and the names that examples in docstrings may use."""

import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import semaphone as sp

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis.settings.load_profile("seeded")

EXAMPLE_NAMES = {"corpus", "tokens", "form", "results", "contrast_results", "phoneme_results"}
SLOW_FIXTURES = {"results", "scheduler", "shared", "reports", "contrast"}
FORMAT_1 = Path(__file__).resolve().parent / "tests" / "data" / "format-1"


def pytest_xdist_setupnodes():
    """The test processes fill the cores, so threads of linear algebra would only be in the way."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_modifyitems(items):
    """Docstrings' examples are slow too, and so is whatever needs a whole study or real speech."""
    for item in items:
        if isinstance(item, pytest.DoctestItem) or SLOW_FIXTURES & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def two_threads():
    """Lift that limit, for a test of how cores are shared."""
    with threadpool_limits(2):
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and files beside the checkout. Tests skip without it."""
    folder = Path(__file__).resolve().parents[1] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The demo's simulated corpus. Do not change it."""
    return sp.simulate_corpus(tmp_path_factory.mktemp("simulated") / "corpus")


@pytest.fixture(scope="session")
def tokens(corpus):
    """Its tokens of 'wait' and 'weight', which have a planted difference."""
    return sp.read_corpus(corpus).query("word in ['wait', 'weight']").reset_index(drop=True)


@pytest.fixture(scope="session")
def form(tokens):
    """Their spectrograms."""
    return sp.time_normalized_spectrograms(tokens)


@pytest.fixture(scope="session")
def results(corpus, tmp_path_factory):
    """The results folder of its homophone study."""
    return sp.homophone_study(corpus, tmp_path_factory.mktemp("study") / "out").folder


@pytest.fixture
def contrast_results(tmp_path):
    """A copy of the results folder of a small contrast study."""
    return shutil.copytree(FORMAT_1 / "contrast", tmp_path / "contrast")


@pytest.fixture(scope="session")
def phoneme_results():
    """The results folder of a small phoneme study of sound. Do not change it."""
    return FORMAT_1 / "phonemes"


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask scheduler with two worker processes, all on loopback."""
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **loopback) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def command(capsys):
    """Run the command line in this process: command("tokens", folder).code, .out and .err."""
    from semaphone.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code or 0, out=printed.out, err=printed.err)

    return run


@pytest.fixture(autouse=True)
def _names_for_examples(request, monkeypatch, tmp_path):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(tmp_path)
        example = request.node.dtest
        used = set(re.findall(r"\w+", " ".join(line.source for line in example.examples)))
        example.globs.update(sp=sp, np=np, pd=pd)
        example.globs.update({name: request.getfixturevalue(name) for name in used & EXAMPLE_NAMES})
