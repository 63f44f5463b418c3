"""Reading TextGrids into the token table, beside merely opening them with praatio."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from harness import show_growth, show_ratio, timed
from praatio import textgrid

import semaphone as sp
from semaphone.corpus.labels import Kind, describe_label

FILES = 10_000
WORDS_PER_FILE = 25
DURATION_S = 12


def make_corpus(folder: Path, files: int) -> None:
    """Write utterances of dictionary words with their phones. All share one silent recording."""
    random = np.random.default_rng(0)
    dictionary = sp.load_dictionary()
    usable = [w for w in dictionary if w.isalpha() and 2 < len(w) < 6 and len(dictionary[w][0]) < 6]
    usable = [word for word in usable if describe_label(word).kind == Kind.WORD]
    vocabulary = random.choice(usable, 5000).tolist()
    silence = folder.with_suffix(".wav")
    soundfile.write(silence, np.zeros(16000 * DURATION_S), 16000)
    for number in range(files):
        words, phones, reached = [], [], 10
        for index in random.integers(len(vocabulary), size=WORDS_PER_FILE):
            start = reached
            for phone in dictionary[vocabulary[index]][0]:
                phones.append((reached / 100, (reached := reached + 8) / 100, phone))
            words.append((start / 100, reached / 100, vocabulary[index]))
            reached += 6 * (random.random() < 0.15)
        path = folder / f"s{number % 100}" / f"{number}.TextGrid"
        sp.write_textgrid(path, {"words": words, "phones": phones}, DURATION_S)
        path.with_suffix(".wav").hardlink_to(silence)


def open_with_praatio(folder: Path) -> list[str]:
    paths = sorted(folder.glob("*/*.TextGrid"), key=lambda path: str(path.with_suffix("")))
    grids = (textgrid.openTextgrid(str(path), includeEmptyIntervals=False) for path in paths)
    return [entry.label for grid in grids for entry in grid.getTier("words").entries]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        make_corpus(small, FILES // 10)
        make_corpus(large, FILES)
        small_s, _ = timed(lambda: sp.read_corpus(small, jobs=1))
        ours_s, tokens = timed(lambda: sp.read_corpus(large, jobs=1))
        peer_s, words = timed(lambda: open_with_praatio(large), repeats=2)
    assert tokens["word"].tolist() == words
    show_ratio(f"{FILES:,} TextGrids to tokens", ours_s, "praatio, opening only", peer_s, 3)
    show_growth("read_corpus, TextGrids", (FILES // 10, FILES), (small_s, ours_s), 11)


if __name__ == "__main__":
    main()
