"""Cohorts: the words that are still possible after each phoneme, and what they predict."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np
import pandas as pd

from semaphone.errors import InputError
from semaphone.io.tables import TableSource, read_table
from semaphone.phonology.dictionary import load_dictionary
from semaphone.phonology.phones import bare_phone
from semaphone.phonology.syllables import Phones

# The frequency of each pronunciation of each word.
Frequencies = Mapping[tuple[str, Phones], float]


def read_frequencies(source: TableSource | None = None) -> Frequencies:
    """Read a table of ``word``, ``phones`` and ``frequency``, or take CMUdict with wordfreq."""
    if source is None:
        return _english()
    columns = ["word", "phones", "frequency"]
    table = read_table(source, required=columns, text=columns[:2], what="lexicon")
    counts = pd.to_numeric(table["frequency"], errors="coerce")
    if len(bad := table[~counts.between(0, np.inf, "left") | (table["phones"] == "")]):
        raise InputError(
            f"In the lexicon, {bad['word'].iloc[0]!r} needs phones separated by spaces and a "
            "frequency of zero or more."
        )
    frequencies: dict[tuple[str, Phones], float] = {}
    for word, phones, count in zip(table["word"], table["phones"], counts, strict=True):
        entry = word.lower(), tuple(map(bare_phone, phones.split()))
        if count:
            frequencies[entry] = frequencies.get(entry, 0) + count
    return frequencies


def cohort_measures(
    heard: Iterable[tuple[str, Phones]], frequencies: Frequencies
) -> dict[Phones, tuple[float, float, float]]:
    """Return surprisal and entropy in bits, and log10 frequency, for each start of a heard word.

    A heard pronunciation that the lexicon lacks joins it as its rarest entry.
    """
    rarest = min(frequencies.values())
    entries = dict.fromkeys(heard, rarest)
    cohorts: dict[Phones, dict[str, float]] = {
        phones[:length]: defaultdict(float)
        for _, phones in entries
        for length in range(len(phones) + 1)
    }
    for (word, phones), frequency in (entries | dict(frequencies)).items():
        for length in range(len(phones) + 1):
            if (cohort := cohorts.get(phones[:length])) is None:
                break
            cohort[word] += frequency
    totals = {start: sum(cohort.values()) for start, cohort in cohorts.items()}
    measures = {}
    for start in filter(None, cohorts):
        shares = np.fromiter(cohorts[start].values(), float) / totals[start]
        surprisal = np.log2(totals[start[:-1]] / totals[start])
        measures[start] = surprisal, float(-shares @ np.log2(shares)), np.log10(totals[start])
    return measures


@cache
def _english() -> Frequencies:
    import wordfreq

    dictionary, frequencies = load_dictionary(), {}
    for word, frequency in wordfreq.get_frequency_dict("en").items():
        if word in dictionary:
            variants = dict.fromkeys(tuple(map(bare_phone, phones)) for phones in dictionary[word])
            frequencies.update({(word, phones): frequency / len(variants) for phones in variants})
    return frequencies
