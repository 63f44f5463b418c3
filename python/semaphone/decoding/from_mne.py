"""MNE's Raw and Epochs, laid out as a BIDS folder so that one route reads all recordings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.decoding.bids import BRAIN_CHANNELS, import_mne, is_continuous
from semaphone.errors import InputError
from semaphone.io.tables import read_table


def runs_by_listener(recordings: Any) -> dict[str, list[tuple[Any, Any]]]:
    """Return each listener's runs as pairs of an MNE object and its table of events, or None."""
    mne, listeners = import_mne(), {}
    for name, runs in (
        recordings if isinstance(recordings, Mapping) else {"01": recordings}
    ).items():
        label = str(name).removeprefix("sub-")
        if not re.fullmatch("[A-Za-z0-9]+", label) or f"sub-{label}" in listeners:
            raise InputError(
                f"Give each listener a name of their own, of letters and digits: {name!r}."
            )
        listed = runs if isinstance(runs, list) else [runs]
        pairs = [run if isinstance(run, tuple) else (run, None) for run in listed]
        kinds = mne.io.BaseRaw | mne.BaseEpochs
        if not pairs or not all(len(pair) == 2 and isinstance(pair[0], kinds) for pair in pairs):
            raise InputError(
                "recordings must be a BIDS folder, an MNE Raw or Epochs, a pair of one and its "
                "events, a list of one listener's runs, or a dictionary of those by listener."
            )
        listeners[f"sub-{label}"] = pairs
    return listeners


def shared_window_ms(listeners: dict[str, list[tuple[Any, Any]]]) -> tuple[int, int] | None:
    """Return the times that all ``Epochs`` cover, or None if every run is continuous."""
    cut = [run for runs in listeners.values() for run, _ in runs if not is_continuous(run)]
    if not cut:
        return None
    return round(1000 * max(run.tmin for run in cut)), round(1000 * min(run.tmax for run in cut))


def write_runs(
    listeners: dict[str, list[tuple[Any, Any]]], root: Path, datatype: str | None
) -> None:
    """Save the runs under ``root``. ``datatype`` chooses among a run's kinds of sensor."""
    for name, runs in listeners.items():
        for number, (run, events) in enumerate(runs, 1):
            types = set(run.get_channel_types())
            present = [kind for kind, own in BRAIN_CHANNELS.items() if types & set(own)]
            if not (kind := datatype or next(iter(present), None)):
                raise InputError(
                    f"{name} has no MEG, EEG or intracranial channel. Set their types."
                )
            stem = root / name / kind / f"{name}_task-speech_run-{number:03}"
            stem.parent.mkdir(parents=True, exist_ok=True)
            if not is_continuous(run):
                run = run if run.preload else run.copy().drop_bad(verbose="error")
            table = _own_events(run, name) if events is None else read_table(events)
            if "stim_file" in table:
                table = table.assign(stim_file=table["stim_file"].map(_absolute, "ignore"))
            table.to_csv(f"{stem}_events.tsv", sep="\t", index=False, na_rep="n/a")
            suffix = kind if is_continuous(run) else "epo"
            run.save(f"{stem}_{suffix}.fif", split_naming="bids", verbose="error")


def _own_events(run: Any, name: str) -> pd.DataFrame:
    if is_continuous(run):
        marks = run.annotations
        times = {"onset": marks.onset - run.first_time, "duration": marks.duration}
        extras = pd.DataFrame([dict(extra) for extra in marks.extras])
        return pd.DataFrame(times | {"trial_type": list(marks.description)}).join(extras)
    if run.metadata is None or any(run.drop_log):
        raise InputError(
            f"The epochs of {name} have no metadata, or some were dropped. Give (epochs, events), "
            "with a table of all that was heard: dropped phonemes still evoke responses."
        )
    return run.metadata


def _absolute(sound: str) -> str:
    return str(Path(sound).absolute()) if Path(sound).is_file() else sound
