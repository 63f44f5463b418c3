"""From a test to a plain sentence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from semaphone.inference.designs import Design
from semaphone.inference.null_draws import NullDraws

DIFFERS = "differs"
NO_EVIDENCE = "no evidence after adjustment"
INSEPARABLE = "cannot be separated from"

# A covariate that predicts the label this well leaves too little for a null result to count.
_CONFOUNDED = 0.8
# One that does better still, with under ten tokens' worth of overlap, leaves nothing to test.
_DETERMINED, _LEAST_OVERLAP = 0.9, 10


@dataclass(frozen=True)
class Obstacle:
    """A covariate or unit that stands in a verdict's way.

    Attributes:
        column: Its name.
        reason: Why, as a clause.
        fatal: Whether even a small p-value would not count.
        untestable: Whether no contrast is left from which to compute one.
    """

    column: str
    reason: str
    fatal: bool = True
    untestable: bool = False


def find_obstacle(
    balance: pd.DataFrame, design: Design, null: NullDraws, by: str, alpha: float
) -> Obstacle | None:
    """Return the worst thing that stands in the way of a verdict, if any does."""
    rows = zip(balance["explained"], balance["overlap"], balance["covariate"], strict=True)
    units = [*design.whole_units, *design.factors]
    explained, overlap, name = max((r for r in rows if r[2] not in units), default=(0.0, 0.0, ""))
    predicts = f"it predicts {explained:.0%} of which group a token is in (if that is part of the "
    predicts += f"contrast itself, leave the covariate out, as --without {name} does)"
    if explained >= _DETERMINED and overlap < _LEAST_OVERLAP:
        return Obstacle(name, predicts, untestable=True)
    if null.information < 1e-6:
        return Obstacle("the covariates", "together they determine the groups", untestable=True)
    main, smallest = design.main, null.smallest_p_value()
    if main.kind != "flip" and smallest > alpha:
        reason = f"so few rearrangements are possible that p cannot fall below {smallest:.2f}"
        reason += "; each group needs at least four" if main.kind == "between" else ""
        return Obstacle(main.column if main.column and main.codes.any() else "chance", reason)
    # Any speaker could say either word, so groups of speakers do not stand for words.
    repeated = np.median(np.bincount(main.codes)) > 1
    if (by, main.column, main.kind) == ("word", "speaker", "between") and repeated:
        return Obstacle("speaker", "too few speakers say both words")
    return Obstacle(name, predicts, fatal=False) if explained >= _CONFOUNDED else None


def verdict_of(significant: bool, obstacle: Obstacle | None) -> str:
    """Return one of the three verdicts."""
    if obstacle and (obstacle.fatal or not significant):
        return f"{INSEPARABLE} {obstacle.column}"
    return DIFFERS if significant else NO_EVIDENCE
