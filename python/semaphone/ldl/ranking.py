"""Which target each prediction is nearest to, and where its own ranks, without all correlations.

Only a target that correlates at least as well as a prediction's own can change either. Products are
summed in single precision over a few dimensions at a time, and the dimensions still to come can add
no more than the product of their lengths (Cauchy and Schwarz). A prediction is done once that
leaves it few rivals, whose correlations are then computed in double precision.
"""

from itertools import pairwise

import numpy as np

from semaphone.ldl.neighbours import Standardized, in_blocks, nearest, scan, standing

_FEW_RIVALS = 8
_LEAST_STAGE_WIDTH = 150
_MOST_STAGES = 12


def rank_targets(vectors: np.ndarray, targets: Standardized, jobs: int | None) -> np.ndarray:
    """Return, as (2, vectors), `nearest`'s place and `standing`'s rank of target i for vector i."""
    exact = targets.rows
    if not isinstance(exact, np.ndarray):
        return scan(vectors, targets, lambda i, row: _outcome(row, i), jobs=jobs)
    dimensions, rough = exact.shape[1], exact.astype(np.float32)
    stages = int(np.clip(dimensions // _LEAST_STAGE_WIDTH, 1, _MOST_STAGES))
    parts = [slice(*ends) for ends in pairwise(np.linspace(0, dimensions, stages + 1, dtype=int))]
    longest_rests = _lengths_after(exact, parts).max(axis=1)
    # Twice the most that rounding can change a product of unit vectors.
    error = (dimensions + 4) * float(np.finfo(np.float32).eps)
    constant = np.flatnonzero(targets.spreads == 0)

    def among(rivals: np.ndarray, unit: np.ndarray, own: int) -> tuple[int, float]:
        found = np.where(targets.spreads[rivals] > 0, exact[rivals] @ unit, -np.inf)
        place, rank = _outcome(found, int(np.searchsorted(rivals, own)))
        return rivals[place] if place >= 0 else -1, rank

    def rank_block(start: int, block: Standardized) -> np.ndarray:
        units, size = block.rows, len(block.rows)
        results = np.tile([-1, np.nan], (size, 1))
        own = np.vecdot(units, exact[start : start + size])
        floors = own - error - _lengths_after(units, parts) * longest_rests[:, None]
        floors[:, targets.spreads[start : start + size] == 0] = -np.inf
        rows = np.flatnonzero(block.spreads > 0)
        sums: np.ndarray = np.empty(0)
        for part, floor in zip(parts, floors.astype(np.float32), strict=True):
            added = units[rows, part].astype(np.float32) @ rough[:, part].T
            sums = added if part.start == 0 else np.add(sums, added, out=added)
            still_open = np.ones(len(rows), dtype=bool)
            for place in np.flatnonzero(floor[rows] > 0).tolist():
                row = rows[place]
                if len(rivals := np.flatnonzero(sums[place] >= floor[row])) <= _FEW_RIVALS:
                    results[row], still_open[place] = among(rivals, units[row], start + row), False
            if not still_open.all():
                rows, sums = rows[still_open], sums[still_open]
        sums[:, constant] = -np.inf
        for row, found in zip(rows.tolist(), sums, strict=True):
            mine = found[start + row]
            close = (found >= found.max() - error) | (
                (found >= mine - error) & (found <= mine + error)
            )
            results[row] = among(np.flatnonzero(close), units[row], start + row)
            results[row, 1] += np.count_nonzero((found > mine) & ~close)
        return results

    return in_blocks(vectors, targets, rank_block, jobs)


def _outcome(correlations: np.ndarray, own: int) -> tuple[int, float]:
    return nearest(correlations)[0], standing(correlations, own)[1]


def _lengths_after(rows: np.ndarray, parts: list[slice]) -> np.ndarray:
    """Return the length that each row has left after each part, as (parts, rows)."""
    squares = [np.vecdot(rows[:, part], rows[:, part]) for part in parts[1:]]
    return np.sqrt(np.cumsum([np.zeros(len(rows)), *reversed(squares)], axis=0))[::-1]
