"""The meanings of a lexicon study's words, from whichever source the user chose."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_between
from semaphone.execution.stages import run_once
from semaphone.ldl.cue_index import CueIndex
from semaphone.meaning.lexomes import lexome_sums, simulate_meanings, simulate_vectors
from semaphone.meaning.vector_formats import vectors_by_word
from semaphone.meaning.word_vectors import language_model_vectors, read_word_vectors, text_lines
from semaphone.studies.lexicon.options import LearningOptions, SourceOptions
from semaphone.studies.lexicon.words import WordTable

Sentences = str | Path | Iterable[str | Sequence[str]]
Vectors: TypeAlias = str | Path | pd.DataFrame

MOST_DIMENSIONS = 5000
# Without a number of dimensions, S gets at most this many cells: 400 dimensions for 100,000 words.
_MOST_CELLS = 40_000_000
_MOST_ASKED_CELLS = 1_000_000_000
_WORD = re.compile(r"\w+(?:['-]\w+)*")


@dataclass(frozen=True)
class Meanings:
    """The words that have a meaning, real words first.

    Attributes:
        S: The real words' meanings.
        added: What is added to each pseudoword's estimated meaning.
        left_out: The real words that have no vector.
    """

    words: WordTable
    S: np.ndarray
    added: np.ndarray
    left_out: pd.DataFrame


def gather_meanings(
    words: WordTable, options: SourceOptions, learning: LearningOptions, device: str | None
) -> Meanings:
    """Return the meanings from the source that the user chose."""
    add, dimensions = list(options.add), options.dimensions
    if dimensions is not None:
        what = f"For {len(words.table):,} words, the option dimensions (--dimensions)"
        require_between(dimensions, 1, _MOST_ASKED_CELLS // len(words.table), what)
    if options.vectors is not None:
        return _given_meanings(words, add, options.vectors)
    if options.sentences is not None:
        return _learned_meanings(words, add, options.sentences, dimensions)
    if options.model is not None:
        return _model_meanings(words, add, options.model, device)
    return _simulated_meanings(words, add, dimensions, learning.n, learning.seed)


def _simulated_meanings(
    words: WordTable, add: Sequence[str], dimensions: int | None, n: Sequence[int], seed: int
) -> Meanings:
    """Give each lexome a random vector, by default with a dimension for each cue."""
    real, invented = words.select(words.real), words.select(~words.real)
    if dimensions is None:
        dimensions = min(len(CueIndex.of(real.forms, n).columns), _affordable(words))
    vectors = simulate_vectors(chain(add, *invented.lexomes), dimensions, seed=seed)
    S = run_once(simulate_meanings, real.lexomes, dimensions, seed=seed, label="Meanings")
    return _gather(words, words.real, S, vectors, add, "the simulation")


def _learned_meanings(
    words: WordTable, add: Sequence[str], sentences: Sentences, dimensions: int | None
) -> Meanings:
    """Learn the lexomes' vectors from sentences, in which the table's words become lexomes."""
    if isinstance(sentences, str | Path):
        files = [Path(sentences).expanduser()]
    else:
        files, sentences = [], [one if isinstance(one, str) else list(one) for one in sentences]
    dimensions = _affordable(words) if dimensions is None else dimensions
    # The table's other columns have no part in learning, so they stay out of its key.
    bare = replace(words, table=words.table[["word", "pseudoword"]])
    vectors = run_once(
        _learn, sentences, bare, add, dimensions, label="Meanings", files=files, own_progress=True
    )
    return _summed(words, add, vectors, "the sentences")


def _learn(
    sentences: Sentences, words: WordTable, add: Sequence[str], dimensions: int
) -> pd.DataFrame:
    from semaphone.meaning.ndl import ndl_vectors

    lines = text_lines(sentences) if isinstance(sentences, str | Path) else sentences
    return ndl_vectors(
        _as_lexomes(lines, words, add), dimensions=dimensions, lexomes=chain(add, *words.lexomes)
    )


def _given_meanings(words: WordTable, add: Sequence[str], vectors: Vectors) -> Meanings:
    """Look the words up in a file or table of vectors, in lower case where they must be."""
    names = _names_to_look_up(words, add)
    source = "the vectors" if isinstance(vectors, pd.DataFrame) else str(vectors)
    if isinstance(vectors, pd.DataFrame):
        vectors = vectors_by_word(vectors, source)
    else:
        wanted, files = [*names, *map(str.lower, names)], [Path(vectors).expanduser()]
        vectors = run_once(read_word_vectors, vectors, wanted, label="Meanings", files=files)
    known = set(vectors.index)
    entries = {name: name if name in known else name.lower() for name in names}
    found = {name: entry for name, entry in entries.items() if entry in known}
    vectors = vectors.loc[list(found.values())].set_axis(list(found))
    return _from_word_vectors(words, add, vectors, source)


def _model_meanings(
    words: WordTable, add: Sequence[str], model: str | Path, device: str | None
) -> Meanings:
    """Take the words' vectors from a language model, with each dimension standardized."""
    names = _names_to_look_up(words, add)
    vectors = language_model_vectors(names, model=model, device=device)
    # A few huge dimensions would otherwise make all words correlate at about 0.99.
    vectors = (vectors - vectors.mean()) / vectors.std().replace(0, 1)
    return _from_word_vectors(words, add, vectors, str(model))


def _affordable(words: WordTable) -> int:
    return int(np.clip(_MOST_CELLS // len(words.table), 300, MOST_DIMENSIONS))


def _names_to_look_up(words: WordTable, add: Sequence[str]) -> list[str]:
    if words.explicit:
        return list(dict.fromkeys(chain(add, *words.lexomes)))
    real = words.select(words.real)
    return list(dict.fromkeys(chain(add, real.table["word"], (one[0] for one in real.lexomes))))


def _from_word_vectors(
    words: WordTable, add: Sequence[str], vectors: pd.DataFrame, source: str
) -> Meanings:
    """Give a word its own vector, and an affix the mean step from its bases to their words."""
    if words.explicit:
        return _summed(words, add, vectors, source)
    spellings = words.table["word"]
    usable = words.real & spellings.isin(vectors.index).to_numpy()
    steps = defaultdict(list)
    for word, (base, *affixes) in zip(spellings[usable], words.select(usable).lexomes, strict=True):
        if affixes and base != word and base in vectors.index:
            steps[affixes[0]].append((word, base))
    shifts = {
        affix: vectors.loc[[word for word, _ in pairs]].mean()
        - vectors.loc[[base for _, base in pairs]].mean()
        for affix, pairs in steps.items()
    }
    extras = pd.concat([vectors[vectors.index.isin(add)], pd.DataFrame(shifts, vectors.columns).T])
    return _gather(words, usable, lexome_sums(spellings[usable], vectors), extras, add, source)


def _summed(words: WordTable, add: Sequence[str], vectors: pd.DataFrame, source: str) -> Meanings:
    known = set(vectors.index)
    usable = words.real & [known.issuperset(lexomes) for lexomes in words.lexomes]
    S = lexome_sums(words.select(usable).lexomes, vectors)
    return _gather(words, usable, S, vectors, add, source)


def _gather(
    words: WordTable,
    usable: np.ndarray,
    S: np.ndarray,
    vectors: pd.DataFrame,
    add: Sequence[str],
    source: str,
) -> Meanings:
    if usable.sum() < 2:
        raise InputError(
            f"{words.name} has fewer than two words whose meaning is found in {source}. "
            "Check that both are in the same language and spelling."
        )
    if S.shape[1] < 3:
        raise InputError(
            f"Meanings of {S.shape[1]} dimensions, from {source}, cannot be told apart by "
            "correlation. Give more dimensions, or more sentences to learn them from."
        )
    extras = [[*add, *lexomes] for lexomes in words.select(~words.real).lexomes]
    if missing := sorted(set(chain(*extras)).difference(vectors.index)):
        raise InputError(
            f"The pseudowords need {', '.join(map(repr, missing))}, for which there is no vector "
            f"from {source}. An added lexome must occur there. An affix needs a real word that "
            "has it and a 'base', both of which occur there."
        )
    order = np.concatenate([np.flatnonzero(usable), np.flatnonzero(~words.real)])
    left_out = words.set_aside(words.real & ~usable, "no vector")
    return Meanings(words.select(order), S, lexome_sums(extras, vectors), left_out)


def _as_lexomes(
    sentences: Iterable[str | Sequence[str]], words: WordTable, add: Sequence[str]
) -> Iterator[list[str]]:
    """Parse each word of running text by the table: "Cats," becomes cat and the plural.

    A spelling with several analyses stands for all their lexomes.
    """
    analyses: dict[str, list[str]] = defaultdict(list)
    real = words.select(words.real)
    for word, lexomes in zip(real.table["word"], real.lexomes, strict=True):
        analyses[word.lower()] += lexomes
    for lexome in chain(add, (lexomes[0] for lexomes in real.lexomes)):
        analyses.setdefault(lexome.lower(), [lexome])
    # Text that is parsed already has the table's own labels, such as PLURAL.
    labels = set(chain(add, *words.lexomes)) if words.explicit else set()
    parsed = {label: [label] for label in labels.difference(real.table["word"])}

    def parse(token: str) -> list[str]:
        if token not in parsed:
            plain = unicodedata.normalize("NFC", token).lower().replace("’", "'")
            parts = [plain] if plain in analyses else _WORD.findall(plain)
            parsed[token] = [lexome for part in parts for lexome in analyses.get(part, [part])]
        return parsed[token]

    for sentence in sentences:
        tokens = sentence.split() if isinstance(sentence, str) else sentence
        yield list(chain.from_iterable(map(parse, tokens)))
