"""The inputs of the width survey, at any scale. All are simulated, and none was tuned to."""

from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

import semaphone as sp

SEED = 2718
SPEAKERS, TOKENS, WORDS, ROWS, EPOCHS = 7, 500, 200, 200, 1000
_PHONES = ["AA1", "B", "D", "IY0", "K", "L", "M", "N", "S", "T", "Z", "OW1", "R", "W"]


class Inputs:
    """Inputs of ``scale`` times the sizes above, made in a folder when first asked for."""

    def __init__(self, folder: Path, scale: int) -> None:
        self.folder, self.scale = folder / f"scale-{scale}", scale
        self.folder.mkdir()
        self.rng, self._numbers = np.random.default_rng(SEED), count()

    def new_path(self, suffix: str = "") -> Path:
        """Return a place for output, at which no cache can be found."""
        return self.folder / f"{next(self._numbers)}{suffix}"

    @cached_property
    def corpus(self) -> Path:
        """Recordings with TextGrids and transcripts, a folder for each speaker."""
        (corpus := self.folder / "corpus").mkdir()
        simulated = (sp.simulate_corpus(self.new_path(), seed=SEED + n) for n in count())
        speakers = (speaker for folder in simulated for speaker in sorted(folder.iterdir()))
        for number in range(SPEAKERS * self.scale):
            next(speakers).rename(corpus / f"voice{number}")
        for grid in corpus.glob("*/*.TextGrid"):
            grid.with_suffix(".lab").write_text(" ".join(sp.read_alignment(grid).words["label"]))
        return corpus

    @cached_property
    def few_recordings(self) -> Path:
        """A recording for each step of the scale, since the aligner is slow."""
        (folder := self.new_path()).mkdir()
        for number in range(self.scale):
            for suffix in (".wav", ".lab"):
                source = self.corpus / f"voice{number}" / f"utterance1{suffix}"
                (folder / f"{number}{suffix}").hardlink_to(source)
        return folder

    @cached_property
    def spoken(self) -> pd.DataFrame:
        return sp.read_corpus(self.corpus)

    @cached_property
    def pair_file(self) -> Path:
        """A token table of one pair."""
        self.spoken.query("word in ['wait', 'weight']").to_csv(file := self.new_path(".csv"))
        return file

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """Tokens of two words with all covariates, and no recordings."""
        n, rng = TOKENS * self.scale, self.rng
        duration = rng.lognormal(-1.4, 0.3, n)
        columns = {
            "word": rng.choice(["a", "b"], n),
            "speaker": rng.integers(n // 25, size=n).astype(str),
            "speaking_rate": rng.normal(4, 1, n),
            **{name: rng.random(n) < 0.2 for name in ("pause_before", "pause_after")},
            **{name: rng.choice(_PHONES, n) for name in ("previous_phone", "next_phone")},
        }
        return pd.DataFrame(columns).assign(
            start=0.0, end=duration, duration=duration, sample_rate=16000
        )

    @cached_property
    def words(self) -> pd.DataFrame:
        """A word table of dictionary words, of which a tenth are marked as pseudowords."""
        dictionary = sp.load_dictionary()
        words = self.rng.choice([w for w in dictionary if w.isalpha()], WORDS * self.scale, False)
        forms = [" ".join(map(sp.bare_phone, dictionary[word][0])) for word in words]
        table = pd.DataFrame({"word": words, "form": forms})
        return table.assign(
            affix=np.resize(["", "", "PL"], len(table)), pseudoword=table.index % 10 == 9
        )

    @cached_property
    def word_file(self) -> Path:
        self.words.to_csv(file := self.new_path(".csv"), index=False)
        return file
