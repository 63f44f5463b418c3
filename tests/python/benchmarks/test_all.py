import os
import subprocess
import sys
from pathlib import Path

import all as all_benchmarks
import harness
import pytest

SCRIPTS = {
    "a_broken": "show_ratio('early', 1, 'peer', 4, 5); raise RuntimeError",
    "b_needs_data": "shared('no such data')",
    "c_fine": "show_growth('tokens', (10, 100), (1, 9), 11); show_memory('fit', 2, 1.5, 4)",
    "calibration": "show_time('unasked', 1)",
}


def test_the_tables_survive_a_failure_and_name_what_was_skipped(tmp_path, monkeypatch, capfd):
    for name, code in SCRIPTS.items():
        (tmp_path / f"{name}.py").write_text(f"from harness import *\n{code}")
    monkeypatch.setenv("PYTHONPATH", str(Path(harness.__file__).parent), prepend=os.pathsep)
    monkeypatch.setattr(sys, "argv", ["all.py"])
    assert all_benchmarks.main(tmp_path) == 1
    tables = capfd.readouterr().out.partition("## Ratios")[2]
    assert "| early | 1 s | peer | 4 s | 4.0x | 5x (missed) |" in tables
    assert "| tokens | 10 to 100 | 1 s | 9 s | 9.0x | 11x |" in tables
    assert "| fit | 2 s | 1.50 GB | 4 GB |" in tables
    assert "| b_needs_data | needs ../shared/no such data |" in tables
    assert "| a_broken | FAILED with status 1 |" in tables
    assert "unasked" not in tables


@pytest.mark.slow
def test_peak_memory_counts_children_and_shared_pages_once():
    held = "import os, time; held = b'x' * 300_000_000; os.fork(); os.fork(); time.sleep(2)"
    watch = (
        "import harness, subprocess, sys;"
        f"print(harness.measured(lambda: subprocess.run([sys.executable, '-c', {held!r}]))[1])"
    )
    peak_gb = subprocess.check_output(
        [sys.executable, "-c", watch], cwd=Path(harness.__file__).parent
    )
    assert 0.28 < float(peak_gb) < (0.5 if sys.platform == "linux" else 1.5)
