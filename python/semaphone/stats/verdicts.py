"""From a test to a plain sentence."""

from dataclasses import dataclass

import pandas as pd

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
    """

    column: str
    reason: str
    fatal: bool


def worst_confound(balance: pd.DataFrame, exempt: list[str]) -> Obstacle | None:
    """Return the covariate that predicts the label best, if it does so too well."""
    rows = zip(balance["explained"], balance["overlap"], balance["covariate"], strict=True)
    explained, overlap, name = max(
        (row for row in rows if row[2] not in exempt), default=(0.0, 0.0, "")
    )
    if explained < _CONFOUNDED:
        return None
    reason = f"it predicts {explained:.0%} of which group a token is in"
    return Obstacle(name, reason, explained >= _DETERMINED and overlap < _LEAST_OVERLAP)


def verdict_of(significant: bool, obstacle: Obstacle | None) -> str:
    """Return one of the three verdicts."""
    if obstacle and (obstacle.fatal or not significant):
        return f"{INSEPARABLE} {obstacle.column}"
    return DIFFERS if significant else NO_EVIDENCE


def format_p(value: float, name: str = "p") -> str:
    """Return a p-value as papers print it."""
    return f"{name} < 0.001" if value < 0.001 else f"{name} = {value:.3f}"


def join_words(words: list[str] | tuple[str, ...]) -> str:
    """Return 'a, b and c'."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
