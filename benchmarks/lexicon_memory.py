"""Time and peak memory of a lexicon of 100,000 words with 300 dimensions.

    ./run python benchmarks/lexicon_memory.py [--full]

All words are fitted and compete. Words are measured in blocks of fixed size, so a tenth of them
shows the memory, and a tenth of the time; --full measures all.
"""

import resource
import sys
from collections.abc import Callable

import numpy as np
from harness import Result, timed

import semaphone as sp

LIMIT_GB = 4


def measured(job: str, work: Callable[[], Result]) -> Result:
    seconds, result = timed(work, 1)
    unit = 1 if sys.platform == "darwin" else 1024
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    verdict = "" if peak_gb <= LIMIT_GB else " (missed)"
    print(f"| {job} | {seconds:.3g} s | {peak_gb:.2f} GB | {LIMIT_GB} GB{verdict} |", flush=True)
    return result


if __name__ == "__main__":
    count = 100_000
    some = count if "--full" in sys.argv else count // 10
    dictionary = sp.load_dictionary()
    words = np.random.default_rng(0).permutation(list(dictionary))[:count].tolist()
    forms = [list(map(sp.bare_phone, dictionary[word][0])) for word in words]
    S = sp.simulate_meanings(words, 300)
    lexicon = measured(f"fit {count:,} words", lambda: sp.fit_lexicon(forms, S, words=words))
    S_hat = lexicon.ldl.comprehend(lexicon.C)
    measured(f"accuracy of {some:,}", lambda: sp.target_accuracy(S_hat[:some], S, forms=forms))
    measured(f"semantic measures of {some:,}", lambda: sp.semantic_measures(S_hat[:some], S))
    measured(f"production of {some:,}", lambda: sp.produce_forms(lexicon, S[:some]))
    print(lexicon)
