"""False positives and power of `contrast_test` on real speech, beside the paper's AIC rule.

The AIC rule finds a difference when the model with a difference surface is lower by more than 2.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from fake_pairs import BUMP_DB, NO_DIFFERENCE, Sample, draw_samples, frequent_words, planted_bump
from harness import shared

import semaphone as sp
from semaphone.execution.executor import parallel_map


def table_row(name: str, scenario: Callable, words: list[Sample], given: argparse.Namespace) -> str:
    outcomes, aic_rule = [], []
    for run, sample in enumerate(draw_samples(scenario, words, given.runs, given.seed)):
        form, tokens = sample.form, sample.tokens
        test = sp.contrast_test(form, tokens, "group", seed=run, n_draws=999, **sample.options)
        outcomes.append([test.p_value, test.p_region, test.p_unadjusted])
        if run < given.gam_runs:
            aic_rule.append(sp.difference_gam(form, tokens, "group").delta_aic > 2)
    rates = [f"{rate:.1%}" for rate in (np.array(outcomes) <= 0.05).mean(axis=0)]
    return f"| {name} | {' | '.join(rates)} | {sum(aic_rule)} of {len(aic_rule)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, help="by default, LibriSpeech in ../shared")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--gam-runs", type=int, default=40, help="how many also get the GAMs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    words = frequent_words(given.corpus or shared("data/librispeech"))
    scenarios = NO_DIFFERENCE | {f"power: {BUMP_DB} dB bump, 80 tokens": planted_bump}
    with sp.show_progress():
        rows = parallel_map(
            lambda named: table_row(*named, words, given),
            list(scenarios.items()),
            label="Scenarios",
            jobs=given.jobs,
            processes=True,
        )
    print("| labels | test | region | plain permutation | AIC rule |\n|---|---|---|---|---|")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
