"""Kaldi's and NIST's CTM: recording, channel, start, duration, label, then optional fields."""

import math
import re
import zlib
from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np

from semaphone.corpus.formats.fields import number, numbered_lines
from semaphone.corpus.formats.tiers import MalformedError, Tier
from semaphone.phonology.phones import without_position

# One recording's rows by channel and speaker. A file may hold millions, so they are compressed.
Sides = dict[tuple[str, str], np.ndarray]

_PHONE_NAME = re.compile(r"(^|[._-])(phones?|phonemes?|phn)([._-]|$)", re.IGNORECASE)
# NeMo's aligner writes these folders beside "words", with the same file names.
_OTHER_UNITS = ("tokens", "segments")
_CHANNELS = {"0": 1, "1": 1, "2": 2, "A": 1, "B": 2}
_NOT_GIVEN = ("na", "<na>", "null", "unknown")


def read_ctm(path: str) -> list[Tier]:
    """Return the tiers of a file that aligns one recording, or of all that it aligns."""
    kind, recordings = read_ctm_recordings(path)
    if len(recordings) == 1:
        tiers = ctm_tiers(kind, *recordings.popitem())
    else:
        rows: dict[str, list[tuple]] = defaultdict(list)
        for name, sides in recordings.items():
            for side, own in sides.items():
                rows[_speaker(name, side, sides) or name] += [(*row, name) for row in _rows(own)]
        extras = ["confidence", "recording"]
        tiers = [Tier.of_rows(kind, own, extras, speaker=who) for who, own in rows.items()]
    if kind == "phones":
        tiers += [Tier.of_rows("words", [], speaker=tier.speaker) for tier in tiers]
    return tiers or [Tier.of_rows("words", [])]


def holds_other_units(path: str) -> bool:
    """Tell a file of sub-word tokens or sentences that has a twin with the words."""
    folder = Path(path).parent
    return folder.name in _OTHER_UNITS and (folder.with_name("words") / Path(path).name).exists()


def read_ctm_recordings(path: str) -> tuple[str, dict[str, Sides]]:
    """Return whether a file holds "words" or "phones", and each recording's rows."""
    found: dict[tuple[str, str, str], tuple[array, list[str]]] = defaultdict(
        lambda: (array("d"), [])
    )
    labels: dict[str, str] = {}
    other_reading = False
    for at, line in numbered_lines(path):
        fields, where = line.partition(";;")[0].split(), f"line {at}"
        if not fields or line.startswith("#"):
            continue
        if len(fields) < 5:
            raise MalformedError(f"{where} lacks recording, channel, start, duration or label")
        # Of alternative readings, the first is taken.
        if fields[4].upper() in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            other_reading = fields[4].upper() == "<ALT>"
        elif not other_reading:
            start = end = math.nan
            if "*" not in fields[2:4]:
                start = number(fields[2], where)
                end = round(start + number(fields[3], where), 9)
            score, _, speaker = [*fields[5:], "NA", "NA", "NA"][:3]
            confidence = math.nan if score.lower() in _NOT_GIVEN else number(score, where)
            speaker = "" if speaker.lower() in _NOT_GIVEN else speaker
            numbers, written = found[fields[0], fields[1], speaker]
            numbers.extend((start, end, confidence))
            written.append(labels.setdefault(fields[4], fields[4]))
    recordings: dict[str, Sides] = {}
    for (name, channel, speaker), (numbers, written) in found.items():
        content = " ".join(written).encode() + b"\n" + numbers.tobytes()
        rows = np.frombuffer(zlib.compress(content, 1), np.uint8)
        recordings.setdefault(name, {})[channel, speaker] = rows
    return _kind(Path(path), set(labels)), recordings


def _rows(compressed: np.ndarray) -> list[tuple]:
    """Return each line's start, end, label and confidence."""
    written, _, content = zlib.decompress(compressed.data).partition(b"\n")
    numbers = array("d", content)
    scores = (None if math.isnan(score) else score for score in numbers[2::3])
    return list(zip(numbers[::3], numbers[1::3], written.decode().split(), scores, strict=True))


def _kind(path: Path, labels: set[str]) -> str:
    placed = sum(label != without_position(label) for label in labels)
    named = _PHONE_NAME.search(path.stem) or _PHONE_NAME.fullmatch(path.parent.name)
    if placed > len(labels) / 2:
        return "phones"
    if named and all(label.isdecimal() for label in labels) and labels:
        raise MalformedError("its phones are numbers, which Kaldi's int2sym.pl -f 5 makes symbols")
    # The words of phone_call.ctm are words all the same.
    short = sum(len(label) <= 3 for label in labels)
    return "phones" if named and short > len(labels) / 2 else "words"


def ctm_tiers(kind: str, recording: str, sides: Sides) -> list[Tier]:
    """Return a tier for each channel and speaker of one recording."""
    channels = {channel for channel, _ in sides}
    tiers = []
    for side in sorted(sides):
        rows = _rows(sides[side])
        channel = _CHANNELS.get(side[0].upper(), 0) + (side[0] == "1" and "0" in channels)
        # Tools write 1 or A for every recording, so the first channel alone chooses none.
        if channel == len(channels) == 1:
            channel = 0
        speaker = _speaker(recording, side, sides)
        tiers.append(Tier.of_rows(kind, rows, ["confidence"], speaker=speaker, channel=channel))
    return tiers


def _speaker(recording: str, side: tuple[str, str], sides: Sides) -> str:
    several = any(channel != side[0] for channel, _ in sides)
    return side[1] or (f"{recording}-{side[0]}" if several else "")
