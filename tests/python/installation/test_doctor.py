import shutil
import sys

import huggingface_hub
import pandas as pd
import pytest

import semaphone as sp
from semaphone.installation import checks
from semaphone.installation.model import describe_model
from semaphone.r import library, requirements


@pytest.fixture
def here(monkeypatch):
    """Spare these tests the loading of the language model."""
    monkeypatch.setattr(checks, "describe_model", lambda model: "here")


@pytest.fixture
def use_r(monkeypatch, tmp_path):
    """Stand in for R with a program that reports these versions and installs nothing."""

    def use(**versions):
        lines = [f"echo loaded {name} {version}" for name, version in versions.items()]
        program = tmp_path / "R"
        program.write_text("\n".join(["#!/bin/sh", *lines, 'test "$1" != CMD']))
        program.chmod(0o755)
        monkeypatch.setattr(requirements, "find_r", lambda: program)
        monkeypatch.setattr(library, "find_r", lambda: program)
        monkeypatch.setenv("SEMAPHONE_HOME", str(tmp_path))
        requirements._missing_packages.cache_clear()

    yield use
    requirements._missing_packages.cache_clear()


def all_packages(**changes):
    versions = dict.fromkeys(requirements._needed("Imports"), "9.0") | {"base": "4.5.1"} | changes
    return {name: version for name, version in versions.items() if version}


def test_missing_extras_are_named_and_do_not_fail(command, monkeypatch, here, use_r, tmp_path):
    use_r(**all_packages())
    monkeypatch.setattr(checks, "r_versions", dict)
    monkeypatch.setitem(sys.modules, "mne", None)
    monkeypatch.setitem(sys.modules, "mne_bids", None)
    monkeypatch.setattr(checks, "find_program", lambda name: None)
    done = command("doctor", "-o", tmp_path / "found.csv")
    assert done.code == 0
    assert "MNE: Run: pip install mne" in done.out
    assert "apt install ffmpeg" in done.out
    found = pd.read_csv(tmp_path / "found.csv")
    assert found.loc[~found["ok"], "component"].tolist() == ["ffmpeg", "MNE", "MNE-BIDS"]


def test_without_r_the_doctor_fails_and_lists_every_package(command, monkeypatch, here):
    monkeypatch.setattr(shutil, "which", lambda *names, **options: None)
    done = command("doctor", "--device", "no-such-device")
    assert done.code == 1
    assert 'install.packages(c("arrow", "generics", "ggplot2", "jsonlite", "lme4"' in done.out
    assert '"stats"' not in done.out
    assert "device: The device 'no-such-device' cannot be used" in done.out


def test_only_the_r_packages_that_are_missing_or_old_are_named(command, here, use_r):
    use_r(**all_packages(lmerTest=None, ggplot2="3.3.6"))
    advice = 'install.packages(c("ggplot2", "lmerTest"))'
    done = command("doctor")
    assert (done.code, done.out.count(advice)) == (1, 1)
    with pytest.raises(sp.SetupError) as raised:
        library.r_library()
    assert advice in str(raised.value)


def test_an_older_r_is_told_of_an_rpy2_that_can_start_it(monkeypatch, use_r):
    monkeypatch.setitem(sys.modules, "rpy2", None)
    use_r(base="4.4.3")
    with pytest.raises(sp.SetupError, match=r"pip install .*rpy2-rinterface==3\.6\.3"):
        requirements.require_rpy2()
    use_r(base="4.10.0")
    with pytest.raises(sp.SetupError, match=r"pip install rpy2$"):
        requirements.require_rpy2()
    use_r(base="3.6.3")
    with pytest.raises(sp.SetupError, match=r"is R 3\.6\.3\. Install R 4\.1"):
        requirements.usable_r_version()


def test_a_package_that_is_there_but_does_not_load_is_named(monkeypatch, tmp_path):
    (tmp_path / "broken.py").write_text("raise OSError('libsndfile is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(checks, "MODULES", ("numpy", "broken"))
    with pytest.raises(sp.SetupError, match=r"^broken does not load \(libsndfile is missing"):
        checks._describe_packages()


def test_a_model_that_cannot_be_had_names_the_option(monkeypatch, tmp_path):
    def refuse(address, timeout):
        raise TimeoutError

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)
    for model in ("absent/model", tmp_path, tmp_path / "absent"):
        with pytest.raises(sp.SetupError, match="--model FOLDER"):
            describe_model(model)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda address, timeout: None)
    assert describe_model("absent/model") == "absent/model; the first study will download it"
