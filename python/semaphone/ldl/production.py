"""Production: from a meaning to candidate forms, and from those to a winner."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein

from semaphone.form.cues import Form, Units, checked_forms
from semaphone.ldl.lexicon import Lexicon
from semaphone.ldl.model import checked_matrix
from semaphone.ldl.neighbours import standardize
from semaphone.ldl.paths import (
    Graph,
    Limits,
    Path,
    cue_graph,
    find_paths,
    positional_graph,
    workable_limits,
)
from semaphone.ldl.solvers import dense
from semaphone.runtime.errors import (
    InputError,
    SemaphoneWarning,
    require_at_least,
    require_choice,
)
from semaphone.runtime.progress import step

THRESHOLDS = {"graph": 0.1, "learn_paths": 0.05}
# Cues that only ever occur together have equal rows of F, to about this precision.
_TIE = 1e-7
_BLOCK_CELLS = 8_000_000
_CANDIDATE_COLUMNS = ["row", "rank", "form", "correct", "correlation", "path_sum", "supports"]
_PATH_MEASURES = ["path_sum", "path_entropies", "aldc", "mean_word_support", "lwlr", "scpp"]


@dataclass(frozen=True, repr=False)
class Productions:
    """What `produce_forms` returns.

    Attributes:
        words: A row per meaning: the form ``produced``, whether it is ``correct``, the
            ``target_rank`` among the candidates, the path measures, whether the search was
            ``capped``, and the ``algorithm`` and ``threshold`` that these depend on.
        candidates: The best candidates of each ``row``, with their ``correlation`` with the
            meaning, ``path_sum`` in C-hat, and the ``supports`` of their cues in the search.
    """

    words: pd.DataFrame
    candidates: pd.DataFrame

    def __repr__(self) -> str:
        words = self.words
        right = f", and {words['correct'].sum():,} the right one" * int(
            words["correct"].count() > 0
        )
        return (
            f"Productions of {len(words):,} meanings, by {words['algorithm'].iloc[0]} search at "
            f"{words['threshold'].iloc[0]:g}: {words['produced'].count():,} have a form{right}.\n"
            "The tables are .words and .candidates."
        )


@dataclass(frozen=True)
class _Candidate:
    units: Units
    correlation: float
    c_hat: list[float]
    supports: list[float]
    distinct_support: float
    unattested: int


def produce_forms(
    lexicon: Lexicon,
    S: Any = None,
    targets: Iterable[Form] | None = None,
    *,
    algorithm: str = "graph",
    threshold: float | None = None,
    attested: bool | None = None,
    max_repeats: int = 2,
    max_weak: int = 0,
    weak_threshold: float = -0.1,
    max_paths: int = 1000,
    keep: int = 10,
) -> Productions:
    """Chain well-supported cues into candidates, and choose the one that is understood best.

    Args:
        lexicon: The fitted lexicon.
        S: The meanings to express; by default the lexicon's own.
        targets: The right forms for ``S``, where they are known.
        algorithm: ``"graph"`` takes supports from C-hat, as Schmitz et al. do;
            ``"learn_paths"`` learns them for each position, as JudiLing does.
        threshold: The support that a cue must exceed. By default 0.1 and 0.05 respectively,
            or lower where that leaves more than 2% of the lexicon's words without a candidate.
        attested: Allow only transitions that some word has; by default only for ``learn_paths``.
        max_repeats: How often a path of the graph search may return to a cue, in all.
        max_weak: How many cues of a path may fall short of the threshold, as unseen words need.
        weak_threshold: The support that those must still exceed.
        max_paths: The cap on paths held at once for a word. A warning says when it bites.
        keep: How many candidates of each word to list. The measures use all of them.

    >>> forms = ["cat", "cats", "banana"]
    >>> lexicon = sp.fit_lexicon(forms, sp.simulate_meanings(forms, 20))
    >>> sp.produce_forms(lexicon).words["produced"].tolist()
    ['cat', 'cats', 'banana']
    """
    require_choice(algorithm, THRESHOLDS, "The production algorithm")
    require_at_least(lexicon.cues.n, 2, "For cues to overlap in production, their length")
    require_at_least(max_paths, 1, "The cap on paths")
    require_at_least(min(max_repeats, max_weak, keep), 0, "Each of max_repeats, max_weak and keep")
    first = THRESHOLDS[algorithm] if threshold is None else float(threshold)
    require_at_least(first, 0, "The threshold")
    meanings, goals = _meanings_and_goals(lexicon, S, targets)
    positional = algorithm == "learn_paths"
    graph = (positional_graph if positional else cue_graph)(
        lexicon, positional if attested is None else attested
    )
    limits = Limits(first, max_repeats, max_weak, weak_threshold, int(max_paths))
    if threshold is None:
        limits = workable_limits(lexicon, graph, limits)
    words, listed = [], []
    for row, (candidates, capped) in enumerate(_search(lexicon, graph, meanings, limits)):
        words.append({"capped": capped, **_path_measures(lexicon, candidates, goals[row])})
        for rank, one in enumerate(candidates[: int(keep)], start=1):
            correct = one.units == goals[row] if goals[row] else None
            form = lexicon.cues.spell(one.units)
            listed.append((row, rank, form, correct, one.correlation, sum(one.c_hat), one.supports))
    columns = ["produced", "correct", "target_rank", "path_counts", *_PATH_MEASURES, "capped"]
    table = pd.DataFrame(words, columns=columns)
    table = table.assign(algorithm=algorithm, threshold=limits.threshold)
    if n_capped := int(table["capped"].sum()):
        warnings.warn(
            f"For {n_capped:,} of {len(table):,} words the search met its cap of {max_paths:,} "
            "paths and kept the best supported, so their path measures cover only those. "
            "Raise the threshold or the cap.",
            SemaphoneWarning,
            stacklevel=2,
        )
    return Productions(
        table.astype({"produced": "str"}), pd.DataFrame(listed, columns=_CANDIDATE_COLUMNS)
    )


def _meanings_and_goals(
    lexicon: Lexicon, S: Any, targets: Iterable[Form] | None
) -> tuple[np.ndarray, list[Units]]:
    """Return the meanings, and the right units for each: none where they are unknown."""
    if S is None:
        S, targets = lexicon.S, lexicon.forms if targets is None else targets
    meanings = dense(checked_matrix(S, "S"))
    forms = [()] * len(meanings) if targets is None else checked_forms(targets)
    goals: list[Units] = [tuple(form) for form in forms]
    if meanings.shape != (len(goals), lexicon.S.shape[1]):
        raise InputError(
            f"S must have a row for each of {len(goals)} forms and the lexicon's "
            f"{lexicon.S.shape[1]} dimensions, not shape {meanings.shape}."
        )
    return meanings, goals


def _search(
    lexicon: Lexicon, graph: Graph, meanings: np.ndarray, limits: Limits
) -> Iterator[tuple[list[_Candidate], bool]]:
    """Yield each meaning's candidates, the best first, and whether its search was capped."""
    grams = list(lexicon.cues.columns)
    centred_F = lexicon.ldl.F_ - lexicon.ldl.F_.mean(axis=1, keepdims=True)
    G_by_cue = np.ascontiguousarray(lexicon.ldl.G_.T)

    def analyse(
        paths: list[Path], support: np.ndarray, meaning: np.ndarray, unit: np.ndarray
    ) -> list[_Candidate]:
        chains = [graph.cues[list(path)].tolist() for path in paths]
        used = sorted(set().union(*chains))
        c_hat = dict(zip(used, (G_by_cue[used] @ meaning).tolist(), strict=True))
        correlations = _correlations(chains, used, centred_F[used], unit)
        candidates = [
            _Candidate(
                tuple(filter(None, (*grams[cues[0]], *(grams[cue][-1] for cue in cues[1:])))),
                correlation,
                [c_hat[cue] for cue in cues],
                support[list(path)].tolist(),
                sum(c_hat[cue] for cue in set(cues)),
                len(set(pairwise(cues)) - lexicon.cues.transitions),
            )
            for path, cues, correlation in zip(paths, chains, correlations.tolist(), strict=True)
        ]
        return sorted(candidates, key=_preference)

    size = max(1, _BLOCK_CELLS // len(graph.cues))
    with step("Producing forms", len(meanings)) as advance:
        for start in range(0, len(meanings), size):
            block = meanings[start : start + size]
            supports, units = block @ graph.weights.T, standardize(block).rows
            for support, meaning, unit in zip(supports, block, units, strict=True):
                paths, capped = find_paths(graph, support, limits)
                yield analyse(paths, support, meaning, unit) if paths else [], capped
            advance(len(block))


def _correlations(
    chains: list[list[int]], used: list[int], rows: np.ndarray, unit: np.ndarray
) -> np.ndarray:
    """Correlate what each chain would be understood as with a standardized meaning."""
    place = {cue: number for number, cue in enumerate(used)}
    # As in C, a cue counts once however often it recurs.
    has = np.zeros((len(chains), len(used)))
    for marks, cues in zip(has, chains, strict=True):
        marks[[place[cue] for cue in cues]] = 1
    squares = np.vecdot(has @ (rows @ rows.T), has) * unit.any()
    correlations = has @ (rows @ unit) / np.sqrt(np.where(squares > 0, squares, np.nan))
    best = np.minimum(np.fmax.reduce(correlations), 1)
    return np.where(correlations >= best - _TIE, best, correlations)


def _preference(candidate: _Candidate) -> tuple[float, float, int, Units]:
    """Order by correlation, the support of distinct cues, familiar transitions and spelling."""
    correlation = -np.inf if np.isnan(candidate.correlation) else candidate.correlation
    return (
        -correlation,
        -round(candidate.distinct_support, 9),
        candidate.unattested,
        candidate.units,
    )


def _path_measures(lexicon: Lexicon, candidates: list[_Candidate], goal: Units) -> dict[str, Any]:
    measures: dict[str, Any] = {"path_counts": len(candidates), "correct": False if goal else None}
    if not candidates:
        return measures
    sums = np.array([total for one in candidates if (total := sum(one.c_hat)) > 0])
    if len(sums):
        measures["path_entropies"] = sums / sums.sum() @ np.log2(sums.sum() / sums)
    if goal:
        distances = [Levenshtein.distance(one.units, goal) for one in candidates]
        measures["aldc"] = sum(distances) / len(distances)
    winner = candidates[0]
    if np.isnan(winner.correlation):
        return measures
    if goal and 0 in distances:
        measures |= {"correct": distances[0] == 0, "target_rank": distances.index(0) + 1}
    weakest = min(winner.c_hat)
    return measures | {
        "produced": lexicon.cues.spell(winner.units),
        "path_sum": sum(winner.c_hat),
        "mean_word_support": sum(winner.c_hat) / len(winner.c_hat),
        "lwlr": len(winner.c_hat) / weakest if weakest > 0 else np.nan,
        "scpp": winner.correlation,
    }
