"""Installs the bundled R package into a cache folder. Run as a module, it prints that folder."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from semaphone.runtime.errors import SetupError
from semaphone.runtime.version import r_package_source

_PARTS = ("DESCRIPTION", "LICENSE", "NAMESPACE", "R/*.R", "man/*.Rd")
INSTALL_HINT = (
    "Start Semaphone with ./run, which sets up everything. Or install R 4.1 or later; in R, run "
    'install.packages(c("arrow", "ggplot2", "jsonlite", "lme4", "lmerTest", "mgcv", '
    '"processx", "reticulate", "withr")); and then run: pip install rpy2'
)


def find_r() -> Path:
    """Return the R program: the one beside this Python, else under R_HOME, else on the PATH."""
    folders = [str(Path(sys.executable).parent)]
    if home := os.environ.get("R_HOME"):
        folders.append(str(Path(home, "bin")))
    if program := shutil.which("R", path=os.pathsep.join([*folders, *os.get_exec_path()])):
        return Path(program)
    raise SetupError(f"R was not found. {INSTALL_HINT}")


def r_library() -> Path:
    """Return an R library that holds the current code of the package, installing it if need be."""
    source, program = r_package_source(), find_r()
    files = {
        file.relative_to(source): file.read_bytes()
        for part in _PARTS
        for file in sorted(source.glob(part))
    }
    key = hashlib.sha256(repr((str(program), program.stat().st_mtime, files)).encode())
    home = os.environ.get("SEMAPHONE_HOME") or platformdirs.user_cache_dir("semaphone")
    library = Path(home, "r", key.hexdigest()[:16])
    if not library.is_dir():
        _install(files, program, library)
    return library


def _install(files: dict[Path, bytes], program: Path, library: Path) -> None:
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        package, built = Path(scratch, "semaphone"), Path(scratch, "library")
        for name, content in files.items():
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_bytes(content)
        built.mkdir()
        command = [str(program), "CMD", "INSTALL", "--no-test-load", "-l", str(built), str(package)]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode:
            raise SetupError(
                f"R could not install Semaphone's R package. {INSTALL_HINT}\n{finished.stderr}"
            )
        try:
            built.rename(library)
        except OSError:
            if not library.is_dir():  # Otherwise another process got there first.
                raise


if __name__ == "__main__":
    try:
        print(r_library())
    except SetupError as error:
        sys.exit(str(error))
