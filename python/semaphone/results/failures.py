"""The stages of a pair that can fail without stopping a study, as a table and in words."""

from collections.abc import Iterable

import pandas as pd

TESTS, GAMS, GAMMS, EXPERIMENTS = "Tests", "GAMs", "GAMMs", "Experiments"
EXPLANATIONS, MEANINGS = "Explanations", "Tests of meaning"
LOSSES = {
    TESTS: "not analysed",
    GAMS: "no GAM was fitted",
    GAMMS: "no GAMM was fitted",
    EXPERIMENTS: "no accuracies or mappings were computed",
    EXPLANATIONS: "no explanations were tested",
    MEANINGS: "meaning was not tested",
}


def failure_table(rows: Iterable[tuple[str, str, str]]) -> pd.DataFrame:
    """Return the table ``failures``: each ``pair``, its ``stage``, and the ``reason``."""
    return pd.DataFrame(list(rows), columns=["pair", "stage", "reason"], dtype="str")


def failure_lines(failures: pd.DataFrame) -> list[str]:
    """Return a line for each stage and reason, with the pairs that it concerns."""
    groups = failures.groupby(["stage", "reason"], sort=False)["pair"]
    return [f"{', '.join(pairs)}: {LOSSES[stage]}. {reason}" for (stage, reason), pairs in groups]
