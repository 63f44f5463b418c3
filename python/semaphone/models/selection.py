"""Simplifying a mixed model as Schmitz et al. do: selection, variance inflation and trimming."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from semaphone.models.mixed import MixedModel, build_model, label_rows
from semaphone.r.bridge import call_r


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The selected ``model``, and the ``trace`` of the terms that were tested, in order."""

    model: MixedModel
    trace: pd.DataFrame

    def __repr__(self) -> str:
        return _described("Removed", self.trace.loc[~self.trace["kept"], "term"], self.model)


@dataclass(frozen=True, eq=False, repr=False)
class Deflation:
    """The ``model`` without the ``dropped`` terms, whose variance was inflated."""

    model: MixedModel
    dropped: pd.DataFrame

    def __repr__(self) -> str:
        return _described("Dropped", self.dropped["term"], self.model)


@dataclass(frozen=True, eq=False, repr=False)
class Trimming:
    """The ``model`` refitted without the ``trimmed`` rows, named by the table's index."""

    model: MixedModel
    trimmed: pd.DataFrame

    def __repr__(self) -> str:
        return f"Rows trimmed: {len(self.trimmed)}.\n{self.model}"


def select_model(model: MixedModel, *, keep: Sequence[str] = (), alpha: float = 0.05) -> Selection:
    """Remove random slopes and intercepts, and then fixed effects, weakest first.

    A term stays if its F value exceeds 2 (fixed effects only), it lowers the AIC, and its
    likelihood-ratio test has a p-value below ``alpha``. Predictors and grouping factors named in
    ``keep`` stay in any case. The p-values of the selected model are too small.

    Returns:
        A :class:`Selection`, with the final model and each step.

    >>> durations = sp.simulate_durations()
    >>> full = sp.mixed_model("log_duration ~ affix + density + (1 | speaker)", durations)
    >>> sp.select_model(full).model.formula
    'log_duration ~ affix + (1 | speaker)'
    """
    return Selection(**_refit("select_model", model, keep=keep, alpha=alpha))


def drop_inflated(model: MixedModel, *, limit: float = 3, keep: Sequence[str] = ()) -> Deflation:
    """Remove fixed effects one at a time, until no variance inflation factor reaches ``limit``.

    Returns:
        A :class:`Deflation`, with the model that is left.

    >>> model = sp.mixed_model("log_duration ~ l1norm + l2norm", sp.simulate_durations())
    >>> sp.drop_inflated(model).dropped["term"].tolist()
    ['l2norm']
    """
    return Deflation(**_refit("drop_inflated", model, limit=limit, keep=keep))


def trim_residuals(model: MixedModel, *, limit: float = 2.5) -> Trimming:
    """Refit a model once, without the rows whose residuals exceed ``limit`` standard deviations.

    Returns:
        A :class:`Trimming`, with the refitted model.

    >>> trimming = sp.trim_residuals(sp.mixed_model("duration ~ affix", sp.simulate_durations()))
    >>> trimming.model.n + len(trimming.trimmed)
    300
    """
    fields = _refit("trim_residuals", model, limit=limit)
    return Trimming(fields["model"], label_rows(fields["trimmed"], model._index))


def _refit(name: str, model: MixedModel, **options: object) -> dict[str, Any]:
    reply = call_r("mixed_for_python", name=name, model=model._rds, **options)
    return {**reply.value, "model": build_model(reply.value["model"], model._index, reply.warnings)}


def _described(verb: str, terms: pd.Series, model: MixedModel) -> str:
    return f"{verb}: {', '.join(terms) or 'nothing'}.\n{model}"
