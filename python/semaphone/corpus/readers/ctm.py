"""Kaldi's and NIST's CTM: recording, channel, start, duration, label, then optional fields."""

import math
import re
import sys
from collections import defaultdict
from pathlib import Path

from semaphone.corpus.readers.fields import number, numbered_lines
from semaphone.corpus.tiers import MalformedError, Tier

_PHONE_FILE = re.compile(r"(^|[._-])(phones?|phn)([._-]|$)", re.IGNORECASE)
_CHANNELS = {"0": 1, "1": 1, "2": 2, "A": 1, "B": 2}


def read_ctm(path: str) -> list[Tier]:
    """Return the tiers of a file that aligns one recording, or of all that it aligns."""
    recordings = read_ctm_recordings(path, "words")
    if len(recordings) > 1:
        for name, tiers in recordings.items():
            for tier in tiers:
                tier.speaker = tier.speaker or name
                tier.extras["recording"] = [name] * len(tier.labels)
        return _merged([tier for tiers in recordings.values() for tier in tiers])
    return next(iter(recordings.values()), [Tier.of_rows("words", [])])


def read_ctm_recordings(path: str, kind: str | None = None) -> dict[str, list[Tier]]:
    """Return each recording's tiers: phones if the file's name says so, else words."""
    kind = kind or ("phones" if _PHONE_FILE.search(Path(path).stem) else "words")
    rows: dict[str, dict[tuple[str, str], list[tuple]]] = defaultdict(lambda: defaultdict(list))
    other_reading = False
    for at, line in numbered_lines(path):
        if line.startswith((";;", "#")):
            continue
        fields, where = line.split(), f"line {at}"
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
            confidence = None if score.upper() in ("NA", "<NA>", "NULL") else number(score, where)
            speaker = "" if speaker.lower() in ("na", "<na>", "null", "unknown") else speaker
            row = (start, end, sys.intern(fields[4]), confidence)
            rows[fields[0]][fields[1], speaker].append(row)
    return {name: _tiers(name, voices, kind) for name, voices in rows.items()}


def _tiers(recording: str, voices: dict[tuple[str, str], list[tuple]], kind: str) -> list[Tier]:
    channels = {channel for channel, _ in voices}
    tiers = []
    for (channel, speaker), rows in sorted(voices.items()):
        # Kaldi writes channel 1 for everything, so that alone chooses no channel.
        chosen = _CHANNELS.get(channel.upper(), 0) + (channel == "1" and "0" in channels)
        several = len(channels) > 1
        named = speaker or (f"{recording}-{channel}" if several else "")
        on = chosen if several or chosen > 1 else 0
        tiers.append(Tier.of_rows(kind, rows, ["confidence"], speaker=named, channel=on))
    return tiers


def _merged(tiers: list[Tier]) -> list[Tier]:
    """Join the tiers of a speaker who is in several recordings."""
    rows: dict[str, list[tuple]] = defaultdict(list)
    for tier in tiers:
        scores = tier.extras.get("confidence", [None] * len(tier.labels))
        columns = (tier.starts, tier.ends, tier.labels, scores, tier.extras["recording"])
        rows[tier.speaker] += zip(*columns, strict=True)
    extras = ["confidence", "recording"]
    return [Tier.of_rows("words", own, extras, speaker=speaker) for speaker, own in rows.items()]
