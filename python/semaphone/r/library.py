"""Installs the bundled R package into a cache folder. Run as a module, it prints that folder."""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from semaphone.errors import SetupError
from semaphone.io.files import user_cache_folder
from semaphone.r.requirements import find_r, r_environment, require_r_packages
from semaphone.version import r_package_source

_PARTS = ("DESCRIPTION", "LICENSE", "NAMESPACE", "R/*.R", "data/*.rda", "inst/CITATION", "man/*.Rd")


def r_library() -> Path:
    """Return an R library that holds the current code of the package, installing it if need be."""
    source, program = r_package_source(), find_r()
    files = {
        file.relative_to(source): file.read_bytes()
        for part in _PARTS
        for file in sorted(source.glob(part))
    }
    key = hashlib.sha256(repr((str(program), program.stat().st_mtime, files)).encode())
    library = user_cache_folder() / "r" / key.hexdigest()[:16]
    try:
        if not library.is_dir():
            _install(files, program, library)
    except OSError as error:
        raise SetupError(
            f"Semaphone's R package could not be installed in {library.parent} ({error.strerror}). "
            "Set SEMAPHONE_HOME to a folder of your own."
        ) from error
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
        finished = subprocess.run(
            command, capture_output=True, text=True, env=r_environment(), check=False
        )
        if finished.returncode:
            require_r_packages()
            raise SetupError(f"R could not install Semaphone's R package.\n{finished.stderr}")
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
