"""From the labels on word tiers to spoken words with their covariates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from semaphone.corpus import covariates, exclusions
from semaphone.corpus.folders.intervals import Intervals, Phones, column, strings
from semaphone.corpus.labels import Kind, describe_label, with_capitals

_OPENING_MARKS = ("¿", "¡", "“", "„", "«", "(", "「", "『", "（")


@dataclass(frozen=True)
class Speech:
    """Every label but plain silence, with a row of ``table`` for each of ``rows``.

    ``no_token`` marks, by reason, the rows that cannot be tokens.
    """

    rows: Intervals
    table: pd.DataFrame
    no_token: dict[str, np.ndarray]


def describe_speech(
    labelled: Intervals, recording_of_voice: np.ndarray, phones: Phones | None = None
) -> Speech:
    """Derive each word's spelling, context, duration, rate, pauses, neighbours and turn."""
    described = [describe_label(label) for label in labelled.labels]
    kinds = np.array([label.kind for label in described], int)[labelled.code]
    doubtful = np.array([label.doubtful for label in described], bool)[labelled.code]
    if phones is not None and doubtful.any():
        _decide_by_phones(kinds, doubtful, labelled, phones)
    written = strings([label.written for label in described]).take(labelled.code)
    written = _attach_punctuation(written, labelled.voice, kinds)
    interrupted = np.cumsum(kinds == Kind.OTHER_SPEAKER)

    # These are listed as left out, but count as silence, so they go last and alone.
    may_be_speech = doubtful | ((kinds == Kind.PUNCTUATION) & ~np.isnan(labelled.start))
    silent = np.flatnonzero((kinds == Kind.NOISE) | (may_be_speech & (kinds != Kind.WORD)))
    spoken = np.flatnonzero(kinds <= Kind.UNKNOWN)
    rows = labelled[spoken]
    syllables = np.array([label.syllables for label in described], int)[rows.code]
    before, after = covariates.pauses(rows.voice, rows.start, rows.end)
    neighbours = {}
    if phones is not None:
        first, stop = phones.within(rows)
        counted = phones.syllables(first, stop)
        syllables = np.where((counted > 0) & (syllables > 0), counted, syllables)
        neighbours["previous_phone"] = column(phones.neighbours(rows, first - 1, before, -1))
        neighbours["next_phone"] = column(phones.neighbours(rows, stop, after, 1))
    duration = np.round(rows.end - rows.start, 9)
    turn = covariates.turn_changes(recording_of_voice[rows.voice], rows.voice, rows.start)
    voice_start = np.concatenate([[0], interrupted])[covariates.voice_bounds(labelled.voice)[0]]
    heard = np.maximum(np.concatenate([[0], interrupted[spoken]])[:-1], voice_start[spoken])
    context = covariates.contexts(rows.voice, written.take(spoken), kinds[spoken] == Kind.WORD)
    cased = strings([*map(with_capitals, described)]).take(rows.code)
    cased = covariates.as_running_text(rows.voice, cased, kinds[spoken] == Kind.WORD)
    derived = {
        "context": column(context),
        "duration": duration,
        "speaking_rate": covariates.speaking_rates(rows.voice, syllables, duration),
        "pause_before": before,
        "pause_after": after,
        **neighbours,
        "turn_change": turn | (interrupted[spoken] > heard),
        "word_as_written": column(cased),
    }
    listed = np.concatenate([spoken, silent])
    rows = labelled[listed]
    padded = np.minimum(np.arange(len(rows)), len(spoken) - 1)
    table = pd.DataFrame(derived)
    if len(silent):
        table = table.take(padded) if len(spoken) else table.reindex(range(len(rows)))
    table = table.reset_index(drop=True)
    words = column(strings([label.word for label in described]).take(rows.code))
    table = pd.DataFrame({"word": words, "start": rows.start, "end": rows.end}).join(table)
    no_token = {
        exclusions.NOISE: kinds[listed] == Kind.NOISE,
        exclusions.UNKNOWN_WORD: kinds[listed] == Kind.UNKNOWN,
        exclusions.NO_WORD: kinds[listed] > Kind.NOISE,
        exclusions.UNTIMED: np.isnan(rows.start),
    }
    return Speech(rows, table, no_token)


def _decide_by_phones(
    kinds: np.ndarray, doubtful: np.ndarray, labelled: Intervals, phones: Phones
) -> None:
    """Take a label such as "pau" for a word if it holds phones, and else for silence."""
    at = np.flatnonzero(doubtful & phones.known[labelled.voice])
    first, stop = phones.within(labelled[at])
    words, silences = at[stop - first > 1], at[stop == first]
    kinds[words], kinds[silences] = Kind.WORD, Kind.SILENCE
    doubtful[words] = doubtful[silences] = False


def _attach_punctuation(written: pa.Array, voice: np.ndarray, kinds: np.ndarray) -> pa.Array:
    """Join a mark that has an interval of its own to its word, as a transcript would have it."""
    marks = np.flatnonzero(kinds == Kind.PUNCTUATION)
    words = np.flatnonzero(kinds == Kind.WORD)
    joined: dict[int, str] = {}
    for at, mark, after in zip(
        marks, written.take(marks).to_pylist(), np.searchsorted(words, marks), strict=True
    ):
        opens = mark.startswith(_OPENING_MARKS)
        index = after if opens else after - 1
        # Labels such as # and _ are somebody's sign for a pause.
        if 0 <= index < len(words) and voice[words[index]] == voice[at] and mark[0] not in "#_*-<":
            word = joined.get(words[index]) or written[words[index]].as_py()
            joined[words[index]] = mark + word if opens else word + mark
    if not joined:
        return written
    changed = np.zeros(len(written), bool)
    changed[list(joined)] = True
    return pc.replace_with_mask(written, changed, strings([joined[at] for at in sorted(joined)]))
