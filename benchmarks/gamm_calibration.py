"""How often the GAMMs' simultaneous bands exclude zero on fake pairs made from real speech.

For spectrograms, a second column says how often the paper's model has a delta AIC above 2.
"""

import argparse
import warnings
from pathlib import Path

from fake_pairs import NO_DIFFERENCE, Sample, draw_samples, frequent_words, planted_bump
from harness import markdown_row, shared

import semaphone as sp

PAPER_RUNS = 10


def gamm_rejects(sample: Sample) -> bool:
    gamm = sp.form_gamm(sample.described, sample.tokens, "group", **sample.options)
    return bool(gamm.terms["p_value"][0] <= 0.05)


def paper_rejects(sample: Sample) -> bool:
    return sp.difference_gam(sample.form, sample.tokens, "group").delta_aic > 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, help="by default, LibriSpeech in ../shared")
    parser.add_argument("--form", default="spectrogram")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore", sp.SemaphoneWarning)
    words = frequent_words(given.corpus or shared("data/librispeech"), form=given.form)
    scenarios = NO_DIFFERENCE | {"power: a bump, 80 tokens": planted_bump}
    for number, (name, scenario) in enumerate(scenarios.items()):
        samples = list(draw_samples(scenario, words, given.runs, 100 * given.seed + number))
        columns = [[gamm_rejects(x) for x in samples]]
        if given.form == "spectrogram":
            columns.append([paper_rejects(x) for x in samples[:PAPER_RUNS]])
        print(markdown_row([name, *(f"{sum(x)} of {len(x)}" for x in columns)]), flush=True)


if __name__ == "__main__":
    main()
