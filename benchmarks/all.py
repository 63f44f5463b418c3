"""Run the benchmarks, each in its own process, and print their ratios, peak memory and growth.

Every script in this folder is one, apart from the helper modules. Those that measure error rates or
power rather than speed run only when named.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import HEADERS, ROWS_FILE_VARIABLE, SKIPPED, duration, markdown_row

HELPERS = {"all", "fake_pairs", "harness", "peers", "real_speech", "r_half"}
HELPERS |= {"shifted_edges", "synthetic_vowels"}
HELPERS |= {"browser", "width_cases", "width_inputs"}
ONLY_WHEN_NAMED = ("calibration", "nulls", "sensitivity")  # The ends of their names.


def run(script: Path, rows_file: Path) -> str:
    """Run one benchmark, with its output going straight to ours, and say how it ended."""
    environment = os.environ | {ROWS_FILE_VARIABLE: str(rows_file)}
    status = subprocess.run([sys.executable, "-u", script], env=environment).returncode
    return {0: "done", SKIPPED: "skipped"}.get(status, f"FAILED with status {status}")


def print_table(title: str, header: tuple[str, ...], rows: list[list[str]]) -> None:
    if rows:
        lines = map(markdown_row, [header, ["---"] * len(header), *rows])
        print(f"\n## {title}\n", *lines, sep="\n")


def main(folder: Path = Path(__file__).parent) -> int:
    known = [script.stem for script in sorted(folder.glob("*.py")) if script.stem not in HELPERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    names = parser.parse_args().names or [x for x in known if not x.endswith(ONLY_WHEN_NAMED)]
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(known)}")

    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        (rows_file := Path(scratch, "rows.jsonl")).touch()
        for name in names:
            print(f"\n== {name}", flush=True)
            started = time.perf_counter()
            outcome = run(folder / f"{name}.py", rows_file)
            outcomes.append([name, outcome, duration(time.perf_counter() - started)])
            print(f"== {name}: {outcome}", flush=True)
        rows = [json.loads(line) for line in rows_file.read_text(encoding="utf-8").splitlines()]

    for title, header in HEADERS.items():
        print_table(title, header, [cells for table, cells in rows if table == title])
    print_table("Benchmarks", ("Script", "Outcome", "Time"), outcomes)
    return int(any(outcome.startswith("FAILED") for _, outcome, _ in outcomes))


if __name__ == "__main__":
    sys.exit(main())
