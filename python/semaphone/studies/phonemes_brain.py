"""The phoneme study's analyses of brain recordings, one listener at a time."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from semaphone.corpus.audio import read_audio
from semaphone.decoding import events, trajectories
from semaphone.decoding.halves import stimulus_blocks
from semaphone.decoding.latency import decode_latency
from semaphone.decoding.recordings import find_recordings, import_mne, read_listener
from semaphone.decoding.sequences import simulate_sequences
from semaphone.form.continuous import envelope_and_pitch
from semaphone.form.phoneme_table import PhonemeFeatures
from semaphone.runtime.errors import InputError
from semaphone.runtime.progress import step
from semaphone.runtime.seeds import random_stream
from semaphone.stats.permutation import permutation_p_value
from semaphone.studies.phonemes_sound import (
    LEAST_PHONEMES,
    LEAST_UNITS,
    Run,
    add_example,
    describe_subsets,
    rows_of,
)

_MAPPED = ("voiced", "plosive", "fricative", "phoneme_in_word")
_NULL_TRAJECTORIES = 99
_TRACES = 8


def heard_phonemes(root: Path, phones: pd.DataFrame) -> pd.DataFrame:
    """Return every phoneme that any listener heard, with its ``audio`` file if that is found."""
    import_mne()
    parts = []
    for recording in find_recordings(root):
        rows = events.read_events(recording.events)
        if phones.empty or rows["phoneme"].notna().any():
            part = events.phonemes_of(rows, recording.events)
        else:
            part = events.aligned_phonemes(rows, phones, recording.events)
        if "sound" not in part:
            # Runs of one task count as repeats of one sound.
            task = recording.path.name.partition("task-")[2].partition("_")[0]
            part = part.assign(sound=f"task-{task}", sound_onset=part["start"].iloc[0])
        parts.append(part.assign(listener=recording.listener, recording=str(recording.path)))
    heard = pd.concat(parts, ignore_index=True)
    if heard["listener"].nunique() < 2:
        raise InputError(f"{root} has one listener, and tests across listeners need more.")
    known = [] if phones.empty else phones["audio"].unique().tolist()
    files = {sound: _audio_file(sound, root, known) for sound in heard["sound"].unique()}
    if any(files.values()) and not all(files.values()):
        missing = ", ".join(sound for sound, file in files.items() if not file)
        raise InputError(f"{root} lacks some of the sounds that were played: {missing}. Add them.")
    return heard.assign(sound_file=heard["sound"].map(files))


def stimulus_phonemes(described: PhonemeFeatures, run: Run) -> PhonemeFeatures | None:
    """Return each phoneme of the sounds once, on its sound's clock; ``None`` without audio."""
    heard = described.phonemes
    if not heard["sound_file"].all():
        run.notes.append(
            "The sounds that were played were not found, so the sound is not analysed and the "
            "response to envelope and pitch is NOT removed. Put them in stimuli/, or give CORPUS."
        )
        return None
    first = heard.groupby("sound")[["recording", "sound_onset"]].transform("first")
    same_play = (heard["sound_onset"] - first["sound_onset"]).abs() < 0.5
    once = rows_of(
        described, np.flatnonzero((heard["recording"] == first["recording"]) & same_play)
    )
    table = once.phonemes
    times = {name: table[name] - table["sound_onset"] for name in ("start", "end")}
    return replace(once, phonemes=table.assign(**times, audio=table["sound_file"], speaker=""))


def analyse_brain(described: PhonemeFeatures, run: Run) -> None:
    """Decode each listener's residual responses, and test across the listeners."""
    heard, settings, results = described.phonemes, run.settings, []
    files = heard.loc[heard["sound_file"] != "", ["sound", "sound_file"]].drop_duplicates()
    with step("Measuring envelope and pitch"):
        stimuli = {
            sound: envelope_and_pitch(*read_audio(file), step_ms=settings["step_ms"])
            for sound, file in files.itertuples(index=False)
        }
    listeners = heard.groupby("listener").indices
    if len(listeners) < LEAST_UNITS:
        run.notes.append(f"With under {LEAST_UNITS} listeners, no cluster can reach p < 0.05.")
    maps = _MapSums(described.values.columns, run)
    with step("Decoding the listeners", len(listeners)) as advance:
        for name, rows in listeners.items():
            results.append(_listener(str(name), rows_of(described, rows), stimuli, maps, run))
            advance(1)
    r = pd.concat(run.tests.parts["units"])["latency_r"].dropna().to_numpy()
    run.test("brain", results, evoked=float(r.mean().clip(0) ** 2))
    run.tests.paired("r of elapsed time, single responses: observed, zero", r, np.zeros(len(r)))
    describe_subsets("brain", rows_of(described, next(iter(listeners.values()))), run)
    maps.finish()


def _listener(
    name: str, unit: PhonemeFeatures, stimuli: dict[str, np.ndarray], maps: "_MapSums", run: Run
) -> dict[str, np.ndarray]:
    listener = read_listener(unit.phonemes, stimuli, run.settings["step_ms"])
    if "example_brain" not in run.tests.arrays:
        _add_traces(listener.epochs.signal, unit.phonemes, run)
    if lost := int(np.sum(~listener.kept)):
        run.notes.append(
            f"{name}: left out {lost:,} epochs at a recording's edge or marked as bad."
        )
    unit, epochs = rows_of(unit, np.flatnonzero(listener.kept)), listener.epochs
    table = unit.phonemes
    if len(table) < LEAST_PHONEMES:
        raise InputError(f"{name} has {len(table)} usable phonemes, and needs {LEAST_PHONEMES}.")
    blocks = stimulus_blocks(table["sound"], table["start"] - table["sound_onset"])
    latency = decode_latency(epochs, run.times, groups=blocks, seed=run.settings["seed"])
    run.add(
        "latency", unit=name, latency_ms=latency.latencies_ms, predicted_ms=latency.predicted_ms
    )
    run.add(
        "units", signal="brain", unit=[name], n_phonemes=len(table),
        trf_r=pd.Series(listener.trf_scores, dtype=float).mean(),
        latency_r=latency.r, latency_r_averaged=latency.r_averaged,
    )  # fmt: skip
    if not maps.sensors.size:
        maps.sensors = listener.sensors
    maps.add(name, listener.sensors, epochs, unit.values)
    return run.decode(name, epochs, unit, blocks, listener.stimulus)


def _add_traces(signal: np.ndarray, phonemes: pd.DataFrame, run: Run) -> None:
    example, rate = add_example(phonemes, "recording", run), 1000 / run.settings["step_ms"]
    at = np.arange(round(example["start"].iloc[0] * rate), round(example["end"].iloc[-1] * rate))
    live = np.flatnonzero(signal.any(axis=0))
    shown = live[:: -(-len(live) // _TRACES)]
    run.tests.arrays["example_brain"] = signal.take(at, axis=0, mode="clip")[:, shown]


class _MapSums:
    """Sums the listeners' sensor maps, for the true labels and then for each null draw."""

    def __init__(self, features: pd.Index, run: Run) -> None:
        self.names = [name for name in _MAPPED if name in features]
        self.names += [name for name in features[:3] if len(self.names) < 2]
        self.run, self.sensors, self.total, self.count = run, pd.DataFrame(), np.zeros(()), 0

    def add(self, name: str, sensors: pd.DataFrame, epochs: object, values: pd.DataFrame) -> None:
        """Add one listener. Sensors are matched to the first listener's by name."""
        settings, labels = self.run.settings, values[self.names].to_numpy()
        # Listeners hear the same story, so a null draw rotates it alike for all of them.
        rng, shuffle = random_stream(settings["seed"], "maps"), settings["split"] == "shuffle"
        null = trajectories.null_labels(labels, _NULL_TRAJECTORIES, shuffle, rng)
        maps = trajectories.sensor_maps(epochs, np.hstack([labels, null]), kind=settings["maps"])
        where = pd.Index(sensors["sensor"]).get_indexer(self.sensors["sensor"])
        if missing := int(np.sum(where < 0)):
            self.run.notes.append(f"{name} lacks {missing} of the sensors that the maps show.")
        self.total, self.count = self.total + maps[..., where] * (where >= 0), self.count + 1

    def finish(self) -> None:
        """Add the maps, their trajectories and the simulated sequences to the study."""
        run = self.run
        maps = (self.total / self.count).reshape(-1, len(self.names), *self.total.shape[1:])
        run.tests.arrays["maps"], run.settings["mapped_features"] = maps[0], self.names
        run.add("sensors", **self.sensors.to_dict("series"))
        if {"voiced", "plosive"} <= set(self.names):
            draws = {name: run.settings[name] for name in ("n_permutations", "seed")}
            table = simulate_sequences(maps[0, 0], maps[0, 1], run.times, **draws)
            run.add("sequences", **table.to_dict("series"))
        else:
            run.notes.append("Sequences were not simulated: that needs voiced and plosive.")
        if self.sensors["x"].count() < 4:
            run.notes.append(
                "The recordings give no sensor positions, so there are no sensor maps."
            )
            return
        after = run.times >= 0
        paths = trajectories.sensor_trajectory(maps[:, :, after], self.sensors)
        structure = trajectories.trajectory_structure(paths)
        for number, name in enumerate(self.names):
            right, front = paths[0, number].T
            run.add(
                "trajectories", feature=name, time_ms=run.times[after], right=right, front=front
            )
            observed, null = structure[0, number], structure[1:, number]
            p_value = float(permutation_p_value(observed, null))
            run.add(
                "structure", feature=[name], structure=observed, null=null.mean(), p_value=p_value
            )


def _audio_file(sound: str, root: Path, known: list[str]) -> str:
    inside = [path for path in (root / "stimuli" / sound, root / sound) if path.is_file()]
    return events.matching_file(sound, known) or (str(inside[0]) if inside else "")
