"""Synthesis by analysis: the forms that paths spell, ranked by how well each is understood."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from semaphone.form.cues import EDGE, Units
from semaphone.ldl.graphs import Graph
from semaphone.ldl.lexicon import Lexicon
from semaphone.ldl.neighbours import standardize
from semaphone.ldl.paths import Limits, find_paths, first_visits

# Cues that only ever occur together have equal rows of F, to about this precision.
_TIE = 1e-7


@dataclass(frozen=True)
class Candidates:
    """One meaning's candidates, a row each, the best first.

    Attributes:
        codes: Their forms, as `Synthesis.encode` writes them.
        correlations: Of what each is understood as, with the meaning.
        lengths: Their numbers of cues.
        c_hat: Their cues' cells of C-hat, with zeros after the last.
        supports: Likewise, their cues' supports in the search.
        capped: Whether the search left paths out.
    """

    codes: list[str]
    correlations: np.ndarray
    lengths: np.ndarray
    c_hat: np.ndarray
    supports: np.ndarray
    capped: bool


class Synthesis:
    """Finds and ranks candidates. Forms are coded with a character a unit, to fit in arrays."""

    def __init__(self, lexicon: Lexicon, graph: Graph) -> None:
        self._lexicon, self._graph = lexicon, graph
        grams, n = list(lexicon.cues.columns), lexicon.cues.n
        self._units = sorted({EDGE, *chain.from_iterable(grams)})
        self._code_of = {unit: code for code, unit in enumerate(self._units)}
        padded = [(*gram, *[EDGE] * (n - len(gram))) for gram in grams]
        self._grams = np.array([[self._code_of[unit] for unit in x] for x in padded], np.uint32)
        self._attested = np.sort([a * len(grams) + b for a, b in lexicon.cues.transitions])
        if lexicon.linear:
            self._centred_F = lexicon.ldl.F_ - lexicon.ldl.F_.mean(axis=1, keepdims=True)

    def encode(self, units: Units) -> str:
        """Return a form's code. Units that the lexicon lacks match none of a candidate's."""
        return "".join([chr(self._code_of.get(unit, len(self._units))) for unit in units])

    def spell(self, code: str) -> str:
        """Return the form that a code stands for."""
        return self._lexicon.cues.spell([self._units[ord(character)] for character in code])

    def candidates(self, meanings: np.ndarray, limits: Limits) -> Iterator[Candidates]:
        """Yield each meaning's candidates.

        They are ordered by correlation, the support of distinct cues, familiar transitions and
        spelling.
        """
        graph = self._graph
        by_node = graph.supports(meanings)
        by_cue = self._lexicon.ldl.produce(meanings) if graph.positional else by_node
        words, nodes, capped = find_paths(graph, by_node, limits)
        present = nodes >= 0
        cues = np.where(present, graph.cues[nodes], -1)
        supports = np.where(present, by_node[words[:, None], nodes], 0)
        c_hat = np.where(present, by_cue[words[:, None], cues], 0)
        distinct_support = (c_hat * first_visits(cues)).sum(axis=1).round(9)
        transitions = cues[:, :-1] * len(self._grams) + cues[:, 1:]
        is_new = np.isin(transitions, self._attested, invert=True) & present[:, 1:]
        unattested = is_new.sum(axis=1)
        last_units = self._grams[cues[:, 1:], -1] * present[:, 1:]
        units = np.hstack([self._grams[cues[:, 0], 1:], last_units])
        # The edge has code 0, which NumPy drops from the end of a string.
        codes, lengths = units.view(f"U{units.shape[1]}")[:, 0], present.sum(axis=1)

        bounds = pairwise(np.searchsorted(words, np.arange(len(meanings) + 1)).tolist())
        for unit, ends, cut in zip(standardize(meanings).rows, bounds, capped, strict=True):
            own = slice(*ends)
            correlations = self._correlations(cues[own], unit)
            order = np.lexsort((codes[own], unattested[own], -distinct_support[own], -correlations))
            rows = own.start + order
            yield Candidates(
                codes[rows].tolist(),
                correlations[order],
                lengths[rows],
                c_hat[rows],
                supports[rows],
                bool(cut),
            )

    def _correlations(self, cues: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """Correlate what each row of cues would be understood as with a standardized meaning."""
        lexicon = self._lexicon
        if not len(cues):
            return np.empty(0)
        if lexicon.linear and len(lexicon.cues.sizes) == 1:
            # Candidates share few cues, so products of those are cheaper than whole meanings.
            used, places = np.unique(cues, return_inverse=True)
            # As in C, a cue counts once however often it recurs.
            has = np.zeros((len(cues), len(used)))
            has[np.arange(len(cues))[:, None], places] = cues >= 0
            rows = self._centred_F[used]
            squares, products = np.vecdot(has @ (rows @ rows.T), has), has @ (rows @ unit)
        else:
            C = lexicon.cues.matrix([path[path >= 0] for path in cues])
            heard = standardize(lexicon.ldl.comprehend(C))
            squares, products = np.sign(heard.spreads), heard.rows @ unit
        correlations = products / np.sqrt(np.where((squares > 0) & unit.any(), squares, np.nan))
        best = min(np.fmax.reduce(correlations, initial=-np.inf), 1)
        return np.where(correlations >= best - _TIE, best, correlations)
