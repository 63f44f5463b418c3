"""A lexicon: words with their forms, meanings and fitted mappings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from semaphone.errors import InputError, require_at_least
from semaphone.execution.progress import step
from semaphone.form.cues import Form, Units, checked_forms, cue_name, indicator_matrix, ngrams
from semaphone.ldl.archive import read_archive, write_archive
from semaphone.ldl.checks import checked_frequency, checked_matrix
from semaphone.ldl.solvers import dense

# Importing LDL loads scikit-learn, which takes a second and which a cached study does without.
if TYPE_CHECKING:
    from semaphone.ldl.model import LDL

# A predicted meaning this much shorter than the usual meaning is the rounding error of F.
_EMPTY = 1e-7


@dataclass(frozen=True)
class CueIndex:
    """The n-grams of a list of forms, numbered as the columns of `cue_matrix`.

    Attributes:
        n: Units in a cue.
        columns: The column of each n-gram.
        paths: For each form, its cues' columns in order, with repeats.
        spaced: Whether forms are lists of units, and so are written with spaces.
    """

    n: int
    columns: dict[Units, int]
    paths: list[list[int]]
    spaced: bool

    @classmethod
    def of(cls, forms: Sequence[Form], n: int) -> "CueIndex":
        """Number the n-grams of these forms."""
        require_at_least(n, 1, "The length of a cue")
        columns: dict[Units, int] = {}
        paths = [
            [columns.setdefault(gram, len(columns)) for gram in ngrams(form, int(n))]
            for form in forms
        ]
        return cls(int(n), columns, paths, not all(isinstance(form, str) for form in forms))

    @property
    def names(self) -> list[str]:
        """The cues' names, by column."""
        return [cue_name(gram, spaced=self.spaced) for gram in self.columns]

    @cached_property
    def transitions(self) -> set[tuple[int, int]]:
        """The pairs of columns that follow each other in some form."""
        return {pair for path in self.paths for pair in pairwise(path)}

    def align(self, forms: Sequence[Form]) -> tuple[sparse.csr_array, np.ndarray]:
        """Return other forms' cue matrix in these columns, and each form's count of unseen cues."""
        grams = [set(ngrams(form, self.n)) for form in forms]
        rows = [[self.columns[gram] for gram in word if gram in self.columns] for word in grams]
        unseen = [len(word) - len(row) for word, row in zip(grams, rows, strict=True)]
        return indicator_matrix(rows, len(self.columns)), np.array(unseen, dtype=int)

    def spell(self, units: Iterable[str]) -> str:
        """Return a form as text."""
        return (" " if self.spaced else "").join(units)


class Lexicon:
    """What `fit_lexicon` returns.

    Attributes:
        words: A label for each row.
        forms: Each row's symbols, phones or syllables.
        cues: Their n-grams; ``cues.names`` names the columns of C.
        C: The sparse cue matrix (words, cues).
        S: The meanings (words, dimensions).
        ldl: The fitted mappings.
        frequency: The frequencies that learning used, if any.
        pseudoword: Which rows are pseudowords.
        unseen: How many of each pseudoword's cues no real word has.
    """

    def __init__(
        self,
        words: list[str],
        forms: list[Form],
        n: int,
        S: np.ndarray,
        ldl: "LDL",
        frequency: np.ndarray | None,
    ) -> None:
        self.words, self.forms, self.S, self.ldl, self.frequency = words, forms, S, ldl, frequency
        self.cues = CueIndex.of(forms, n)
        self.C = indicator_matrix(self.cues.paths, len(self.cues.columns))
        self.pseudoword = np.zeros(len(words), dtype=bool)
        self.unseen = np.zeros(len(words), dtype=int)

    def __repr__(self) -> str:
        return (
            f"Lexicon of {len(self.words):,} words ({self.pseudoword.sum():,} of them pseudowords),"
            f" {self.C.shape[1]:,} cues and {self.S.shape[1]:,} dimensions"
        )

    def comprehend(self, C: sparse.csr_array) -> np.ndarray:
        """Return S-hat, with exact zeros for an empty meaning, which correlates with nothing."""
        S_hat = self.ldl.comprehend(C)
        S_hat[np.vecdot(S_hat, S_hat) < _EMPTY**2 * np.median(np.vecdot(self.S, self.S))] = 0
        return S_hat

    def save(self, path: str | Path) -> None:
        """Write the lexicon to a ``.npz`` file, without pickle. `read_lexicon` reads it."""
        header = {"words": self.words, "forms": self.forms, "n": self.cues.n}
        arrays = {"F": self.ldl.F_, "G": self.ldl.G_, "S": self.S}
        arrays |= {"pseudoword": self.pseudoword, "unseen": self.unseen}
        if self.frequency is not None:
            arrays["frequency"] = self.frequency
        write_archive(path, header | {"ldl": self.ldl.get_params()}, arrays)


def fit_lexicon(
    forms: Iterable[Form],
    S: Any,
    *,
    words: Iterable[str] | None = None,
    n: int = 3,
    frequency: ArrayLike | None = None,
    ldl: "LDL | None" = None,
) -> Lexicon:
    """Build the cues of some forms, and learn the mappings between them and their meanings.

    Args:
        forms: Strings of one-character symbols, or lists of phones or syllables.
        S: Their meanings (words, dimensions).
        words: Labels, such as spellings; by default the forms.
        n: Units in a cue.
        frequency: For frequency-informed or token-by-token learning.
        ldl: How to learn; by default ``LDL()``, the minimum-norm end state.

    >>> forms = ["cat", "cats", "cap", "caps"]
    >>> sp.fit_lexicon(forms, sp.simulate_meanings(forms, 20))
    Lexicon of 4 words (0 of them pseudowords), 9 cues and 20 dimensions
    """
    from sklearn.base import clone

    from semaphone.ldl.model import LDL

    checked = checked_forms(forms)
    S, counts = dense(checked_matrix(S, "S")), checked_frequency(frequency, len(checked))
    model = LDL() if ldl is None else clone(ldl)
    lexicon = Lexicon(_labels(words, checked), checked, n, S, model, counts)
    with step("Learning the mappings"):
        model.fit(lexicon.C, S, counts)
    return lexicon


def add_pseudowords(
    lexicon: Lexicon,
    forms: Iterable[Form],
    *,
    added: ArrayLike | None = None,
    words: Iterable[str] | None = None,
) -> Lexicon:
    """Return the combined lexicon: pseudowords under the real words, with both mappings refitted.

    A pseudoword's meaning is what the real words' F makes of its known cues, plus ``added``.
    Where learning uses frequencies, a pseudoword is as frequent as the rarest real word.

    Args:
        lexicon: The real words.
        forms: The pseudowords, in the same symbols.
        added: One vector for all, or a row for each, such as ALIEN + CREATURE + PLURAL.
        words: Labels; by default the forms.

    >>> forms = ["cat", "cats", "cap", "caps"]
    >>> real = sp.fit_lexicon(forms, sp.simulate_meanings(forms, 20))
    >>> sp.add_pseudowords(real, ["cab", "taps"]).unseen.tolist()
    [0, 0, 0, 0, 2, 2]
    """
    if lexicon.pseudoword.any():
        raise InputError("This lexicon has pseudowords already. Add them all to the real words.")
    new = checked_forms(forms)
    C, unseen = lexicon.cues.align(new)
    meanings = lexicon.comprehend(C)
    if added is not None:
        extra = np.asarray(added, dtype=float)
        if extra.shape not in (meanings.shape, meanings.shape[1:]):
            raise InputError(
                f"The added meanings must have shape {meanings.shape}, or be one such row; "
                f"they have shape {extra.shape}."
            )
        meanings += extra
    counts = lexicon.frequency
    if counts is not None:
        counts = np.append(counts, np.full(len(new), counts[counts > 0].min()))
    combined = fit_lexicon(
        lexicon.forms + new,
        np.vstack([lexicon.S, meanings]),
        words=chain(lexicon.words, _labels(words, new)),
        n=lexicon.cues.n,
        frequency=counts,
        ldl=lexicon.ldl,
    )
    combined.pseudoword[-len(new) :], combined.unseen[-len(new) :] = True, unseen
    return combined


def read_lexicon(path: str | Path) -> Lexicon:
    """Read a saved lexicon, such as the ``model.npz`` of a lexicon study.

    >>> sp.fit_lexicon(["cat", "cap"], [[1, 0, 2], [0, 1, 2]]).save("model.npz")
    >>> sp.read_lexicon("model.npz").words
    ['cat', 'cap']
    """
    from semaphone.ldl.model import LDL

    header, arrays = read_archive(path)
    if "forms" not in header:
        raise InputError(f"{path} holds mappings without their words. Read it with LDL.load.")
    forms, ldl = checked_forms(header["forms"]), LDL.from_archive(header, arrays)
    lexicon = Lexicon(
        header["words"], forms, header["n"], arrays["S"], ldl, arrays.get("frequency")
    )
    lexicon.pseudoword, lexicon.unseen = arrays["pseudoword"], arrays["unseen"]
    return lexicon


def _labels(words: Iterable[str] | None, forms: list[Form]) -> list[str]:
    if words is None:
        return [form if isinstance(form, str) else " ".join(form) for form in forms]
    labels = [words] if isinstance(words, str) else list(map(str, words))
    if len(labels) != len(forms):
        raise InputError(f"There are {len(forms)} forms but {len(labels)} words to label them.")
    return labels
