"""The options of a lexicon study. Each stage has its own, and is cached under them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from semaphone.errors import InputError, require_between
from semaphone.form.cues import LONGEST_CUE
from semaphone.ldl.cross_validation import LEAVE_ONE_OUT
from semaphone.ldl.measures import OTHER_MEASURES, PAPER_MEASURES, REFERENCES
from semaphone.ldl.production import MOST_PATHS, THRESHOLDS
from semaphone.meaning.lexomes import MOST_SIMULATED_DIMENSIONS
from semaphone.options import Options, option

if TYPE_CHECKING:
    from semaphone.ldl.deep import DeepLDL
    from semaphone.ldl.model import LDL


@dataclass(frozen=True)
class WordOptions(Options):
    """Which columns of the word table hold what.

    Attributes:
        word: The column of spellings.
        form: The column of forms. By default the first of form, phones, disc, arpabet and
            transcription, or else the spelling.
        separator: What parts a form's units. By default spaces if most forms have them, or else
            each character is a unit.
        lexomes: Columns that hold a word's lexomes, its content lexome first. By default lexomes,
            or base and affix, or lexeme with features such as tense.
        by: The column of groups whose measures are compared; by default affix.
    """

    word: str = option("word", metavar="COLUMN")
    form: str | None = option(None, metavar="COLUMN")
    separator: str | None = None
    lexomes: Sequence[str] = option((), metavar="COLUMNS")
    by: str | None = option(None, metavar="COLUMN")


@dataclass(frozen=True)
class SourceOptions(Options):
    """Where the meanings come from. Without a source they are simulated.

    Attributes:
        vectors: Meanings from word vectors: word2vec (text or .bin), GloVe, fastText, or a table.
        sentences: Meanings learned by NDL from a text with a sentence a line.
        model: Meanings from a language model, by name or folder.
        simulate: Compare groups and test responses even though the meanings are simulated.
        dimensions: How many dimensions simulated or learned meanings have.
        add: Lexomes to add to every pseudoword, such as alien and creature.
    """

    vectors: Path | pd.DataFrame | None = None
    sentences: Path | Iterable[Any] | None = None
    model: str | Path | None = None
    simulate: bool = False
    dimensions: int | None = option(None, least=1, most=MOST_SIMULATED_DIMENSIONS)
    add: Sequence[str] = option((), metavar="LEXOMES")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self._given) + self.simulate > 1:
            raise InputError(
                "Meanings have one source. Give only one of vectors, sentences, model and simulate."
            )
        if self.dimensions is not None and self.kind in ("vectors", "model"):
            raise InputError("These vectors have their own dimensions. Leave the dimensions out.")

    @property
    def kind(self) -> str:
        """The name of the option that gives the meanings, or "simulated"."""
        return next(iter(self._given), "simulated")

    @property
    def source(self) -> Any:
        """That option's value."""
        return self._given.get(self.kind)

    @property
    def allow_tests(self) -> bool:
        """Whether the study may draw conclusions from these meanings."""
        return self.simulate or self.kind != "simulated"

    @property
    def _given(self) -> dict[str, Any]:
        sources = {"vectors": self.vectors, "sentences": self.sentences, "model": self.model}
        return {name: value for name, value in sources.items() if value is not None}


@dataclass(frozen=True)
class LearningOptions(Options):
    """How the mappings are learned.

    Attributes:
        n: Units in a cue, or several sizes.
        learning: endstate, incremental (the Widrow-Hoff rule) or deep (a network each way).
        use_frequency: Let the column frequency inform learning.
        ridge: The end state's penalty. By default 0, the minimum-norm mapping, or JudiLing's 0.02
            where frequency informs learning.
        learning_rate: By default 0.01 for incremental learning, and 0.001 for deep.
        epochs: Passes through the words. By default 1 for incremental learning, and at most 100
            for deep.
        hidden: The units of each hidden layer of deep learning; by default one layer of 1,000.
        validation: The share of words that deep learning's early stopping watches; by default
            0.1. With 0, all epochs are run.
        patience: Epochs without progress after which it stops; by default 10.
        seed: Of simulated meanings, splits, folds and the order of learning.
    """

    n: Sequence[int] = option((3,), least=1, most=LONGEST_CUE)
    learning: str = option("endstate", choices=("endstate", "incremental", "deep"))
    use_frequency: bool = False
    ridge: float | None = None
    learning_rate: float | None = None
    epochs: int | None = option(None, least=1, most=100_000)
    hidden: Sequence[int] | None = None
    validation: float | None = None
    patience: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.n, default=0) < 2:
            raise InputError("For cues to overlap in production, their length must be at least 2.")
        foreign = ["ridge"] if self.learning == "deep" else ["hidden", "validation", "patience"]
        if given := [name for name in foreign if getattr(self, name) is not None]:
            raise InputError(
                f"The option {given[0]} (--{given[0]}) is not one of {self.learning} learning. "
                "Leave it out, or change the option learning (--learning)."
            )

    def learner(self, device: str | None) -> "LDL | DeepLDL":
        """Return the mappings, still to be fitted."""
        from semaphone.ldl.deep import DeepLDL
        from semaphone.ldl.model import LDL

        given = {name: value for name, value in asdict(self).items() if value is not None}
        model = DeepLDL(device=device) if self.learning == "deep" else LDL()
        model.set_params(**{name: given[name] for name in model.get_params() if name in given})
        return model


@dataclass(frozen=True)
class SearchOptions(Options):
    """How forms are produced, as in `produce_forms`.

    Attributes:
        algorithm: Of production: graph, learn_paths or build_paths.
        threshold: The support that a cue needs. By default 0.1 (0.05 for learn_paths), or lower
            until words have paths.
        max_weak: Cues of a path that may miss the threshold. By default none for trained words,
            and 3 for held-out ones.
        max_paths: The cap on the paths of one word.
        neighbours: The nearest forms whose cues build_paths chains.
    """

    algorithm: str = option("graph", choices=tuple(THRESHOLDS))
    threshold: float | None = option(None, least=0)
    max_weak: int | None = option(None, least=0, most=100)
    max_paths: int = option(1000, least=1, most=MOST_PATHS)
    neighbours: int = option(10, least=1, most=10_000)


@dataclass(frozen=True)
class EvaluationOptions(Options):
    """What the lexicon is measured against.

    Attributes:
        reference: The words for ALC and NNC: real or all.
        held_out: The share of real words on which to test a second fit that lacks them.
        split: How to choose them: careful or random.
        folds: Cross-validate each word's comprehension in this many folds, or with loo by leaving
            out one word at a time.
        produce_folds: Cross-validate production too, which refits the lexicon for each fold.
        sound: Test comprehension of unseen speakers from this form of the tokens, such as
            spectrogram.
    """

    reference: str = option("real", choices=REFERENCES)
    held_out: float = 0.0
    split: str = option("careful", choices=("careful", "random"))
    folds: str | int | None = None
    produce_folds: bool = False
    sound: str | None = option(None, metavar="FORM")

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.folds, str):
            text = self.folds.lower()
            if not (text.isdecimal() or text == LEAVE_ONE_OUT):
                raise InputError(f"The option folds (--folds) is a number or loo, not {text!r}.")
            object.__setattr__(self, "folds", int(text) if text.isdecimal() else text)
        if isinstance(self.folds, int):
            require_between(self.folds, 2, 1_000_000, "The option folds (--folds)")
        elif self.produce_folds:
            raise InputError("Cross-validating production needs a number of folds (--folds).")


@dataclass(frozen=True)
class ResponseOptions(Options):
    """What the measures are to explain, and beyond what.

    Attributes:
        durations: A table with word and duration, or an aligned corpus in which to time segments.
        segment: The word-final phones to time in such a corpus; by default S.
        tokens: A table of tokens or trials, or a corpus, to join the measures to.
        response: The column to explain, such as a reaction time or accuracy. It is in the
            durations, or else the tokens, or else the word table.
        transform: log or none. By default durations and reaction times are logged.
        speaker: The column of speakers or participants, or how a corpus tells them. The usual
            names are found.
        measures: The measures to test; by default the paper's eleven and target_correlation.
        covariates: Controls besides length and frequency. For durations, by default the paper's.
        without: A default control to leave out: length or frequency.
        random: Columns that get a random intercept; by default the speaker and the word's entry.
    """

    durations: Path | pd.DataFrame | None = None
    segment: Sequence[str] = option((), metavar="PHONES")
    tokens: Path | pd.DataFrame | None = None
    response: str | None = option(None, metavar="COLUMN")
    transform: str | None = option(None, choices=("log", "none"))
    speaker: str | None = option(None, metavar="COLUMN")
    measures: Sequence[str] = option((), choices=PAPER_MEASURES + OTHER_MEASURES, metavar="NAMES")
    covariates: Sequence[str] | None = option(None, metavar="COLUMNS")
    without: Sequence[str] = option((), choices=("length", "frequency"), metavar="NAMES")
    random: Sequence[str] | None = option(None, metavar="COLUMNS")

    @property
    def asked(self) -> bool:
        """Whether there is a response to explain."""
        return self.durations is not None or self.response is not None
