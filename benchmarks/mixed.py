"""Backward selection among eleven fixed and five random terms, beside lmerTest's step()."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from harness import show_ratio, timed
from r_half import run_r_half

import semaphone as sp

NOISE = [f"x{number}" for number in range(6)]
FORMULA = (
    f"log_duration ~ affix + rate + following + l1norm + density + {' + '.join(NOISE)}"
    " + (1 + affix | speaker) + (1 | list) + (1 | gender) + (1 | age) + (1 | location)"
)


def compare(rows: int) -> None:
    rng = np.random.default_rng(0)
    table = sp.simulate_durations(rows, speakers=40)
    table[NOISE] = rng.normal(size=(rows, len(NOISE)))
    speaker = table["speaker"].factorize()[0]
    table = table.assign(gender=speaker % 2, location=speaker % 3, age=speaker % 13)
    full = sp.mixed_model(FORMULA, table.assign(list=rng.integers(12, size=rows)))
    ours_s, selection = timed(lambda: sp.select_model(full), repeats=2)

    with tempfile.TemporaryDirectory() as folder:
        full.save(saved := Path(folder, "full.rds"))
        peer = run_r_half(__file__, saved)
    assert selection.model.formula == peer["formula"]
    job = f"backward selection, {rows:,} rows"
    show_ratio(f"{job}, from Python", ours_s, "lmerTest::step", peer["seconds"], 2)
    show_ratio(f"{job}, from R", peer["console"], "lmerTest::step", peer["seconds"], 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sp.SemaphoneWarning)  # The full model is singular by design.
    compare(650)
    compare(5000)
