"""What a corpus holds and what was left out of it, in words."""

from pathlib import Path

import pandas as pd

from semaphone.corpus.exclusions import TOO_SHORT, set_aside, too_short
from semaphone.phonology.homophones import find_homophones

_EXAMPLES = 5
_PAIRS = 20


def list_left_out(tokens: pd.DataFrame, excluded: pd.DataFrame) -> pd.DataFrame:
    """Add to a corpus's exclusions the tokens that are too short for a spectrogram."""
    return pd.concat([excluded, set_aside(tokens[too_short(tokens)], TOO_SHORT)], ignore_index=True)


def summarize(
    tokens: pd.DataFrame, left_out: pd.DataFrame, dictionary: Path | None, min_tokens: int
) -> str:
    """Describe hours, speakers, words, candidate pairs and, by reason, what was left out."""
    spans = tokens.groupby("audio").agg(start=("start", "min"), end=("end", "max"))
    hours = (spans["end"] - spans["start"]).sum() / 3600
    rates = ", ".join(f"{rate:,}" for rate in sorted(tokens["sample_rate"].unique()))
    pairs = find_homophones(tokens, dictionary=dictionary, min_tokens=min_tokens)
    lines = [
        f"{len(spans):,} recordings at {rates} Hz, with {hours:.2f} hours of aligned speech",
        f"{tokens['speaker'].nunique():,} speakers",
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
