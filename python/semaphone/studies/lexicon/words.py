"""The word table of a lexicon study."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from semaphone.errors import InputError
from semaphone.form.cues import Form, checked_forms
from semaphone.io.tables import TableSource, read_table
from semaphone.studies.lexicon.options import WordOptions

FORM_COLUMNS = ("form", "phones", "disc", "arpabet", "transcription")
NO_AFFIX = "NM"
_TEXT_COLUMNS = ("word", *FORM_COLUMNS, "base", "affix", "lexomes", "pseudoword")
# JudiLing's tables have a lexeme, and a column for each inflectional feature.
_FEATURES = ("person", "number", "gender", "case", "tense", "aspect", "voice", "mood")
_STANDARD_COLUMNS = (*_TEXT_COLUMNS, "frequency")
_TRUTH = {"true": True, "t": True, "yes": True, "y": True, "1": True, "1.0": True}
_TRUTH |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "", "na"), False)


@dataclass(frozen=True)
class WordTable:
    """A user's words.

    Attributes:
        table: Their columns, with ``pseudoword`` always among them. The index counts the rows
            of the input from 1.
        name: The table in messages.
        word_column: The user's name for the column ``word``.
        form_column: Where the forms came from.
        forms: Each word's symbols, phones or syllables.
        lexomes: What each word's meaning is the sum of. A pseudoword lacks a content lexome.
        lexome_columns: Where the lexomes are listed; none if they follow from base and affix.
    """

    table: pd.DataFrame
    name: str
    word_column: str
    form_column: str
    forms: list[Form]
    lexomes: list[list[str]]
    lexome_columns: list[str]

    @property
    def explicit(self) -> bool:
        """Whether the user listed the lexomes."""
        return bool(self.lexome_columns)

    @property
    def key_columns(self) -> list[str]:
        """The columns, besides the word and its affix, that tell entries apart."""
        spelled = self.form_column in ("word", self.word_column)
        return [*([] if spelled else [self.form_column]), *self.lexome_columns]

    @property
    def real(self) -> np.ndarray:
        """Which rows are real words."""
        return ~self.table["pseudoword"].to_numpy(dtype=bool)

    @property
    def frequency(self) -> np.ndarray | None:
        """Each word's frequency, if the table has them."""
        return self.table["frequency"].to_numpy(float) if "frequency" in self.table else None

    def select(self, chosen: np.ndarray) -> "WordTable":
        """Return the rows that a mask or a list of positions chooses."""
        rows = np.arange(len(self.table))[chosen]
        return replace(
            self,
            table=self.table.iloc[rows],
            forms=[self.forms[row] for row in rows],
            lexomes=[self.lexomes[row] for row in rows],
        )

    def set_aside(self, chosen: np.ndarray, reason: str) -> pd.DataFrame:
        """Return rows for the table of what was left out."""
        words = self.table["word"][chosen]
        return pd.DataFrame({"input_row": words.index, "word": words.array, "reason": reason})


def read_words(source: TableSource, options: WordOptions) -> tuple[WordTable, pd.DataFrame]:
    """Return the usable words, and the rows that were left out."""
    given = [options.word, *filter(None, (options.form, options.by, *options.lexomes))]
    # Columns are found in any letter case, and then have the spelling that this list gives them.
    spelling = {name.lower(): name for name in (*given, *_STANDARD_COLUMNS)}
    named = list(dict.fromkeys(spelling[name.lower()] for name in given))
    word, form = named[0], options.form and spelling[options.form.lower()]
    lexomes = [spelling[name.lower()] for name in options.lexomes]
    table = read_table(
        source,
        required=named,
        text=[*named, *_TEXT_COLUMNS, *(c for c in ("lexeme", *_FEATURES) if c not in spelling)],
        optional=["frequency"],
        what="word table",
    )
    name = table_name(source, "word table")
    table.index += 1
    if word != "word":
        table = table.rename(columns={"word": "given_word"}).assign(word=table[word])
    table["word"] = table["word"].str.strip().str.normalize("NFC")
    table["pseudoword"] = _pseudowords(table, name)
    if "affix" in table:
        table["affix"] = affix_labels(table["affix"])
    if "frequency" in table:
        table["frequency"] = _frequencies(table, name)
    form = form or next((column for column in FORM_COLUMNS if column in table), "word")
    written = table[form].str.strip()
    # R writes a missing form as NA.
    written = written.mask((written == "NA") & (table["word"].str.upper() != "NA"), "")
    forms = _forms(written, options.separator, is_spelling=form in ("word", word))
    lexomes = lexomes or _lexome_columns(table)
    lists = _listed_lexomes(table, lexomes) if lexomes else _base_and_affix(table)
    words = WordTable(table, name, word, form, forms, lists, lexomes)
    blank = (table["word"] == "").to_numpy() | np.array([not units for units in forms], dtype=bool)
    meaningless = ~blank & words.real & np.array([not one for one in lists], dtype=bool)
    # A table of tokens would otherwise make each word a crowd of homophones, and tests too sure.
    entries = table.filter(list(dict.fromkeys([*named, "pseudoword", "affix", "frequency"])))
    repeated = pd.Series(zip(forms, map(tuple, lists), *entries.to_numpy().T, strict=True))
    repeated = repeated.duplicated().to_numpy() & ~blank & ~meaningless
    reasons = {"no word or form": blank, "no lexomes": meaningless, "repeats a word": repeated}
    left_out = pd.concat([words.set_aside(rows, reason) for reason, rows in reasons.items()])
    words = words.select(~(blank | meaningless | repeated))
    if words.real.sum() < 2:
        raise InputError(f"{name} needs at least two real words, each with a {form!r}.")
    return replace(words, forms=checked_forms(words.forms)), left_out


def table_name(source: TableSource, what: str) -> str:
    """Return a table as messages name it."""
    return f"The {what}" + ("" if isinstance(source, pd.DataFrame) else f" {source}")


def affix_labels(affixes: pd.Series) -> pd.Series:
    """Return affixes in capitals, with one label for all ways of writing none."""
    labels = affixes.str.strip().str.upper()
    return labels.mask(labels.isin(["", "NA", "NONE", "-"]), NO_AFFIX)


def affix_lexome(affix: str) -> str:
    """Return an affix's lexome, which no word can be mistaken for: -less is not "less"."""
    return f"[{affix}]"


def _forms(written: pd.Series, separator: str | None, *, is_spelling: bool) -> list[Form]:
    if is_spelling:
        written = written.str.lower()
    elif separator is None and written.str.contains(r"\s").mean() > 0.5:
        return [tuple(text.split()) for text in written]
    if separator:
        return [tuple(filter(None, map(str.strip, text.split(separator)))) for text in written]
    return written.tolist()


def _lexome_columns(table: pd.DataFrame) -> list[str]:
    if "lexomes" in table:
        return ["lexomes"]
    if "base" in table or "affix" in table:
        return []
    present = {str(column).lower(): column for column in table}
    names = ("lexeme", *_FEATURES) if "lexeme" in present else ()
    return [present[name] for name in names if name in present]


def _base_and_affix(table: pd.DataFrame) -> list[list[str]]:
    affixes = table.get("affix", pd.Series(NO_AFFIX, index=table.index))
    bases = table.get("base", table["word"]).str.strip().str.normalize("NFC")
    bases = bases.mask(bases.isin(["", "NA"]), table["word"])
    return [
        ([] if invented else [base]) + ([] if affix == NO_AFFIX else [affix_lexome(affix)])
        for base, affix, invented in zip(bases, affixes, table["pseudoword"], strict=True)
    ]


def _listed_lexomes(table: pd.DataFrame, columns: Sequence[str]) -> list[list[str]]:
    if list(columns) == ["lexomes"]:
        cells = table["lexomes"].str.normalize("NFC")
        return [re.findall(r"[^\s+,;]+", cell) for cell in cells]
    empty = {column: {"", NO_AFFIX if column == "affix" else "NA"} for column in columns}
    return [
        [
            unicodedata.normalize("NFC", cell.strip())
            for column, cell in list(zip(columns, cells, strict=True))[int(invented) :]
            if cell.strip() not in empty[column]
        ]
        for invented, *cells in table[["pseudoword", *columns]].itertuples(index=False)
    ]


def _pseudowords(table: pd.DataFrame, name: str) -> pd.Series:
    written = table.get("pseudoword", pd.Series("", index=table.index))
    flags = written.str.strip().str.lower().map(_TRUTH)
    if len(unclear := written[flags.isna()]):
        raise InputError(
            f"{name} has {unclear.iloc[0]!r} under 'pseudoword' for "
            f"{table['word'][unclear.index[0]]!r}. Write TRUE or FALSE."
        )
    return flags.astype(bool)


def _frequencies(table: pd.DataFrame, name: str) -> pd.Series:
    counts = pd.to_numeric(table["frequency"], errors="coerce").astype(float)
    counts = counts.mask(table["pseudoword"] | (table["word"] == ""), 0)
    if len(bad := table[~(np.isfinite(counts) & (counts >= 0))]):
        cell = bad["frequency"].iloc[0]
        raise InputError(
            f"{name} has {'nothing' if pd.isna(cell) else repr(str(cell))} as the frequency of "
            f"{bad['word'].iloc[0]!r}. Give each real word a plain number of 0 or more, or rename "
            "the column."
        )
    return counts
