"""The graphs that production searches: which cues may follow each other, and their support."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from semaphone.form.cues import EDGE, indicator_matrix
from semaphone.ldl.lexicon import Lexicon
from semaphone.ldl.neighbours import scan, standardize
from semaphone.ldl.solvers import JUDILING_RIDGE, SparseMapper

Supports = Callable[[np.ndarray], np.ndarray]

ATTESTED, NOVEL = 1, 2
# A produced form may be this many units longer than the lexicon's longest.
_EXTRA_LENGTH = 2


@dataclass(frozen=True)
class Graph:
    """The nodes that a path may visit: cues, or cues at a position.

    Attributes:
        cues: Each node's column in C.
        positional: Whether a cue has a node for each of its positions.
        supports: Gives each node's support (meanings, nodes) for some meanings.
        successors: For each node, those that may follow it, marked as ATTESTED if they do in some
            word and otherwise as NOVEL. A last row has those that begin a word.
        final: For each node, whether it ends a word.
        longest: The most nodes in a path.
    """

    cues: np.ndarray
    positional: bool
    supports: Supports
    successors: sparse.csr_array
    final: np.ndarray
    longest: int


def cue_graph(lexicon: Lexicon, attested: bool) -> Graph:
    """Return the graph in which a cue's support is its cell of C-hat, wherever it stands."""
    chained = lexicon.cues.n_chained
    return _link(lexicon, None, lambda S: lexicon.ldl.produce(S)[:, :chained], attested)


def neighbour_graph(lexicon: Lexicon, attested: bool, neighbours: int) -> Graph:
    """Return the graph of ``build_paths``, which has only the cues of the nearest forms.

    Those are the rows of C that correlate best with a meaning's row of C-hat.
    """
    forms, chained = standardize(lexicon.C), lexicon.cues.n_chained
    count = min(neighbours, len(lexicon.forms))

    def nearest_forms(_: int, correlations: np.ndarray) -> tuple[int, ...]:
        close = np.flatnonzero(correlations >= np.partition(correlations, -count)[-count])
        return tuple(close[np.argsort(-correlations[close], kind="stable")[:count]])

    def supports(S: np.ndarray) -> np.ndarray:
        c_hat = lexicon.ldl.produce(S)
        nearest = scan(c_hat, forms, nearest_forms, jobs=1).T.tolist()
        offered = (indicator_matrix(nearest, len(lexicon.forms)) @ lexicon.C).toarray() > 0
        return np.where(offered, c_hat, -np.inf)[:, :chained]

    return _link(lexicon, None, supports, attested)


def positional_graph(lexicon: Lexicon, attested: bool) -> Graph:
    """Return the graph of ``learn_paths``, in which support is learned for each position.

    With Y marking each word's cue at each position, the support for a row c of C-hat is
    ``c pinv(C'C) C'Y``. Solving for G' takes one system a dimension, not one a column of Y.
    """
    number_of: dict[tuple[int, int], int] = {}
    rows = [
        [number_of.setdefault(node, len(number_of)) for node in enumerate(path)]
        for path in lexicon.cues.paths
    ]
    # A network's C-hat is no mix of the words' forms, so it needs a ridge.
    mapper = SparseMapper(lexicon.C, (lexicon.ridge or 0) if lexicon.linear else JUDILING_RIDGE)
    by_node = indicator_matrix(rows, len(number_of)).T.tocsr() @ lexicon.C

    def positional(c_hat: np.ndarray) -> np.ndarray:
        return (by_node @ mapper.solve(c_hat.T)).T

    weights = positional(lexicon.ldl.G_) if lexicon.linear else None

    def supports(S: np.ndarray) -> np.ndarray:
        return positional(lexicon.ldl.produce(S)) if weights is None else S @ weights

    return _link(lexicon, list(number_of), supports, attested)


def _link(
    lexicon: Lexicon, placed: list[tuple[int, int]] | None, supports: Supports, attested: bool
) -> Graph:
    """Link overlapping cues: all of them, or those ``placed`` as (position, cue) one apart."""
    nodes = placed or [(0, cue) for cue in range(lexicon.cues.n_chained)]
    grams, seen = list(lexicon.cues.columns), lexicon.cues.transitions
    beginning: dict[Hashable, list[int]] = defaultdict(list)
    for node, (position, cue) in enumerate(nodes):
        beginning[position, grams[cue][:-1]].append(node)
    possible = [beginning.get((place + bool(placed), grams[cue][1:]), []) for place, cue in nodes]
    familiar = [
        [node for node in following if (cue, nodes[node][1]) in seen]
        for (_, cue), following in zip(nodes, possible, strict=True)
    ]
    starts = [node for node, (_, cue) in enumerate(nodes) if grams[cue][0] == EDGE]
    successors = ATTESTED * indicator_matrix([*familiar, starts], len(nodes))
    if not attested:
        successors = NOVEL * indicator_matrix([*possible, starts], len(nodes)) - successors
    return Graph(
        cues=np.array([cue for _, cue in nodes]),
        positional=bool(placed),
        supports=supports,
        successors=successors.astype(np.int8),
        final=np.array([grams[cue][-1] == EDGE for _, cue in nodes]),
        longest=max(map(len, lexicon.cues.paths)) + _EXTRA_LENGTH,
    )
