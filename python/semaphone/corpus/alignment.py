"""Reading one alignment file, in any of the formats."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from semaphone.corpus.labels import SILENCES, has_letter_or_digit
from semaphone.corpus.readers.buckeye import read_buckeye
from semaphone.corpus.readers.ctm import read_ctm
from semaphone.corpus.readers.elan import read_elan
from semaphone.corpus.readers.json_formats import read_json
from semaphone.corpus.readers.mfa import read_mfa_csv
from semaphone.corpus.readers.textgrid import read_textgrid
from semaphone.corpus.readers.timit import read_timit
from semaphone.corpus.tiers import MalformedError, Tier, Voice, choose_voices
from semaphone.runtime.errors import InputError

# In order of preference, where one recording has several: those that people correct come first.
READERS = {
    ".textgrid": read_textgrid,
    ".eaf": read_elan,
    ".words": read_buckeye,
    ".wrd": read_timit,
    ".json": read_json,
    ".csv": read_mfa_csv,
    ".ctm": read_ctm,
}
_PHONES_BESIDE = {"words": "phones", "wrd": "phn"}


@dataclass(frozen=True)
class Alignment:
    """A file's words and phones in time order, without silences.

    Both tables have ``label``, ``start``, ``end`` and ``speaker`` (missing where the file names
    none), then whatever the format adds.
    """

    words: pd.DataFrame
    phones: pd.DataFrame


def read_alignment(
    path: str | Path, *, word_tier: str | None = None, phone_tier: str | None = None
) -> Alignment:
    """Read the timed words and phones of an alignment file. No audio is needed.

    The suffix gives the format: TextGrid, eaf, words (Buckeye), wrd (TIMIT), ctm, csv (Montreal
    Forced Aligner) or json (Montreal Forced Aligner, Gentle, Whisper, WhisperX). Labels are as
    written, and words of unknown spelling such as ``<unk>`` are included.

    >>> sp.write_textgrid("a.TextGrid", {"Ann - words": [(0.1, 0.4, "Hello,")]}, duration=0.5)
    >>> sp.read_alignment("a.TextGrid").words
        label  start  end speaker
    0  Hello,    0.1  0.4     Ann
    """
    voices = read_voices(os.fspath(path), word_tier, phone_tier)
    words = _intervals([(voice.words, voice.speaker) for voice in voices])
    phones = _intervals([(voice.phones, voice.speaker) for voice in voices if voice.phones])
    spelled = words["label"].map(has_letter_or_digit).astype(bool)
    return Alignment(words[spelled].reset_index(drop=True), phones)


def read_voices(path: str, word_tier: str | None, phone_tier: str | None) -> list[Voice]:
    """Return each speaker's word and phone tiers, as they stand in the file."""
    suffix = "." + path.rpartition(".")[2].lower()
    if suffix not in READERS:
        raise InputError(
            f"{path} is in no known format of alignment. These are read: {', '.join(READERS)}."
        )
    with naming_file(path):
        tiers = READERS[suffix](path)
    names = {tier.name for tier in tiers}
    if (
        suffix not in (".textgrid", ".eaf")
        and names <= {"words", "phones"}
        and word_tier not in names
    ):
        # The other formats have no tiers to name, and may share a corpus with those that do.
        word_tier = phone_tier = None
    return choose_voices(tiers, path, word_tier, phone_tier)


def files_read(path: str) -> list[str]:
    """Return the files, present or not, on which an alignment depends."""
    stem, _, suffix = path.rpartition(".")
    phones = _PHONES_BESIDE.get(suffix.lower())
    return [path, f"{stem}.{phones}", f"{stem}.{phones.upper()}"] if phones else [path]


@contextmanager
def naming_file(path: str) -> Iterator[None]:
    """Turn a reader's complaint into a message with the file and the fix."""
    try:
        yield
    except MalformedError as error:
        raise InputError(
            f"{path} is malformed: {error}. Correct it, or export it again."
        ) from error


def _intervals(tiers: list[tuple[Tier, str]]) -> pd.DataFrame:
    types = {"label": "str", "start": "float64", "end": "float64", "speaker": "str"}
    parts = [
        pd.DataFrame(
            {"label": tier.labels, "start": list(tier.starts), "end": list(tier.ends)}
            | {"speaker": speaker or None, **tier.extras}
        ).astype(types)
        for tier, speaker in tiers or [(Tier("", [], [], []), "")]
    ]
    table = pd.concat(parts, ignore_index=True)
    table["label"] = table["label"].str.strip()
    counted = (table["end"] > table["start"]) & ~table["label"].str.lower().isin(SILENCES)
    return table[counted].sort_values("start", kind="stable", ignore_index=True)
