"""Runs of MEG, EEG or intracranial EEG in a BIDS folder, which MNE-BIDS finds and reads."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from semaphone.errors import InputError, SetupError

# For each BIDS datatype, the channel types of MNE that record the brain.
BRAIN_CHANNELS = {"meg": ("mag", "grad"), "ieeg": ("ecog", "seeg", "dbs"), "eeg": ("eeg",)}
_FORMATS = (".fif", ".con", ".sqd", ".ds", ".vhdr", ".edf", ".bdf", ".set")
_NOT_OF_THE_BRAIN = re.compile("e[ckmo]g|audio|trig|stim|mic", re.IGNORECASE)
_SAME_LENGTH_S = 0.05


def import_mne(package: str = "mne") -> ModuleType:
    """Return MNE-Python or MNE-BIDS, or say how to install them."""
    try:
        return import_module(package)
    except ImportError as error:
        raise SetupError(
            "Brain recordings need MNE-Python and MNE-BIDS: pip install mne mne-bids"
        ) from error


def find_runs(root: Path) -> list[Any]:
    """Return the ``BIDSPath`` of each run. Calibration files have no task, and are none."""
    with reading(root):
        found = import_mne("mne_bids").find_matching_paths(
            root,
            datatypes=list(BRAIN_CHANNELS),
            suffixes=[*BRAIN_CHANNELS, "raw", "epo"],
            extensions=_FORMATS,
            ignore_nosub=True,
        )
    return [run for run in found if run.task and int(run.split or 1) == 1]


def sidecar(path: Path, suffix: str) -> Path | None:
    """Return the table that applies to a run, beside it or inherited from a folder above."""
    try:
        return Path(_bids_path(path).find_matching_sidecar(suffix, ".tsv"))
    except RuntimeError as error:
        if str(error).startswith("Did not find any"):
            return None
        raise InputError(f"Several {suffix}.tsv files apply to {path}. Keep one.") from error


def recording_files(paths: Iterable[str]) -> list[Path]:
    """Return all that lies beside some recordings, and the tables that they may inherit."""
    files: set[Path] = set()
    for folder in {Path(path).parent for path in paths}:
        files.update(file for file in folder.rglob("*") if not file.is_dir())
        for above in folder.parents[: 2 + folder.parent.name.startswith("ses-")]:
            for kind in ("channels", "events", "electrodes"):
                files.update(above.glob(f"*{kind}.tsv"))
    return sorted(files)


def open_run(path: Path, original: Path | None = None) -> tuple[Any, Any, float]:
    """Return MNE's ``Raw`` or ``Epochs``, the ``Info`` of its brain channels, and its start.

    The start is in seconds on the clock of the run's events. A cleaned run takes from its
    ``original`` the channels' types and whatever is marked as bad.
    """
    delay_s, kinds = 0.0, BRAIN_CHANNELS[path.parent.name]
    with reading(path):
        run = _open(path)
        brain = _of_types(run, kinds)
        if original:
            source = _open(original)
            others = set(source.ch_names) - set(_of_types(source, kinds))
            brain = [name for name in brain if name not in others]
            run.info["bads"] = [
                n for n in run.ch_names if n in run.info["bads"] + source.info["bads"]
            ]
            if is_continuous(run) and not sidecar(path, "events"):
                delay_s = _delay_s(run, source, path)
                _mark(run, _gaps(run) + _gaps(source, delay_s))
    if not set(brain) - set(run.info["bads"]):
        raise InputError(
            f"{path} has no good channel of the type {' or '.join(kinds)}. Check the columns "
            "type and status of its channels.tsv."
        )
    typed = any(sidecar(file, "channels") for file in (path, original) if file)
    doubtful = [name for name in brain if _NOT_OF_THE_BRAIN.search(name)]
    if doubtful and not typed:
        raise InputError(
            f"{path} has no channels.tsv, so {', '.join(doubtful)} would be decoded as the "
            "brain's. Add one that gives each channel's type."
        )
    picks = [run.ch_names.index(name) for name in brain]
    return run, import_mne().pick_info(run.info, picks, verbose="error"), delay_s


def is_continuous(run: Any) -> bool:
    """Tell MNE's ``Raw`` from its ``Epochs``."""
    return isinstance(run, import_mne().io.BaseRaw)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Keep MNE quiet, and turn its failures into a message that names the file."""
    try:
        with import_mne().use_log_level("error"):
            yield
    except InputError:
        raise
    except (ValueError, OSError, RuntimeError, AttributeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read as MEG or EEG ({error!r}). Check it and its sidecar files "
            "with the BIDS validator, or copy it again."
        ) from error


def _bids_path(path: Path) -> Any:
    return import_mne("mne_bids").get_bids_path_from_fname(path, check=False)


def _open(path: Path) -> Any:
    mne = import_mne()
    if path.name.endswith("_epo.fif"):
        return mne.read_epochs(path, preload=False)
    sidecar(path, "channels")  # MNE-BIDS would go on without any if several apply.
    raw = import_mne("mne_bids").read_raw_bids(_bids_path(path), on_ch_mismatch="reorder")
    # MNE-BIDS replaces the marks in the file by those of the sidecars. Both count here.
    stored = mne.io.read_raw(path, **{"allow_maxshield": "yes"} if path.suffix == ".fif" else {})
    raw.info["bads"] = [n for n in raw.ch_names if n in raw.info["bads"] + stored.info["bads"]]
    _mark(raw, _gaps(raw) + _gaps(stored))
    return raw


def _of_types(run: Any, kinds: tuple[str, ...]) -> list[str]:
    return np.array(run.ch_names)[np.isin(run.get_channel_types(), kinds)].tolist()


def _gaps(raw: Any, delay_s: float = 0.0) -> list[tuple[float, float, str]]:
    """Return the onset, duration and name of each bad stretch and each joint between parts."""
    marks = raw.annotations
    rows = zip(
        marks.onset - raw.first_time - delay_s, marks.duration, marks.description, strict=True
    )
    return [row for row in rows if row[2].lower().startswith(("bad", "edge"))]


def _mark(raw: Any, gaps: list[tuple[float, float, str]]) -> None:
    raw.set_annotations(import_mne().Annotations(*zip(*gaps, strict=True)) if gaps else None)


def _delay_s(cleaned: Any, source: Any, path: Path) -> float:
    """Return how much was cut from the start of a run in cleaning it."""
    lost_s = source.times[-1] - cleaned.times[-1]
    if abs(lost_s) <= _SAME_LENGTH_S:
        return 0.0
    delay_s = cleaned.first_time - source.first_time
    if cleaned.first_time > 0 and -_SAME_LENGTH_S <= delay_s <= lost_s + _SAME_LENGTH_S:
        return float(delay_s)
    raise InputError(
        f"{path} lasts {cleaned.times[-1]:.1f} s and its original {source.times[-1]:.1f} s, so the "
        "original's events may not fit it. Put an events.tsv with its own times beside it."
    )
