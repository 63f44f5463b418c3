"""The recordings that a token table names."""

import os
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from semaphone.corpus import exclusions
from semaphone.corpus.folders.discovery import find_originals, is_utf8, not_utf8, recording_name
from semaphone.corpus.folders.tasks import FILE_BYTES, UnsettledError, batches, read_batches
from semaphone.errors import InputError
from semaphone.io.audio import AudioInfo, audio_info, header_cost

# A recording's header, or what is wrong with it, or None if there is no such file.
_Header = AudioInfo | str | None


@dataclass(frozen=True)
class ListedRecordings:
    """Facts about each recording, in the order of their names, as in a folder."""

    paths: list[str]
    names: list[str]
    originals: np.ndarray
    absent: np.ndarray
    damaged: np.ndarray
    duration: np.ndarray
    sample_rate: np.ndarray
    channels: np.ndarray
    unreadable: pd.DataFrame


def find_listed(
    audio: pd.Categorical, base: Path, jobs: int | None
) -> tuple[ListedRecordings, np.ndarray]:
    """Read the headers of the files in a column ``audio``, and say which each row names."""
    used = np.flatnonzero(np.bincount(audio.codes))
    written = [_absolute(path, str(base)) for path in audio.categories[used].tolist()]
    if misnamed := [path for path in written if not is_utf8(path)]:
        raise InputError(not_utf8(misnamed[0]))
    headers: dict[str, _Header] = dict.fromkeys(sorted(set(written)))
    # This machine says what exists: a worker that cannot see a recording must not leave it out.
    present = list(filter(os.path.isfile, headers))
    tasks = list(batches(present, lambda path: (path, FILE_BYTES + header_cost(path))))
    results = read_batches(_headers, tasks, label="Checking the recordings", files=list, jobs=jobs)
    headers.update(zip(present, chain(*results), strict=True))
    # A row that names no recording, such as a total, must not change the others' names.
    named = dict.fromkeys(headers, "") | dict(zip(present, _names(present), strict=True))
    paths = sorted(headers, key=named.__getitem__)
    names, found = [named[path] for path in paths], [headers[path] for path in paths]
    infos = [one if isinstance(one, AudioInfo) else AudioInfo(1, 0, 0) for one in found]
    damaged = np.array([isinstance(one, str) for one in found])
    recordings = ListedRecordings(
        paths,
        names,
        originals=np.array(find_originals(paths), np.int32),
        absent=np.array([one is None for one in found]),
        damaged=damaged,
        duration=np.where(damaged, np.inf, [info.duration for info in infos]),
        sample_rate=np.array([info.sample_rate for info in infos], np.int32),
        channels=np.array([info.channels for info in infos], np.int32),
        unreadable=exclusions.files_aside(
            (exclusions.UNREADABLE, path, one)
            for path, one in zip(paths, found, strict=True)
            if isinstance(one, str)
        ),
    )
    numbers = np.zeros(len(audio.categories), np.int32)
    numbers[used] = pd.Index(paths).get_indexer(written)
    return recordings, numbers[audio.codes]


def _absolute(written: str, base: str) -> str:
    # A Path for each of many files is slow.
    if os.sep == "/" and "\\" in written and not Path(base, written).exists():
        written = written.replace("\\", "/")
    joined = os.path.join(base, os.path.expanduser(written))  # noqa: PTH111, PTH118
    path = os.path.normpath(joined)
    # Above a table that is reached through a link, ".." means where it really lies.
    if ".." in joined and not os.path.exists(path) and os.path.exists(joined):  # noqa: PTH110
        return os.path.normpath(os.path.join(os.path.realpath(base), written))  # noqa: PTH118
    return path


def _names(paths: list[str]) -> list[str]:
    root = os.path.commonpath(set(map(os.path.dirname, paths)) or [""])
    stems = (os.path.splitext(path[len(root) :].lstrip(os.sep))[0] for path in paths)  # noqa: PTH122
    names = [recording_name(stem.replace(os.sep, "/")) for stem in stems]
    if len(set(names)) < len(names):
        return [name + Path(path).suffix for name, path in zip(names, paths, strict=True)]
    return names


def _headers(paths: list[str]) -> list[_Header]:
    headers = list(map(_header, paths))
    if not all(isinstance(header, AudioInfo) for header in headers):
        raise UnsettledError(headers)
    return headers


def _header(path: str) -> _Header:
    try:
        return audio_info(path)
    except InputError as error:
        return str(error)
