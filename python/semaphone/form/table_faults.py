"""What a table of measurements may hold that is no measurement: totals, and zeros for gaps."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from semaphone.errors import InputError

_SUMMARY = r"(?i)(?:.+ )?(?:(?:sub)?totals?|sum|means?|average|avg|median|sd|stdev):?"
_LAST_ROWS, _LEAST_TOKENS = 4, 8
_FREQUENCY = re.compile(r"f[0-5](?:[_. ]?\(?hz\)?)?|pitch", re.IGNORECASE)
_LOWEST_HZ = 30


def refuse_summary_rows(table: pd.DataFrame, measured: pd.DataFrame) -> None:
    """Raise if a row is a spreadsheet's total or mean of the ``measured`` columns."""
    text = table.select_dtypes(["str", "object", "category"]).astype("str").fillna("")
    titles = pd.DataFrame({name: text[name].str.fullmatch(_SUMMARY) for name in text}, text.index)
    named, blank = titles.any(axis="columns").to_numpy(), text.eq("")
    # "Mean" is a word too, but a token of it has the labels that all others have.
    unlabelled = blank.loc[:, ~blank[~named].any()].any(axis="columns")
    bare = named & unlabelled & (titles | blank).all(axis="columns") & (named.mean() < 0.5)
    rows = np.flatnonzero(bare & measured.notna().any(axis="columns")).tolist()
    last = range(max(len(table) - _LAST_ROWS, _LEAST_TOKENS), len(table))
    if rows := rows + [row for row in last if _sums_up(measured, row, or_mean=named[row])]:
        raise InputError(
            f"Data row {rows[0] + 1} of the table of measurements holds a total or a mean, which "
            "would count as a token. Remove such rows."
        )


def _sums_up(measured: pd.DataFrame, row: int, *, or_mean: bool) -> bool:
    own = measured.iloc[row].dropna()
    above = measured.iloc[:row][own.index]
    is_total = np.isclose(own, above.sum(), rtol=1e-3) & (own.abs() > 2 * above.abs().max())
    is_mean = or_mean and np.allclose(own, above.mean(), rtol=2e-3)
    return bool(len(own) and (is_total.all() or is_mean))


def without_zero_frequencies(
    table: pd.DataFrame,
    measured: Mapping[str, np.ndarray],
    series: Sequence[Mapping[float, str]],
    channels: pd.DataFrame,
) -> tuple[pd.DataFrame, int]:
    """Empty and count the zeros that trackers write for a pitch or formant that they did not find.

    A channel is a frequency by its unit or name, if all its other values could be one in hertz.
    """
    emptied, count = {}, 0
    for columns, (label, unit) in zip(series, channels.itertuples(index=False), strict=True):
        values = np.concatenate([measured[name] for name in columns.values()])
        zero = values == 0
        in_hertz = unit.casefold() == "hz" or (not unit and _FREQUENCY.fullmatch(label))
        if in_hertz and zero.any() and not (values[~zero] < _LOWEST_HZ).any():
            count += int(zero.sum())
            for name in columns.values():
                emptied[name] = np.where(measured[name] == 0, np.nan, measured[name])
    return table.assign(**emptied), count
