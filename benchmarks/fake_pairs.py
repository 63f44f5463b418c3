"""Pairs with no true difference, made from the tokens of one real word."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import semaphone as sp

BUMP_DB = 8


@dataclass
class Sample:
    """Spectrograms, and their tokens with a fake label in the column `group`."""

    form: np.ndarray
    tokens: pd.DataFrame
    options: dict[str, str] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.form[rows], self.tokens.iloc[rows].reset_index(drop=True))

    def label(self, second: np.ndarray) -> "Sample":
        self.tokens = self.tokens.assign(group=np.where(second, "b", "a"))
        return self

    @property
    def second(self) -> np.ndarray:
        return (self.tokens["group"] == "b").to_numpy()


Rng = np.random.Generator


def frequent_words(corpus: Path, n_words: int = 8) -> list[Sample]:
    tokens = sp.read_corpus(corpus, metadata=corpus / "speakers.tsv")
    tokens = tokens[~sp.too_short(tokens)]
    words = tokens["word"].value_counts().index[:n_words]
    tokens = tokens[tokens["word"].isin(words)]
    everything = Sample(sp.time_normalized_spectrograms(tokens), tokens)
    return [everything.take(np.flatnonzero(tokens["word"] == word)) for word in words]


def some_tokens(word: Sample, rng: Rng, count: int | None = None) -> Sample:
    return word.take(rng.permutation(len(word.form))[: count or rng.choice([50, 100, 200, 400])])


def some_speakers(word: Sample, rng: Rng, count: int) -> Sample:
    talkative = word.tokens["speaker"].value_counts().index[: 2 * count]
    chosen = rng.choice(talkative, count, replace=False)
    return word.take(np.flatnonzero(word.tokens["speaker"].isin(chosen)))


def per_level(column: pd.Series, draw: Callable[[int], np.ndarray]) -> np.ndarray:
    codes, levels = pd.factorize(column)
    return draw(len(levels))[codes]


def random_bump(rng: Rng) -> np.ndarray:
    return sp.bump(size=BUMP_DB, centre=rng.uniform(0.2, 0.8, 2))


def own_differences(column: pd.Series, rng: Rng) -> np.ndarray:
    """Give each level a bump of random height, mean zero: all in one place, or each in its own."""
    shared = random_bump(rng) if rng.random() < 0.5 else None

    def draw(levels: int) -> np.ndarray:
        shapes = [random_bump(rng) if shared is None else shared for _ in range(levels)]
        return rng.normal(size=(levels, 1, 1)) * shapes

    return per_level(column, draw)


def vary_by(sample: Sample, column: str, rng: Rng) -> Sample:
    half = (sample.second - 0.5)[:, None, None]
    sample.form = sample.form + half * own_differences(sample.tokens[column], rng)
    return sample


def with_chance(chance: Callable[[pd.DataFrame, Rng], np.ndarray | float]) -> Callable:
    def scenario(word: Sample, rng: Rng) -> Sample:
        sample = some_tokens(word, rng)
        return sample.label(rng.random(len(sample.form)) < chance(sample.tokens, rng))

    return scenario


def tied_to(column: str) -> Callable:
    return with_chance(
        lambda tokens, rng: per_level(tokens[column], lambda n: rng.choice([0.15, 0.85], n))
    )


def at_random(sample: Sample, rng: Rng) -> Sample:
    return sample.label(rng.permutation(len(sample.form)) % 2)


def speakers_vary(word: Sample, rng: Rng) -> Sample:
    return vary_by(at_random(some_speakers(word, rng, 12), rng), "speaker", rng)


def few_speakers(word: Sample, rng: Rng) -> Sample:
    sample = some_speakers(word, rng, 4)
    chance = per_level(sample.tokens["speaker"], lambda n: rng.uniform(0.2, 0.8, n))
    return sample.label(rng.random(len(chance)) < chance)


def unequal_spread(word: Sample, rng: Rng) -> Sample:
    sample = some_speakers(word, rng, 4)
    sample.label(rng.random(len(sample.form)) < 0.15)
    own_mean = pd.DataFrame(sample.form.reshape(len(sample.form), -1)).groupby(
        sample.tokens["speaker"]
    )
    around = sample.form - own_mean.transform("mean").to_numpy().reshape(sample.form.shape)
    sample.form = sample.form + 0.25 * sample.second[:, None, None] * around
    return sample


def whole_speakers(word: Sample, rng: Rng) -> Sample:
    sample = some_speakers(word, rng, 20)
    return sample.label(per_level(sample.tokens["speaker"], lambda n: rng.permutation(n) % 2))


def items_vary(word: Sample, rng: Rng) -> Sample:
    """Sixteen items of Zipfian frequency; the five or eight commonest make up one group."""
    sample, weights = some_speakers(word, rng, 20), 1 / np.arange(3, 19)
    items = rng.choice(16, len(sample.form), p=weights / weights.sum())
    sample.tokens["item"], sample.options = items.astype(str), {"item": "item"}
    sample.form = sample.form + own_differences(sample.tokens["item"], rng)
    return sample.label(items < rng.choice([5, 8]))


def items_and_speakers_vary(word: Sample, rng: Rng) -> Sample:
    return vary_by(items_vary(word, rng), "speaker", rng)


def crossed(word: Sample, rng: Rng) -> Sample:
    sample = at_random(some_speakers(word, rng, 20), rng)
    sample.tokens["pair"] = rng.integers(12, size=len(sample.form)).astype(str)
    sample.options = {"pair_by": "pair"}
    return vary_by(vary_by(sample, "speaker", rng), "pair", rng)


def planted_bump(word: Sample, rng: Rng) -> Sample:
    sample = at_random(some_tokens(word, rng, 80), rng)
    sample.form = sample.form + sample.second[:, None, None] * random_bump(rng)
    return sample


def standardized_duration(tokens: pd.DataFrame) -> np.ndarray:
    log = np.log(tokens["duration"].to_numpy())
    return (log - log.mean()) / log.std()


NO_DIFFERENCE = {
    "random": with_chance(lambda tokens, rng: 0.5),
    "random, 15:85": with_chance(lambda tokens, rng: 0.15),
    "tied to speaker": tied_to("speaker"),
    "tied to the speaker's sex": with_chance(
        lambda tokens, rng: np.where(tokens["sex"] == "F", 0.85, 0.15)
    ),
    "tied to the previous phone": tied_to("previous_phone"),
    "tied to the next phone": tied_to("next_phone"),
    "tied to duration": with_chance(lambda tokens, rng: expit(2 * standardized_duration(tokens))),
    "4 speakers, tied to speaker": few_speakers,
    "4 speakers, 15:85, the smaller group 25% more variable": unequal_spread,
    "a property of 20 speakers": whole_speakers,
    "difference varies by speaker": speakers_vary,
    "varies by item": items_vary,
    "varies by item and by speaker": items_and_speakers_vary,
    "varies by pair and by speaker, crossed": crossed,
}


def draw_samples(scenario: Callable, words: list[Sample], runs: int, seed: int) -> Iterator[Sample]:
    """Yield samples of a scenario that have at least five tokens in each group."""
    rng = np.random.default_rng(seed)
    for run in range(runs):
        sample = scenario(words[run % len(words)], rng)
        while min(sample.second.sum(), (~sample.second).sum()) < 5:
            sample = scenario(words[run % len(words)], rng)
        yield sample
