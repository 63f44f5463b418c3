"""What a corpus holds and what was left out of it, in words."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from semaphone.corpus.exclusions import TOO_SHORT, set_aside, too_short
from semaphone.corpus.loading import Corpus
from semaphone.corpus.packing import rows_of
from semaphone.errors import InputError
from semaphone.phonology.dictionary import Pronunciations
from semaphone.phonology.homophones import find_homophones

_EXAMPLES = 5
_PAIRS = 20


def checked_parts(
    corpus: Corpus, unit: str, name: Path, short: list[pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    """Yield a corpus's parts, and add to ``short`` the rows too short for a spectrogram."""
    total = 0
    for part in corpus.parts(unit):
        short.append(set_aside(rows_of(part, too_short(part)), TOO_SHORT))
        total += len(part)
        yield part
    if not total:
        raise InputError(
            f"{name} has no phones. Name their tier with the option phone_tier (--phone-tier)."
        )


def summarize(
    tokens: pd.DataFrame, left_out: pd.DataFrame, dictionary: Pronunciations, min_tokens: int
) -> str:
    """Describe hours, words, candidate pairs and, by reason, what was left out."""
    spans = tokens.groupby("audio").agg(start=("start", "min"), end=("end", "max"))
    hours = (spans["end"] - spans["start"]).sum() / 3600
    rates = ", ".join(f"{rate:,}" for rate in sorted(tokens["sample_rate"].unique()))
    pairs = find_homophones(tokens, dictionary=dictionary, min_tokens=min_tokens)
    lines = [
        f"{len(spans):,} recordings at {rates} Hz, with {hours:.2f} hours of aligned speech",
        f"{len(tokens):,} tokens of {tokens['word'].nunique():,} words",
        f"{len(pairs):,} candidate homophone pairs with at least {min_tokens} tokens of each word",
    ]
    shown = [f"{p.word_a} / {p.word_b}: {p.n_a:,} / {p.n_b:,}" for p in pairs.itertuples()]
    lines += _indented(shown[:_PAIRS], len(shown))
    for reason, rows in left_out.groupby("reason"):
        note = " (in the table, but without a spectrogram)" if reason == TOO_SHORT else ""
        lines.append(f"Left out, {reason}: {len(rows):,}{note}")
        lines += _indented([_example(row) for _, row in rows.head(_EXAMPLES).iterrows()], len(rows))
    return "\n".join(lines if len(left_out) else [*lines, "Nothing was left out."])


def _indented(shown: list[str], total: int) -> list[str]:
    more = [f"and {total - len(shown):,} more"] if total > len(shown) else []
    return [f"  {line}" for line in shown + more]


def _example(row: pd.Series) -> str:
    if pd.isna(row["word"]):
        return ": ".join(filter(None, row[["audio", "detail"]].dropna()))
    time = "" if pd.isna(row["start"]) else f" at {row['start']:.3f} s"
    return f"{row['word']!r}{time} in {row['audio']}"
