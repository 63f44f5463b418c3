"""Reading a folder of recordings and alignments into the token table."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from semaphone.corpus import exclusions
from semaphone.corpus.folders.discovery import (
    NameMatcher,
    Recording,
    by_name,
    folder_speakers,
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
from semaphone.io.cell_types import from_codes

# Phones are read while the token table takes up half the memory.
_PHONE_WORKERS = 6
# A CTM file at the limit of size needs most of a gigabyte.
_CTM_WORKERS = 3
# A compressed line of a CTM file is this much shorter than an interval in a TextGrid.
_CTM_WEIGHT = 10

_Skipped = list[tuple[str, str | None, str]]
_Ctm = tuple[str, dict[str, Sides]]


def read_recordings(
    recordings: list[Recording], reader: BatchReader, jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the recordings' packed rows, and what was left out."""
    table, excluded = _read([Batch(own) for own in batches(recordings, _weigh)], reader, jobs)
    if table["previous_phone"].isna().all() and reader.unit == "word":
        del table["previous_phone"], table["next_phone"]
    return _separate_diarized_speakers(table, recordings), excluded


def read_phones(
    recordings: list[Recording], reader: BatchReader, jobs: int | None, tokens: pd.DataFrame
) -> pd.DataFrame:
    """Return the phones of some of a corpus's tokens, from their own recordings alone."""
    rows = tokens.groupby("audio", sort=False, observed=True).indices
    ids = tokens["token_id"].to_numpy(object)
    tasks = [
        Batch(own, [name for recording in own for name in ids[rows[recording.audio]]])
        for own in batches((one for one in recordings if one.audio in rows), _weigh)
    ]
    phones = unpacked(_read(tasks or [Batch([])], replace(reader, unit="phone"), jobs)[0])
    token = pd.Index(ids).get_indexer(phones["token_id"])
    # Metadata, and what depends on the rest of the corpus, is already in the tokens.
    known = unpacked(tokens[["speaker", *(name for name in tokens if name not in phones)]])
    return phones.assign(**known.take(token).reset_index(drop=True))


def _read(
    tasks: list[Batch], reader: BatchReader, jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    label = f"Reading the {reader.unit}s"
    workers = _PHONE_WORKERS if reader.unit == "phone" else MOST_WORKERS
    results = read_batches(
        reader, tasks, label=label, files=Batch.files, jobs=jobs, most_workers=workers
    )
    rows, left_out = map(list, zip(*results, strict=True))
    del results
    table = decompress(rows)
    if not table["channel"].any():
        del table["channel"]
    return table, decompress(left_out)


def _weigh(recording: Recording) -> tuple[str, int]:
    size = FILE_BYTES + header_cost(recording.audio) + sum(map(file_size, recording.alignments))
    for sides in (recording.ctm_rows or {}).values():
        size += _CTM_WEIGHT * sum(map(len, sides.values()))
    return recording.name, size


@collector_paused()
def find_recordings(
    folder: str, alignment_folder: str, jobs: int | None
) -> tuple[list[Recording], pd.DataFrame]:
    """Return a folder's recordings with their alignments, and the files that have no place."""
    files = walk(folder)
    audio = by_name(files, AUDIO_SUFFIXES)
    if not audio:
        raise InputError(
            f"{folder} holds no recordings ({', '.join(AUDIO_SUFFIXES[:3])} and so on). Give the "
            "folder with the audio, and the alignments' folder with --alignments if it is another."
        )
    recordings = {
        name: Recording(name, paths[0], speaker)
        for (name, paths), speaker in zip(audio.items(), folder_speakers(audio), strict=True)
    }
    skipped: _Skipped = [
        (exclusions.DUPLICATE, paths[0], path) for paths in audio.values() for path in paths[1:]
    ]
    match = NameMatcher(recordings)
    listed = by_name(files if alignment_folder == folder else walk(alignment_folder), READERS)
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
    return list(recordings.values()), exclusions.files_aside(skipped)


def _is_ctm(path: str) -> bool:
    return path.lower().endswith(".ctm")


def _attach_ctms(
    files: list[tuple[str, str]],
    recordings: dict[str, Recording],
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


def _separate_diarized_speakers(table: pd.DataFrame, recordings: list[Recording]) -> pd.DataFrame:
    """Diarization numbers its speakers afresh in each recording, so SPEAKER_00 is many people."""
    speaker, audio = table["speaker"].array, table["audio"].array
    numbered = np.asarray(speaker.categories.astype("str").str.fullmatch(r"SPEAKER_\d+"), bool)
    if numbered.any() and len(np.unique(audio.codes[numbered[speaker.codes]])) > 1:
        names = {recording.audio: recording.name for recording in recordings}
        paths, labels = audio.categories.tolist(), speaker.categories.tolist()
        codes, voices = pd.factorize(audio.codes.astype(np.int64) * len(labels) + speaker.codes)
        renamed = [
            f"{names[paths[where]]}/{labels[who]}" if numbered[who] else labels[who]
            for where, who in zip(*np.divmod(voices, len(labels)), strict=True)
        ]
        table["speaker"] = from_codes(renamed, codes)
    return table
