"""The homophone study's method, for any groups of tokens."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from semaphone.corpus.conditions import IN, Condition
from semaphone.errors import InputError
from semaphone.inference.covariates import two_levels
from semaphone.options import take_options
from semaphone.results.study import Study
from semaphone.studies.comparison.chosen import Chosen, choose_tokens
from semaphone.studies.comparison.columns import explaining_columns
from semaphone.studies.comparison.method import Method, given
from semaphone.studies.comparison.pairs import Pair
from semaphone.studies.comparison.pipeline import compare_pairs
from semaphone.studies.comparison.sample import measure_sample
from semaphone.studies.comparison.selection import TokenOptions
from semaphone.studies.comparison.terms import analyse_terms

_MOST_GROUPS = 20


def contrast_study(
    tokens: str | Path | pd.DataFrame,
    output: str | Path,
    *,
    by: str,
    levels: Sequence[str] | None = None,
    within: str | None = None,
    **options: Any,
) -> Study:
    """Compare groups of tokens, and write results and a report. Every token is used.

    Args:
        tokens: A token table, or a folder of aligned recordings.
        output: The results folder.
        by: The column that holds the groups, or a number.
        levels: The values of it to compare, in their order.
        within: A column for each of whose values two groups are compared.
        **options: The fields of :class:`TokenOptions`, and those that :class:`Method` lists.

    Returns:
        The study, whose table ``pairs`` has the verdicts. For more than two groups or a number, it
        has the tables of :func:`effects_study` instead.

    >>> study = sp.contrast_study(
    ...     corpus, "out", by="word", levels=["wait", "weight"], phones=["EY"],
    ...     meaning=False, report=False,
    ... )
    >>> study.pairs["verdict"].tolist()
    ['differs']
    """
    options = given(options)
    selection = take_options(TokenOptions, options)
    method = Method.of(options).testing([by], selection)
    if within == by:
        raise InputError(f"The groups of {by!r} cannot be compared within {by!r} itself.")
    with method.run.writing(output, "contrast") as folder:
        further = explaining_columns(method.verdicts, meaning=method.language.meaning)
        chosen = choose_groups(tokens, selection, method, by, levels or (), within, further)
        if chosen.tokens[by].nunique() <= 2:
            return compare_pairs(folder, *_pairs(chosen, by, within), method)
        if within:
            raise InputError(
                f"Only two groups are compared within a column, and {by!r} has more. Give two of "
                f"its levels, or test '{method.form} ~ {by} * {within}' in an effects study."
            )
        sample = measure_sample(
            chosen.tokens, chosen.reference, chosen.phones, method, chosen.record
        )
        chosen.record.notes.append(
            "GAMs, classifiers and mappings need two groups, and were not run."
        )
        chosen = replace(chosen, settings=chosen.settings | method.measure_settings())
        terms, responses = by if by.isidentifier() else f"`{by}`", ["duration"]
        return analyse_terms(folder, chosen, sample, terms, method, responses)


def choose_groups(
    source: str | Path | pd.DataFrame,
    selection: TokenOptions,
    method: Method,
    by: str,
    levels: Sequence[str],
    within: str | None = None,
    optional: Sequence[str] = (),
) -> Chosen:
    """Return the tokens of a contrast. Groups are categories, in the order of any ``levels``."""
    if len(levels) == 1:
        raise InputError(f"Give at least two levels, as in plural,singular; not {levels[0]!r}.")
    if by in method.verdicts.units:
        raise InputError(f"The column {by!r} holds the groups, so it cannot hold their items.")
    wanted = Condition(by, IN, tuple(levels)) if len(levels) else None
    needed = [by, *filter(None, [within])]
    chosen = choose_tokens(source, "contrast", selection, method, needed, wanted, optional=optional)
    column = chosen.tokens[by]
    if not wanted and column.nunique() > _MOST_GROUPS and not is_numeric_dtype(column):
        raise InputError(
            f"The column {by!r} has {column.nunique():,} values, and at most {_MOST_GROUPS} groups "
            "are compared. Choose some with the option levels (--levels)."
        )
    if wanted:
        order = [x for level in levels for x in wanted.labels_for(level, column.unique())]
        column = pd.Categorical(column.astype(str), list(dict.fromkeys(map(str, order))))
    elif column.nunique() == 2:
        column = pd.Categorical(column.astype(str), two_levels(chosen.tokens, by)[0])
    settings = chosen.settings | {"by": by, "levels": list(levels), "within": within}
    return replace(chosen, tokens=chosen.tokens.assign(**{by: column}), settings=settings)


def _pairs(chosen: Chosen, by: str, within: str | None) -> tuple[Chosen, list[Pair]]:
    (a, b), labels = two_levels(chosen.tokens, by)
    members = {by: [a, b]}
    if not within:
        return chosen, [Pair(f"{a}/{b}", by, members)]
    counts = pd.crosstab(chosen.tokens[within], labels)
    values = counts.index[counts.min(axis=1) >= 2]
    if values.empty:
        raise InputError(f"No value of {within!r} has 2 tokens of both {a!r} and {b!r}.")
    enough = np.asarray(chosen.tokens[within].isin(values))
    kept = chosen.record.keep(chosen.tokens, enough, f"its {within} has under 2 tokens of a group")
    pairs = [Pair(f"{a}/{b} ({x})", by, members | {within: [x]}, {"within": x}) for x in values]
    return replace(chosen, tokens=kept), pairs
