"""The tables that a lexicon study saves."""

import warnings

import numpy as np
import pandas as pd

from semaphone.errors import SemaphoneWarning
from semaphone.ldl.evaluation import accuracy_of
from semaphone.ldl.groups import compare_measures
from semaphone.ldl.lexicon import Lexicon
from semaphone.ldl.phonotactics import lexical_covariates
from semaphone.studies.lexicon.controls import log_frequencies
from semaphone.studies.lexicon.options import WordOptions
from semaphone.studies.lexicon.tokens import with_measures
from semaphone.studies.lexicon.words import NO_AFFIX, WordTable

TOP_K = 5
_LEAST_GROUP = 3
_FREQUENCY_BANDS = 3, 25


def group_column(measures: pd.DataFrame, words: WordTable, by: str | None) -> str | None:
    """Return the column of the measures that holds the groups, if there is one."""
    column = {name.lower(): name for name in words.table}.get((by or "affix").lower())
    return f"given_{column}" if f"given_{column}" in measures else column


def word_tables(
    measures: pd.DataFrame, words: WordTable, options: WordOptions, compare: bool
) -> dict[str, pd.DataFrame]:
    """Return the tables that follow from the measures, with a comparison of any groups."""
    table = _measure_table(measures, words)
    kinds = measures.groupby(
        measures["pseudoword"].map({False: "real words", True: "pseudowords"}), sort=False
    )
    accuracy = pd.concat([_accuracies(part, words, str(label)) for label, part in kinds])
    tables = {"accuracy": accuracy.reset_index(drop=True), "measures": table}
    by = group_column(table, words, options.by)
    if compare and by and (groups := _group_table(table, by)) is not None:
        tables["groups"] = groups
    return tables


def fold_tables(results: pd.DataFrame, real: WordTable) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the words' cross-validated results with their input rows, and the accuracies."""
    accuracy = _accuracies(results, real, "cross-validated words")
    return results.assign(input_row=real.table.index), accuracy


def token_table(tokens: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    """Return the tokens with their words' measures, and the frequency that a test must control."""
    table = with_measures(tokens, tokens["entry"], measures.set_index("input_row"))
    if "log_frequency" in table:
        return table
    logged, _ = log_frequencies(table[table["entry"].notna()], "")
    return table if logged is None else table.assign(log_frequency=logged)


def _accuracies(results: pd.DataFrame, words: WordTable, label: str) -> pd.DataFrame:
    """Return a row for each task of which some words have results."""
    counts, rows = None if words.frequency is None else words.frequency[results.index], []
    for task, rank, same_form in (
        ("comprehension", "rank", "understood_form"),
        ("production", "target_rank", "produced_correctly"),
    ):
        if rank in results:
            row = {"words": label, "task": task, "n_words": len(results)}
            row |= accuracy_of(results[rank], results[same_form], counts, TOP_K)
            rows.append(row | {"unseen_cues": results["unseen_cues"].sum()})
    return pd.DataFrame(rows)


def _measure_table(measures: pd.DataFrame, words: WordTable) -> pd.DataFrame:
    """Return the measures in the input's order, with its other columns and the covariates."""
    simple = (words.table["affix"] == NO_AFFIX) if "affix" in words.table else None
    frequency = words.frequency if np.any(words.frequency) else None
    covariates = lexical_covariates(
        words.forms, real=words.real, simple=simple, frequency=frequency
    )
    ours = measures.join(covariates).assign(
        word_length=list(map(len, words.forms)), input_row=words.table.index
    )
    shown = ["word", "pseudoword", *(["form"] if words.form_column == "form" else [])]
    theirs = words.table.drop(columns=shown).reset_index(drop=True)
    theirs = theirs.rename(columns=lambda name: f"given_{name}" if name in ours else name)
    table = pd.concat([ours.iloc[:, :3], theirs, ours.iloc[:, 3:]], axis="columns")
    return table.sort_values("input_row", ignore_index=True)


def candidate_table(candidates: pd.DataFrame, words: WordTable) -> pd.DataFrame:
    """Return the candidates in the input's order, with their words."""
    of_row = words.table["word"].iloc[candidates["row"].astype(int)]
    table = candidates.drop(columns="row")
    table.insert(0, "word", of_row.array)
    return table.assign(input_row=of_row.index).sort_values(
        ["input_row", "rank"], ignore_index=True
    )


def _group_table(measures: pd.DataFrame, by: str) -> pd.DataFrame | None:
    """Compare the pseudowords if they fall into groups, as the paper does, or else the words."""
    kinds = [measures[measures["pseudoword"]], measures[~measures["pseudoword"]], measures]
    for label, part in zip(("pseudowords", "real words", "words"), kinds, strict=True):
        labelled = part[by].astype("str").where(lambda level: level != "")
        large = labelled.map(labelled.value_counts()) >= _LEAST_GROUP
        if labelled[large].nunique() > 1:
            if small := int((~large).sum()):
                _warn(
                    f"The comparison by {by} leaves out {small:,} {label} that are in no group of "
                    f"{_LEAST_GROUP} or more."
                )
            return _compare_like_words(part[large], by).assign(words=label)
    _warn(f"No two groups of {by} have {_LEAST_GROUP} words each, so none were compared.")
    return None


def _compare_like_words(measures: pd.DataFrame, by: str) -> pd.DataFrame:
    """Compare the groups within lengths and bands of frequency."""
    logged, _ = log_frequencies(measures.assign(entry=measures["input_row"]), by)
    # More words would show what is left of frequency within a band, so their bands are narrower.
    bands = 1 if logged is None else int(np.clip(np.sqrt(len(measures)) / 3, *_FREQUENCY_BANDS))
    band = 0 if logged is None else np.ceil(bands * logged.rank(pct=True)).fillna(0)
    within = ["word_length", "frequency_band"]
    tests = compare_measures(measures.assign(frequency_band=band), by, within=within)
    return tests.assign(frequency_bands=bands)


def warn_of_exclusions(excluded: pd.DataFrame) -> None:
    """Say how many rows were left out for each reason."""
    for (table, reason), rows in excluded.groupby(["table", "reason"]):
        _warn(
            f"Left out {len(rows):,} rows of the {table} ({reason}), such as row "
            f"{rows['input_row'].iloc[0]}, {rows['word'].iloc[0]!r}. excluded.csv lists them."
        )


def warn_of_unknown_forms(lexicon: Lexicon) -> None:
    """Say how many pseudowords have no cue from which to estimate a meaning."""
    if len(rows := np.flatnonzero(lexicon.unseen == lexicon.C.sum(axis=1))):
        _warn(
            f"{len(rows):,} pseudowords, such as {lexicon.words[rows[0]]!r}, share no cue with a "
            "real word, so their form adds nothing to their meaning. Write all forms in the same "
            "symbols, or give more real words."
        )


def _warn(message: str) -> None:
    warnings.warn(message, SemaphoneWarning, stacklevel=3)
