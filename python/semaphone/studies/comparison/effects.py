"""The effects of any predictors on any form, from a corpus or a table of measurements."""

import re
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.corpus.token_table import REQUIRED
from semaphone.errors import InputError
from semaphone.form.form import Form
from semaphone.form.measures import MEASURES
from semaphone.inference.formula import TRANSFORMS, formula_columns
from semaphone.inference.meaning_term import MEANING
from semaphone.io.tables import TableSource
from semaphone.options import flag_of, take_options
from semaphone.results.study import Study
from semaphone.studies.comparison.chosen import Chosen, choose_tokens
from semaphone.studies.comparison.columns import COMPUTED, explaining_columns
from semaphone.studies.comparison.measurements import (
    TableOptions,
    choose_measurements,
    columns_as_form,
    has_recordings,
    read_measurements,
)
from semaphone.studies.comparison.method import (
    ExperimentOptions,
    MeaningOptions,
    Method,
    given,
    measure_keywords,
)
from semaphone.studies.comparison.sample import Sample, measure_sample, without_faults
from semaphone.studies.comparison.selection import TokenOptions
from semaphone.studies.comparison.terms import analyse_terms
from semaphone.wording import join_words


def effects_study(source: TableSource, formula: str, output: str | Path, **options: Any) -> Study:
    """Test what shapes a form, term by term, and write results and a report.

    Args:
        source: A folder of aligned recordings, a token table, or a table of measurements.
        formula: ``"RESPONSE ~ TERMS"``. The response is a measure, such as ``pitch``, or columns,
            such as ``f1 + f2``. The terms are as in R: ``nasal * sex + log_frequency``.
            The term ``meaning`` is the tokens' embeddings, as in :func:`meaning_test`.
        output: The results folder.
        **options: The fields of :class:`TokenOptions` and :class:`TableOptions`, and those that
            :class:`Method` lists for the measure, the verdicts, the run and the reading.

    Returns:
        The study, with the tables ``terms``, ``contrasts`` and ``cells`` of :func:`form_test`.

    >>> options = {"where": "word in wait, weight", "report": False}
    >>> sp.effects_study(corpus, "spectrogram ~ word", "out", **options).terms["verdict"].tolist()
    ['differs']
    """
    response, function, terms = _split(formula)
    options = given(options)
    unused = [x.name for group in (ExperimentOptions, MeaningOptions) for x in fields(group)]
    of_meaning = {"window", "layer", "precision"}
    _refuse(options, {"form", *unused} - {"model", *of_meaning}, "an effects study")
    if MEANING not in formula_columns(terms):  # The command line gives their defaults in any case.
        changed = {x for x in of_meaning if options.get(x) != getattr(MeaningOptions, x)}
        _refuse(options, changed, "an effects study without the term meaning")
    selection, layout = take_options(TokenOptions, options), take_options(TableOptions, options)
    is_measure = len(response) == 1 and response[0] in MEASURES and not layout.time
    method = Method.of(options | ({"form": response[0]} if is_measure else {}))
    method = method.testing(formula_columns(terms), selection)
    with method.run.writing(output, "effects") as folder:
        chosen, sample = _sample(source, response, terms, layout, selection, method, options)
        if function:
            sample = replace(sample, form=_transformed(sample.form, function))
            chosen = replace(chosen, settings=chosen.settings | {"form": sample.form.name})
        return analyse_terms(folder, chosen, sample, terms, method)


def _sample(
    source: TableSource,
    response: list[str],
    terms: str,
    layout: TableOptions,
    selection: TokenOptions,
    method: Method,
    options: dict[str, Any],
) -> tuple[Chosen, Sample]:
    """Take the response from the table that has it, or else from the corpus."""
    needed, name = list(formula_columns(terms)), " + ".join(response)
    further = explaining_columns(method.verdicts, meaning=MEANING in needed)
    needed = [column for column in needed if column != MEANING]
    table = _measurements(source, name, layout, method)
    if table is None and name in MEASURES:
        _refuse(asdict(layout), None, f"measuring {name}")
        chosen = choose_tokens(source, "effects", selection, method, needed, optional=further)
        sample = measure_sample(
            chosen.tokens, chosen.reference, chosen.phones, method, chosen.record
        )
        return replace(chosen, settings=chosen.settings | method.measure_settings()), sample

    own = {key for measure in MEASURES.values() for key in measure_keywords(measure)}
    _refuse(options, own - ({"steps"} if layout.time else set()), "a response that is a column")
    if table is not None:
        steps = options.get("steps")
        chosen, sample = choose_measurements(
            source, table, response, needed, layout, steps, selection, method
        )
    else:
        computed = [column for column in response if column in COMPUTED]
        _refuse({"token": layout.token, "time": layout.time}, None, "a corpus")
        chosen = choose_tokens(
            source, "effects", selection, method, needed, used=computed, optional=further
        )
        form = columns_as_form(chosen.tokens, response, layout.measured_in)
        sample = without_faults(Sample(chosen.tokens, form), chosen.record)
    return replace(chosen, settings=chosen.settings | {"form": name} | asdict(layout)), sample


def _measurements(
    source: TableSource, response: str, layout: TableOptions, method: Method
) -> pd.DataFrame | None:
    """Return the source if it is a table of measurements, and None if it is a corpus."""
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        return None
    table = read_measurements(source, method)
    headings = {str(name).casefold() for name in table.columns}
    if layout.time:
        return table
    if response not in MEASURES:
        return None if has_recordings(source, table) else table
    if headings.issuperset(REQUIRED):
        if response in headings:
            raise InputError(f"{response!r} is both a measure and a column. Rename the column.")
        return None
    if not any(name.startswith(response) for name in headings):
        raise InputError(
            f"The table has no column {response!r}, and no recordings to measure {response} in. "
            f"Those need the columns {join_words(REQUIRED)}."
        )
    return table


def _transformed(form: Form, function: str) -> Form:
    if (count := (form.values <= 0).sum()) > 0:
        raise InputError(
            f"{function}() needs values above 0, and {count:,} of {form.name} are not. Leave those "
            "tokens out, or test the values as they are."
        )
    channels = form.channels.assign(
        label=f"{function}(" + form.channels["label"] + ")",
        unit=(f"{function} " + form.channels["unit"]).str.removesuffix(f"{function} "),
    )
    name = f"{function}({form.name})"
    values, description = TRANSFORMS[function](form.values), f"The response was {name}."
    return replace(form, values=values, channels=channels, name=name, description=description)


def _split(formula: str) -> tuple[list[str], str | None, str]:
    """Return the response's names, any logarithm around one column, and the terms."""
    left, tilde, terms = str(formula).partition("~")
    call = re.fullmatch(r"\s*(log|log2|log10)\((`[^`]+`|[\w.]+)\)\s*", left)
    function, left = call.groups() if call and call[2] not in MEASURES else (None, left)
    response = [
        name.strip().strip("`") for name in re.split(r"\+(?=(?:[^`]*`[^`]*`)*[^`]*$)", left)
    ]
    if not (tilde and all(response) and terms.strip()):
        raise InputError(
            f"A formula is RESPONSE ~ TERMS, as in 'pitch ~ tone' or 'f1 + f2 ~ vowel * sex'; not "
            f"{formula!r}. The measures are {join_words(list(MEASURES))}."
        )
    return response, function, terms.strip()


def _refuse(options: dict[str, Any], names: set[str] | None, what: str) -> None:
    """Raise if one of the named options, or else any, has a value."""
    for name, value in options.items():
        if (names is None and value) or name in (names or ()):
            raise InputError(
                f"The option {name} ({flag_of(name, {})}) does not apply to {what}. Leave it out."
            )
