import ast
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

import semaphone as sp
from semaphone.installation.checks import DISTRIBUTIONS, MODULES
from semaphone.r import requirements
from semaphone.r.library import r_library

ROOT = Path(__file__).resolve().parents[3]
SOURCE = ROOT / "python" / "semaphone"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def names(specifiers):
    return {re.match(r"[\w-]+", specifier)[0] for specifier in specifiers}


def distributions(modules):
    return {DISTRIBUTIONS.get(module, module.replace("_", "-")) for module in modules}


def files_under(folder):
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {file for file in files if "__pycache__" not in file.parts}


@pytest.mark.slow
def test_the_dependencies_are_what_the_code_imports_and_the_doctor_tries():
    imported = set()
    for file in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    imported = distributions(imported - sys.stdlib_module_names - {"semaphone"})
    required = names(PROJECT["dependencies"])
    extras = names(name for extra in PROJECT["optional-dependencies"].values() for name in extra)
    assert imported - extras == required - {"openpyxl"}  # pandas imports that.
    assert distributions(MODULES) == required


def test_the_install_guide_lists_the_r_packages():
    guide = " ".join((ROOT / "docs/install.md").read_text("utf-8").split())
    advice = requirements.install_advice(requirements._needed("Imports"))
    assert re.search(r"install\.packages.*\)", advice)[0] in guide


def test_the_citation_and_the_changelog_have_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == sp.__version__
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert re.search(r"^## (\d\S+)", changelog, re.MULTILINE)[1] == sp.__version__


@pytest.mark.slow
def test_the_wheel_holds_both_packages_and_runs_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--retries", "1"]
    done = subprocess.run([*pip, "--target", site, ROOT], capture_output=True, text=True)
    if "No matching distribution found for hatchling" in done.stderr:
        pytest.skip("pip cannot fetch the build backend")
    assert done.returncode == 0, done.stderr
    assert files_under(SOURCE) <= files_under(site / "semaphone")

    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": str(site), "R_LIBS": ""}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).strip()

    assert run(site / "bin/semaphone", "--version") == sp.__version__
    assert run("-c", "import semaphone; print(semaphone.__file__)").startswith(str(site))
    # The library is named after the R package's content, so the wheel's is the checkout's.
    assert run("-m", "semaphone.r.library") == str(r_library())
