"""Word-final segments of an aligned corpus, with the covariates of Schmitz et al."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from semaphone.corpus.covariates import is_pause
from semaphone.corpus.exclusions import UNKNOWN_WORD
from semaphone.corpus.loading import Corpus, load_corpus
from semaphone.errors import InputError
from semaphone.io.tables import TableSource
from semaphone.phonology.phones import bare_phone, phone_classes

CLOSURE_S = 0.055
# Columns of the phone table that describe the phone's surroundings less exactly than ours.
_REPLACED = ["pause_before", "pause_after", "previous_phone", "next_phone", "position"]


def final_segments(
    corpus: TableSource | Corpus,
    phones: str | Iterable[str] = "S",
    *,
    closure_s: float | Mapping[str, float] = CLOSURE_S,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Return a row for each token that ends in one of ``phones``.

    Beside the token's own columns, ``speaking_rate`` among them, each row has the segment's
    ``duration`` and the ``base_duration`` before it; the ``preceding_phone`` in the word and the
    next word's ``following_phone``, each with its class; the ``pause_duration`` less the closure
    of a following plosive; and whether that makes a ``pause``, of 50 ms. After a speaker's last
    word in a recording the class is "end", and there is a pause of unknown length.

    Args:
        corpus: A folder, a table of phones, or what `load_corpus` returned.
        phones: As the alignments write them, with or without stress marks.
        closure_s: The mean closure of a plosive, or a value for each plosive.
        jobs: The cores to use; by default all.

    >>> segments = sp.final_segments(corpus, "T")
    >>> bool((segments["base_duration"] > 0).all())
    True
    """
    loaded = corpus if isinstance(corpus, Corpus) else load_corpus(corpus, jobs=jobs)
    table = loaded.phones
    if table.empty:
        raise InputError("The corpus has no phones. Use alignments that have a phone tier.")
    voice = [column for column in ("audio", "channel", "speaker") if column in table]
    table = table.sort_values([*voice, "start"], kind="stable", ignore_index=True)
    labels = table["phone"].map(bare_phone)
    wanted = _as_written(phones, labels.unique().tolist())
    table = table.assign(phone=labels, phone_class=phone_classes(labels))
    in_word = table.groupby("token_id", sort=False)
    before = in_word[["phone", "phone_class"]].shift(1)
    after = table.groupby(voice, sort=False, dropna=False)[["phone", "phone_class", "start"]]
    after = after.shift(-1)
    # A word without usable phones may stand between this one and the next row.
    unusable = _next_unusable_word(table, loaded)
    skipped = unusable < after["start"].fillna(np.inf)
    after.loc[skipped, ["phone", "phone_class"]] = None, "other"
    after.loc[skipped, "start"] = unusable[skipped]
    closures = _closures(after["phone"].where(after["phone_class"] == "plosive"), closure_s)
    silence = (after["start"] - table["end"] - closures).clip(lower=0).round(9)
    base = (table["start"] - in_word["start"].transform("first")).round(9)
    segments = table.drop(columns=[*_REPLACED, "phone_class"], errors="ignore").assign(
        duration=(table["end"] - table["start"]).round(9),
        base_duration=base.where(base > 0),
        preceding_phone=before["phone"],
        preceding_class=before["phone_class"],
        following_phone=after["phone"],
        following_class=after["phone_class"].fillna("end"),
        pause_duration=silence,
        pause=table["pause_after"] & (silence.isna() | is_pause(silence.to_numpy())),
    )
    is_final = ~table["token_id"].duplicated(keep="last")
    return segments[is_final & labels.isin(wanted)].reset_index(drop=True)


def _as_written(phones: str | Iterable[str], present: list[str]) -> list[str]:
    """Return the corpus's labels for the phones, in another letter case only if it must be."""
    wanted = []
    for phone in map(bare_phone, [phones] if isinstance(phones, str) else phones):
        found = [label for label in present if label.lower() == phone.lower()]
        if not found:
            raise InputError(
                f"The corpus has no phone {phone!r}. Its phones are: {' '.join(sorted(present))}."
            )
        wanted += [phone] if phone in found else found
    return wanted


def _next_unusable_word(phones: pd.DataFrame, corpus: Corpus) -> pd.Series:
    """Return, for each phone, when the next word without rows of its own starts."""
    unaligned = corpus.tokens[~corpus.tokens["token_id"].isin(phones["token_id"])]
    unknown = corpus.excluded[corpus.excluded["reason"] == UNKNOWN_WORD]
    words = pd.concat([unaligned[["audio", "start"]], unknown[["audio", "start"]]]).dropna()
    ordered = phones[["audio", "start"]].sort_values("start")
    words = words.assign(next=words["start"]).astype(ordered.dtypes).sort_values("start")
    found = pd.merge_asof(ordered, words, on="start", by="audio", direction="forward")
    return found["next"].set_axis(ordered.index).sort_index()


def _closures(plosives: pd.Series, closure_s: float | Mapping[str, float]) -> pd.Series:
    if not isinstance(closure_s, Mapping):
        return plosives.notna() * float(closure_s)
    by_phone = {phone.lower(): seconds for phone, seconds in closure_s.items()}
    return plosives.notna() * plosives.str.lower().map(by_phone).astype(float).fillna(CLOSURE_S)
