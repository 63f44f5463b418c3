"""The phoneme study's tests across speakers and listeners."""

import numpy as np
import pandas as pd

from semaphone.decoding import trajectories
from semaphone.decoding.group import GroupTests
from semaphone.decoding.references import recoded, scores_against, sparsest_references, summands
from semaphone.decoding.sequences import simulate_sequences
from semaphone.decoding.units import mean_of_known
from semaphone.stats.permutation import false_discovery_rate, permutation_p_value
from semaphone.studies.phonemes.brain import ListenerResult, mapped_features
from semaphone.studies.phonemes.results import Results

_VERDICT = ["signal", "analysis", "series", "n", "peak", "peak_ms", "from_ms", "to_ms", "p_value"]
_LEVEL = 0.05


def compare_units(
    features: pd.DataFrame,
    references: pd.DataFrame,
    times: np.ndarray,
    sound: dict[float, list[dict[str, np.ndarray]]],
    listeners: list[ListenerResult],
    *,
    n_permutations: int,
    margin: float,
    seed: int,
) -> Results:
    """Test the results of `decode_sound` and `decode_listeners`, either of which may be empty.

    ``references`` are those of `find_references` that every unit was scored against.
    """
    tests = GroupTests(features, n_permutations, seed, margin)
    results = Results(tests.parts, tests.arrays, {"floors": tests.floors})

    def test(signal: str, scores: list[dict[str, np.ndarray]], evoked: float = 0) -> pd.DataFrame:
        units = _stacked(scores)
        crossed = units.pop("crossed")
        chosen = sparsest_references(references, mean_of_known(crossed.mean(axis=1), 0))
        _note_references(signal, chosen, results)
        units["scores"] = scores_against(crossed, references, chosen)
        tests.add_signal(signal, units, times, evoked)
        return chosen

    for noise, scores in sound.items():
        if noise:
            units = _stacked(scores)
            floor = tests.floor_of(units["crossed"].diagonal(axis1=2, axis2=3))
            tests.add_overlap(units["generalization"], floor, noise)
        else:
            test("sound", scores)
    if listeners:
        r = np.array([listener.latency.r for listener in listeners])
        evoked = float(np.nan_to_num(mean_of_known(r, 0)).clip(0) ** 2)
        chosen = test("brain", [listener.scores for listener in listeners], evoked)
        tests.paired("r of elapsed time, single responses: observed, zero", r, np.zeros(len(r)))
        if sound:
            tests.compare_signals()
    decoding = pd.concat(tests.parts["decoding"], ignore_index=True).reindex(columns=_VERDICT)
    q_values = decoding.groupby(["signal", "analysis"])["p_value"].transform(false_discovery_rate)
    results.parts["decoding"] = [decoding := decoding.assign(q_value=q_values)]
    if listeners:
        verdicts = decoding.query("signal == 'brain' and analysis == 'feature'")
        credited = verdicts["series"][verdicts["q_value"] <= _LEVEL] if margin else chosen.index
        maps = _add_maps(listeners, chosen, set(credited), times, results)
        if {"voiced", "plosive"} <= maps.keys():
            draws = {"n_permutations": n_permutations, "seed": seed}
            table = simulate_sequences(maps["voiced"], maps["plosive"], times, **draws)
            results.parts["sequences"].append(table)
        else:
            results.notes.append("Sequences were not simulated: that needs voiced and plosive.")
    return results


def _stacked(scores: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.array([unit[name] for unit in scores]) for name in scores[0]}


def _note_references(signal: str, chosen: pd.DataFrame, results: Results) -> None:
    results.settings[f"{signal}_references"] = chosen.columns.tolist()
    for name, parts in summands(chosen).items():
        results.notes.append(
            f"In the {signal}, {name} is a reference and has no score: it follows from "
            f"{', '.join(map(str, parts))}, whose scores measure how they differ from it."
        )


def _add_maps(
    listeners: list[ListenerResult],
    references: pd.DataFrame,
    credited: set[str],
    times: np.ndarray,
    results: Results,
) -> dict[str, np.ndarray]:
    """Add and return the mean maps of the credited features, and test their trajectories."""
    candidates, sensors = mapped_features(references.index.tolist()), listeners[0].maps.sensors
    names = [name for name in candidates if name in credited and name not in references.columns]
    if others := [name for name in candidates if name not in names]:
        results.notes.append(f"No sensor map for {', '.join(others)}: not credited in the brain.")
    maps, null = _mean_maps(listeners, results)
    spread = np.mean([listener.maps.spread for listener in listeners], axis=0)
    maps = (recoded(maps.T, references) * spread).T[references.index.get_indexer(names)]
    results.arrays["maps"], results.settings["mapped_features"] = maps, names
    results.parts["sensors"].append(sensors)
    if sensors["x"].count() < 4:
        results.notes.append(
            "The recordings give no sensor positions, so there are no sensor maps."
        )
        return dict(zip(names, maps, strict=True))
    for name, own in zip(names, maps, strict=True):
        draws = np.concatenate([own[None, times >= 0], null[:, candidates.index(name)]])
        paths = trajectories.sensor_trajectory(draws, sensors)
        right, front = paths[0].T
        results.add(
            "trajectories", feature=name, time_ms=times[times >= 0], right=right, front=front
        )
        observed, *chance = trajectories.trajectory_structure(paths)
        p_value = float(permutation_p_value(observed, chance))
        results.add(
            "structure", feature=[name], structure=observed, null=np.mean(chance), p_value=p_value
        )
    return dict(zip(names, maps, strict=True))


def _mean_maps(listeners: list[ListenerResult], results: Results) -> list[np.ndarray]:
    """Average the true and the null maps. Sensors are matched to the first listener's by name."""
    first = listeners[0].maps
    totals: list[np.ndarray] = [np.zeros(first.maps.shape), np.zeros(first.null.shape, np.float32)]
    for listener in listeners:
        where = pd.Index(listener.maps.sensors["sensor"]).get_indexer(first.sensors["sensor"])
        if missing := int(np.sum(where < 0)):
            results.notes.append(
                f"{listener.name} lacks {missing} of the sensors that the maps show."
            )
        for total, own in zip(totals, (listener.maps.maps, listener.maps.null), strict=True):
            np.add(total, own.take(where, axis=-1), out=total, where=where >= 0)
    return [total / len(listeners) for total in totals]
