"""Choosing the tokens of a contrast: words, phones or windows, and the two groups among them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from semaphone.corpus import Corpus
from semaphone.corpus.tally import Tally
from semaphone.errors import InputError, require_at_least, require_choice, require_columns
from semaphone.inference.covariates import two_levels
from semaphone.io.audio import audio_info
from semaphone.phonology import bare_phone
from semaphone.studies.comparison.sample import Record

_SAME_TIME_S = 0.005


@dataclass(frozen=True)
class Selection:
    """Which tokens a contrast compares. :func:`contrast_study` describes the fields."""

    by: str
    levels: Sequence[str] = ()
    where: Mapping[str, object] = field(default_factory=dict)
    unit: str = "word"
    phones: Sequence[str] = ()
    position: str = "any"
    margin_ms: float = 0.0

    def __post_init__(self) -> None:
        require_choice(self.unit, ("word", "phone"), "The unit")
        require_choice(self.position, ("any", "first", "last"), "The position")
        require_at_least(self.margin_ms, 0, "The margin")

    @property
    def on_phones(self) -> bool:
        """Whether the tokens are the corpus's phones."""
        return self.unit == "phone" or bool(self.phones) or self.position != "any"


def select_tokens(corpus: Corpus, selection: Selection, record: Record) -> pd.DataFrame:
    """Return the tokens of the two groups, with ``by`` as an ordered pair of categories."""
    by, sieve = selection.by, _Sieve(selection)
    parts = _phones(corpus, selection) if selection.on_phones else corpus.parts()
    tokens = sieve.finish(pd.concat(map(sieve, parts), ignore_index=True))
    record.excluded += sieve.tally.tables()
    groups = _one_spelling(_whole_numbers(tokens[by]))
    levels = list(two_levels(groups.to_frame(), by)[0])
    if selection.levels and _text(levels[0]) != _text(selection.levels[0]):
        levels.reverse()
    tokens = tokens.assign(**{by: pd.Categorical(groups.astype(str), levels)})
    return _widen(tokens, selection.margin_ms / 1000, record) if selection.margin_ms else tokens


def with_values(tokens: pd.DataFrame, columns: Sequence[str], record: Record) -> pd.DataFrame:
    """Return the tokens that have a value in each column."""
    require_columns(tokens.columns, columns, "The token table")
    for column in columns:
        tokens = record.keep(tokens, _has_value(tokens[column]), f"no value for {column}")
    return tokens.assign(**{name: _one_spelling(_whole_numbers(tokens[name])) for name in columns})


def _whole_numbers(column: pd.Series) -> pd.Series:
    """Give back the integers that an empty cell in their column turned into decimals."""
    is_whole = pd.api.types.is_float_dtype(column) and (column % 1 == 0).all()
    return column.astype(int) if is_whole else column


class _Sieve:
    """Applies ``where`` and ``levels`` to a corpus part by part, and so never copies it whole."""

    def __init__(self, selection: Selection) -> None:
        self.tally = Tally()
        # Each step is a column and its wanted values, or None if any value will do.
        self._steps: list[tuple[str, list | None]] = [
            (column, list(np.ravel(np.array(wanted, dtype=object))))
            for column, wanted in selection.where.items()
        ]
        self._steps.append((selection.by, None))
        if selection.levels:
            self._steps.append((selection.by, list(selection.levels)))
        self._seen: list[set] = [set() for _ in self._steps]

    def __call__(self, tokens: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that have the wanted values, in any letter case."""
        require_columns(tokens.columns, dict(self._steps), "The token table")
        for (column, wanted), seen in zip(self._steps, self._seen, strict=True):
            if wanted is None:
                tokens = self._keep(tokens, _has_value(tokens[column]), f"no value for {column}")
                continue
            seen.update(present := tokens[column].dropna().drop_duplicates().tolist())
            typed = set(map(_text, wanted))
            tokens = self._keep_values(tokens, column, [x for x in present if _text(x) in typed])
        return tokens

    def finish(self, tokens: pd.DataFrame) -> pd.DataFrame:
        """Raise for a value that no part had. Of phones, keep the exact spelling if it occurs."""
        for (column, wanted), seen in zip(self._steps, self._seen, strict=True):
            chosen = [label for value in wanted or [] for label in _labels(value, column, seen)]
            if chosen:
                tokens = self._keep_values(tokens, column, chosen)
        return tokens

    def _keep_values(self, tokens: pd.DataFrame, column: str, labels: list) -> pd.DataFrame:
        kept = tokens[column].isin(labels).to_numpy()
        return self._keep(tokens, kept, f"another value of {column}")

    def _keep(self, tokens: pd.DataFrame, kept: np.ndarray, reason: str) -> pd.DataFrame:
        self.tally.add(tokens, ~kept, reason)
        return tokens if kept.all() else tokens[kept]


def _phones(corpus: Corpus, selection: Selection) -> Iterable[pd.DataFrame]:
    parts = _placed_phones(corpus, selection.position)
    if not selection.phones:
        return parts
    labels: set[str] = set()
    either_case = {name for given in selection.phones for name in (given, given.swapcase())}
    found = []
    for phones in parts:
        labels.update(phones["phone"].dropna().unique())
        found.append(_of_phones(phones, labels, either_case))
    bare = set(map(bare_phone, labels))
    # Case tells phones apart in SAMPA, so it is ignored only where nothing else matches.
    wanted = {name if name in bare else name.swapcase() for name in selection.phones}
    if missing := wanted.difference(labels, bare):
        raise InputError(
            f"The corpus has no phone {min(missing).swapcase()!r} there. "
            f"It has: {', '.join(sorted(bare))}."
        )
    return (_of_phones(found.pop(0), labels, wanted) for _ in range(len(found)))


def _placed_phones(corpus: Corpus, position: str) -> Iterator[pd.DataFrame]:
    total = 0
    for phones in corpus.parts("phone"):
        total += len(phones)
        if phones.empty:
            continue
        if position != "any":
            edge = {"first": "start", "last": "end"}[position]
            require_columns(phones.columns, [f"word_{edge}"], "For --position, the table of phones")
            phones = phones[(phones[edge] - phones[f"word_{edge}"]).abs() < _SAME_TIME_S]
        yield phones
    if not total:
        raise InputError(
            "The corpus has no phones. Give a folder whose alignments have a phone tier, or a "
            "table with a row per phone."
        )


def _of_phones(phones: pd.DataFrame, labels: set[str], wanted: set[str]) -> pd.DataFrame:
    return phones[phones["phone"].isin([x for x in labels if {x, bare_phone(x)} & wanted])]


def _widen(tokens: pd.DataFrame, margin_s: float, record: Record) -> pd.DataFrame:
    """Move the edges out. ``duration`` stays the token's own."""
    lengths = {path: audio_info(path).duration for path in tokens["audio"].unique()}
    start, end = tokens["start"] - margin_s, tokens["end"] + margin_s
    inside = ((start >= 0) & (end <= tokens["audio"].map(lengths).astype(float))).to_numpy()
    kept = record.keep(tokens, inside, "window reaches beyond the recording")
    return kept.assign(start=start[inside], end=end[inside])


def _text(value: object) -> str:
    """Return a value as a user would type it, whatever its type and letter case."""
    whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if whole else value).strip().casefold()  # type: ignore[call-overload]


def _has_value(column: pd.Series) -> np.ndarray:
    return (column.notna() & (column.astype(str).str.strip() != "")).to_numpy()


def _labels(value: object, column: str, present: set) -> list:
    """Return those of a column's values that a user means by this one."""
    exact = [label for label in present if str(label) == str(value)]
    if not (alike := [label for label in present if _text(label) == _text(value)]):
        shown = ", ".join(sorted(map(str, present))[:12])
        raise InputError(f"No token has {value!r} in the column {column!r}. It has: {shown}.")
    return exact if exact and column == "phone" else alike


def _one_spelling(column: pd.Series) -> pd.Series:
    """Merge 'Plural' and 'plural ' under the commoner spelling.

    Case tells SAMPA's phones apart, and a column of just two values means them to differ.
    """
    counts = column.value_counts()
    labels = counts.index[counts > 0]
    spelling = {_text(label): label for label in labels[::-1]}
    if len(labels) in (2, len(spelling)) or str(column.name).endswith("phone"):
        return column
    return column.astype(object).map({x: str(spelling[_text(x)]).strip() for x in labels})
