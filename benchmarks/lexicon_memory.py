"""Time and peak memory of a lexicon of 100,000 words with 300 dimensions.

    ./run python benchmarks/lexicon_memory.py [--full]

All words are fitted and compete. Words are measured in blocks of fixed size, so a few thousand of
them show the memory; --full measures all.
"""

import sys
from collections.abc import Callable

import numpy as np
from harness import Result, measured, show_memory

import semaphone as sp

WORDS, LIMIT_GB = 100_000, 4


def shown(job: str, work: Callable[[], Result]) -> Result:
    seconds, peak_gb, result = measured(work)
    show_memory(f"lexicon of {WORDS:,} words: {job}", seconds, peak_gb, LIMIT_GB)
    return result


if __name__ == "__main__":
    some = WORDS if "--full" in sys.argv else 4000
    dictionary = sp.load_dictionary()
    words = np.random.default_rng(0).permutation(list(dictionary))[:WORDS].tolist()
    forms = [list(map(sp.bare_phone, dictionary[word][0])) for word in words]
    S = sp.simulate_meanings(words, 300)
    lexicon = shown("fitting", lambda: sp.fit_lexicon(forms, S, words=words))
    S_hat = lexicon.ldl.comprehend(lexicon.C)
    shown(f"accuracy of {some:,}", lambda: sp.target_accuracy(S_hat[:some], S, forms=forms))
    shown(f"semantic measures of {some:,}", lambda: sp.semantic_measures(S_hat[:some], S))
    shown(f"production of {some:,}", lambda: sp.produce_forms(lexicon, S[:some]))
