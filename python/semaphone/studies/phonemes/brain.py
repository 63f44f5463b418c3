"""The phoneme study's decoding of brain recordings, one listener at a time."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from semaphone.decoding import trajectories
from semaphone.decoding.epochs import Windows
from semaphone.decoding.halves import stimulus_blocks
from semaphone.decoding.latency import LatencyDecoding, decode_latency
from semaphone.decoding.recordings import read_listener, recording_files
from semaphone.decoding.units import DecodingOptions, Unit, decode_unit, neighbours_of
from semaphone.errors import InputError
from semaphone.execution.stages import run_stage
from semaphone.form.continuous import envelope_and_pitch
from semaphone.form.phoneme_table import PhonemeFeatures
from semaphone.io.audio import read_audio
from semaphone.seeds import random_stream
from semaphone.stats.permutation import LEAST_UNITS
from semaphone.studies.phonemes.results import LEAST_PHONEMES, Results, first_seconds

_MAPPED = ("voiced", "plosive", "fricative", "phoneme_in_word")
_TRACES = 8


@dataclass(frozen=True)
class ListenerMaps:
    """One listener's sensor maps.

    Attributes:
        sensors: The name and place of each channel.
        maps: (features, times, channels), per unit of each feature.
        spread: Each feature's SD.
        null: (draws, `mapped_features`, times from the onset on, channels).
    """

    sensors: pd.DataFrame
    maps: np.ndarray
    spread: np.ndarray
    null: np.ndarray


@dataclass(frozen=True)
class ListenerResult:
    """All that is found for one listener. ``kept`` marks the phonemes that have an epoch."""

    name: str
    scores: dict[str, np.ndarray]
    maps: ListenerMaps
    latency: LatencyDecoding
    trf_r: float
    kept: np.ndarray
    traces: np.ndarray


def decode_listeners(
    described: PhonemeFeatures, options: DecodingOptions, results: Results
) -> list[ListenerResult]:
    """Decode each listener's residual responses, and tabulate what needs no test."""
    heard = described.phonemes
    rows = heard.groupby("listener").indices
    units = {str(name): Unit.of(str(name), described, own) for name, own in rows.items()}
    stimuli = _stimuli(heard, options.step_ms)
    items = [
        (unit, {sound: stimuli[sound] for sound in unit.phonemes["sound"].unique() if stimuli})
        for unit in units.values()
    ]
    outcomes = run_stage(
        partial(_decode, options=options, kind=results.settings["maps"]),
        items,
        label="Decoding the listeners",
        files=lambda item: recording_files(item[0].phonemes["recording"].unique()),
        at_once=1,
        keep_failures=True,
    )
    listeners = list(results.survivors("brain", units, outcomes).values())
    if len(listeners) < LEAST_UNITS:
        results.notes.append(f"With under {LEAST_UNITS} listeners, no cluster can reach p < 0.05.")
    for listener in listeners:
        _tabulate(listener, results)
    first = units[listeners[0].name]
    results.add_example(first_seconds(first.phonemes, "recording"))
    results.arrays["example_brain"] = listeners[0].traces
    results.add_subsets("brain", first.phonemes, first.values)
    return listeners


def mapped_features(features: list[str]) -> list[str]:
    """Return the features whose trajectories are tested: the paper's, or else the first few."""
    names = [name for name in _MAPPED if name in features]
    return names if len(names) > 1 else list(dict.fromkeys([*names, *features[:3]]))


def _stimuli(heard: pd.DataFrame, step_ms: int) -> dict[str, np.ndarray]:
    files = heard.loc[heard["sound_file"] != "", ["sound", "sound_file"]].drop_duplicates()
    measured = run_stage(
        partial(_envelope_and_pitch, step_ms=step_ms),
        files["sound_file"].tolist(),
        label="Measuring envelope and pitch",
        files=lambda file: [file],
    )
    return dict(zip(files["sound"], measured, strict=True))


def _envelope_and_pitch(file: str, step_ms: int) -> np.ndarray:
    return envelope_and_pitch(*read_audio(file), step_ms=step_ms)


def _decode(
    item: tuple[Unit, dict[str, np.ndarray]], options: DecodingOptions, kind: str
) -> ListenerResult:
    unit, stimuli = item
    listener = read_listener(unit.phonemes, stimuli, options.step_ms)
    epochs = listener.epochs
    traces = _traces(epochs.signal, first_seconds(unit.phonemes, "recording"), options.step_ms)
    unit = unit.only(listener.kept)
    table = unit.phonemes
    if len(table) < LEAST_PHONEMES:
        raise InputError(
            f"{unit.name} has {len(table)} usable phonemes, and needs {LEAST_PHONEMES}."
        )
    blocks = stimulus_blocks(table["sound"], table["start"] - table["sound_onset"])
    neighbours = neighbours_of(unit, epochs, options, listener.stimulus)
    maps, null = _maps(unit, epochs, neighbours.covariates, options, kind)
    return ListenerResult(
        unit.name,
        decode_unit(unit, epochs, neighbours, blocks, options),
        ListenerMaps(listener.sensors, maps, unit.values.std().to_numpy(), null),
        decode_latency(epochs, options.times, groups=blocks, seed=options.seed),
        float(pd.Series(listener.trf_scores, dtype=float).mean()),
        listener.kept,
        traces,
    )


def _maps(
    unit: Unit, epochs: Windows, covariates: np.ndarray, options: DecodingOptions, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    mapped = unit.values[mapped_features(unit.values.columns.tolist())]
    labels = (mapped / mapped.std()).fillna(0).to_numpy()
    # Listeners hear the same story, so a null draw rotates it alike for all of them.
    rng = random_stream(options.seed, "maps")
    rotated = trajectories.null_labels(labels, options.split == "shuffle", rng)
    maps, null = trajectories.own_maps(epochs, unit.regressors(options), covariates, rotated, kind)
    # The null maps are nearly all that is kept of a listener, and need only three digits.
    null = null[:, options.times >= 0].astype(np.float16)
    return maps.copy(), null.reshape(-1, labels.shape[1], *null.shape[1:])


def _traces(signal: np.ndarray, example: pd.DataFrame, step_ms: int) -> np.ndarray:
    first, last = example["start"].iloc[0], example["end"].iloc[-1]
    at = np.arange(round(first * 1000 / step_ms), round(last * 1000 / step_ms))
    live = np.flatnonzero(signal.any(axis=0))
    if not len(live):
        raise InputError("Every channel of the recordings is flat. Copy them again.")
    return signal.take(at, axis=0, mode="clip")[:, live[:: -(-len(live) // _TRACES)]]


def _tabulate(listener: ListenerResult, results: Results) -> None:
    name, latency = listener.name, listener.latency
    if lost := int(np.sum(~listener.kept)):
        results.notes.append(
            f"{name}: left out {lost:,} epochs at a recording's edge or marked as bad."
        )
    results.add(
        "latency", unit=name, latency_ms=latency.latencies_ms, predicted_ms=latency.predicted_ms
    )
    results.add(
        "units", signal="brain", unit=[name], n_phonemes=int(listener.kept.sum()),
        trf_r=listener.trf_r, latency_r=latency.r, latency_r_averaged=latency.r_averaged,
    )  # fmt: skip
