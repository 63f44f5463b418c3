"""The most typical tokens of each group, cut out for the report's reader to hear."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from semaphone.execution.stages import forget_stage, run_stage
from semaphone.form.segments import RATE_HZ, locate_segments
from semaphone.inference.covariates import two_levels
from semaphone.io.audio import audio_info, flac_bytes, read_segments
from semaphone.studies.comparison.pairs import Pair

_TOKENS_PER_GROUP = 3
_STAGE = "Typical tokens"
_BEFORE_S, _AFTER_S = 1.0, 0.4
# A recording is shared only as far as an example needs, however long a table's tokens are.
_LONGEST_S = 10.0


class _Span(NamedTuple):
    audio: str
    channel: int
    start: float
    end: float


def typical_tokens(
    tokens: pd.DataFrame,
    form: np.ndarray,
    pairs: Sequence[Pair],
    *,
    margin_ms: float = 0.0,
    audio: bool = True,
) -> pd.DataFrame:
    """Return the table ``typical_tokens``: for each pair and group, those nearest its mean form.

    ``row`` is the token's row in ``tokens``. With ``audio``, ``clip`` and ``token_clip`` are FLAC
    files of the token in its surroundings and alone, less the ``margin_ms`` that it was widened by.
    """
    chosen = [_choose(tokens, form, pair) for pair in pairs]
    table = pd.concat(chosen, ignore_index=True)
    if not audio:
        forget_stage(_STAGE)
        return table
    spans = [_spans(tokens.iloc[own["row"]], margin_ms / 1000) for own in chosen]
    cut = run_stage(_cut_all, spans, label=_STAGE, files=_recordings)
    clips = [both for of_pair in cut for both in of_pair]
    return table.join(pd.DataFrame(clips, columns=["clip", "token_clip"]))


def _choose(tokens: pd.DataFrame, form: np.ndarray, pair: Pair) -> pd.DataFrame:
    rows = pair.rows(tokens)
    levels, labels = two_levels(tokens.iloc[rows], pair.by)
    groups = []
    for number, level in enumerate(levels):
        own = rows[labels == number]
        forms = form[own].reshape(len(own), -1)
        distance = np.sqrt(np.mean((forms - forms.mean(axis=0)) ** 2, axis=1, dtype=float))
        group = pd.DataFrame({"pair": pair.name, "level": level, "row": own, "distance": distance})
        group = group.sort_values("distance", kind="stable")
        # Every speaker's best token comes before anyone's second best.
        turn = group.groupby(tokens["speaker"].array[group["row"]], dropna=False).cumcount()
        best = group.iloc[np.argsort(turn.to_numpy(), kind="stable")[:_TOKENS_PER_GROUP]]
        groups.append(best.assign(rank=np.arange(1, len(best) + 1)))
    return pd.concat(groups)


def _spans(tokens: pd.DataFrame, margin_s: float) -> list[_Span]:
    located = locate_segments(tokens)
    start = located["start"] + margin_s
    end = (located["end"] - margin_s).clip(upper=start + _LONGEST_S)
    return list(map(_Span, located["audio"], located["channel"], start, end))


def _recordings(spans: list[_Span]) -> list[str]:
    return [span.audio for span in spans]


def _cut_all(spans: list[_Span]) -> list[list[bytes]]:
    return [_cut(span) for span in spans]


def _cut(span: _Span) -> list[bytes]:
    starts = [max(0, span.start - _BEFORE_S), span.start]
    ends = [min(audio_info(span.audio).duration, span.end + _AFTER_S), span.end]
    segments = read_segments(span.audio, starts, ends, channel=span.channel, rate=RATE_HZ)
    return [flac_bytes(samples, RATE_HZ) for samples in segments]
