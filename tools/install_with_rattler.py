"""Install a list of conda-forge's packages on a machine that has no conda tool."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(listing: Path, prefix: Path) -> None:
    """Solve for the packages on the file's lines, and bring the prefix to that state."""
    records = await rattler.solve(
        ["conda-forge"],
        listing.read_text(encoding="utf-8").splitlines(),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, execute_link_scripts=True, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2])))
