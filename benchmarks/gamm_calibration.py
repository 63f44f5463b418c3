"""How often the GAMMs' simultaneous bands exclude zero on fake pairs made from real speech."""

import argparse
import warnings
from pathlib import Path

from fake_pairs import NO_DIFFERENCE, draw_samples, frequent_words, planted_bump
from harness import markdown_row, shared

import semaphone as sp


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
        found = sum(
            sp.form_gamm(x.described, x.tokens, "group", **x.options).terms["p_value"][0] <= 0.05
            for x in draw_samples(scenario, words, given.runs, 100 * given.seed + number)
        )
        print(markdown_row([name, f"{found} of {given.runs}"]), flush=True)


if __name__ == "__main__":
    main()
