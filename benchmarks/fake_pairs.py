"""Studies with no true effect, or with a planted one, made from the tokens of one real word."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import semaphone as sp
from semaphone.form.form import TRACKS

BUMP_DB = 8
FORMS = ("spectrogram", "pitch", "level")
# A bump of 8 dB in a spectrogram is about as hard to find as these in the other forms.
_BUMP_SIZES = {"sound": BUMP_DB, "pitch": 2.5, "level": 3.0}


@dataclass
class Sample:
    """Forms, and their tokens with a fake predictor in the column `group`."""

    described: sp.Form
    tokens: pd.DataFrame
    options: dict[str, str] = field(default_factory=dict)
    formula: str = "group"
    shifted: dict = field(default_factory=dict)

    @property
    def form(self) -> np.ndarray:
        return self.described.values

    @form.setter
    def form(self, values: np.ndarray) -> None:
        self.described = self.described.with_values(values)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.described.take(rows), self.tokens.iloc[rows].reset_index(drop=True))

    def label(self, second: np.ndarray) -> "Sample":
        return self.predict_by(np.where(second, "b", "a"))

    def predict_by(self, values: np.ndarray) -> "Sample":
        self.tokens = self.tokens.assign(group=values)
        return self

    @property
    def second(self) -> np.ndarray:
        return (self.tokens["group"] == "b").to_numpy()


Rng = np.random.Generator


def measured(tokens: pd.DataFrame, form: str) -> Sample:
    """Measure tokens. "level" is a plain number: the spectrogram's mean."""
    found = sp.measure(tokens, "spectrogram" if form == "level" else form)
    if form == "level":
        channels = pd.DataFrame({"label": ["level"], "unit": "dB"})
        values = found.values.mean(axis=(1, 2), keepdims=True)
        found = sp.Form(values, TRACKS, channels, name="level")
    # Categories, and no ids or details, make the many subsamples quick.
    tokens = tokens.drop(columns=["token_id", "turn_change"])
    tokens = tokens.astype(dict.fromkeys(tokens.select_dtypes("str").columns, "category"))
    plain = replace(found, ids=pd.DataFrame(), details=pd.DataFrame())
    return Sample(plain, tokens).take(np.flatnonzero(found.faults == ""))


def frequent_words(corpus: Path, n_words: int = 8, form: str = "spectrogram") -> list[Sample]:
    tokens = sp.read_corpus(corpus, metadata=corpus / "speakers.tsv")
    words = tokens["word"].value_counts().index[:n_words]
    everything = measured(tokens[tokens["word"].isin(words)], form)
    return [everything.take(np.flatnonzero(everything.tokens["word"] == word)) for word in words]


def real_pairs(corpus: Path, form: str = "spectrogram") -> list[Sample]:
    tokens = sp.read_corpus(corpus, metadata=corpus / "speakers.tsv")
    pairs = [("to", "two"), ("for", "four"), ("our", "hour"), ("there", "their"), ("no", "know")]
    everything = measured(tokens[tokens["word"].isin(np.ravel(pairs))], form)
    return [everything.take(np.flatnonzero(everything.tokens["word"].isin(x))) for x in pairs]


def some_tokens(word: Sample, rng: Rng, count: int | None = None) -> Sample:
    return word.take(rng.permutation(len(word.form))[: count or rng.choice([50, 100, 200, 400])])


def some_speakers(word: Sample, rng: Rng, count: int) -> Sample:
    talkative = word.tokens["speaker"].value_counts().index[: 2 * count]
    chosen = rng.choice(talkative, count, replace=False)
    return word.take(np.flatnonzero(word.tokens["speaker"].isin(chosen)))


def per_level(column: pd.Series, draw: Callable[[int], np.ndarray]) -> np.ndarray:
    codes, levels = pd.factorize(column)
    return draw(len(levels))[codes]


def random_bump(sample: Sample, rng: Rng) -> np.ndarray:
    size = _BUMP_SIZES.get(sample.described.name) or np.nanstd(sample.form, axis=(0, 2))[:, None]
    return size * sp.bump(sample.form.shape[1:], 1, centre=rng.uniform(0.2, 0.8, 2))


def own_differences(sample: Sample, column: str, rng: Rng) -> np.ndarray:
    """Give each level a bump of random height, mean zero: all in one place, or each in its own."""
    shared = random_bump(sample, rng) if rng.random() < 0.5 else None

    def draw(levels: int) -> np.ndarray:
        shapes = [random_bump(sample, rng) if shared is None else shared for _ in range(levels)]
        return rng.normal(size=(levels, 1, 1)) * shapes

    return per_level(sample.tokens[column], draw)


def vary_by(sample: Sample, column: str, rng: Rng, values: np.ndarray | None = None) -> Sample:
    """Give each level its own slope on the groups, or on some values."""
    values = sample.second - 0.5 if values is None else values
    sample.form = sample.form + values[:, None, None] * own_differences(sample, column, rng)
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


def speakers_vary(word: Sample, rng: Rng, count: int = 12) -> Sample:
    return vary_by(at_random(some_speakers(word, rng, count), rng), "speaker", rng)


def few_speakers(word: Sample, rng: Rng, count: int = 4) -> Sample:
    sample = some_speakers(word, rng, count)
    chance = per_level(sample.tokens["speaker"], lambda n: rng.uniform(0.2, 0.8, n))
    return sample.label(rng.random(len(chance)) < chance)


def spread_out(sample: Sample, more: float) -> Sample:
    """Make the second group vary more around its speakers' means."""
    cells = pd.DataFrame(sample.form.reshape(len(sample.form), -1))
    around = (cells - cells.groupby(sample.tokens["speaker"]).transform("mean")).to_numpy()
    sample.form = sample.form + more * (sample.second[:, None] * around).reshape(sample.form.shape)
    return sample


def unequal_spread(word: Sample, rng: Rng) -> Sample:
    sample = some_speakers(word, rng, 4)
    return spread_out(sample.label(rng.random(len(sample.form)) < 0.15), 0.25)


def whole_speakers(word: Sample, rng: Rng, count: int = 20) -> Sample:
    sample = some_speakers(word, rng, count)
    return sample.label(per_level(sample.tokens["speaker"], lambda n: rng.permutation(n) % 2))


def with_items(sample: Sample, rng: Rng, count: int) -> np.ndarray:
    """Deal the tokens to items of Zipfian frequency, each with a sound of its own."""
    weights = 1 / np.arange(3, count + 3)
    items = rng.choice(count, len(sample.form), p=weights / weights.sum())
    sample.tokens["item"], sample.options = items.astype(str), {"item": "item"}
    sample.form = sample.form + own_differences(sample, "item", rng)
    return items


def items_vary(word: Sample, rng: Rng) -> Sample:
    """Sixteen items; the five or eight commonest make up one group."""
    sample = some_speakers(word, rng, 20)
    return sample.label(with_items(sample, rng, 16) < rng.choice([5, 8]))


def items_and_speakers_vary(word: Sample, rng: Rng) -> Sample:
    return vary_by(items_vary(word, rng), "speaker", rng)


def crossed(word: Sample, rng: Rng) -> Sample:
    sample = at_random(some_speakers(word, rng, 20), rng)
    sample.tokens["pair"] = rng.integers(12, size=len(sample.form)).astype(str)
    sample.options = {"pair_by": "pair"}
    return vary_by(vary_by(sample, "speaker", rng), "pair", rng)


def standardized_duration(tokens: pd.DataFrame) -> np.ndarray:
    log = np.log(tokens["duration"].to_numpy())
    return (log - log.mean()) / log.std()


def number_per_token(word: Sample, rng: Rng) -> Sample:
    sample = some_tokens(word, rng, 400)
    values = per_level(sample.tokens["speaker"], rng.standard_normal)
    values = values + standardized_duration(sample.tokens) + rng.standard_normal(len(values))
    return vary_by(sample.predict_by(values), "speaker", rng, values / values.std() / 2)


def per_item(draw: Callable[[Rng, int], np.ndarray], count: int = 60) -> Callable:
    def scenario(word: Sample, rng: Rng) -> Sample:
        sample = some_tokens(word, rng, 400)
        return sample.predict_by(draw(rng, count)[with_items(sample, rng, count)])

    return scenario


number_per_item = per_item(lambda rng, n: rng.standard_normal(n))
levels_per_item = per_item(lambda rng, n: rng.permutation(np.resize(list("abcd"), n)))


def ten_columns_per_item(word: Sample, rng: Rng) -> Sample:
    return per_item(lambda rng, n: rng.permutation(np.resize(list("abcdefghijk"), n)))(word, rng)


def number_per_speaker(word: Sample, rng: Rng) -> Sample:
    sample = some_tokens(word, rng, 400)
    return sample.predict_by(per_level(sample.tokens["speaker"], rng.standard_normal))


def interaction(word: Sample, rng: Rng) -> Sample:
    sample = vary_by(at_random(some_tokens(word, rng, 400), rng), "speaker", rng)
    sample.form = sample.form + sample.second[:, None, None] * random_bump(sample, rng)
    return replace(sample, formula="group:sex")


def number_per_item_with_slopes(word: Sample, rng: Rng) -> Sample:
    sample = number_per_item(word, rng)
    return vary_by(sample, "speaker", rng, sample.tokens["group"].to_numpy() / 2)


def number_with_both_slopes(word: Sample, rng: Rng) -> Sample:
    sample = some_tokens(word, rng, 400)
    with_items(sample, rng, 60)
    values = rng.standard_normal(len(sample.form))
    sample = vary_by(sample.predict_by(values), "speaker", rng, values / 2)
    return vary_by(sample, "item", rng, values / 2)


def rare_and_variable(word: Sample, rng: Rng) -> Sample:
    sample = some_tokens(word, rng, 400)
    return spread_out(sample.label(rng.random(len(sample.form)) < 0.15), 1.0)


def by_chapter(word: Sample, rng: Rng) -> Sample:
    """Three speakers whose chapters, which the table does not name, get labels at random."""
    several = word.tokens.groupby("speaker", observed=True)["session"].transform("nunique") > 1
    sample = some_speakers(word.take(np.flatnonzero(several)), rng, 3)
    sessions = sample.tokens.pop("session").astype(str)
    rank = sessions.groupby(sample.tokens["speaker"], observed=True).rank(method="dense")
    first = per_level(sample.tokens["speaker"], lambda n: rng.integers(2, size=n))
    return sample.label((rank.to_numpy() + first) % 2 == 1)


def louder_recordings(word: Sample, rng: Rng) -> Sample:
    sample = some_tokens(word, rng)
    del sample.tokens["session"]
    sample.label(per_level(sample.tokens["audio"], lambda n: rng.integers(2, size=n)))
    follows = sample.described.channels["follows_gain"].to_numpy()[:, None]
    sample.form = sample.form + 3 * sample.second[:, None, None] * follows
    return sample


def pooled_pair(pair: Sample, rng: Rng) -> Sample:
    """A real pair's tokens, with labels drawn again from a logistic model of the covariates."""
    from sklearn.linear_model import LogisticRegression

    sample = some_tokens(pair, rng, 300)
    tokens = sample.tokens
    numbers = tokens[["speaking_rate", "pause_before", "pause_after"]].astype(float)
    numbers = (numbers - numbers.mean()) / numbers.std().replace(0, 1)
    factors = pd.get_dummies(tokens[["speaker", "previous_phone", "next_phone"]].astype(str))
    known = np.column_stack([standardized_duration(tokens), numbers.fillna(0), factors])
    words = tokens["word"].astype(str)
    chance = LogisticRegression(max_iter=500).fit(known, words).predict_proba(known)[:, 1]
    sample.tokens = tokens.drop(columns="word")
    return sample.label(rng.random(len(chance)) < chance)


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
NO_EFFECT = NO_DIFFERENCE | {
    "a number per token, tied to speaker and duration, with slopes by speaker": number_per_token,
    "a number per item": number_per_item,
    "four levels of item": levels_per_item,
    "eleven levels of item (ten columns)": ten_columns_per_item,
    "a number per speaker": number_per_speaker,
    "within by between interaction, with a main effect that varies": interaction,
    "a number per item, with slopes by speaker": number_per_item_with_slopes,
    "a number per token, with slopes by speaker and item": number_with_both_slopes,
    "15:85, the smaller group twice as variable": rare_and_variable,
    "4 to 8 speakers, tied to speaker": lambda x, rng: few_speakers(x, rng, rng.integers(4, 9)),
    "6 to 8 speakers, difference varies": lambda x, rng: speakers_vary(x, rng, rng.integers(6, 9)),
    "a property of 8 speakers": lambda word, rng: whole_speakers(word, rng, 8),
    "3 speakers, a property of unnamed sessions": by_chapter,
    "one group's recordings 3 dB louder": louder_recordings,
}


def gaussian(size: float, width: tuple[float, float]) -> Callable[[Rng], np.ndarray]:
    return lambda rng: sp.bump(size=size, centre=rng.uniform(0.2, 0.8, 2), width=width)


EFFECTS: dict[str, Callable[[Rng], np.ndarray]] = {
    "5 dB bump": gaussian(5, (0.15, 0.15)),
    "tilt of 3 dB each way": lambda rng: np.linspace(-3, 3, 21)[:, None] * np.ones(50),
    "6 dB narrow band": gaussian(6, (0.04, 0.3)),
    "5 dB burst": gaussian(5, (0.25, 0.03)),
    "6 dB spot": gaussian(6, (0.06, 0.06)),
    "3 dB overall": lambda rng: np.full((21, 50), 3.0),
    "8 dB bump": gaussian(BUMP_DB, (0.15, 0.15)),
}


def planted(sample: Sample, difference: np.ndarray) -> Sample:
    sample.form = sample.form + sample.second[:, None, None] * difference
    return sample


def planted_bump(word: Sample, rng: Rng) -> Sample:
    sample = at_random(some_tokens(word, rng, 80), rng)
    return planted(sample, random_bump(sample, rng))


def draw_samples(scenario: Callable, words: list[Sample], runs: int, seed: int) -> Iterator[Sample]:
    """Yield samples of a scenario; two groups have at least five tokens each."""
    rng = np.random.default_rng(seed)
    for run in range(runs):
        sample = scenario(words[run % len(words)], rng)
        while sample.tokens["group"].nunique() < 3 and (
            min(sample.second.sum(), (~sample.second).sum()) < 5
        ):
            sample = scenario(words[run % len(words)], rng)
        yield sample
