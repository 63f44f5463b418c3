"""Running the half of a benchmark that is written in R."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from semaphone.r.requirements import find_r


def run_r_half(benchmark: str, *arguments: str | Path) -> Any:
    """Run the .R file beside a benchmark on one thread, as a worker has, and read its JSON."""
    script = Path(benchmark).with_suffix(".R")
    printed = subprocess.check_output(
        [find_r(), "--no-echo", "--no-restore", f"--file={script}", "--args", *arguments],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    return json.loads(printed)
