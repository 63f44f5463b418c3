"""Real tokens for the benchmarks, and the names of 35 pairs to give them."""

from pathlib import Path

import pandas as pd
import soundfile
from harness import shared

import semaphone as sp

_PAIRS = """wait,weight mail,male sight,site cell,sell son,sun sea,see seen,scene plane,plain
nose,knows band,banned past,passed new,knew blue,blew aid,aide tide,tied way,weigh right,write
week,weak peace,piece role,roll hole,whole break,brake meet,meat road,rode sale,sail steel,steal
fair,fare great,grate hear,here made,maid night,knight pair,pear rain,reign wood,would war,wore"""
PAIRS = _PAIRS.split()
WORDS = _PAIRS.replace(",", " ").split()


def usable_tokens() -> pd.DataFrame:
    tokens = sp.read_corpus(shared("data/librispeech"))
    return tokens[~sp.too_short(tokens)]


def as_wav(tokens: pd.DataFrame, folder: Path) -> pd.DataFrame:
    copies = {path: str(folder / f"{n}.wav") for n, path in enumerate(tokens["audio"].unique())}
    for path, copy in copies.items():
        soundfile.write(copy, *soundfile.read(path))
    return tokens.assign(audio=tokens["audio"].map(copies))
