"""The design of a contrast: what its units are, and how they are relabelled under the null."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pandas as pd
import scipy.special
from scipy import sparse

from semaphone.errors import InputError, require_columns
from semaphone.inference.adjustment import indicators
from semaphone.inference.covariates import level_codes
from semaphone.stats.permutation import (
    LEAST_UNITS,
    all_other_labellings,
    all_other_signs,
    relabellings_within,
    sign_flips,
)


@dataclass(frozen=True)
class Relabelling:
    """A way to draw null labels.

    Attributes:
        kind: ``"flip"`` reverses the contrast inside each level; ``"between"`` permutes whole
            levels; ``"tokens"`` permutes tokens inside each level.
        column: The column whose levels these are, if any.
        codes: Each token's level.
    """

    kind: str
    column: str | None
    codes: np.ndarray

    def draws(
        self, labels: np.ndarray, n_draws: int, rng: np.random.Generator
    ) -> tuple[sparse.sparray, Iterable[np.ndarray]]:
        """Return an orthogonal basis and batches of weights: labels are ``basis @ weights[i]``."""
        if self.kind == "flip":
            means = _level_means(self.codes, labels)
            mixed = (means > 0) & (means < 1)
            deviations = indicators(self.codes, labels - means[self.codes])[:, mixed]
            basis = sparse.hstack([deviations, sparse.csr_array(means[self.codes, None])])
            n_units = int(mixed.sum())
            few = 2**n_units <= n_draws + 1
            signs = all_other_signs(n_units) if few else sign_flips(n_units, n_draws, rng)
            return basis.tocsr(), [np.column_stack([signs, np.ones(len(signs))])]
        basis, own, strata = self.exchangeable(labels)
        if not strata.any() and scipy.special.comb(len(own), own.sum()) <= n_draws + 1:
            return basis, [all_other_labellings(own)]
        return basis, relabellings_within(own, strata, n_draws, rng)

    def exchangeable(self, labels: np.ndarray) -> tuple[sparse.sparray, np.ndarray, np.ndarray]:
        """Return the units that are permuted: their tokens' indicators, labels and strata."""
        means = _level_means(self.codes, labels)
        whole = np.isin(means, (0, 1))[self.codes] & (self.kind == "between")
        own_unit = len(means) + np.arange(len(labels))
        _, first, units = np.unique(
            np.where(whole, self.codes, own_unit), return_index=True, return_inverse=True
        )
        strata = np.unique(np.where(whole, -1, self.codes)[first], return_inverse=True)[1]
        return indicators(units), labels[first], strata


@dataclass(frozen=True)
class Design:
    """A contrast's design.

    Attributes:
        name: What the report calls it.
        main: The relabelling that gives the null draws.
        crossed: A second kind of unit, whose own variation in the difference is added to them.
        factors: Columns that the design puts among the random effects.
        limits: What the verdict does not generalize over, such as ``"speakers"``.
    """

    name: str
    main: Relabelling
    crossed: Relabelling | None = None
    factors: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()

    @property
    def whole_units(self) -> list[str]:
        """The columns of which the label is a property."""
        parts = (self.main, self.crossed)
        return [part.column for part in parts if part and part.column and part.kind == "between"]


def plain_design(n_tokens: int) -> Design:
    """Return the design that takes all tokens as exchangeable."""
    return Design("tokens permuted", Relabelling("tokens", None, np.zeros(n_tokens, dtype=int)))


def choose_design(
    tokens: pd.DataFrame,
    labels: np.ndarray,
    by: str,
    *,
    item: str | None = None,
    pair_by: str | None = None,
) -> Design:
    """Read the design from how the labels lie over speakers, and over items or minimal pairs."""
    require_columns(tokens.columns, filter(None, [item, pair_by]), "The token table")
    if by in (item, pair_by):
        raise InputError(f"The column {by!r} holds the two groups, so it cannot hold their items.")
    limits = []
    for name in () if item or pair_by else _possible_items(tokens, by):
        codes = level_codes(tokens[name])
        if min(len(np.unique(codes[labels == level])) for level in (0, 1)) > 1:
            item = name
            break
        if codes.any():
            limits.append(f"{name}s")
    speakers = plain_design(len(tokens)).main
    if "speaker" in tokens and by != "speaker":
        speakers = _relabelling(tokens, labels, "speaker")
    if speakers.kind == "tokens" or (speakers.kind == "between" and _unnamed_speakers(tokens)):
        limits.insert(0, "speakers")
    column = pair_by or item
    if column is None or column == "speaker":
        return Design(_describe(speakers), speakers, limits=tuple(limits))

    items = _relabelling(tokens, labels, column)
    if pair_by and items.kind == "between":
        raise InputError(
            f"Most values of {pair_by!r} occur in only one of the two groups, so they do not name "
            "minimal pairs. Give both words of a pair one value, or name the column as the item."
        )
    main, crossed = (items, speakers) if items.kind == "between" else (speakers, items)
    if items.kind == "tokens":
        limits.append("pairs" if pair_by else "items")
    if main.kind == crossed.kind == "tokens":
        main = Relabelling("tokens", speakers.column, cell_codes(speakers.codes, items.codes))
    elif main.kind == "tokens":
        main, crossed = crossed, main
    if crossed.kind == "tokens":
        return Design(_describe(main), main, None, (column,), tuple(limits))
    name = f"{_describe(main)}, crossed with {crossed.column}"
    return Design(name, main, crossed, (column,), tuple(limits))


def cell_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the combinations of two factors that occur."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _possible_items(tokens: pd.DataFrame, by: str) -> list[str]:
    """Return the columns that tokens are repetitions of: words, and sentences read out."""
    names = ["word"] if "word" in tokens else []
    if "context" in tokens:
        context = tokens["context"].astype("str").fillna("")
        names += (
            ["context"] if (context.duplicated(keep=False) & (context != "")).mean() > 0.5 else []
        )
    return [name for name in names if name != by]


def _relabelling(tokens: pd.DataFrame, labels: np.ndarray, column: str) -> Relabelling:
    codes = level_codes(tokens[column])
    means = _level_means(codes, labels)
    mixed = (means > 0) & (means < 1)
    mostly_mixed = mixed[codes].mean() >= 0.5
    one_sided = min((means == 0).sum(), (means == 1).sum())
    # Voices may go with a label, so where speakers say both, only they are evidence. The exception
    # is a label that nearly all speakers keep over several tokens: it is theirs.
    kept_by_speakers = mixed.mean() <= 0.1 and np.median(np.bincount(codes)) >= 4
    may_permute = column != "speaker" or kept_by_speakers or _speakers_are_recordings(tokens)
    if not mixed.any() or (may_permute and not mostly_mixed and one_sided >= LEAST_UNITS):
        return Relabelling("between", column, codes)
    return Relabelling("flip" if mixed.sum() >= LEAST_UNITS else "tokens", column, codes)


def _unnamed_speakers(tokens: pd.DataFrame) -> bool:
    """Tell whether the recordings are clips, of which one voice may have spoken any number."""
    return _speakers_are_recordings(tokens) and tokens["speaker"].value_counts().median() < 4


def _speakers_are_recordings(tokens: pd.DataFrame) -> bool:
    """Tell whether the corpus named no speakers, so that each recording stands in for one."""
    if "audio" not in tokens:
        return False
    names = zip(tokens["speaker"], tokens["audio"], strict=True)
    return all(str(speaker) == PurePath(str(audio)).stem for speaker, audio in names)


def _describe(relabelling: Relabelling) -> str:
    if relabelling.column is None:
        return "tokens permuted"
    return {
        "flip": f"within {relabelling.column} (signs flipped)",
        "between": f"between levels of {relabelling.column} (permuted whole)",
        "tokens": f"tokens permuted within {relabelling.column}",
    }[relabelling.kind]


def _level_means(codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.bincount(codes, labels) / np.bincount(codes)
