"""A form: measured values that describe themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from semaphone.errors import InputError, require_choice

SURFACE, TRACKS, EMBEDDING = KINDS = ("surface", "tracks", "embedding")
NORMALIZED_TIME = "Normalized time"


@dataclass(frozen=True, eq=False, repr=False)
class Form:
    """Values for each token, channel and time step, with what they mean.

    ``np.asarray(form)`` gives the values.

    Attributes:
        values: (tokens, channels, steps), with NaN in the cells that were not measured.
        kind: ``"surface"`` has ordered channels of one unit, as a spectrogram does. ``"tracks"``
            has separate channels, as formants do. ``"embedding"`` has many, in no order.
        channels: A row for each channel, with its ``label`` and ``unit``. A surface has each
            channel's ``frequency_hz`` too. ``follows_gain`` marks the channels that rise by 1 when
            a recording is made 1 dB louder.
        times: The steps' places, by default evenly from 0 (the token's start) to 1 (its end).
        time_label: What those places are, for an axis.
        name: What sentences call the form, as in "the words differ in *pitch*".
        description: How it was measured, as a sentence for a methods section.
        ids: A row for each token, with the columns that find it in a token table.
        details: A row for each token, with what the measuring found or chose, such as a pitch
            range. A column ``fault`` says why a token has no values.
        inset_s: How far the first and last steps lie inside the token's edges, in seconds.

    >>> form = sp.measure(tokens.head(4), "spectrogram")
    >>> np.asarray(form).shape, form.unit
    ((4, 21, 50), 'dB')
    """

    values: np.ndarray
    kind: str
    channels: pd.DataFrame
    times: np.ndarray = field(default_factory=lambda: np.empty(0))
    time_label: str = NORMALIZED_TIME
    name: str = "the measurements"
    description: str = ""
    ids: pd.DataFrame = field(default_factory=pd.DataFrame)
    details: pd.DataFrame = field(default_factory=pd.DataFrame)
    inset_s: float = 0.0

    def __post_init__(self) -> None:
        require_choice(self.kind, KINDS, "The kind of a form")
        values = np.asarray(self.values)
        if values.ndim != 3 or values.shape[1] != len(self.channels):
            raise InputError(
                f"The values must be (tokens, {len(self.channels)} channels, steps), "
                f"not {values.shape}."
            )
        if values.dtype.kind != "f":
            values = values.astype(float)
        steps = values.shape[2]
        times = np.asarray(self.times, dtype=float) if len(self.times) else np.linspace(0, 1, steps)
        if len(times) != steps:
            raise InputError(f"The form has {steps} steps, and {len(times)} times for them.")
        channels = self.channels.reset_index(drop=True)
        defaults = {"unit": "", "follows_gain": False}
        channels = channels.assign(**{k: v for k, v in defaults.items() if k not in channels})
        for name, value in {"values": values, "times": times, "channels": channels}.items():
            object.__setattr__(self, name, value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        tokens, channels, steps = self.shape
        unit = f" in {self.unit}" if self.unit else ""
        return (
            f"Form of {self.name}{unit} ({self.kind}): {tokens:,} tokens x {channels} channels x "
            f"{steps} steps, {self.measured.mean() if self.values.size else 0:.0%} measured"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of tokens, channels and steps."""
        return self.values.shape

    @property
    def unit(self) -> str:
        """The unit that all channels share, or "" if there is none."""
        units = self.channels["unit"].unique()
        return str(units[0]) if len(units) == 1 else ""

    @property
    def aligned(self) -> bool:
        """Whether the steps run from each token's start to its end, and so move with its edges."""
        return self.time_label == NORMALIZED_TIME

    @property
    def measured(self) -> np.ndarray:
        """Which cells were measured, as booleans of the values' shape."""
        return np.isfinite(self.values)

    @property
    def faults(self) -> np.ndarray:
        """For each token, why it has no measured cell, or "" if it has one."""
        given = self.details.get("fault", pd.Series("", range(len(self)))).to_numpy(object)
        empty = ~self.measured.any(axis=(1, 2))
        return np.where(empty, np.where(given == "", "nothing measured", given), "")

    def take(self, rows: ArrayLike | slice) -> "Form":
        """Return some of the tokens, chosen by row numbers or by a boolean for each."""
        places = np.arange(len(self))[rows if isinstance(rows, slice) else np.asarray(rows)]
        ids, details = (
            table.iloc[places].reset_index(drop=True) if len(table.columns) else table
            for table in (self.ids, self.details)
        )
        return replace(self, values=self.values[places], ids=ids, details=details)

    def with_values(self, values: ArrayLike) -> "Form":
        """Return the same tokens and description with other values of the same shape."""
        values = np.asarray(values)
        if values.shape != self.shape:
            raise InputError(f"The values must have the shape {self.shape}, not {values.shape}.")
        return replace(self, values=values)

    def of(self, tokens: pd.DataFrame) -> "Form":
        """Return the rows that belong to a table's tokens, in the table's order.

        Rows are found by their ids. Where the form or the table has none, they go by position.
        """
        names = list(self.ids.columns)
        if not names or not set(names) <= set(tokens.columns):
            if len(tokens) != len(self):
                raise InputError(
                    f"The form has {len(self)} tokens and the table {len(tokens)}, and no ids tie "
                    "them together. Select the same rows of both."
                )
            return self
        own, wanted = _keys(self.ids), _keys(tokens[names])
        if own.equals(wanted):
            return self
        if not own.is_unique:
            raise InputError(
                "The form holds some tokens more than once, and the table has them in another "
                "order. Select the same rows of both."
            )
        rows = own.get_indexer(wanted)
        if (absent := rows < 0).any():
            raise InputError(
                f"{absent.sum()} of the table's {len(tokens)} tokens are not in the form, such as "
                f"{wanted[absent][0]!r}. Measure the same tokens that you test."
            )
        return self.take(rows)

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        values: str | Sequence[str],
        token: str | Sequence[str] | None = None,
        time: str | None = None,
        unit: str | Sequence[str] = "",
        steps: int | None = None,
    ) -> tuple["Form", pd.DataFrame]:
        """Return the tracks in a table of measurements, and a table with a row for each token.

        A long table has a row for each token and time, and needs ``token`` and ``time``. A wide
        one has a row for each token; there ``"f1"`` stands for the numbered columns ``f1_1``,
        ``f1_2`` and so on, unless a column has just that name, when ``"f1_*"`` does.

        Args:
            table: A data frame, or a file that :func:`read_table` reads.
            values: The measured columns, one for each channel.
            token: The column, or columns, that tell tokens apart in a long table.
            time: Its column of times.
            unit: The values' unit, or one for each.
            steps: Steps of normalized time, for tokens that were measured at times of their own.
                By default as many as most tokens have, up to 50.

        Returns:
            The form, with NaN in its gaps, and the columns that are constant within tokens.

        >>> long = pd.DataFrame({"id": [1, 1, 2, 2], "t": [0, 1, 0, 1], "f2": [9, 8, 7, None]})
        >>> tracks, rows = sp.Form.from_table(long, token="id", time="t", values="f2", unit="Hz")
        >>> np.asarray(tracks)[:, 0].tolist()
        [[9.0, 8.0], [7.0, nan]]
        """
        from semaphone.form.from_table import form_from_table

        return form_from_table(table, values, token, time, unit, steps)


def identify(tokens: pd.DataFrame) -> pd.DataFrame:
    """Return the fewest columns that tell a table's tokens apart, for :attr:`Form.ids`."""
    choices = (["token_id"], ["token_id", "start"], ["audio", "start", "end"])
    present = [names for names in choices if set(names) <= set(tokens.columns)]
    for names in present:
        if not tokens.duplicated(names).any():
            return tokens[names].reset_index(drop=True)
    return tokens[present[-1]].reset_index(drop=True) if present else pd.DataFrame()


def _keys(ids: pd.DataFrame) -> pd.Index:
    if len(ids.columns) == 1:
        return pd.Index(ids.iloc[:, 0].to_numpy(object))
    return pd.MultiIndex.from_arrays([ids[name].to_numpy(object) for name in ids])
