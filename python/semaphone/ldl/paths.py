"""The search for chains of overlapping cues that run from one edge of a word to the other."""

import heapq
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from semaphone.form.cues import EDGE, indicator_matrix
from semaphone.ldl.lexicon import Lexicon
from semaphone.ldl.solvers import SparseMapper

Path = tuple[int, ...]

# A produced form may be this many units longer than the lexicon's longest.
_EXTRA_LENGTH = 2
_LOWER_THRESHOLDS = (0.05, 0.03, 0.02, 0.015, 0.01, 0.005, 0.003, 0.002, 0.001)
_WORDS_TRIED = 200
_ENOUGH_WITH_PATHS = 0.98
_MOST_CAPPED = 0.1


@dataclass(frozen=True)
class Graph:
    """The nodes that a path may visit: cues, or cues at a position.

    Attributes:
        cues: Each node's column in C.
        weights: (nodes, dimensions); its product with a meaning is each node's support.
        starts: The nodes that begin a word.
        successors: For each node, those that may follow it.
        final: For each node, whether it ends a word.
        longest: The most nodes in a path.
    """

    cues: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    successors: list[np.ndarray]
    final: list[bool]
    longest: int


@dataclass(frozen=True)
class Limits:
    """What bounds a search. `produce_forms` describes each."""

    threshold: float
    max_repeats: int
    max_weak: int
    weak_threshold: float
    max_paths: int


def cue_graph(lexicon: Lexicon, attested: bool) -> Graph:
    """Return the graph in which a cue's support is its cell of C-hat, wherever it stands."""
    nodes = [(0, cue) for cue in range(lexicon.C.shape[1])]
    return _link(lexicon, nodes, np.ascontiguousarray(lexicon.ldl.G_.T), 0, attested)


def positional_graph(lexicon: Lexicon, attested: bool) -> Graph:
    """Return the graph of ``learn_paths``, in which support is learned for each position.

    With Y marking each word's cue at each position, the support for a meaning s is
    ``s G pinv(C'C) C'Y``. Solving for G' takes one system a dimension, not one a column of Y.
    """
    number_of: dict[tuple[int, int], int] = {}
    rows = [
        [number_of.setdefault(node, len(number_of)) for node in enumerate(path)]
        for path in lexicon.cues.paths
    ]
    by_word = lexicon.C @ SparseMapper(lexicon.C, lexicon.ldl.ridge).solve(lexicon.ldl.G_.T)
    weights = indicator_matrix(rows, len(number_of)).T.tocsr() @ by_word
    return _link(lexicon, list(number_of), weights, 1, attested)


def find_paths(graph: Graph, support: np.ndarray, limits: Limits) -> tuple[list[Path], bool]:
    """Return the complete paths for one word's supports, and whether the cap cut the search.

    Paths grow one node at a time. Where there are too many, the best supported go on.
    """
    floor = min(limits.threshold, limits.weak_threshold) if limits.max_weak else limits.threshold
    open_after: dict[int, list[tuple[int, float]]] = {}

    def supported(nodes: np.ndarray) -> list[tuple[int, float]]:
        nodes = nodes[support[nodes] > floor]
        return list(zip(nodes.tolist(), support[nodes].tolist(), strict=True))

    open_after[-1] = supported(graph.starts)
    growing: list[tuple[float, Path, int, int]] = [(0.0, (), 0, 0)]
    complete: list[tuple[float, Path]] = []
    capped = False
    for length in range(1, graph.longest + 1):
        longer = []
        for total, path, repeats, weak in growing:
            last = path[-1] if path else -1
            if last not in open_after:
                open_after[last] = supported(graph.successors[last])
            for node, value in open_after[last]:
                now_repeats, now_weak = repeats + (node in path), weak + (value <= limits.threshold)
                if now_repeats > limits.max_repeats or now_weak > limits.max_weak:
                    continue
                if graph.final[node]:
                    complete.append(((total + value) / length, (*path, node)))
                else:
                    longer.append((total + value, (*path, node), now_repeats, now_weak))
        if len(longer) > limits.max_paths:
            capped, longer = True, heapq.nlargest(limits.max_paths, longer, key=itemgetter(0))
        if not (growing := longer):
            break
    complete = _without_idle_loops(complete)
    if len(complete) > limits.max_paths:
        capped, complete = True, heapq.nlargest(limits.max_paths, complete, key=itemgetter(0))
    return [path for _, path in complete], capped


def workable_limits(lexicon: Lexicon, graph: Graph, limits: Limits) -> Limits:
    """Lower the threshold until nearly all words have a path, or the search grows too large.

    Supports shrink with the dimensions per word, so no one threshold suits every lexicon. Real
    words and pseudowords must each have paths, as a study may rest on either.
    """
    alphabetical = sorted(range(len(lexicon.forms)), key=lambda row: tuple(lexicon.forms[row]))
    rows = np.array(alphabetical)
    kinds = [rows[lexicon.pseudoword[rows] == invented] for invented in (False, True)]
    tried = np.concatenate([kind[:: len(kind) // _WORDS_TRIED + 1] for kind in kinds])
    supports, invented = lexicon.S[tried] @ graph.weights.T, lexicon.pseudoword[tried]
    best, most = limits, 0.0
    for threshold in (limits.threshold, *(t for t in _LOWER_THRESHOLDS if t < limits.threshold)):
        trial = replace(limits, threshold=threshold)
        found, capped = np.zeros(len(tried), dtype=bool), 0
        for number, support in enumerate(supports):
            paths, was_capped = find_paths(graph, support, trial)
            found[number], capped = bool(paths), capped + was_capped
            if capped > _MOST_CAPPED * len(tried):
                return best
        shares = [found[invented == kind].mean() for kind in np.unique(invented)]
        if min(shares) >= _ENOUGH_WITH_PATHS:
            return trial
        if sum(shares) > most:
            best, most = trial, sum(shares)
    return best


def _without_idle_loops(complete: list[tuple[float, Path]]) -> list[tuple[float, Path]]:
    """Drop a path where a shorter one has the same nodes, since no mapping tells them apart."""
    shortest: dict[frozenset[int], int] = {}
    return [
        (score, path)
        for score, path in complete
        if shortest.setdefault(frozenset(path), len(path)) == len(path)
    ]


def _link(
    lexicon: Lexicon, nodes: list[tuple[int, int]], weights: np.ndarray, stride: int, attested: bool
) -> Graph:
    """Link (position, cue) nodes whose cues overlap and whose positions are ``stride`` apart."""
    grams = list(lexicon.cues.columns)
    beginning: dict[Hashable, list[int]] = defaultdict(list)
    for node, (position, cue) in enumerate(nodes):
        beginning[position, grams[cue][:-1]].append(node)
    seen = lexicon.cues.transitions if attested else set()
    successors = []
    for position, cue in nodes:
        following = beginning.get((position + stride, grams[cue][1:]), [])
        if attested:
            following = [node for node in following if (cue, nodes[node][1]) in seen]
        successors.append(np.array(following, dtype=np.intp))
    return Graph(
        cues=np.array([cue for _, cue in nodes]),
        weights=weights,
        starts=np.flatnonzero([grams[cue][0] == EDGE for _, cue in nodes]),
        successors=successors,
        final=[grams[cue][-1] == EDGE for _, cue in nodes],
        longest=max(map(len, lexicon.cues.paths)) + _EXTRA_LENGTH,
    )
