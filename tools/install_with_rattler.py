"""Install a conda environment file on a machine that has no conda tool."""

import asyncio
import subprocess
import sys
from pathlib import Path

import rattler
import yaml


async def install(file: Path, prefix: Path) -> None:
    """Solve and install the file's conda packages, then its pip section."""
    environment = yaml.safe_load(file.read_text(encoding="utf-8"))
    dependencies = environment["dependencies"]
    records = await rattler.solve(
        [channel for channel in environment["channels"] if channel != "nodefaults"],
        [entry for entry in dependencies if isinstance(entry, str)],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, execute_link_scripts=True, show_progress=False)
    from_pip = [name for entry in dependencies if isinstance(entry, dict) for name in entry["pip"]]
    subprocess.run([prefix / "bin/python", "-m", "pip", "install", "-q", *from_pip], check=True)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2])))
