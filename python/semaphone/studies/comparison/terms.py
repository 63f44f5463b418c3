"""From measured tokens and a formula's terms to a saved study."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype

from semaphone.errors import InputError
from semaphone.execution.stages import run_stage
from semaphone.form.form import EMBEDDING, Form
from semaphone.inference.form_tests import form_test
from semaphone.inference.formula import formula_columns
from semaphone.inference.meaning_term import MEANING
from semaphone.inference.model import Model
from semaphone.inference.terms import Term, Variable
from semaphone.results.failures import TESTS
from semaphone.results.folder import ResultsFolder
from semaphone.results.stored_form import cell_means, cell_table
from semaphone.results.study import Study
from semaphone.studies.comparison.chosen import Chosen, publish
from semaphone.studies.comparison.explaining import explain_model
from semaphone.studies.comparison.gamms import StudyGamm, terms_gamm
from semaphone.studies.comparison.landmarks import edges_of, profiles_over_time
from semaphone.studies.comparison.meaning_effects import with_meaning, without_meaning
from semaphone.studies.comparison.measurements import columns_as_form
from semaphone.studies.comparison.method import Method, VerdictOptions
from semaphone.studies.comparison.pairs import Pair, Tables
from semaphone.studies.comparison.record import Record
from semaphone.studies.comparison.sample import Sample
from semaphone.studies.comparison.summaries import summary_tables

# More mean forms than this cannot be told apart in a figure.
_MOST_MEANS = 16
_FEW_CODES = 8


def analyse_terms(
    folder: ResultsFolder,
    chosen: Chosen,
    sample: Sample,
    terms: str,
    method: Method,
    responses: Sequence[str] = (),
) -> Study:
    """Test each term on the form and on any numeric responses, and stage the results."""
    record, arrays = chosen.record, {}
    settings = chosen.settings | {"formula": f"{chosen.settings['form']} ~ {terms}"}
    settings |= method.test_settings()
    # A column of that name comes first.
    tests_meaning = MEANING in formula_columns(terms) and MEANING not in sample.tokens
    tables: Tables = {}
    model, gamm = None, StudyGamm()
    if terms := without_meaning(terms) if tests_meaning else terms:
        tables, model, sample = _tested(sample, terms, responses, method.verdicts, record)
        tables |= explain_model(sample.form, model, tables["terms"], method.verdicts, record)
        gamm = terms_gamm(sample.form, model, method, record)
    elif method.verdicts.responses:
        raise InputError("Further responses need a term besides meaning. Give each its own study.")
    if tests_meaning:
        tables, arrays["meaning"] = with_meaning(tables, sample, model, method)
        settings |= asdict(method.language)
    tables |= gamm.tables | _landmarks(chosen, sample, method)
    groupings = _groupings(terms, sample.tokens) if terms else []
    tables |= summary_tables(chosen, sample, groupings, method)
    study = Study(chosen.kind, tables, arrays, settings, versions=gamm.versions)
    return publish(folder, study, sample, record, method.run)


def _tested(
    sample: Sample, terms: str, responses: Sequence[str], options: VerdictOptions, record: Record
) -> tuple[Tables, Model, Sample]:
    """Return the tests of the form and the responses, the form's model, and its tokens."""
    names = list(dict.fromkeys([*responses, *options.responses]))
    samples = [sample]
    for name in names:
        own = Sample(sample.tokens, columns_as_form(sample.tokens, [name]))
        if (unknown := own.form.faults != "").any():
            record.notes.append(f"{unknown.sum()} tokens have no {name}, and are not in its test.")
        samples.append(own.take(np.flatnonzero(~unknown)))
    test = partial(_test, terms=terms, options=options)
    (tables, model), *others = run_stage(test, samples, label=TESTS)
    left_out = tables.pop("excluded")
    faults = pd.Series(left_out["reason"].array, left_out["row"]).reindex(sample.tokens.index)
    if len(left_out):
        record.keep_faultless(sample.tokens, faults.fillna("").to_numpy(object))
        sample = sample.take(np.flatnonzero(faults.isna()))
    _note_coded_groups(tables, sample.tokens, record)
    if others:
        for table, saved in (("terms", "responses"), ("contrasts", "response_contrasts")):
            parts = {name: own[table] for name, (own, _) in zip(names, others, strict=True)}
            stacked = pd.concat(parts, names=["response"])
            tables[saved] = stacked.reset_index("response").reset_index(drop=True)
    return tables, model, sample


def _groupings(terms: str, tokens: pd.DataFrame) -> list[Pair]:
    """Return the formula's columns that divide the tokens into a few groups."""
    levels = {name: tokens[name].dropna().unique().tolist() for name in formula_columns(terms)}
    return [
        Pair(name, name, {name: own})
        for name, own in levels.items()
        if 1 < len(own) <= (2 if is_float_dtype(tokens[name]) else _MOST_MEANS)
    ]


def _test(sample: Sample, terms: str, options: VerdictOptions) -> tuple[Tables, Model]:
    """Return the test's tables, with each term's design and each level's mean, and its model."""
    test = form_test(
        sample.form,
        sample.tokens,
        terms,
        item=options.item,
        pair_by=options.pair_by,
        covariates=options.adjusted_for(sample.tokens.columns, formula_columns(terms)),
        basis=options.basis,
        alpha=options.alpha,
        n_draws=options.draws,
        seed=options.seed,
    )
    model = test.model
    designs = test.terms[["term", "design"]].assign(
        predictors=[len(term.variables) for term in model.terms],
        method=options.described(model.covariates, test.resolution),
    )
    names = ("terms", "contrasts", "cells", "balance", "suggestions", "excluded")
    tables = {name: getattr(test, name) for name in names} | {"designs": designs}
    if sample.form.kind != EMBEDDING:
        form = sample.form.take(model.rows) if len(test.excluded) else sample.form
        if means := [table for term in model.terms for table in _means(form, model.tokens, term)]:
            tables["means"] = pd.concat(means, ignore_index=True)
    return tables, model


def _means(form: Form, tokens: pd.DataFrame, term: Term) -> Iterator[pd.DataFrame]:
    """Yield the mean form of each of a term's levels. A number is cut into thirds."""
    keys = [_levels(variable, tokens[variable.predictor.column]) for variable in term.variables]
    groups, cells = pd.Series(range(len(form))).groupby(keys, observed=True), cell_table(form)
    for levels, rows in groups if groups.ngroups <= _MOST_MEANS else ():
        mean, measured = cell_means(form.values[rows.to_numpy()])
        named = {"term": term.name, "level": ", ".join(levels), "tokens": len(rows)}
        yield pd.DataFrame(named, cells.index).join(cells.assign(mean=mean, measured=measured))


def _levels(variable: Variable, column: pd.Series) -> pd.Categorical:
    if variable.levels:
        return pd.Categorical.from_codes(variable.codes, variable.levels)
    ranks = column.rank(pct=True).to_numpy()
    thirds = np.unique(np.ceil(3 * ranks), return_inverse=True)[1]
    spans = column.groupby(thirds).agg(["min", "max"]).to_numpy(float)
    digits = next(n for n in range(3, 18) if len({f"{x:.{n}g}" for x in spans[:, 0]}) == len(spans))
    labels = [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in spans]
    return pd.Categorical.from_codes(thirds, labels)


def _note_coded_groups(tables: Tables, tokens: pd.DataFrame, record: Record) -> None:
    """Say so where a column that may be codes for groups was taken as a number."""
    slopes = tables["contrasts"].loc[tables["contrasts"]["level_a"].isna(), "term"]
    for name in filter(tokens.columns.__contains__, slopes):
        if is_integer_dtype(tokens[name]) and 2 < tokens[name].nunique() <= _FEW_CODES:
            record.warn(
                f"{name} holds numbers, so it was tested as a slope. If they name groups, write "
                f"factor({name}) in the formula, or give a contrast their levels."
            )


def _landmarks(chosen: Chosen, sample: Sample, method: Method) -> Tables:
    tokens, steps = sample.tokens, sample.form.shape[2]
    if chosen.margin_ms and steps > 1:
        return {"edges": pd.DataFrame([edges_of(tokens, chosen.margin_ms, method.measure)])}
    if chosen.phones is None or chosen.phones.empty or steps == 1:
        return {}
    profiles = profiles_over_time(tokens.assign(all="all"), chosen.phones, "all", steps)
    return {"phone_profiles": profiles}
