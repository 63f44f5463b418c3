"""What lies where in normalized time: the phones, and the edges of tokens that have margins."""

import pandas as pd

from semaphone.execution.stages import run_once
from semaphone.form.measure_base import Measure
from semaphone.form.registration import evenly_spaced
from semaphone.inference.descriptives import phone_profiles
from semaphone.studies.comparison.pairs import Pair, Tables, gather
from semaphone.studies.comparison.sample import Sample


def landmark_tables(
    pairs: list[Pair],
    sample: Sample,
    phones: pd.DataFrame | None,
    margin_ms: float,
    measure: Measure,
) -> Tables:
    """Return each pair's ``phone_profiles`` or ``edges``, where it has them."""
    tokens, steps = sample.tokens, sample.form.shape[2]
    if margin_ms:
        edges = {x.name: edges_of(tokens.iloc[x.rows(tokens)], margin_ms, measure) for x in pairs}
        return gather({name: {"edges": pd.DataFrame([own])} for name, own in edges.items()})
    if phones is None or phones.empty or steps == 1:
        return {}
    phones = evenly_spaced(phones) if measure.register_phones else phones
    return run_once(_profiles, pairs, tokens, phones, steps, label="Phone profiles")


def edges_of(tokens: pd.DataFrame, margin_ms: float, measure: Measure) -> dict[str, float]:
    """Return where a token of median length starts and ends between its margins."""
    length_s, margin_s = float((tokens["end"] - tokens["start"]).median()), margin_ms / 1000
    return {
        "edge_start": measure.normalized_time(margin_s, length_s),
        "edge_end": measure.normalized_time(length_s - margin_s, length_s),
    }


def profiles_over_time(
    tokens: pd.DataFrame, phones: pd.DataFrame, by: str, steps: int
) -> pd.DataFrame:
    """Return :func:`phone_profiles`, with the middle of each step as its ``time``."""
    profiles = phone_profiles(tokens, phones, by, steps=steps)
    return profiles.assign(time=(profiles["step"] + 0.5) / steps)


def _profiles(pairs: list[Pair], tokens: pd.DataFrame, phones: pd.DataFrame, steps: int) -> Tables:
    def of(pair: Pair) -> pd.DataFrame:
        return profiles_over_time(tokens.iloc[pair.rows(tokens)], phones, pair.by, steps)

    return gather({pair.name: {"phone_profiles": of(pair)} for pair in pairs})
