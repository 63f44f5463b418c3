"""Writing tokens as short WAV files with TextGrids, to check in Praat."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from semaphone.corpus.folders.discovery import mark_clips
from semaphone.corpus.formats.textgrid import write_textgrid
from semaphone.corpus.loading import Corpus
from semaphone.corpus.packing import rows_of
from semaphone.errors import InputError, require_between, require_columns
from semaphone.execution.progress import step
from semaphone.io.audio import audio_info, read_segments
from semaphone.io.files import atomic_path
from semaphone.io.table_writing import write_csv

_NOT_IN_NAMES = re.compile(r"[^\w-]+")

# Starts, ends and labels, by recording and speaker.
_Voices = dict[tuple, list[np.ndarray]]


def write_clips(
    tokens: pd.DataFrame, output: str | Path, *, margin: float = 0.25, corpus: Corpus | None = None
) -> pd.DataFrame:
    """Write each token, with ``margin`` seconds around it, to a new or empty folder.

    Each TextGrid has the token; with the ``corpus`` it also has the speaker's words and phones.
    Returns the tokens with the column ``clip``, as saved in clips.csv.

    >>> len(sp.write_clips(tokens.head(2), "clips").clip_start)
    2
    """
    require_columns(tokens.columns, ["audio", "word", "start", "end"], "The token table")
    require_between(margin, 0, 600, "The option margin (--margin), in seconds,")
    output = Path(output)
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{output} is not an empty folder. Choose a new one for the clips.")
    around = {}
    if corpus:
        words = rows_of(corpus.packed, corpus.packed["audio"].isin(tokens["audio"]).to_numpy())
        around = {
            "words": _by_voice(words, "word"),
            "phones": _by_voice(corpus.phones_of(words), "phone"),
        }
    labels = tokens["word"] + "_" + tokens.get("token_id", "")
    names = [
        f"{number:04}_{_NOT_IN_NAMES.sub('_', label)[:60].strip('_')}.wav"
        for number, label in enumerate(labels, 1)
    ]
    table = tokens.assign(clip=names).reset_index(drop=True)
    sources = table.groupby(["audio", "channel"] if "channel" in table else "audio", dropna=False)
    records, origins = table.to_dict("records"), np.zeros(len(table))
    with step("Writing clips", len(table)) as advance:
        for rows in sources.indices.values():
            origins[rows] = _write_recording([records[row] for row in rows], output, margin, around)
            advance(len(rows))
    table["clip_start"] = origins
    write_csv(table, output / "clips.csv")
    if len(table):
        mark_clips(output, records[0]["audio"])
    return table.set_axis(tokens.index)


def _by_voice(table: pd.DataFrame, label: str) -> _Voices:
    columns = [table[name].to_numpy() for name in ("start", "end", label)]
    voices = table.groupby(["audio", "speaker"]).indices
    return {voice: [values[rows] for values in columns] for voice, rows in voices.items()}


def _write_recording(
    tokens: list[dict], output: Path, margin: float, around: dict[str, _Voices]
) -> np.ndarray:
    """Write the clips of one channel of one recording, and return where in it they start."""
    audio, channel = tokens[0]["audio"], tokens[0].get("channel")
    info = audio_info(audio)
    rate = info.sample_rate
    starts, ends = np.array([(token["start"], token["end"]) for token in tokens]).T
    origins = np.round(np.maximum(0, starts - margin) * rate) / rate
    stops = np.minimum(info.duration, ends + margin)
    clips = read_segments(audio, origins, stops, channel=channel, rate=rate)
    for token, origin, samples in zip(tokens, origins, clips, strict=True):
        path, duration = output / token["clip"], len(samples) / rate
        with atomic_path(path) as scratch:
            soundfile.write(scratch, np.clip(samples, -1, 1), rate, "PCM_16")
        write_textgrid(
            path.with_suffix(".TextGrid"), _tiers(token, origin, duration, around), duration
        )
    return origins


def _tiers(
    token: dict, origin: float, duration: float, around: dict[str, _Voices]
) -> dict[str, list[tuple[float, float, str]]]:
    label = token.get("phone", token["word"])
    tiers = {"token": [(token["start"] - origin, token["end"] - origin, label)]}
    for name, voices in around.items():
        if voice := voices.get((token["audio"], token.get("speaker"))):
            starts, ends, labels = voice
            if (near := (ends > origin) & (starts < origin + duration)).any():
                times = starts[near] - origin, ends[near] - origin
                tiers[name] = list(zip(*times, labels[near], strict=True))
    return tiers
