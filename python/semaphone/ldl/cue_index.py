"""The numbering of a lexicon's cues."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from semaphone.form.cues import (
    Form,
    Sizes,
    Units,
    all_ngrams,
    cue_name,
    cue_sizes,
    indicator_matrix,
    ngrams,
)


@dataclass(frozen=True)
class CueIndex:
    """The n-grams of a list of forms, numbered as the columns of C.

    Production chains the longest cues, which come first. Shorter ones are parts of those.

    Attributes:
        sizes: Units in a cue, the most first.
        columns: The column of each n-gram.
        paths: For each form, its longest cues' columns in order, with repeats.
        n_chained: How many columns the longest cues have.
        spaced: Whether forms are lists of units, and so are written with spaces.
    """

    sizes: tuple[int, ...]
    columns: dict[Units, int]
    paths: list[list[int]]
    n_chained: int
    spaced: bool

    @classmethod
    def of(cls, forms: Sequence[Form], n: Sizes) -> "CueIndex":
        """Number the n-grams of these forms."""
        sizes = cue_sizes(n)
        columns: dict[Units, int] = {}
        paths = [
            [columns.setdefault(gram, len(columns)) for gram in ngrams(form, sizes[0])]
            for form in forms
        ]
        chained = list(columns)
        for gram in chained:
            for part in _parts(gram, sizes[1:]):
                columns.setdefault(part, len(columns))
        spaced = not all(isinstance(form, str) for form in forms)
        return cls(sizes, columns, paths, len(chained), spaced)

    @property
    def n(self) -> int:
        """Units in the longest cues."""
        return self.sizes[0]

    @cached_property
    def contained(self) -> sparse.csr_array:
        """Which cues each of the longest contains, itself among them: (n_chained, all cues)."""
        grams = list(self.columns)[: self.n_chained]
        rows = [[self.columns[part] for part in _parts(gram, self.sizes)] for gram in grams]
        return indicator_matrix(rows, len(self.columns))

    def matrix(self, paths: Sequence[Sequence[int]]) -> sparse.csr_array:
        """Return the rows of C for some chains of the longest cues."""
        chained = indicator_matrix(paths, self.n_chained)
        return chained if len(self.sizes) == 1 else (chained @ self.contained).sign()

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
        grams = [set(all_ngrams(form, self.sizes)) for form in forms]
        rows = [[self.columns[gram] for gram in word if gram in self.columns] for word in grams]
        unseen = [len(word) - len(row) for word, row in zip(grams, rows, strict=True)]
        return indicator_matrix(rows, len(self.columns)), np.array(unseen, dtype=int)

    def spell(self, units: Iterable[str]) -> str:
        """Return a form as text."""
        return (" " if self.spaced else "").join(units)


def _parts(gram: Units, sizes: Sequence[int]) -> list[Units]:
    return [gram[at : at + size] for size in sizes for at in range(max(len(gram) - size, 0) + 1)]
