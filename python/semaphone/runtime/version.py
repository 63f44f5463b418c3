"""The version, which the Python and R packages share."""

import re
from pathlib import Path


def r_package_source() -> Path:
    """Return the folder with the R package: inside an installed wheel, or the checkout's root."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / "r_package"
    return bundled if bundled.is_dir() else package.parents[1]


def version() -> str:
    """Return Semaphone's version, as ``DESCRIPTION`` states it."""
    description = (r_package_source() / "DESCRIPTION").read_text(encoding="utf-8")
    return str(re.findall(r"^Version: (\S+)", description, flags=re.MULTILINE)[0])
