"""Calls from an R that is not the environment's own."""

import os
import signal
import threading

import pytest

from semaphone.r.exchange import read_message, write_message
from semaphone.r.relay import connect


@pytest.fixture
def ask(tmp_path, monkeypatch):
    # The caller's library holds a package that the environment's R must never load.
    (tmp_path / "library/mgcv").mkdir(parents=True)
    (tmp_path / "library/mgcv/DESCRIPTION").write_text("Package: mgcv\nVersion: 0.0\n")
    monkeypatch.setenv("R_LIBS", str(tmp_path / "library"))
    serve = connect(str(tmp_path / "R"))

    def ask(name, *positional):
        request = {"name": name, "positional": positional, "named": {}, "directory": tmp_path}
        write_message(request | {"released": [], "progress": False}, tmp_path)
        serve(str(tmp_path))
        return read_message(tmp_path)

    return ask


def test_calls_are_answered_in_a_child_that_outlives_mistakes_and_ctrl_c(ask, tmp_path):
    assert ask("r_versions")["value"]["mgcv"].startswith("1.")
    assert ask("read_study", "out")["error"].startswith(str(tmp_path / "out"))
    assert "AttributeError" in ask("no_such_function")["failure"]

    os.mkfifo(tmp_path / "manifest.json")  # Reading it never ends.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        ask("read_study", ".")
    signal.signal(signal.SIGINT, before)
    assert "not a results folder" in ask("read_study", "out")["error"]
