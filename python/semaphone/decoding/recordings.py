"""MEG and EEG in a BIDS folder: finding, filtering and epoching one listener's recordings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from semaphone.decoding.epochs import Windows, epoch_offsets, pieces
from semaphone.decoding.scratch import scratch_array, stacked_rows
from semaphone.decoding.trf import TRF
from semaphone.errors import InputError, SetupError
from semaphone.io.tables import read_table

BAND_HZ = (0.1, 50)
# Channels are filtered in batches of this size, each of which takes a pass over the file.
_FILTERED_BYTES = 192 * 2**20
_RECORDING = re.compile(r"(.+?)(_split-0*1)?_(meg|eeg)\.(fif|con|sqd|ds|vhdr|edf|bdf|set)")


@dataclass(frozen=True)
class Recording:
    """One run of one listener, and its event file."""

    listener: str
    path: Path
    events: Path


@dataclass(frozen=True)
class Listener:
    """One listener's epochs, which rows of the phonemes they belong to, and the sensors.

    ``stimulus`` is the envelope and pitch on the clock of the epochs' signal. Without the sounds
    it only marks when there is speech.
    """

    epochs: Windows
    kept: np.ndarray
    sensors: pd.DataFrame
    trf_scores: list[float]
    stimulus: np.ndarray


def import_mne() -> ModuleType:
    """Return MNE-Python, or say how to install it."""
    try:
        import mne
    except ImportError as error:
        raise SetupError("Brain recordings need MNE-Python: pip install mne") from error
    return mne


def find_recordings(folder: Path) -> list[Recording]:
    """Return the MEG or EEG runs of a BIDS folder that have an event file."""
    found = []
    for path in sorted([*folder.glob("sub-*/[me]eg/*"), *folder.glob("sub-*/ses-*/[me]eg/*")]):
        if name := _RECORDING.fullmatch(path.name):
            files = [path.with_name(f"{name[1]}_events.tsv{end}") for end in ("", ".gz")]
            if events := [file for file in files if file.is_file()]:
                found.append(Recording(path.relative_to(folder).parts[0], path, events[0]))
            elif not re.search("emptyroom|task-(noise|rest)|_split-", path.name):
                raise InputError(f"{path} has no event file. Add {files[0].name} beside it.")
    if not found:
        raise InputError(
            f"{folder} holds no recordings such as sub-01/meg/sub-01_task-story_meg.fif with an "
            "event file. Give the root of a BIDS folder of MEG or EEG."
        )
    return found


def recording_files(paths: Iterable[str]) -> list[Path]:
    """Return all that lies beside some recordings: their parts, sidecars and events among it."""
    folders = {Path(path).parent for path in paths}
    return sorted(file for folder in folders for file in folder.rglob("*") if not file.is_dir())


def read_listener(
    phonemes: pd.DataFrame, stimuli: Mapping[str, np.ndarray], step_ms: int
) -> Listener:
    """Filter, resample, remove the response to envelope and pitch, and epoch each ``recording``.

    ``stimuli`` holds the envelope and pitch of each ``sound``; it is empty if there is no audio.
    Epochs that leave their recording or touch a stretch marked as bad are not kept.
    """
    rate, offsets = 1000 / step_ms, epoch_offsets(step_ms)
    signals: list[np.ndarray] = []
    onsets, kept, scores, sounds, sensors = [], [], [], [], pd.DataFrame()
    for path, heard in phonemes.groupby("recording", sort=False):
        signal, bad, info = _filtered(Path(str(path)), rate)
        if sensors.empty:
            sensors = _sensors(info)
        elif info["ch_names"] != sensors["sensor"].tolist():
            raise InputError(f"{path} has other channels than this listener's first recording.")
        at = np.round(heard["start"].to_numpy() * rate).astype(int)
        if stimuli:
            trf = TRF(rate)
            sounds.append(_stimulus(heard, stimuli, len(signal), rate))
            signal = trf.fit_residuals(sounds[-1], signal, _onset_trains(at, len(signal), rate))
            scores.append(float(trf.cv_scores_.mean(axis=1).max()))
        else:
            clock = np.arange(len(signal)) / rate
            begun, ended = (np.searchsorted(np.sort(heard[e]), clock) for e in ("start", "end"))
            sounds.append((begun > ended)[:, None].astype(float))
        spans = np.clip(at[:, None] + offsets + 1, 0, len(bad) + 1)
        kept.append(~np.r_[True, bad, True][spans].any(axis=1))
        if not kept[-1].any():
            raise InputError(f"{path} has no usable epoch. Check that its events' onsets fit it.")
        onsets.append(at[kept[-1]] + sum(map(len, signals)))
        signals.append(signal)
    epochs = Windows(
        signal if len(signals) == 1 else stacked_rows(signals), np.concatenate(onsets), offsets
    )
    return Listener(epochs, np.concatenate(kept), sensors, scores, np.concatenate(sounds))


def drift(train: np.ndarray, rate: float) -> np.ndarray:
    """Return what the recordings' high-pass filter takes out of a signal."""
    return train - import_mne().filter.filter_data(train, rate, BAND_HZ[0], None, verbose="error")


def _band(rate: float) -> tuple[float, float]:
    return BAND_HZ[0], min(BAND_HZ[1], 0.39 * rate)


def _filtered(path: Path, rate: float) -> tuple[np.ndarray, np.ndarray, Any]:
    """Return (samples, channels) with zeros for what is bad, the bad samples, and MNE's info."""
    mne = import_mne()
    with _reading(path):
        raw = mne.io.read_raw(path)
        kinds = {"meg": "meg" in raw, "eeg": "meg" not in raw, "ref_meg": False}
        raw.pick(mne.pick_types(raw.info, **kinds, exclude=[]))
    live = ~np.isin(raw.ch_names, [*raw.info["bads"], *_listed_as_bad(path)])
    if not live.any():
        raise InputError(f"{path} has only channels that are marked as bad.")
    signal = None
    for channels in pieces(np.flatnonzero(live), max(_FILTERED_BYTES // (8 * raw.n_times), 1)):
        with _reading(path):
            part = raw.copy().pick(channels).load_data()
        part.filter(*_band(min(rate, raw.info["sfreq"])), picks="all", verbose="error")
        if raw.info["sfreq"] != rate:
            part.resample(rate, verbose="error")
        if signal is None:
            signal = scratch_array((part.n_times, len(live)), np.float32)
            bad = np.isnan(part.get_data([0], reject_by_annotation="NaN", verbose="error")[0])
        signal[:, channels] = part.get_data().T
        del part
    assert signal is not None
    signal[bad] = 0
    return signal, bad, raw.info


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with import_mne().use_log_level("error"):
            yield
    except (ValueError, OSError, RuntimeError, AttributeError, IndexError) as error:
        raise InputError(
            f"{path} cannot be read as MEG or EEG ({error}). Copy it again."
        ) from error


def _listed_as_bad(path: Path) -> list[str]:
    listing = path.with_name(_RECORDING.sub(r"\1_channels.tsv", path.name))
    if not listing.is_file():
        return []
    channels = read_table(listing, required=["name"], text=["name", "status"])
    if "status" not in channels:
        return []
    return channels["name"][channels["status"].str.lower() == "bad"].tolist()


def _stimulus(
    heard: pd.DataFrame, stimuli: Mapping[str, np.ndarray], n_samples: int, rate: float
) -> np.ndarray:
    """Lay the sounds out on the recording's clock, and filter them as the recording was."""
    stimulus = np.zeros((n_samples, 2))
    plays = (heard["sound"] != heard["sound"].shift()) | (heard["sound_onset"].diff().abs() > 0.05)
    for sound, onset in heard.loc[plays, ["sound", "sound_onset"]].itertuples(index=False):
        at = round(onset * rate) + np.arange(len(stimuli[sound]))
        inside = (at >= 0) & (at < n_samples)
        stimulus[at[inside]] = stimuli[sound][inside]
    return _in_band(stimulus, rate)


def _onset_trains(at: np.ndarray, n_samples: int, rate: float) -> np.ndarray:
    """Mark the phonemes' onsets, with delayed copies that stretch the TRF's lags to 600 ms.

    Envelope and pitch would otherwise take up the response to onsets, and subtracting their
    prediction would write voicing into the residuals.
    """
    delays = np.arange(3) * (round(0.2 * rate) + 1)
    return _in_band(np.isin(np.arange(n_samples)[:, None] - delays, at).astype(float), rate)


def _in_band(columns: np.ndarray, rate: float) -> np.ndarray:
    return import_mne().filter.filter_data(columns.T, rate, *_band(rate), verbose="error").T


def _sensors(info: Any) -> pd.DataFrame:
    """Return each sensor's place as seen from above, with x to the right and y to the front."""
    mne = import_mne()
    places = np.array([channel["loc"][:3] for channel in info["chs"]])
    places[~places.any(axis=1)] = np.nan
    if "meg" in info and info["dev_head_t"] is not None:
        places = mne.transforms.apply_trans(info["dev_head_t"], places)
    x, y, z = places.T
    radius, angle = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    return pd.DataFrame(
        {"sensor": info["ch_names"], "x": radius * np.cos(angle), "y": radius * np.sin(angle)}
    )
