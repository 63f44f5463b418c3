"""Writing tokens as short WAV files with TextGrids, to check in Praat."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from semaphone.corpus.audio import audio_info, read_segments
from semaphone.corpus.readers.textgrid import write_textgrid
from semaphone.corpus.reading import Corpus
from semaphone.runtime.errors import InputError, require_at_least, require_columns
from semaphone.runtime.files import atomic_path
from semaphone.runtime.progress import step
from semaphone.runtime.table_writing import write_csv

_NOT_IN_NAMES = re.compile(r"[^\w-]+")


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
    require_at_least(margin, 0, "The margin")
    output = Path(output)
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{output} is not an empty folder. Choose a new one for the clips.")
    around = {}
    if corpus:
        words = corpus.tokens[corpus.tokens["audio"].isin(tokens["audio"])]
        around = {"words": words, "phones": corpus.phones_of(words)}
    labels = tokens["word"] + "_" + tokens.get("token_id", "")
    names = [
        f"{number:04}_{_NOT_IN_NAMES.sub('_', label)[:60].strip('_')}.wav"
        for number, label in enumerate(labels, 1)
    ]
    table = tokens.assign(clip=names, clip_start=0.0).reset_index(drop=True)
    with step("Writing clips", len(table)) as advance:
        sources = ["audio", "channel"] if "channel" in table else ["audio"]
        for _, own in table.groupby(sources, dropna=False):
            table.loc[own.index, "clip_start"] = _write_recording(own, output, margin, around)
            advance(len(own))
    write_csv(table, output / "clips.csv")
    return table.set_axis(tokens.index)


def _write_recording(
    tokens: pd.DataFrame, output: Path, margin: float, around: dict[str, pd.DataFrame]
) -> np.ndarray:
    """Write the clips of one channel of one recording, and return where in it they start."""
    audio, channel = tokens["audio"].iloc[0], tokens.iloc[0].get("channel")
    info = audio_info(audio)
    rate = info.sample_rate
    origins = np.round(np.maximum(0, tokens["start"].to_numpy() - margin) * rate) / rate
    stops = np.minimum(info.duration, tokens["end"].to_numpy() + margin)
    clips = read_segments(audio, origins, stops, channel=channel, rate=rate)
    around = {name: rows[rows["audio"] == audio] for name, rows in around.items()}
    for token, origin, samples in zip(tokens.to_dict("records"), origins, clips, strict=True):
        path, duration = output / token["clip"], len(samples) / rate
        with atomic_path(path) as scratch:
            soundfile.write(scratch, np.clip(samples, -1, 1), rate, "PCM_16")
        write_textgrid(
            path.with_suffix(".TextGrid"), _tiers(token, origin, duration, around), duration
        )
    return origins


def _tiers(
    token: dict, origin: float, duration: float, around: dict[str, pd.DataFrame]
) -> dict[str, list[tuple[float, float, str]]]:
    label = token.get("phone", token["word"])
    tiers = {"token": [(token["start"] - origin, token["end"] - origin, label)]}
    for name, rows in around.items():
        near = rows[(rows["end"] > origin) & (rows["start"] < origin + duration)]
        near = near[near["speaker"] == token.get("speaker")]
        if len(near):
            times = near["start"] - origin, near["end"] - origin
            tiers[name] = list(zip(*times, near[name.removesuffix("s")], strict=True))
    return tiers
