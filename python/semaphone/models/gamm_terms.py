"""Turning a form and a model into the variables of a GAMM, which R fits."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError, SemaphoneWarning
from semaphone.form.form import EMBEDDING, SURFACE, Form
from semaphone.form.form_array import as_form
from semaphone.inference.covariates import code_covariates, is_measured, rounded_numbers
from semaphone.inference.designs import Design, cell_codes
from semaphone.inference.model import Model, build_model
from semaphone.inference.terms import Term, Variable

LEAST_STEPS = 4
_MOST_FIXED_LEVELS = 5
# Of a term's variance. Below it, the units have about the same mix of the term's values.
_LEAST_SHARE_BETWEEN = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class GammPlan:
    """All that R needs to fit a form's GAMM.

    Attributes:
        values: (tokens, channels, steps).
        kind: ``"tracks"`` or ``"surface"``.
        channels: Their ``label`` and ``unit``, and for a surface ``frequency_hz``.
        times: The steps' places.
        time_label: What those are.
        tokens: The model's variables, as numbers and categories.
        tested: The names of those that make up the terms.
        covariates: The names of the numbers that are held constant.
        random: A row for each random term: its ``factor``, the number that it is multiplied ``by``
            (or ""), and whether it is ``minor``: only held constant, and no unit of a test.
        probes: Values of the tested variables: a baseline, then a row for each of their columns.
        weights: (contrasts, columns): each contrast in terms of the probes less the baseline.
        contrasts: Their ``term``, ``contrast``, ``level_a``, ``level_b``, and the ``df`` of their
            standard errors.
        excluded: The ``row`` and ``reason`` of each token that is left out.
    """

    values: np.ndarray
    kind: str
    channels: pd.DataFrame
    times: np.ndarray
    time_label: str
    tokens: pd.DataFrame
    tested: list[str]
    covariates: list[str]
    random: pd.DataFrame
    probes: pd.DataFrame
    weights: np.ndarray
    contrasts: pd.DataFrame
    excluded: pd.DataFrame


def gamm_plan(
    form: Form | np.ndarray,
    tokens: pd.DataFrame,
    formula: str,
    *,
    speaker: str | None = None,
    item: str | None = None,
    session: str | None = None,
    pair_by: str | None = None,
    covariates: Sequence[str] | None = None,
) -> GammPlan:
    """Return the variables and random terms that :func:`form_gamm` would fit, without fitting.

    >>> plan = sp.gamm_plan(form, tokens, "word", covariates=[])
    >>> plan.tested, plan.random["factor"][0]
    (['word'], 'speaker')
    """
    form = as_form(form, tokens)
    roles: dict[str, Any] = {
        "speaker": speaker,
        "item": item,
        "session": session,
        "pair_by": pair_by,
    }
    model = build_model(tokens, formula, covariates=covariates, faults=form.faults, **roles)
    return plan_of_model(form.take(model.rows), model)


def plan_of_model(form: Form, model: Model) -> GammPlan:
    """Return the plan for a form that has the model's tokens."""
    if reason := why_no_gamm(form):
        raise InputError(f"{reason} form_test takes any form.")
    terms = list({x.names: x for own in model.terms for x in (*own.lower_orders(), own)}.values())
    table = _Columns()
    tested = [name for term in terms for name in _add_tested(table, term)]
    columns = np.column_stack([_treatment_columns(table.values[name]) for name in tested])
    covariates = _add_covariates(table, model)
    if form.kind != SURFACE:
        covariates += _add_unit_means(table, model, columns)
    for term in model.terms:
        _add_random(table, term, model.designs[term.name])
    for unit in (unit for design in model.designs.values() for unit in design.factors):
        table.add_random(unit.name, unit.codes, minor=unit.role in ("session", "recording"))
    _add_random_covariates(table, model)
    held = np.column_stack([np.ones(len(form)), *(table.values[name] for name in covariates)])
    channels = _usable_channels(form, held, columns)
    contrasts, weights = _contrasts(model, terms, columns, held.shape[1])
    return GammPlan(
        values=form.values[:, channels].astype(float),
        kind=form.kind,
        channels=form.channels[channels].filter(["label", "unit", "frequency_hz"]),
        times=form.times,
        time_label=form.time_label,
        tokens=pd.DataFrame(table.values),
        tested=tested,
        covariates=covariates,
        random=pd.DataFrame(table.random, columns=["factor", "by", "minor"]),
        probes=_probes({name: table.values[name] for name in tested}),
        weights=weights,
        contrasts=contrasts,
        excluded=model.excluded,
    )


def why_no_gamm(form: Form) -> str:
    """Return why a form cannot have a GAMM, or "" if it can."""
    if form.kind == EMBEDDING:
        return "A GAMM is for tracks and spectrograms, not for an embedding."
    if form.shape[2] < LEAST_STEPS:
        return f"A GAMM needs {LEAST_STEPS} or more time steps, and this form has {form.shape[2]}."
    return ""


@dataclass
class _Columns:
    values: dict[str, np.ndarray | pd.Categorical] = field(default_factory=dict)
    random: list[tuple[str, str, bool]] = field(default_factory=list)

    def add(self, name: str, values: np.ndarray | pd.Categorical) -> str:
        while name in self.values:
            name += "_"
        self.values[name] = values
        return name

    def add_random(self, name: str, codes: np.ndarray, by: str = "", minor: bool = False) -> None:
        """Add a random term, unless it repeats another, the intercept or the tokens' own."""
        codes = pd.factorize(codes)[0]
        if not 1 < codes.max() + 1 < len(codes):
            return
        known = (factor for factor, _, _ in self.random)
        same = (x for x in known if np.array_equal(pd.factorize(self.values[x])[0], codes))
        name = next(same, None) or self.add(name, pd.Categorical(codes + 1))
        if not any((name, by) == row[:2] for row in self.random):
            self.random.append((name, by, minor))


def _natural(variable: Variable) -> np.ndarray | pd.Categorical:
    if variable.levels:
        return pd.Categorical.from_codes(variable.codes, list(variable.levels))
    return variable.columns[:, 0] / variable.per_unit


def _treatment_columns(values: np.ndarray | pd.Categorical) -> np.ndarray:
    if isinstance(values, pd.Categorical):
        return np.eye(len(values.categories))[values.codes, 1:]
    return values[:, None]


def _numbered(name: str, columns: np.ndarray) -> dict[str, np.ndarray]:
    """Levels go by number, since reports print the formula and a level may be a name."""
    several = columns.shape[1] > 1
    return {f"{name} {n}" if several else name: x for n, x in enumerate(columns.T, 2)}


def _add_tested(table: _Columns, term: Term) -> list[str]:
    """A main effect is a factor or a centred number; an interaction is their products."""
    if len(term.variables) == 1:
        return [table.add(term.name, _natural(term.variables[0]))]
    parts = [
        _numbered(x.predictor.name, _treatment_columns(_natural(x))).items() for x in term.variables
    ]
    return [
        table.add(" ".join(name for name, _ in own), reduce(np.multiply, (x for _, x in own)))
        for own in product(*parts)
    ]


def _is_fixed(column: pd.Series, model: Model) -> bool:
    if column.name in model.roles.columns or str(column.name).endswith("_phone"):
        return False
    return is_measured(column) or column.nunique(dropna=False) <= _MOST_FIXED_LEVELS


def _add_covariates(table: _Columns, model: Model) -> list[str]:
    """A token with a missing covariate stays in, at a level of its own."""
    found: dict[str, np.ndarray] = {}
    for name in model.covariates:
        column = model.tokens[name]
        if not _is_fixed(column, model):
            continue
        if not is_measured(column):
            levels = pd.get_dummies(column.astype("str").fillna("missing"), drop_first=True)
            found |= _numbered(name, levels.to_numpy(float))
            continue
        values = rounded_numbers(column)
        if name == "duration":
            name, values = "log_duration", np.log(np.where(values > 0, values, np.nan))
        missing = np.isnan(values)
        if not missing.all():
            found[name] = np.where(missing, np.nanmedian(values), values)
            found[f"{name}_missing"] = missing.astype(float)
    return [table.add(name, values) for name, values in found.items() if np.ptp(values) > 0]


def _add_unit_means(table: _Columns, model: Model, columns: np.ndarray) -> list[str]:
    """Hold a term's mean in each speaker, item and neighbour constant, to estimate it within them.

    Random smooths are shrunk, so they alone would credit a group with the high pitch of the
    speakers who use it most (Mundlak, 1978). Properties of the units keep their own part.
    """
    designs = model.designs.values()
    units = {x.name: x.codes for own in designs for x in (own.main, *own.crossed) if not x.between}
    for name in model.covariates:
        if name not in model.roles.columns and not _is_fixed(model.tokens[name], model):
            units[name] = pd.factorize(model.tokens[name], use_na_sentinel=False)[0]
    names = []
    for name, codes in units.items():
        means = pd.DataFrame(columns).groupby(codes).transform("mean").to_numpy()
        own = np.isclose(means, columns).all(axis=0)
        known = np.column_stack([np.ones(len(codes)), columns[:, own]])
        for mean, column in zip(means.T[~own], columns.T[~own], strict=True):
            rest = mean - known @ np.linalg.lstsq(known, mean)[0]
            if rest.var() > _LEAST_SHARE_BETWEEN * column.var():
                names.append(table.add(f"{name} mean", rest.round(9)))
                known = np.column_stack([known, rest])
    return names


def _add_random(table: _Columns, term: Term, design: Design) -> None:
    """Each unit of a term's test gets a random smooth, and one more if the term varies in it."""
    for unit in (design.main, *design.crossed):
        table.add_random(unit.name, unit.codes)
    units = [x for x in (design.main, *design.crossed) if not x.between]
    if units and term.columns.shape[1] > 1 and not term.slopes:
        cells = reduce(cell_codes, (variable.codes for variable in term.variables))
        for unit in units:
            table.add_random(f"{unit.name} by {term.name}", cell_codes(unit.codes, cells))
    elif units:
        # Centred, so that neither level is taken to vary more than the other.
        for column in term.columns.T:
            by = table.add(f"{term.name} contrast", column)
            for unit in units:
                table.add_random(unit.name, unit.codes, by)


def _add_random_covariates(table: _Columns, model: Model) -> None:
    names = [name for name in model.covariates if not _is_fixed(model.tokens[name], model)]
    labels = model.tokens[names].astype("str")
    for name, codes in code_covariates(labels, names).factors.items():
        table.add_random(name, codes, minor=True)


def _usable_channels(form: Form, held: np.ndarray, columns: np.ndarray) -> np.ndarray:
    def separable(rows: np.ndarray | slice) -> bool:
        both = np.column_stack([held, columns])[rows]
        if len(both) <= both.shape[1] + 2:
            return False
        both = both / np.maximum(np.abs(both).max(axis=0), 1e-300)
        own = np.linalg.matrix_rank(both) - np.linalg.matrix_rank(both[:, : held.shape[1]])
        return bool(own == columns.shape[1])

    if not separable(slice(None)):
        raise InputError(
            "A GAMM cannot tell the terms apart from each other and from the covariates in these "
            f"{len(form):,} tokens. Some combination of levels may have no tokens."
        )
    measured: Any = form.measured
    if form.kind == SURFACE:
        usable, why = measured.all(axis=(0, 2)), "have gaps"
    else:
        steps = measured.any(axis=0).sum(axis=1)
        usable = (steps >= LEAST_STEPS) & [separable(rows) for rows in measured.any(axis=2).T]
        why = "were measured too seldom"
    if not usable.any():
        raise InputError(f"A GAMM cannot be fitted, since all channels {why}.")
    if not usable.all():
        labels = ", ".join(form.channels["label"][~usable].astype(str))
        warnings.warn(f"The GAMM leaves out channels that {why}: {labels}.", SemaphoneWarning, 4)
    return usable


def _contrasts(
    model: Model, terms: list[Term], columns: np.ndarray, n_held: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Restate the test's contrasts in the GAMM's treatment coding, which spans the same space."""
    coded = np.column_stack([term.columns for term in terms])
    to_coded = np.linalg.lstsq(coded - coded.mean(axis=0), columns - columns.mean(axis=0))[0]
    ends = np.cumsum([term.columns.shape[1] for term in terms])
    rows, weights = [], []
    for term, own in zip(terms, np.split(to_coded, ends[:-1]), strict=True):
        if design := model.designs.get(term.name):
            df = _degrees_of_freedom(design, term, coded.shape[1] + n_held)
            for one in term.contrasts():
                rows.append((term.name, one.name, one.level_a, one.level_b, df))
                weights.append(one.weights @ own)
    names = ["term", "contrast", "level_a", "level_b", "df"]
    return pd.DataFrame(rows, columns=names), np.array(weights)


def _degrees_of_freedom(design: Design, term: Term, n_fixed: int) -> int:
    """Those of the scarcest unit, which is what limits knowledge of the variance."""
    if design.main.role == "token":
        return max(1, design.main.count - n_fixed)
    units = (design.main, *design.crossed)
    return max(1, min(x.count - 1 - x.between * term.columns.shape[1] for x in units))


def _probes(tested: dict[str, np.ndarray | pd.Categorical]) -> pd.DataFrame:
    widths = [_treatment_columns(values).shape[1] for values in tested.values()]
    blocks = np.split(np.eye(sum(widths) + 1)[:, 1:], np.cumsum(widths)[:-1], axis=1)
    probes = {}
    for (name, values), block in zip(tested.items(), blocks, strict=True):
        codes = block @ np.arange(1, block.shape[1] + 1)
        is_factor = isinstance(values, pd.Categorical)
        probes[name] = (
            pd.Categorical.from_codes(codes.astype(int), dtype=values.dtype) if is_factor else codes
        )
    return pd.DataFrame(probes)
