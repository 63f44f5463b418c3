"""What a word's neighbours say about it: context, pauses, speaking rate and turns.

Each function takes the words of many recordings at once. ``voice`` numbers one speaker in one
recording, and a voice's rows stand together, in spoken order. Untimed words have NaN times.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

CONTEXT_WORDS = 10
PAUSE_S = 0.05
RATE_WORDS_EACH_SIDE = 5
# Keeps 0.35 - 0.30 from falling short of 0.05.
_ROUNDING_S = 1e-7


def voice_bounds(voice: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each row, its voice's first row and the row after its last."""
    counts = np.bincount(voice)
    stops = np.cumsum(counts)
    return (stops - counts)[voice], stops[voice]


def as_running_text(voice: np.ndarray, written: pa.Array, is_word: np.ndarray) -> pa.Array:
    """Return labels as they are written, but in lower case where a voice is all in capitals."""
    has_lower = pc.not_equal(written, pc.utf8_upper(written)).to_numpy(zero_copy_only=False)
    in_capitals = np.bincount(voice, has_lower & is_word)[voice] == 0
    return (
        pc.if_else(in_capitals, pc.utf8_lower(written), written) if in_capitals.any() else written
    )


def contexts(voice: np.ndarray, written: pa.Array, is_word: np.ndarray) -> pa.Array:
    """Return each row's last ten words, lower-cased where a voice is all in capitals."""
    words = as_running_text(voice, written, is_word).filter(is_word)
    before = np.cumsum(is_word) - is_word
    lengths = np.minimum(before - before[voice_bounds(voice)[0]], CONTEXT_WORDS)
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    members = np.arange(offsets[-1]) + np.repeat(before - offsets[1:], lengths)
    windows = pa.LargeListArray.from_arrays(offsets, words.take(members))
    return pc.binary_join(windows, pa.scalar(" ", words.type))


def is_pause(gap: np.ndarray) -> np.ndarray:
    """Tell which gaps, in seconds, are long enough to be pauses."""
    return gap >= PAUSE_S - _ROUNDING_S


def pauses(voice: np.ndarray, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether a pause or an edge comes before each row, and after it.

    A gap that holds an untimed word is no pause.
    """
    between = np.ones(len(voice) + 1, bool)
    between[1:-1] = (voice[1:] != voice[:-1]) | is_pause(start[1:] - end[:-1])
    return between[:-1], between[1:]


def speaking_rates(voice: np.ndarray, syllables: np.ndarray, duration: np.ndarray) -> np.ndarray:
    """Return syllables a second over five words on either side, and NaN where there are none.

    Pauses do not count. Nor does the word itself, whose duration is adjusted for this rate.
    """
    counted = (duration > 0) & (syllables > 0)
    # Sums of whole microseconds do not depend on which other recordings are in the batch.
    microseconds = np.round(np.where(counted, duration, 0) * 1e6).astype(np.int64)
    first, stop = voice_bounds(voice)
    row = np.arange(len(voice))
    low = np.maximum(row - RATE_WORDS_EACH_SIDE, first)
    high = np.minimum(row + RATE_WORDS_EACH_SIDE + 1, stop)

    def around(values: np.ndarray) -> np.ndarray:
        sums = np.concatenate([[0], np.cumsum(values)])
        return sums[high] - sums[low] - values

    time = around(microseconds)
    return around(syllables * counted) * 1e6 / np.where(time > 0, time, np.nan)


def turn_changes(recording: np.ndarray, voice: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Mark the rows whose predecessor in the recording is another speaker's."""
    timed = np.flatnonzero(~np.isnan(start))
    order = timed[np.lexsort((start[timed], recording[timed]))]
    changed = np.zeros(len(voice), bool)
    changed[order[1:]] = (np.diff(voice[order]) != 0) & (np.diff(recording[order]) == 0)
    return changed


def token_ids(names: pa.Array, recording: np.ndarray, start: np.ndarray) -> pa.Array:
    """Return "recording@milliseconds" for rows in time order, with "~2" and so on for ties."""
    milliseconds = np.round(np.nan_to_num(start) * 1000).astype(np.int64)
    row = np.arange(len(start))
    fresh = np.ones(len(start), bool)
    fresh[1:] = (np.diff(recording) != 0) | (np.diff(milliseconds) != 0)
    ids = _joined(names.take(recording), milliseconds, "@")
    if fresh.all():
        return ids
    return pc.if_else(fresh, ids, _joined(ids, row - np.maximum.accumulate(row * fresh) + 1, "~"))


def _joined(texts: pa.Array, numbers: np.ndarray, mark: str) -> pa.Array:
    digits = pa.array(numbers).cast(texts.type)
    return pc.binary_join_element_wise(texts, digits, pa.scalar(mark, texts.type))
