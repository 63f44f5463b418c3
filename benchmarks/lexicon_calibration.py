"""How often a lexicon study credits a measure for a response that no measure affects.

Two lexicons of 500 English words are fitted once: one exact, and one frequency-informed with few
dimensions. Each run draws 80 of their words and six speakers, and the study's own code decides.
"""

import argparse
import tempfile
import warnings

import numpy as np
import pandas as pd
from harness import shared
from wordfreq import word_frequency

import semaphone as sp
from semaphone.studies.lexicon.effects import estimate_effects, measured_tokens
from semaphone.studies.lexicon.options import ResponseOptions, WordOptions
from semaphone.studies.lexicon.responses import read_responses
from semaphone.studies.lexicon.words import read_words

LEXICONS = ({"dimensions": 600}, {"dimensions": 150, "use_frequency": True})
WORDS, SPEAKERS = 80, 6


def draw(
    measures: pd.DataFrame, kind: str, effect: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Return tokens whose response ``y`` follows length, frequency, word and speaker."""
    words = measures.sample(WORDS, random_state=rng)
    length, frequency = words["word_length"].to_numpy(), np.log10(words["frequency"].to_numpy())
    shape = [0.1 * length, 0.55 * np.log(length), np.log(1 + 0.3 * length)][rng.integers(3)]
    by_word = shape - 0.08 * frequency + rng.normal(0, rng.choice([0.02, 0.05, 0.1]), WORDS)
    by_word += effect * words["nnc"].to_numpy() / measures["nnc"].std()
    slopes = rng.normal(0, 0.01, (SPEAKERS, 1)) * (length - length.mean())
    values = by_word - by_word.mean() + rng.normal(0, 0.15, (SPEAKERS, 1)) + slopes
    if kind == "accuracy":
        y = rng.logistic(1 - 3 * values) > 0
    else:
        y = np.exp(values + rng.gamma(4, 0.06, values.shape))
    tokens = {
        "word": np.tile(words["word"], SPEAKERS),
        "speaker": np.arange(SPEAKERS).repeat(WORDS),
    }
    tokens = pd.DataFrame(tokens).assign(y=y.ravel()).sample(frac=0.8, random_state=rng)
    return tokens.groupby("word", as_index=False)["y"].mean() if kind == "means" else tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--kind", choices=["times", "accuracy", "means"], default="times")
    parser.add_argument("--effect", type=float, default=0, help="of nnc per SD, to see the power")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore", sp.SemaphoneWarning)
    table = sp.read_table(shared("data/ldl/english_8000.csv"), text=["word", "form"])[::16]
    table = table.assign(frequency=[1e9 * word_frequency(word, "en") for word in table["word"]])
    words, lexicons = read_words(table, WordOptions())[0], []
    for options in LEXICONS:
        with tempfile.TemporaryDirectory() as folder:
            lexicons.append(sp.lexicon_study(table, folder, report=False, **options).measures)
    rng, found, tests = np.random.default_rng(given.seed), [], []
    affixes, of_affix = np.random.default_rng([given.seed, 1]), []
    for run in range(given.runs):
        measures = lexicons[run % len(lexicons)]
        tokens = draw(measures, given.kind, given.effect, rng)
        # The affix goes with length, and has no effect of its own either.
        lengths = measures.set_index("word")["word_length"]
        is_plural = lengths + affixes.normal(0, 2, len(lengths)) > 7
        tokens["affix"] = np.where(is_plural[tokens["word"]], "PL", "")
        transform = None if given.kind == "accuracy" else "log"
        options = ResponseOptions(tokens=tokens, response="y", transform=transform)
        responses = read_responses(options, words, table)
        effects = estimate_effects(responses, measured_tokens(responses, measures), ())
        found.append((effects.tested["q_value"] < 0.05).any())
        tests += effects.tested["p_value"].tolist()
        of_affix += [] if effects.affix is None else [effects.affix["p_value"][0] < 0.05]
    print(
        f"{given.kind}: a finding in {sum(found)} of {given.runs} runs ({np.mean(found):.1%}); "
        f"{np.mean(np.array(tests) < 0.05):.1%} of {len(tests):,} single tests have p < 0.05, "
        f"as do {sum(of_affix)} of {len(of_affix)} tests of the affix"
    )


if __name__ == "__main__":
    main()
