"""The phonemes that the listeners of a brain study heard, and their features."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.decoding import events
from semaphone.decoding.recordings import Recording, find_recordings, import_mne
from semaphone.errors import InputError
from semaphone.execution.stages import run_stage
from semaphone.form.phoneme_table import PhonemeFeatures, phoneme_features
from semaphone.studies.phonemes.results import Results, files_among


def heard_features(
    root: Path, phones: pd.DataFrame, tables: dict[str, Any], results: Results
) -> PhonemeFeatures:
    """Return every phoneme that any listener heard, with its ``sound_file`` if that is found.

    Each listener's features are found apart, so that they do not depend on what others heard.
    """
    import_mne()
    runs: dict[str, list[Recording]] = {}
    for recording in find_recordings(root):
        runs.setdefault(recording.listener, []).append(recording)
    if len(runs) < 2:
        raise InputError(f"{root} has one listener, and tests across listeners need more.")
    # A worker has another working folder.
    tables = {name: next(iter(files_among({name: given})), given) for name, given in tables.items()}
    outcomes = run_stage(
        partial(_describe, phones=phones, tables=tables),
        list(runs.values()),
        label="Describing the phonemes",
        files=lambda recordings: [*(one.events for one in recordings), *files_among(tables)],
        at_once=1,
        keep_failures=True,
    )
    described = _pooled(results.survivors("brain", runs, outcomes))
    heard = described.phonemes
    known = [] if phones.empty else phones["audio"].unique().tolist()
    files = {sound: _audio_file(sound, root, known) for sound in heard["sound"].unique()}
    if any(files.values()) and not all(files.values()):
        missing = ", ".join(sound for sound, file in files.items() if not file)
        raise InputError(f"{root} lacks some of the sounds that were played: {missing}. Add them.")
    return replace(described, phonemes=heard.assign(sound_file=heard["sound"].map(files)))


def heard_phonemes(recording: Recording, phones: pd.DataFrame) -> pd.DataFrame:
    """Return the phonemes of one run, from its events or from the corpus's ``phones``."""
    rows = events.read_events(recording.events)
    if phones.empty or rows["phoneme"].notna().any():
        heard = events.phonemes_of(rows, recording.events)
    else:
        heard = events.aligned_phonemes(rows, phones, recording.events)
    if "sound" not in heard:
        # Runs of one task count as repeats of one sound.
        task = recording.path.name.partition("task-")[2].partition("_")[0]
        heard = heard.assign(sound=f"task-{task}", sound_onset=heard["start"].iloc[0])
    return heard.assign(listener=recording.listener, recording=str(recording.path))


def stimulus_phonemes(described: PhonemeFeatures, results: Results) -> PhonemeFeatures | None:
    """Return each phoneme of the sounds once, on its sound's clock; ``None`` without audio."""
    heard = described.phonemes
    if not heard["sound_file"].all():
        results.notes.append(
            "The sounds that were played were not found, so the sound is not analysed and the "
            "response to envelope and pitch is NOT removed. Put them in stimuli/, or give CORPUS."
        )
        return None
    first = heard.groupby("sound")[["recording", "sound_onset"]].transform("first")
    same_play = (heard["sound_onset"] - first["sound_onset"]).abs() < 0.5
    once = heard[(heard["recording"] == first["recording"]) & same_play]
    # Rounded and sorted, they are the same whoever heard them first, and in whatever order.
    times = {name: (once[name] - once["sound_onset"]).round(6) for name in ("start", "end")}
    table = once.assign(**times, into_word=once["into_word"].round(6), audio=once["sound_file"])
    table = table.drop(columns=["recording", "sound_onset"]).sort_values("sound", kind="stable")
    return replace(
        described, phonemes=table.assign(speaker=""), values=described.values.loc[table.index]
    )


def _describe(
    recordings: list[Recording], phones: pd.DataFrame, tables: dict[str, Any]
) -> PhonemeFeatures:
    heard = pd.concat([heard_phonemes(one, phones) for one in recordings], ignore_index=True)
    return phoneme_features(heard, **tables)


def _pooled(listeners: dict[str, PhonemeFeatures]) -> PhonemeFeatures:
    """Join the listeners' tables, with the features that all have and each note once."""
    parts = list(listeners.values())
    values = pd.concat([part.values for part in parts], join="inner", ignore_index=True)
    phonemes = pd.concat([part.phonemes for part in parts], keys=listeners)
    whose = phonemes.index.get_level_values(0)
    phonemes["sentence"] = phonemes.groupby([whose, "sentence"], sort=False).ngroup()
    features = parts[0].features[parts[0].features["feature"].isin(values.columns)]
    notes = []
    for note in dict.fromkeys(note for part in parts for note in part.notes):
        names = [name for name, part in listeners.items() if note in part.notes]
        notes.append(note if len(names) == len(parts) else f"{', '.join(names)}: {note}")
    return PhonemeFeatures(phonemes.reset_index(drop=True), values, features, notes)


def _audio_file(sound: str, root: Path, known: list[str]) -> str:
    inside = [path for path in (root / "stimuli" / sound, root / sound) if path.is_file()]
    return events.matching_file(sound, known) or (str(inside[0]) if inside else "")
