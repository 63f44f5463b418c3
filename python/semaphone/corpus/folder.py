"""Reading a folder of recordings and alignments into the token table."""

import os
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from semaphone.corpus import exclusions
from semaphone.corpus.alignment import READERS, naming_file, read_voices
from semaphone.corpus.audio import AUDIO_SUFFIXES
from semaphone.corpus.batch import BatchReader
from semaphone.corpus.discovery import (
    NameMatcher,
    Recording,
    by_name,
    folder_speakers,
    recording_name,
    walk,
)
from semaphone.corpus.readers.ctm import Sides, ctm_tiers, holds_other_units, read_ctm_recordings
from semaphone.corpus.tiers import choose_voices
from semaphone.runtime.collector import collector_paused
from semaphone.runtime.errors import InputError
from semaphone.runtime.executor import parallel_map
from semaphone.runtime.text_files import MEGABYTE

_BATCH_BYTES = 16 * MEGABYTE
_BATCH_RECORDINGS = 2000
# With fewer batches, starting worker processes takes longer than they save.
_BATCHES_FOR_PROCESSES = 12

_Skipped = list[tuple[str, str | None, str]]


def read_recordings(
    recordings: list[Recording], reader: BatchReader, jobs: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the recordings' rows, and what was left out."""
    batches = list(_batches(recordings))
    large = len(batches) >= _BATCHES_FOR_PROCESSES
    label = f"Reading the {reader.unit}s"
    results = parallel_map(reader, batches, label=label, jobs=jobs if large else 1, processes=large)
    parts = [rows for rows, _ in results if len(rows)] or [results[0][0]]
    table = pd.concat(parts, ignore_index=True)
    if not table["channel"].any():
        del table["channel"]
    if table["previous_phone"].isna().all() and reader.unit == "word":
        del table["previous_phone"], table["next_phone"]
    excluded = pd.concat([left_out for _, left_out in results], ignore_index=True)
    return _separate_diarized_speakers(table), excluded


def read_phones(
    recordings: list[Recording], reader: BatchReader, jobs: int | None, tokens: pd.DataFrame
) -> pd.DataFrame:
    """Return the phones of some of a corpus's tokens, from their own recordings alone."""
    wanted = set(tokens["audio"].unique())
    chosen = [recording for recording in recordings if recording.audio in wanted]
    phones = read_recordings(chosen, replace(reader, unit="phone"), jobs)[0]
    token = pd.Index(tokens["token_id"]).get_indexer(phones["token_id"])
    phones = phones[token >= 0].reset_index(drop=True)
    # Metadata, and what depends on the rest of the corpus, is already in the tokens.
    known = tokens[["speaker", *(name for name in tokens if name not in phones)]]
    return phones.assign(**known.take(token[token >= 0]).reset_index(drop=True))


@collector_paused()
def find_recordings(folder: str, alignment_folder: str) -> tuple[list[Recording], pd.DataFrame]:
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
    # A file beside its recording comes before one of the same name elsewhere.
    for name in sorted(found, key=lambda name: name not in recordings):
        if owner := match(name):
            recordings[owner].alignments += found[name]
        else:
            skipped += [(exclusions.NO_AUDIO, None, p) for p in found[name] if _is_alignment(p)]
    ctms = [(name, path) for name, paths in listed.items() for path in paths if _is_ctm(path)]
    skipped += _attach_ctms(ctms, recordings, match)
    return list(recordings.values()), exclusions.files_aside(skipped)


def _is_ctm(path: str) -> bool:
    return path.lower().endswith(".ctm")


def _attach_ctms(
    files: list[tuple[str, str]], recordings: dict[str, Recording], match: NameMatcher
) -> _Skipped:
    """Give recordings their lines of the CTM files, each of which may align many."""
    skipped: _Skipped = []
    gathered: dict[str, dict[str, Sides]] = {}
    for name, path in files:
        try:
            with naming_file(path):
                kind, aligned = read_ctm_recordings(path)
        except InputError as error:
            skipped.append((exclusions.UNREADABLE, None, str(error)))
            continue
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
            tiers = [tier for kind in kinds for tier in ctm_tiers(kind, owner, kinds[kind])]
            recordings[owner].voices = choose_voices(tiers, owner, None, None)
    return skipped


def _channels(sides: Sides) -> set[str]:
    return {channel.upper().replace("A", "1").replace("B", "2") for channel, _ in sides}


def _is_alignment(path: str) -> bool:
    """Tell an alignment that lacks its audio from a table of speakers or a settings file."""
    if path.lower().endswith((".json", ".csv")):
        try:
            read_voices(path, None, None)
        except InputError:
            return False
    return True


def _batches(recordings: list[Recording]) -> Iterator[list[Recording]]:
    batch: list[Recording] = []
    size = 0
    for recording in recordings:
        if size > _BATCH_BYTES or len(batch) >= _BATCH_RECORDINGS:
            yield batch
            batch, size = [], 0
        batch.append(recording)
        size += sum(map(_file_size, recording.alignments))
        size += sum(100 * len(voice.words.labels) for voice in recording.voices or [])
    yield batch


def _file_size(path: str) -> int:
    try:
        return os.stat(path).st_size  # noqa: PTH116 (a Path a file is slow)
    except OSError:
        return 0


def _separate_diarized_speakers(table: pd.DataFrame) -> pd.DataFrame:
    """Diarization numbers its speakers afresh in each recording, so SPEAKER_00 is many people."""
    numbered = table["speaker"].str.fullmatch(r"SPEAKER_\d+")
    if numbered.any() and table.loc[numbered, "audio"].nunique() > 1:
        recording = table["token_id"].str.replace("@[^@]*$", "/", regex=True)
        table["speaker"] = table["speaker"].mask(numbered, recording + table["speaker"])
    return table
