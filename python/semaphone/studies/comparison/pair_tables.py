"""Gathering the pairs' results into tidy tables, with false discovery rates over pairs."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from semaphone.form.spectrogram import band_frequencies
from semaphone.inference.contrast import ContrastTest
from semaphone.inference.descriptives import pause_correlations
from semaphone.models.gam import DifferenceGam
from semaphone.stats.permutation import false_discovery_rate
from semaphone.studies.comparison.pair_tests import Pair
from semaphone.wording import join_words

_LEAST_EMBEDDINGS = 12
_ACCURACY_COLUMNS = {
    "discriminant": "lda_accuracy",
    "comprehension": "comprehension_accuracy",
    "production": "production_accuracy",
}


@dataclass
class PairResult:
    """All that was found for one pair. A part that failed is absent, and explained in ``notes``."""

    pair: Pair
    test: ContrastTest
    responses: dict[str, ContrastTest]
    means: np.ndarray
    gam: DifferenceGam | None = None
    model_file: str | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def gather(results: list[PairResult], alpha: float) -> dict[str, pd.DataFrame]:
    """Return the study's tables of pairs. Each has the key column ``pair``."""
    _correct(results)
    parts: dict[str, dict[str, pd.DataFrame]] = {}
    for result in results:
        own = {
            "surfaces": _surfaces(result),
            "responses": pd.DataFrame(map(_response_row, result.responses.values())),
            "balance": result.test.balance,
            **{name: table for name, table in result.tables.items() if name != "predicted"},
        }
        for name, table in own.items():
            parts.setdefault(name, {})[result.pair.name] = table
    tables = {"pairs": pd.DataFrame(map(_pair_row, results))}
    for name, by_pair in parts.items():
        stacked = pd.concat(by_pair, names=["pair"])
        tables[name] = stacked.reset_index("pair").reset_index(drop=True)

    if (alignment := tables.get("alignment")) is not None:
        too_few = alignment["tokens"] < _LEAST_EMBEDDINGS
        alignment.loc[too_few, "p_value"] = np.nan
        by_direction = alignment.groupby("direction")["p_value"]
        alignment["q_value"] = by_direction.transform(false_discovery_rate)
        alignment["verdict"] = np.select(
            [too_few, alignment["q_value"].isna(), alignment["q_value"] <= alpha],
            ["not tested: too few contexts", "not tested: phones unknown", "aligned"],
            "no evidence",
        )
    if (pauses := tables.get("pauses")) is not None:
        accuracy = tables["pairs"].set_index("pair")["lda_accuracy"]
        pauses["accuracy"] = pauses["pair"].map(accuracy)
        tables["pause_correlations"] = pause_correlations(pauses)
    return tables


def _correct(results: list[PairResult]) -> None:
    """Take each verdict from the false discovery rate over pairs; each response is a family."""
    q_values = false_discovery_rate([result.test.p_value for result in results])
    for result, q_value in zip(results, q_values, strict=True):
        result.test = result.test.corrected(q_value)
    for name in {name for result in results for name in result.responses}:
        family = [result.responses for result in results if name in result.responses]
        q_values = false_discovery_rate([tests[name].p_value for tests in family])
        for tests, q_value in zip(family, q_values, strict=True):
            tests[name] = tests[name].corrected(q_value)


def _pair_row(result: PairResult) -> dict[str, object]:
    test, duration = result.test, result.responses["duration"]
    measured = result.tables.get("accuracies", pd.DataFrame())
    accuracy = {(row.method, row.input): row.accuracy for row in measured.itertuples()}

    def accuracies(of: str, suffix: str) -> dict[str, float]:
        columns = _ACCURACY_COLUMNS.items()
        return {name + suffix: accuracy.get((method, of), np.nan) for method, name in columns}

    return {
        **result.pair.columns,
        **dict(zip(("word_a", "word_b", "n_a", "n_b"), test.levels + test.counts, strict=True)),
        "p_value": test.p_value,
        "q_value": test.q_value,
        "p_unadjusted": test.p_unadjusted,
        "delta_aic": result.gam.delta_aic if result.gam else np.nan,
        **accuracies("original", ""),
        "verdict": test.verdict,
        **_effect(test),
        "region_share": test.region.mean(),
        **accuracies("adjusted", "_adjusted"),
        "duration_difference_ms": duration.effect_size,
        "duration_p_value": duration.p_value,
        "duration_q_value": duration.q_value,
        "duration_verdict": duration.verdict,
        "design": test.design,
        "holds_for": f"these {join_words(test.limits)} only" if test.limits else "",
        "sentence": test.sentence,
        "pair": result.pair.name,
        "model": result.model_file or "",
    }


def _response_row(test: ContrastTest) -> dict[str, object]:
    names = ("p_value", "q_value", "p_unadjusted", "verdict", "sentence")
    return {"response": test.response, **_effect(test)} | {n: getattr(test, n) for n in names}


def _effect(test: ContrastTest) -> dict[str, object]:
    low, high = test.effect_interval
    return {
        "effect_size": test.effect_size,
        "effect_low": low,
        "effect_high": high,
        "unit": test.unit,
    }


def _surfaces(result: PairResult) -> pd.DataFrame:
    """Return a row for each recorded cell."""
    test, shape = result.test, result.means.shape[1:]
    band, step = np.indices(shape)
    all_bands = len(test.difference)
    cells = {
        "band": band,
        "step": step,
        "frequency_hz": band_frequencies(all_bands)[band] if all_bands > 1 else np.nan,
        "time": step / (shape[1] - 1),
        "mean_a": result.means[0],
        "mean_b": result.means[1],
        "difference": test.difference[: shape[0]],
        "margin": test.margin[: shape[0]],
        "region": test.region[: shape[0]],
        "gam_difference": result.gam.difference if result.gam else np.nan,
        "gam_standard_error": result.gam.standard_error if result.gam else np.nan,
    }
    table = pd.DataFrame({name: np.broadcast_to(x, shape).ravel() for name, x in cells.items()})
    return table.join(result.tables.get("predicted", []))
