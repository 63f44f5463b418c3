"""Writing and reading a results folder. ``docs/results.md`` describes the format."""

import errno
import itertools
import json
import os
import shutil
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from semaphone.errors import InputError, SemaphoneWarning, SetupError
from semaphone.execution.cache import stage_cache
from semaphone.io.files import atomic_path
from semaphone.io.table_writing import read_arrow, write_arrow, write_csv
from semaphone.results.study import Study
from semaphone.results.upgrade import upgraded
from semaphone.version import library_versions, noting_versions

FORMAT_VERSION = 1
_FORMAT_NAME = "semaphone-results"
_MANIFEST = "manifest.json"
_OWN_FOLDER = ".semaphone"
_LEDGER = f"{_OWN_FOLDER}/written.json"
_CACHE = f"{_OWN_FOLDER}/cache"
# A mistake that shows before this much work is done leaves no folder behind.
_WORTH_RESUMING_BYTES = 2**20


class ResultsFolder:
    """A results folder that one run holds.

    Files are written under ``staging`` and move into place together when the run succeeds, so a
    run that fails leaves earlier results as they were.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.staging = path / _OWN_FOLDER / "staging"
        self._manifest: dict[str, Any] = {}
        self._kept: list[str] = []
        self._models: dict[str, str] = {}

    def retire(self, prefix: str) -> None:
        """When revising, delete the study's files that begin with this and are not staged anew."""
        self._kept = [name for name in self._kept if not name.startswith(prefix)]

    def save(self, study: Study, *, csv: Collection[str] = ()) -> Study:
        """Stage every table and array as Arrow, and the tables named in ``csv`` as CSV too."""
        for name, table in study.tables.items():
            write_arrow(table, self.staging / "tables" / f"{name}.arrow")
            if name in csv:
                write_csv(table, self.staging / f"{name}.csv")
        for name, array in study.arrays.items():
            values = pd.DataFrame({"value": array.ravel()}, copy=False)
            write_arrow(values, self.staging / "arrays" / f"{name}.arrow")
        versions = library_versions() | self._models | study.versions
        study = replace(study, versions=versions, folder=self.path)
        self._manifest = {
            "format": _FORMAT_NAME,
            "format_version": FORMAT_VERSION,
            "study": study.kind,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "seed": study.settings.get("seed"),
            "settings": study.settings,
            "versions": study.versions,
            "notes": study.notes,
            "tables": list(study.tables),
            "arrays": {name: array.shape for name, array in study.arrays.items()},
        }
        return study

    def _publish(self) -> None:
        staged = _files_under(self.staging)
        files = sorted({*staged, *self._kept})
        earlier = set(_read_ledger(self.path))
        if (self.path / _MANIFEST).exists():
            earlier.update(_read_manifest(self.path)["files"])
        for name in set(staged) - earlier:
            _move_aside(self.path / name)
        # All writing comes first, so that a full disk leaves the earlier results whole.
        _write_json(self._manifest | {"files": files}, self.staging / _MANIFEST)
        # The ledger outlives the manifest, so a run killed here leaves no file unaccounted for.
        _write_json(sorted(earlier.union(files)), self.path / _LEDGER)
        if not self._kept:
            (self.path / _MANIFEST).unlink(missing_ok=True)
        for name in earlier.intersection(_files_under(self.path)).difference(files):
            (self.path / name).unlink()
        for name in [*staged, _MANIFEST]:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staging / name).replace(self.path / name)
        (self.path / _LEDGER).unlink()


@contextmanager
def results_folder(path: str | Path, kind: str) -> Iterator[ResultsFolder]:
    """Hold a folder for a study of one kind, and publish what was staged when the block ends.

    Enter it before any long step: it refuses a folder that holds someone else's files, another
    kind of study, or a run in progress. Stages inside the block are cached in the folder.
    """
    folder = ResultsFolder(Path(path).expanduser().absolute())
    _check_usable(folder.path, kind)
    with _held(folder):
        _check_usable(folder.path, kind)  # Another run may have ended since.
        with stage_cache(folder.path / _CACHE), noting_versions(folder._models):
            yield folder
            folder._publish()


@contextmanager
def revise_folder(path: str | Path) -> Iterator[ResultsFolder]:
    """Hold the folder of a finished study, and add the staged files to it when the block ends."""
    folder = ResultsFolder(Path(path).expanduser().absolute())
    _read_manifest(folder.path)
    with _held(folder):
        folder._manifest = _read_manifest(folder.path)
        folder._kept = list(folder._manifest["files"])
        yield folder
        folder._publish()


@contextmanager
def _held(folder: ResultsFolder) -> Iterator[None]:
    own, is_new = folder.path / _OWN_FOLDER, not folder.path.exists()
    own.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(own / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"{folder.path}: another run is writing to this folder. Wait for it, or choose another."
        ) from None
    with lock:
        shutil.rmtree(folder.staging, ignore_errors=True)
        folder.staging.mkdir()
        worth_keeping = 1  # Bytes.
        try:
            yield
        except InputError:
            worth_keeping = _WORTH_RESUMING_BYTES
            raise
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise SetupError(
                f"{folder.path}: the disk is full. Make room and repeat the command, which goes on "
                "from where it stopped."
            ) from error
        finally:
            shutil.rmtree(folder.staging, ignore_errors=True)
            if is_new and _holds_only_a_small_cache(folder.path, worth_keeping):
                shutil.rmtree(folder.path)


def _holds_only_a_small_cache(path: Path, limit: int) -> bool:
    others = [entry for entry in path.iterdir() if entry.name != _OWN_FOLDER]
    return not others and sum(file.stat().st_size for file in path.glob(f"{_CACHE}/*/**/*")) < limit


def claim_folder(path: str | Path, kind: str) -> Path:
    """Mark a folder as Semaphone's before its first study, so that inputs can be put in it."""
    path = Path(path).expanduser().absolute()
    _check_usable(path, kind)
    if not (path / _LEDGER).exists():
        _write_json([], path / _LEDGER)
    return path


def studied_corpus(path: str | Path) -> str | None:
    """Return the corpus of a folder's study, as it was named; ``None`` if there is no study."""
    path = Path(path).expanduser().absolute()
    if not (path / _MANIFEST).is_file():
        return None
    return str(_read_manifest(path)["settings"].get("corpus"))


def read_study(path: str | Path) -> Study:
    """Open a results folder.

    Returns:
        A :class:`Study`, whose tables and arrays are its attributes, as ``docs/results.md`` lists.

    >>> study = sp.read_study(results)
    >>> study.pairs[["word_a", "word_b", "p_value", "q_value"]].shape[1]
    4
    """
    path = Path(path).expanduser().absolute()
    manifest = _read_manifest(path)
    study = Study(
        kind=manifest["study"],
        tables={name: _read_part(path, "tables", name) for name in manifest["tables"]},
        arrays={
            name: _read_part(path, "arrays", name)["value"].to_numpy().reshape(shape)
            for name, shape in manifest["arrays"].items()
        },
        settings=manifest["settings"],
        notes=manifest["notes"],
        versions=manifest["versions"],
        folder=path,
    )
    return upgraded(study)


def _move_aside(file: Path) -> None:
    """Rename a file of the user's, if there is one, whose name a result now needs."""
    if file.exists():
        names = (file.with_stem(f"{file.stem}.yours{n or ''}") for n in itertools.count())
        moved = file.rename(next(name for name in names if not name.exists()))
        message = f"Your {file} is now {moved.name}, since a result has its name."
        warnings.warn(message, SemaphoneWarning, stacklevel=2)


def _check_usable(path: Path, kind: str) -> None:
    if (shown := os.fsencode(path).decode(errors="backslashreplace")) != str(path):
        raise InputError(f"The name of {shown} is not UTF-8. Name another folder for the results.")
    if not path.exists():
        return
    if not path.is_dir():
        raise InputError(f"{path} is a file. Name a new or empty folder for the results.")
    if (path / _MANIFEST).exists():
        if (held := _read_manifest(path)["study"]) != kind:
            raise InputError(f"{path} holds a {held} study. Name another folder for this one.")
        return
    # Without a manifest, files may lie only in a folder that was claimed, or half published.
    others = [entry for entry in path.iterdir() if entry.name not in (_OWN_FOLDER, ".DS_Store")]
    if others and not (path / _LEDGER).exists():
        raise InputError(
            f"{path} is not empty, and Semaphone did not write {others[0].name} in it. "
            "Name a new or empty folder for the results."
        )


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / _MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT_NAME:
        raise InputError(
            f"{path} is not a results folder: it has no {_MANIFEST} that Semaphone wrote. "
            "To read results, name a folder that a study wrote; to write them, a new or empty one."
        )
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has results format {manifest['format_version']}, and this release reads up "
            f"to format {FORMAT_VERSION}. Upgrade Semaphone."
        )
    return manifest


def _read_ledger(path: Path) -> list[str]:
    try:
        return list(json.loads((path / _LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError):
        return []


def _read_part(path: Path, kind: str, name: str) -> pd.DataFrame:
    file = path / kind / f"{name}.arrow"
    try:
        return read_arrow(file)
    except (OSError, ValueError) as error:
        raise InputError(f"{file} is missing or damaged. Run the study again.") from error


def _files_under(path: Path) -> list[str]:
    return sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())


def _write_json(content: object, path: Path) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, default=_plain)
    with atomic_path(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
