"""The size of a report, and the time to draw it, find it in the cache and open it in Chromium.

The 35 and 200 pairs are copies of four from LibriSpeech, each drawn anew.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
from browser import chromium, find_chromium
from harness import shared, show_skipped, show_time, timed

import semaphone as sp
from semaphone.results.folder import results_folder

PAIRS = ["for,four", "hear,here", "knew,new", "their,there"]


def with_pairs(study: sp.Study, count: int) -> sp.Study:
    sources = study.pairs["pair"].tolist()
    names = {f"{sources[n % len(sources)]} {n}": sources[n % len(sources)] for n in range(count)}
    tables = {
        name: pd.concat(
            [table[table["pair"] == source].assign(pair=new) for new, source in names.items()],
            ignore_index=True,
        )
        for name, table in study.tables.items()
        if "pair" in table
    }
    return replace(study, tables=study.tables | tables)


def measure(study: sp.Study, output: Path) -> None:
    job = f"Report of {len(study.pairs)} pairs"
    with results_folder(output, study.kind) as folder:
        write = partial(sp.write_report, folder.save(study), folder.staging)
        seconds, page = timed(write, 1)
        show_time(f"{job}, {page.stat().st_size / 1e6:.1f} MB: drawing", seconds)
        show_time(f"{job}: from the cache", timed(write, 1)[0])
    if not find_chromium():
        show_skipped(f"{job}: opening", "needs Chromium")
        return
    with chromium() as browser:
        address = (output / "report.html").as_uri()
        show_time(f"{job}: opening", timed(lambda: browser.new_page().goto(address), 2)[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        corpus, folder = shared("data/librispeech"), Path(scratch)
        few = sp.homophone_study(corpus, folder / "few", pairs=PAIRS, report=False)
        for count in (35, 200):
            measure(with_pairs(few, count), folder / str(count))
