"""How often a phoneme study claims anything about a brain in which no feature is encoded.

Each simulation has a story of its own, a response to its loudness, and 1/f noise. It goes through
the whole study, from the BIDS folder to the sentences. Give a number to run fewer than 100.
"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd

import semaphone as sp
from semaphone.report.phonemes.findings import phoneme_findings

SMALL = {"step_ms": 50, "window_ms": (-100, 300), "n_splits": 2, "n_bands": 4}
# The listeners, and whether the study gets the sounds. They take turns.
DESIGNS = [(8, True), (6, False), (1, True), (1, False)]
MOST_SHARE = 0.08


def claims(study: sp.Study) -> list[str]:
    """Return whatever a reader of the report or the tables could take for a finding."""

    def of_brain(name: str) -> pd.DataFrame:
        return study.tables[name][study.tables[name]["signal"].str.contains("brain")]

    found = [
        f"{r.analysis} {r.series}" for r in of_brain("decoding").itertuples() if r.q_value <= 0.05
    ]
    found += of_brain("comparisons")["measure"].tolist()
    found += [name for name in ("shares", "overlap") if len(of_brain(name))]
    found += ["a bar under a curve"] * bool(of_brain("curves")["significant"].any())
    found += ["a cluster in a matrix"] * bool(study.brain_generalization_clusters.any())
    found += [
        name for name in ("structure", "sequences", "sensor_clusters") if name in study.tables
    ]
    about_brain = (text for text in phoneme_findings(study) if "brain" in text)
    harmless = ("no phonetic feature.", "cannot be held constant.")
    return found + [text for text in about_brain if not text.endswith(harmless)]


def simulate(seed: int, n_listeners: int, sounds: bool) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        size = {"n_listeners": n_listeners, "n_channels": 4, "n_words": 460, "rate": 20}
        root = sp.simulate_recordings(Path(folder, "bids"), code="none", seed=seed, **size)
        if not sounds:
            shutil.rmtree(root / "stimuli")
        options = SMALL | {"n_permutations": 199, "seed": seed, "report": False, "jobs": 1}
        return claims(sp.phoneme_study(None, Path(folder, "out"), recordings=root, **options))


def main(count: int = 100) -> None:
    runs, wrong = Counter(), Counter()
    for seed in range(count):
        design = DESIGNS[seed % len(DESIGNS)]
        runs[design] += 1
        if found := simulate(seed, *design):
            wrong[design] += 1
            print(f"seed {seed}, {design}: {'; '.join(found)}", flush=True)
    for (n_listeners, sounds), total in runs.items():
        design = f"{n_listeners} listener(s), {'with' if sounds else 'without'} the sounds"
        print(f"{design}: {wrong[n_listeners, sounds]} of {total}")
    print(f"Reports with any claim about the brain: {wrong.total()} of {count}")
    sys.exit(wrong.total() > MOST_SHARE * count)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
