"""ELAN annotation files, read by pympi-ling."""

import math
from typing import Any

from semaphone.corpus.formats.tiers import ALIGNMENT_LIMIT_MB, MalformedError, Tier
from semaphone.io.text_files import read_bytes


def read_elan(path: str) -> list[Tier]:
    """Return the tiers, with each one's participant as its speaker."""
    from pympi.Elan import Eaf

    if b"<!ENTITY" in read_bytes(path, limit_mb=ALIGNMENT_LIMIT_MB):
        raise MalformedError("it defines XML entities, which ELAN never does")
    try:
        document = Eaf(path, suppress_version_warning=True)
    except Exception as error:  # pympi raises the base class
        raise MalformedError(f"it is not a complete ELAN file ({error})") from error
    # Slots count from the media's time origin, which is set where recordings were synchronized.
    media = sorted(document.media_descriptors, key=lambda m: "audio" not in m.get("MIME_TYPE", ""))
    try:
        origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
        seconds = {
            slot: math.nan if time is None else (time + origin) / 1000
            for slot, time in document.timeslots.items()
        }
        return _tiers(document.tiers, seconds)
    except (KeyError, ValueError) as error:
        raise MalformedError(f"it has a missing or invalid time, {error}") from error


def _tiers(parsed: dict[str, tuple], seconds: dict[str, float]) -> list[Tier]:
    spans = {
        key: (seconds[first], seconds[last])
        for aligned, *_ in parsed.values()
        for key, (first, last, *_) in aligned.items()
    }
    # A symbolic child has its parent's times, unless it shares them with others.
    parents: dict[str, str] = {}
    for _, referring, *_ in parsed.values():
        shared = {parent for parent, _, previous, _ in referring.values() if previous}
        parents |= {key: one for key, (one, *_) in referring.items() if one not in shared}
    owners = {name: attributes.get("PARTICIPANT") for name, (*_, attributes, _) in parsed.items()}
    above = {name: attributes.get("PARENT_REF") for name, (*_, attributes, _) in parsed.items()}
    tiers = []
    for name, (aligned, referring, *_) in parsed.items():
        rows = [(*spans[key], value[2]) for key, value in aligned.items()]
        for key, (_, label, *_) in referring.items():
            rows.append((*(_inherited(key, spans, parents) or (math.nan, math.nan)), label))
        speaker = _inherited(name, owners, above) or ""
        tiers.append(Tier.of_rows(name, rows, speaker=speaker.strip()))
    return tiers


def _inherited(key: str | None, values: dict, parents: dict) -> Any:
    """Return the value of an annotation or tier, or else of its nearest ancestor that has one."""
    seen = set()
    while key is not None and key not in seen and not values.get(key):
        seen.add(key)
        key = parents.get(key)
    return values.get(key)
