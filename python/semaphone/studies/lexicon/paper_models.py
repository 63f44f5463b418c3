"""From a table of durations and a lexicon's measures to mixed models A, B and C."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from semaphone.corpus.final_segments import final_segments
from semaphone.errors import InputError, require_columns
from semaphone.io.cell_types import as_numbers
from semaphone.io.tables import TableSource, read_table
from semaphone.ldl.measures import PAPER_MEASURES, PRECISION
from semaphone.models.durations import duration_models
from semaphone.models.mixed import MixedModel
from semaphone.r import r_versions
from semaphone.studies.lexicon.words import FORM_COLUMNS, NO_AFFIX, WordTable, affix_labels

# The names that Schmitz et al. use for the same columns.
_PAPER_NAMES = {
    "sDur": "duration",
    "baseDur": "base_duration",
    "speakingRate": "speaking_rate",
    "pauseBin": "pause",
    "folType": "following_class",
    "preC": "preceding_phone",
    "typeOfS": "affix",
    "biphoneProbSumBin": "biphone_sum_bin",
    "biphoneProb": "final_biphone",
}
_CONTROLS = ("log_base_duration", "speaking_rate", "pause", "following_class", "real_homophone")
_TRADITIONAL = ("biphone_sum_bin", "final_biphone")
_LOGGED = ("log_duration", "log_base_duration")
_REFERENCE_LEVELS = {"affix": NO_AFFIX, "following_class": "approximant"}
_MOST_PRECEDING_PHONES = 8
_MOST_MISSING = 0.1
_LONGEST_MEDIAN_S = 5
_DECIMAL = r"\s*[-+]?\d*[.,]\d+\s*"


@dataclass(frozen=True)
class Durations:
    """Tokens that each match one ``entry``, a row of the word table, and the columns' roles.

    ``segment`` holds the phones that were measured, if the tokens come from a corpus.
    """

    tokens: pd.DataFrame
    left_out: pd.DataFrame
    covariates: list[str]
    random: list[str]
    segment: list[str] | None


@dataclass(frozen=True)
class DurationFits:
    """What the models add to a study."""

    tables: dict[str, pd.DataFrame]
    models: dict[str, MixedModel]
    notes: list[str]
    versions: dict[str, str]


def read_durations(
    source: TableSource,
    words: WordTable,
    segment: Sequence[str],
    covariates: Sequence[str] | None,
    random: Sequence[str] | None,
) -> Durations:
    """Read a table of durations, or measure them in a corpus, and match its tokens to the words."""
    name = "The duration table" + ("" if isinstance(source, pd.DataFrame) else f" {source}")
    measured = None
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        source, measured = final_segments(source, segment), list(segment)
    table = read_table(
        source,
        required=["word"],
        text=["word", "affix", "typeOfS", "speaker", words.form_column, *FORM_COLUMNS],
        optional=[*_PAPER_NAMES, *_PAPER_NAMES.values(), *(covariates or ()), *(random or ())],
        what="duration table",
    )
    renamed = {old: new for old, new in _PAPER_NAMES.items() if new not in table}
    table = table.rename(columns=renamed).set_axis(table.index + 1)
    require_columns(table.columns, ["duration"], name)
    if table.empty:
        raise InputError(f"{name} has no rows. Give a row for each token.")
    if "speaker" in table:
        table["speaker"] = table["speaker"].replace("", None)
    for column in {"duration", "base_duration"}.intersection(table.columns):
        table[f"log_{column}"] = _log_seconds(table[column], f"{name}, column {column!r},")
    if random is None:
        random = [column for column in ("speaker", "entry") if column in (*table, "entry")]
    if covariates is None:
        few = table.get("preceding_phone", pd.Series()).nunique() <= _MOST_PRECEDING_PHONES
        preceding = (
            "preceding_phone" if few or "preceding_class" not in table else "preceding_class"
        )
        covariates = [c for c in (*_CONTROLS, preceding) if c in (*table, "real_homophone")]
    covariates, random = ([renamed.get(c, c) for c in names] for names in (covariates, random))
    available = [*table, *words.table, "entry", "real_homophone"]
    require_columns(available, [*covariates, *random], name)
    for column in table.columns.intersection([*covariates, *_TRADITIONAL]).difference(["speaker"]):
        # One stray cell would otherwise make a factor of a number, with a level for each value.
        cells = table[column]
        if cells.dtype == "str" and cells.dropna().str.fullmatch(_DECIMAL).mean() > 0.5:
            table[column] = as_numbers(cells, name)
    entries, reasons = _match(table, words)
    reasons = reasons.mask(reasons.isna() & table["log_duration"].isna(), "no duration above 0")
    if reasons.notna().all():
        raise InputError(
            f"{name} has no usable token; the usual cause is: {reasons.mode()[0]}. Tokens are "
            "matched to words by 'word' and, if both tables have them, by affix and form."
        )
    lost = table["word"][reasons.notna()]
    left_out = pd.DataFrame({"input_row": lost.index, "word": lost, "reason": reasons.dropna()})
    tokens = table.assign(entry=entries)[reasons.isna()].astype({"entry": int})
    return Durations(tokens, left_out, covariates, random, measured)


def model_durations(durations: Durations, measures: pd.DataFrame) -> DurationFits:
    """Give the tokens their words' measures, and fit the three models."""
    tokens, notes = durations.tokens, []
    if replaced := [name for name in PAPER_MEASURES if name in tokens]:
        notes.append(f"The duration table's own {', '.join(replaced)} gave way to this lexicon's.")
    of_word = measures.set_index("input_row").loc[tokens["entry"]].set_axis(tokens.index)
    of_types = of_word["biphone_sum"][~tokens["entry"].duplicated()]
    of_word["biphone_sum_bin"] = np.where(of_word["biphone_sum"] > of_types.median(), "high", "low")
    tokens = tokens.drop(columns=replaced)
    tokens = tokens.join(of_word.drop(columns=tokens.columns, errors="ignore"))
    usable = []
    for name in PAPER_MEASURES:
        values = tokens[name]
        if (missing := values.isna().mean()) > _MOST_MISSING:
            notes.append(f"{name} is missing for {missing:.0%} of tokens, so no model has it.")
        elif not values.std() > PRECISION * values.abs().max():
            notes.append(f"{name} is the same for all tokens, so no model has it.")
        else:
            usable.append(name)
    # The measures' scales lie many orders of magnitude apart, which lme4 fits badly.
    means, spreads = tokens[usable].mean(), tokens[usable].std()
    standardized = tokens.assign(**((tokens[usable] - means) / spreads))
    for name, level in _REFERENCE_LEVELS.items():
        if name in tokens and pd.api.types.is_string_dtype(tokens[name]):
            levels = sorted(tokens[name].dropna().unique())
            standardized[name] = pd.Categorical(tokens[name], sorted(levels, key=level.__ne__))
    named = {*durations.covariates, *durations.random}
    fits = duration_models(
        standardized.astype({"entry": "str"}),
        "log_duration",
        affix="affix" if "affix" in tokens and "affix" not in named else None,
        measures=[name for name in usable if name not in named],
        traditional=[name for name in _TRADITIONAL if name not in named],
        covariates=durations.covariates,
        random=durations.random,
        slopes=None if durations.random[:1] != ["entry"] else [],
        logged=[name for name in _LOGGED if name in tokens],
    )
    predictor = fits.effects["predictor"]
    in_own_units = fits.effects["value"] * predictor.map(spreads).fillna(1)
    effects = fits.effects.assign(value=in_own_units + predictor.map(means).fillna(0))
    for column in ("predictor_label", "response_label"):
        effects[column] = effects[column].str.replace(r"^exp\(log_(\w+)\)$", r"\1 (s)", regex=True)
    tables = {"durations": tokens.rename_axis("token_row").reset_index()}
    tables |= {f"model_{name}": part for name, part in (fits.tables | {"effects": effects}).items()}
    return DurationFits(tables, fits.models, notes, r_versions())


def _log_seconds(values: pd.Series, place: str) -> pd.Series:
    seconds = pd.to_numeric(values, errors="coerce").astype(float)
    if len(text := values[seconds.isna() & values.notna() & ~values.isin(["", "NA"])]):
        raise InputError(f"{place} has {text.iloc[0]!r}. Give plain numbers, in seconds.")
    if seconds.median() > _LONGEST_MEDIAN_S:
        raise InputError(f"{place} has a median of {seconds.median():g}. Give it in seconds.")
    return np.log(seconds.where(np.isfinite(seconds) & (seconds > 0)))


def _match(tokens: pd.DataFrame, words: WordTable) -> tuple[pd.Series, pd.Series]:
    """Return each token's row of the word table, and the reason where it has none."""
    columns = list(dict.fromkeys(c for c in ("word", "affix", words.form_column) if c in tokens))
    columns = [column for column in columns if column in words.table]
    if "affix" in tokens:
        tokens["affix"] = affix_labels(tokens["affix"])

    def keys(table: pd.DataFrame) -> pd.Series:
        parts = table[columns].assign(word=table["word"].str.lower())
        parts = parts.apply(lambda column: column.str.strip().str.normalize("NFC"))
        return pd.Series(["\0".join(row) for row in parts.to_numpy()], table.index, dtype="str")

    known, wanted = keys(words.table), keys(tokens)
    single = known.drop_duplicates(keep=False)
    entries = wanted.map(pd.Series(single.index, single))
    listed = tokens["word"].str.strip().str.lower().isin(words.table["word"].str.lower())
    reasons = np.select(
        [wanted.isin(known), listed],
        ["matches several words", "has another affix or form in the lexicon"],
        "not in the lexicon",
    )
    return entries, pd.Series(reasons, tokens.index).where(entries.isna())
