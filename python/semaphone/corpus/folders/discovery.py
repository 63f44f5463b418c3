"""Finding a folder's recordings, and the alignment that goes with each."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from semaphone.corpus.formats.ctm import Sides
from semaphone.errors import InputError
from semaphone.io.audio import AUDIO_SUFFIXES

FOLDER_DEPTH_LIMIT = 64
# Folders that sort files by type say nothing about who speaks.
_TYPE_FOLDERS = frozenset(
    ("audio", "audios", "wav", "wavs", "flac", "mp3", "sph", "sound", "sounds", "recordings")
) | {"video", "videos", "media", "textgrid", "textgrids", "alignments", "aligned", "annotations"}
# Results may lie inside their corpus, and a report's clips are none of its recordings.
_MARKS_OF_RESULTS = frozenset((".semaphone", "report.html"))
_REPORT_FOLDERS = ("clips", "figures")
_CUT_FROM = ".cut-from"


@dataclass(slots=True)
class RecordingFiles:
    """A recording, named by its path in the corpus without the suffix.

    ``alignments`` are its candidate files, the preferred first. The file ``ctm`` comes last. It
    may align many recordings, so its "words" and "phones" are already in ``ctm_rows``.
    """

    name: str
    audio: str
    alignments: list[str] = field(default_factory=list)
    ctm: str = ""
    ctm_rows: dict[str, Sides] | None = None


def walk(folder: str) -> list[tuple[str, str]]:
    """Return each file under a folder, as its path within the folder and its full path."""
    return list(_walk(folder, "", (os.path.realpath(folder),)))


def by_name(files: list[tuple[str, str]], suffixes: Collection[str]) -> dict[str, list[str]]:
    """Return some of a folder's files by name, each name's in the order of ``suffixes``."""
    ranks = {suffix: rank for rank, suffix in enumerate(suffixes)}
    found = defaultdict(list)
    for relative, path in files:
        stem, dot, suffix = relative.rpartition(".")
        if (rank := ranks.get(dot + suffix.lower())) is not None:
            found[recording_name(stem)].append((rank, path))
    return {name: [path for _, path in sorted(found[name])] for name in sorted(found)}


def recording_name(stem: str) -> str:
    """Return a name without the audio suffix that some tools leave in it, as in "a.wav.json"."""
    if stem.lower().endswith(AUDIO_SUFFIXES):
        stem = stem.rpartition(".")[0]
    return stem if stem.isascii() else unicodedata.normalize("NFC", stem)


def real_paths(paths: Iterable[str]) -> list[str]:
    """Return absolute paths with their links followed, looking at each folder once."""
    real_folder = cache(os.path.realpath)
    return [
        os.path.realpath(path) if os.path.islink(path) else real_folder(folder) + os.sep + file  # noqa: PTH114
        for path in paths
        for folder, file in [os.path.split(path)]
    ]


def find_originals(paths: list[str], also: Sequence[Hashable] = ()) -> list[int]:
    """Return for each path the place of the one that stands for its file: no link, if one is none.

    Paths that differ in ``also`` stay apart.
    """
    real = real_paths(paths)
    keys = list(zip(real, also or real, strict=True))
    if len(set(keys)) == len(keys):
        return list(range(len(keys)))

    def links(at: int) -> int:
        return sum(part.is_symlink() for part in (Path(paths[at]), *Path(paths[at]).parents))

    first = {keys[at]: at for at in sorted(range(len(keys)), key=links)[::-1]}
    return [first[key] for key in keys]


def is_utf8(path: str) -> bool:
    """Tell whether a path is text. Python holds any other bytes in it as surrogates."""
    return path.isascii() or not any("\ud800" <= letter <= "\udfff" for letter in path)


def not_utf8(path: str) -> str:
    """Say that a path is not text, with its odd bytes spelled out."""
    shown = os.fsencode(path).decode(errors="backslashreplace")
    return f"{shown} has a name that is not UTF-8. Rename the file or folder with the \\x in it."


def mark_clips(folder: Path, recording: str) -> None:
    """Note where a folder's clips came from, lest that corpus take them for more speech."""
    with suppress(ValueError):  # They are on another drive, and so outside it.
        (folder / _CUT_FROM).write_bytes(os.fsencode(os.path.relpath(recording, folder)))


def _was_cut_from(folder: str, corpus: str) -> bool:
    recording = Path(folder, os.fsdecode(Path(folder, _CUT_FROM).read_bytes()))
    return Path(os.path.normpath(recording)).is_relative_to(corpus)


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if len(above) > FOLDER_DEPTH_LIMIT:
        raise InputError(
            f"{folder} is nested more than {FOLDER_DEPTH_LIMIT} folders deep. Move the files up."
        )
    with os.scandir(folder) as listing:
        entries = list(listing)
    names = {entry.name for entry in entries}
    if prefix and _CUT_FROM in names and _was_cut_from(folder, folder[: -len(prefix)]):
        return
    ignored = ("__MACOSX", *(_REPORT_FOLDERS if names >= _MARKS_OF_RESULTS else ()))
    for entry in entries:
        if entry.name.startswith(".") or entry.name in ignored:
            continue
        if not entry.is_dir():
            yield prefix + entry.name, entry.path
            continue
        real = (
            os.path.realpath(entry.path) if entry.is_symlink() else above[-1] + os.sep + entry.name
        )
        if real not in above:
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))


class NameMatcher:
    """Finds the recording that an alignment's name means."""

    def __init__(self, recordings: Iterable[str]) -> None:
        self._names = set(recordings)
        self._loose: dict[str, list[str]] = {}

    def __call__(self, name: str) -> str | None:
        """Match the whole path, or else its longest ending that only one recording has."""
        if name in self._names:
            return name
        if not self._loose:
            for recording in self._names:
                for ending in _endings(recording):
                    self._loose.setdefault(ending, []).append(recording)
        for ending in _endings(name):
            if len(found := self._loose.get(ending, [])) == 1:
                # s1/take and s2/take are two speakers' files, though only one has its audio.
                theirs = _endings(found[0])[0]
                return found[0] if ending in (theirs, _endings(name)[0]) else None
        return None


def _endings(name: str) -> list[str]:
    return path_endings(name.casefold())


def path_endings(name: str) -> list[str]:
    """Return a recording's name with ever fewer of its folders, of which "wav" is none."""
    *folders, stem = name.split("/")
    parts = [*without_type_folders(folders), stem]
    return ["/".join(parts[at:]) for at in range(len(parts))]


def without_type_folders(folders: list[str]) -> list[str]:
    """Drop the folders that only sort files by type."""
    return [one for one in folders if one.casefold() not in _TYPE_FOLDERS and one not in ("", ".")]
