"""Time and memory from one and ten million aligned words to a study's sampled tokens.

The corpus is like television: recordings of 2,000 words with phone tiers, and words at their
English frequencies. A million words are written, and the larger corpus links to them ten times.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import wordfreq
from harness import measured, show_growth, show_memory

import semaphone as sp

SIZES = (1_000_000, 10_000_000)
WORDS_PER_FILE = 2000
LIMIT_GB = 4

READ = "import sys, semaphone as sp; print(len(sp.read_corpus(sys.argv[1])))"
SAMPLE = """
import sys
from pathlib import Path
import semaphone as sp
from semaphone.execution.cache import stage_cache
from semaphone.studies.comparison.homophone_tokens import choose_homophones
from semaphone.studies.comparison.method import Method

with stage_cache(Path(sys.argv[2])):
    loaded = sp.load_corpus(sys.argv[1])
    tokens = choose_homophones(loaded, "", [], sp.HomophoneOptions(), Method())[0]
    loaded.phones_of(tokens)
print(sorted(tokens["token_id"]))
"""


def write_originals(folder: Path) -> list[Path]:
    """Write a million words as TextGrids that share their times, and one silent recording."""
    phones, words, reached = [], [], 10
    for number in range(WORDS_PER_FILE):
        start = reached
        phones += [
            (reached / 100, (reached := reached + 8) / 100, "%s") for _ in range(3 + number % 2)
        ]
        words.append((start / 100, reached / 100, "%s"))
        reached += 20 * (number % 7 == 0)
    sp.write_textgrid(folder / "blank.txt", {"words": words, "phones": phones}, reached / 100)
    soundfile.write(folder / "silence.wav", np.zeros(160 * reached), 16000)
    blank, dictionary = (folder / "blank.txt").read_text(), sp.load_dictionary()
    common = {w: dictionary[w][0] * 4 for w in wordfreq.top_n_list("en", 30_000) if w in dictionary}
    vocabulary = [word for word in common if word not in ("sp", "sil", "pau", "epi", "ns")]
    weights = np.array([wordfreq.word_frequency(word, "en") for word in vocabulary])
    shape = (SIZES[0] // WORDS_PER_FILE, WORDS_PER_FILE)
    drawn = np.random.default_rng(0).choice(len(vocabulary), shape, p=weights / weights.sum())
    for number, row in enumerate(drawn):
        said = [vocabulary[index] for index in row]
        heard = [phone for at, word in enumerate(said) for phone in common[word][: 3 + at % 2]]
        (folder / f"{number}.TextGrid").write_text(blank % (*said, *heard))
    return [folder / f"{number}.TextGrid" for number in range(len(drawn))]


def link_corpus(originals: list[Path], folder: Path, words: int) -> Path:
    for number in range(words // WORDS_PER_FILE):
        path = folder / f"channel{number % 40:02}" / f"2016-{number:04}_evening_news.TextGrid"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(original := originals[number % len(originals)])
        path.with_suffix(".wav").hardlink_to(original.with_name("silence.wav"))
    return folder


def python(job: str, *arguments: object) -> tuple[float, str]:
    """Run a fresh interpreter, show its memory, and return its seconds and what it printed."""
    command = [sys.executable, *map(str, arguments)]
    seconds, peak_gb, printed = measured(lambda: subprocess.check_output(command, text=True))
    show_memory(job, seconds, peak_gb, LIMIT_GB)
    return seconds, printed


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        originals, seconds = write_originals(scratch), []
        for size in SIZES:
            corpus = link_corpus(originals, scratch / str(size), size)
            read_s, printed = python(f"read_corpus, {size:,} words", "-c", READ, corpus)
            assert int(printed) == size
            seconds.append(read_s)
        show_growth("read_corpus, words", SIZES, (seconds[0], seconds[1]), 11)

        table, cache, words = scratch / "tokens.parquet", scratch / "cache", f"{SIZES[1]:,} words"
        python(
            f"semaphone tokens to Parquet, {words}",
            "-m",
            "semaphone",
            "tokens",
            corpus,
            "-o",
            table,
        )
        _, sample = python(f"Homophones' tokens and phones, {words}", "-c", SAMPLE, corpus, cache)
        _, again = python("The same from the cache", "-c", SAMPLE, corpus, cache)
        _, from_table = python("The same tokens from the Parquet table", "-c", SAMPLE, table, cache)
        assert sample == again == from_table


if __name__ == "__main__":
    main()
