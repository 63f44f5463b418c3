"""Reading a folder of recordings and alignments into the token table."""

from dataclasses import replace
from itertools import chain

import pandas as pd

from semaphone.corpus import exclusions
from semaphone.corpus.folders.discovery import (
    NameMatcher,
    RecordingFiles,
    by_name,
    find_originals,
    is_utf8,
    not_utf8,
    real_paths,
    recording_name,
    walk,
)
from semaphone.corpus.folders.tasks import (
    FILE_BYTES,
    MOST_WORKERS,
    UnsettledError,
    batches,
    file_size,
    may_pass,
    read_batches,
    weigh_file,
)
from semaphone.corpus.folders.token_rows import Batch, BatchReader
from semaphone.corpus.formats.alignment import READERS, naming_file, read_voices
from semaphone.corpus.formats.ctm import Sides, holds_other_units, read_ctm_recordings
from semaphone.corpus.packing import decompress, unpacked
from semaphone.errors import InputError
from semaphone.execution.collector import collector_paused
from semaphone.io.audio import AUDIO_SUFFIXES, header_cost
from semaphone.io.fingerprints import fingerprint

# Phones are read while the token table takes up half the memory.
_PHONE_WORKERS = 6
# A CTM file at the limit of size needs most of a gigabyte.
_CTM_WORKERS = 3
# A compressed line of a CTM file is this much shorter than an interval in a TextGrid.
_CTM_WEIGHT = 10

_Skipped = list[tuple[str, str | None, str]]
_Ctm = tuple[str, dict[str, Sides]]


def read_recordings(
    recordings: list[RecordingFiles], reader: BatchReader, jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the recordings' packed rows, and what was left out."""
    table, excluded = _read([Batch(own) for own in batches(recordings, _weigh)], reader, jobs)
    if table["previous_phone"].isna().all():
        excluded = excluded[excluded["reason"] != exclusions.NO_PHONES]
        if reader.unit == "word":
            del table["previous_phone"], table["next_phone"]
    return table, excluded


def read_phones(
    recordings: list[RecordingFiles], reader: BatchReader, jobs: int | None, tokens: pd.DataFrame
) -> pd.DataFrame:
    """Return the phones of some of a corpus's tokens, from their own recordings alone."""
    rows = tokens.groupby("audio", sort=False, observed=True).indices
    ids = tokens["token_id"].to_numpy(object)
    tasks = [
        Batch(own, [name for recording in own for name in ids[rows[recording.audio]]])
        for own in batches((one for one in recordings if one.audio in rows), _weigh)
    ]
    phones = unpacked(_read(tasks, replace(reader, unit="phone", count_channels=False), jobs)[0])
    token = pd.Index(ids).get_indexer(phones["token_id"])
    # Metadata, and what depends on the rest of the corpus, is already in the tokens.
    settled = [name for name in tokens if name in ("speaker", "channel") or name not in phones]
    known = unpacked(tokens[settled])
    return phones.assign(**known.take(token).reset_index(drop=True))


def _read(
    tasks: list[Batch], reader: BatchReader, jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    label = f"Reading the {reader.unit}s"
    workers = _PHONE_WORKERS if reader.unit == "phone" else MOST_WORKERS
    results = read_batches(
        reader,
        tasks or [Batch([])],
        label=label,
        files=Batch.files,
        jobs=jobs,
        most_workers=workers,
    )
    rows, left_out = map(list, zip(*results, strict=True))
    del results
    table = decompress(rows)
    if not table["channel"].any():
        del table["channel"]
    return table, decompress(left_out)


def _weigh(recording: RecordingFiles) -> tuple[str, int]:
    size = FILE_BYTES + header_cost(recording.audio) + sum(map(file_size, recording.alignments))
    for sides in (recording.ctm_rows or {}).values():
        size += _CTM_WEIGHT * sum(map(len, sides.values()))
    return recording.name, size


@collector_paused()
def find_recordings(
    folder: str, alignment_folder: str, jobs: int | None
) -> tuple[list[RecordingFiles], pd.DataFrame]:
    """Return a folder's recordings with their alignments, and the files that have no place."""
    files, skipped = _files_with_text_names(folder)
    audio = by_name(files, AUDIO_SUFFIXES)
    if not audio and not skipped:
        raise InputError(
            f"{folder} holds no recordings ({', '.join(AUDIO_SUFFIXES[:3])} and so on). Give the "
            "folder with the audio, and the alignments' folder, if it is another, with the option "
            "alignments (--alignments)."
        )
    recordings = {name: RecordingFiles(name, paths[0]) for name, paths in audio.items()}
    skipped += [
        (exclusions.DUPLICATE, paths[0], path) for paths in audio.values() for path in paths[1:]
    ]
    match = NameMatcher(recordings)
    if alignment_folder != folder:
        files, misnamed = _files_with_text_names(alignment_folder)
        skipped += misnamed
    listed = by_name(files, READERS)
    found = {name: [p for p in paths if not _is_ctm(p)] for name, paths in listed.items()}
    orphans = []
    # A file beside its recording comes before one of the same name elsewhere.
    for name in sorted(found, key=lambda name: name not in recordings):
        if owner := match(name):
            recordings[owner].alignments += found[name]
        else:
            orphans += found[name]
    skipped += [(exclusions.NO_AUDIO, None, path) for path in _alignments_among(orphans, jobs)]
    ctms = [(name, path) for name, paths in listed.items() for path in paths if _is_ctm(path)]
    skipped += _attach_ctms(ctms, recordings, match, jobs)
    kept, links = _without_links(list(recordings.values()))
    return kept, exclusions.files_aside(skipped + links)


def _files_with_text_names(folder: str) -> tuple[list[tuple[str, str]], _Skipped]:
    if not is_utf8(folder):
        raise InputError(not_utf8(folder))
    files = walk(folder)
    skipped: _Skipped = [
        (exclusions.UNREADABLE, None, not_utf8(path))
        for name, path in files
        if not is_utf8(name) and name.lower().endswith((*AUDIO_SUFFIXES, *READERS))
    ]
    return [file for file in files if is_utf8(file[0])], skipped


def _without_links(recordings: list[RecordingFiles]) -> tuple[list[RecordingFiles], _Skipped]:
    """Set aside recordings whose audio and alignment are both another's, through links."""
    paths = [one.audio for one in recordings]
    if find_originals(paths) == list(range(len(paths))):
        return recordings, []
    alignments = [(*real_paths(one.alignments), fingerprint(one.ctm_rows)) for one in recordings]
    originals = find_originals(paths, alignments)
    links: _Skipped = [
        (exclusions.LINK, paths[at], paths[to]) for at, to in enumerate(originals) if at != to
    ]
    return [one for at, one in enumerate(recordings) if originals[at] == at], links


def _is_ctm(path: str) -> bool:
    return path.lower().endswith(".ctm")


def _attach_ctms(
    files: list[tuple[str, str]],
    recordings: dict[str, RecordingFiles],
    match: NameMatcher,
    jobs: int | None,
) -> _Skipped:
    """Give recordings their lines of the CTM files, each of which may align many."""
    skipped: _Skipped = []
    gathered: dict[str, dict[str, Sides]] = {}
    tasks = list(batches((path for _, path in files), weigh_file))
    results = read_batches(
        _read_ctms,
        tasks,
        label="Reading CTM files",
        files=list,
        jobs=jobs,
        most_workers=_CTM_WORKERS,
    )
    for (name, path), result in zip(files, chain.from_iterable(results), strict=True):
        if isinstance(result, str):
            skipped.append((exclusions.UNREADABLE, None, result))
            continue
        kind, aligned = result
        for written, sides in aligned.items():
            inside = recording_name(written)
            near = name.rpartition("/")[0] + "/" + inside
            alone = name if len(aligned) == 1 and name in recordings else None
            owner = alone or match(near.lstrip("/")) or match(inside)
            if owner is None:
                skipped.append((exclusions.NO_AUDIO, None, f"{written} in {path}"))
                continue
            # The two sides of a conversation may come in a file each.
            known = gathered.setdefault(owner, {}).setdefault(kind, {})
            if _channels(known) & _channels(sides) or holds_other_units(path):
                skipped.append((exclusions.DUPLICATE, recordings[owner].audio, path))
            else:
                known |= sides
                if kind == "words":
                    recordings[owner].ctm = path
    for owner, kinds in gathered.items():
        if kinds.get("words"):
            recordings[owner].ctm_rows = kinds
    return skipped


@collector_paused()
def _read_ctms(paths: list[str]) -> list[_Ctm | str]:
    """Return each file's kind and recordings, or what is wrong with it."""
    results: list[_Ctm | str] = []
    unsettled = False
    for path in paths:
        try:
            with naming_file(path):
                results.append(read_ctm_recordings(path))
        except InputError as error:
            results.append(str(error))
            unsettled |= may_pass(error)
    if unsettled:
        raise UnsettledError(results)
    return results


def _channels(sides: Sides) -> set[str]:
    return {channel.upper().replace("A", "1").replace("B", "2") for channel, _ in sides}


def _alignments_among(paths: list[str], jobs: int | None) -> list[str]:
    """Tell alignments that lack their audio from tables of speakers and files of settings."""
    doubtful = (path for path in paths if path.lower().endswith((".json", ".csv")))
    tasks = list(batches(doubtful, weigh_file))
    results = read_batches(_other_files, tasks, label="Checking other files", files=list, jobs=jobs)
    others = set(chain.from_iterable(results))
    return [path for path in paths if path not in others]


def _other_files(paths: list[str]) -> list[str]:
    others, unsettled = [], False
    for path in paths:
        try:
            read_voices(path, None, None)
        except InputError as error:
            others.append(path)
            unsettled |= may_pass(error)
    if unsettled:
        raise UnsettledError(others)
    return others
