"""What the R side needs, and what to tell a user who lacks it."""

import email
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from semaphone.errors import SetupError
from semaphone.version import r_package_source

_PART_OF_R = {"methods", "stats", "tools", "utils"}
_LOAD_EACH = (
    "for (name in commandArgs(TRUE)) if (requireNamespace(name, quietly = TRUE)) "
    "writeLines(paste('loaded', name, getNamespaceVersion(name)))"
)
_NAME_VERSIONS = (
    "for (name in c('base', 'mgcv', 'lme4', 'lmerTest', 'performance', 'Matrix')) "
    "cat(packageDescription(name, fields = 'Version'), '')"
)
# The newest rpy2 installs beside an older R, and then fails to start it.
_R_OF_NEWEST_RPY2 = "4.5"
_OLDER_RPY2 = "rpy2==3.6.4 rpy2-rinterface==3.6.3 rpy2-robjects==3.6.3"


def find_r() -> Path:
    """Return the R program: the one beside this Python, else under R_HOME, else on the PATH."""
    folders = [str(Path(sys.executable).parent)]
    if home := os.environ.get("R_HOME"):
        folders.append(str(Path(home, "bin")))
    if program := shutil.which("R", path=os.pathsep.join([*folders, *os.get_exec_path()])):
        return Path(program)
    raise SetupError(
        f"R was not found. Install R {_R_OF_NEWEST_RPY2} or later, and put it on the PATH or set "
        f"R_HOME. {install_advice(_needed('Imports'))} Then run: pip install rpy2"
    )


def require_rpy2() -> None:
    """Raise unless rpy2 is installed."""
    if not importlib.util.find_spec("rpy2"):
        raise SetupError(f"The Python package rpy2 is missing. Run: pip install {fitting_rpy2()}")


def fitting_rpy2() -> str:
    """Return what pip should install to get an rpy2 that works with this machine's R."""
    with suppress(SetupError):
        if _is_older(usable_r_version(), _R_OF_NEWEST_RPY2):
            return _OLDER_RPY2
    return "rpy2"


def r_environment() -> dict[str, str]:
    """Return the environment variables, without those of an R that is calling this Python."""
    return {name: value for name, value in os.environ.items() if name not in ("R_HOME", "R_TESTS")}


def r_packages() -> dict[str, str | None]:
    """Return the version of each R package that is needed; ``None`` if it is old or unloadable."""
    needed = _needed("Imports")
    loaded = _loaded(needed)
    return {
        name: loaded[name] if name in loaded and not _is_older(loaded[name], least) else None
        for name, least in needed.items()
    }


def usable_r_version() -> str:
    """Return R's version, or raise if R is missing, broken or too old."""
    version, least = _loaded(["base"]).get("base"), _needed("Depends")["R"]
    if version is None or _is_older(version, least):
        fault = f"is R {version}" if version else "does not run"
        raise SetupError(f"{find_r()} {fault}. Install R {least} or later.")
    return version


@cache
def r_stamp() -> bytes:
    """Return what changes when R or a package that fits models does. It loads none of them."""
    with suppress(SetupError):
        return _run_r(_NAME_VERSIONS)
    return b""


def require_r_packages() -> None:
    """Raise unless R has every package. This takes seconds, so it serves to explain a failure."""
    usable_r_version()
    if missing := _missing_packages():
        raise SetupError(f"{find_r()} lacks {', '.join(missing)}. {install_advice(missing)}")


@cache  # A study asks once for each pair.
def _missing_packages() -> list[str]:
    return [name for name, version in r_packages().items() if version is None]


def install_advice(packages: Iterable[str]) -> str:
    """Return the sentence that says how to install these R packages."""
    names = ", ".join(f'"{name}"' for name in packages)
    return f"In R, run install.packages(c({names}))."


def _needed(field: str) -> dict[str, str]:
    """Return the packages in a field of DESCRIPTION, each with its lowest version or nothing."""
    description = email.message_from_bytes((r_package_source() / "DESCRIPTION").read_bytes())
    entries = re.findall(r"([\w.]+)(?:\s*\(>= (\S+)\))?", description[field])
    return {name: least for name, least in entries if name not in _PART_OF_R}


def _loaded(packages: Iterable[str]) -> dict[str, str]:
    printed = _run_r(_LOAD_EACH, *packages).decode("latin-1")
    return dict(re.findall(r"^loaded (\S+) (\S+)", printed, re.MULTILINE))


def _run_r(code: str, *arguments: str) -> bytes:
    command = [str(find_r()), "--no-echo", "--no-restore", "--no-init-file", "-e", code]
    return subprocess.run(
        [*command, "--args", *arguments], capture_output=True, env=r_environment(), check=False
    ).stdout


def _is_older(version: str, least: str) -> bool:
    have, need = ([int(part) for part in re.findall(r"\d+", text)] for text in (version, least))
    return have < need
