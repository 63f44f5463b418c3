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
    names, origins = [], []
    with step("Writing clips", len(tokens)) as advance:
        for number, token in enumerate(tokens.to_dict("records"), 1):
            label = re.sub(r"[^\w-]+", "_", f"{token['word']}_{token.get('token_id', '')}")
            names.append(f"{number:04}_{label[:60].strip('_')}.wav")
            origins.append(_write_clip(token, output / names[-1], margin, around))
            advance(1)
    table = tokens.assign(clip=names, clip_start=origins)
    write_csv(table, output / "clips.csv")
    return table


def _write_clip(token: dict, path: Path, margin: float, around: dict[str, pd.DataFrame]) -> float:
    """Write one clip and its TextGrid, and return where in the recording it starts."""
    info = audio_info(token["audio"])
    rate = info.sample_rate
    origin = round(max(0, token["start"] - margin) * rate) / rate
    stop = min(info.duration, token["end"] + margin)
    channel = token.get("channel")
    (samples,) = read_segments(token["audio"], [origin], [stop], channel=channel, rate=rate)
    with atomic_path(path) as scratch:
        soundfile.write(scratch, np.clip(samples, -1, 1), rate, "PCM_16")
    label = token.get("phone", token["word"])
    tiers = {"token": [(token["start"] - origin, token["end"] - origin, label)]}
    for name, rows in around.items():
        near = rows[(rows["end"] > origin) & (rows["start"] < stop)]
        near = near[(near["audio"] == token["audio"]) & (near["speaker"] == token.get("speaker"))]
        if len(near):
            times = near["start"] - origin, near["end"] - origin
            tiers[name] = list(zip(*times, near[name.removesuffix("s")], strict=True))
    write_textgrid(path.with_suffix(".TextGrid"), tiers, len(samples) / rate)
    return origin
