"""Reading a corpus, from a folder or a token table."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from semaphone.corpus import exclusions
from semaphone.corpus.folders.channels import ChannelChoice, parse_channel
from semaphone.corpus.folders.intervals import strings
from semaphone.corpus.folders.pipeline import find_recordings, read_phones, read_recordings
from semaphone.corpus.folders.token_rows import BatchReader
from semaphone.corpus.metadata import Metadata, join_metadata, read_metadata
from semaphone.corpus.packing import recording_slices, rows_of, unpacked
from semaphone.corpus.selection import mark_speaker_sample
from semaphone.corpus.token_table import read_token_table
from semaphone.errors import InputError, SemaphoneWarning, require_choice, require_columns
from semaphone.io.arrow_memory import system_allocator
from semaphone.io.tables import TableSource
from semaphone.io.text_files import keeping_encoding, text_encoding

# These are never tokens, so leaving them out is no news.
_EXPECTED = (exclusions.NOISE, exclusions.UNKNOWN_WORD, exclusions.UNTIMED, exclusions.NO_WORD)

_PhoneReader = Callable[[pd.DataFrame], pd.DataFrame]


class Corpus:
    """A corpus's token table, and a row in ``excluded`` for each word or file that is not in it.

    ``excluded`` has ``reason``, ``audio``, ``word``, ``start``, ``end`` and ``detail``; a row for a
    whole file has no word. ``packed`` is the token table with repeated text as categories, which
    takes a third less memory, until ``tokens`` is first used.
    """

    def __init__(
        self, tokens: pd.DataFrame, excluded: pd.DataFrame, read_phones: _PhoneReader | None = None
    ) -> None:
        self.packed, self.excluded, self.read_phones = tokens, excluded, read_phones

    def __repr__(self) -> str:
        return f"<Corpus of {len(self.packed):,} tokens, and {len(self.excluded):,} left out>"

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """The token table."""
        with system_allocator():
            self.packed = unpacked(self.packed)
        return self.packed

    @cached_property
    def phones(self) -> pd.DataFrame:
        """A row for each phone of each token, read on first use. Empty if phones are not known."""
        return self._phones(self.packed)

    def phones_of(self, tokens: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `phones` for some tokens, and read only their recordings' files.

        >>> loaded = sp.load_corpus(corpus)
        >>> loaded.phones_of(loaded.tokens.head(2)).token_id.nunique()
        2
        """
        require_columns(tokens.columns, ["token_id"], "The token table")
        ids = strings(tokens["token_id"].astype("str").array)
        wanted = pc.is_in(strings(self.packed["token_id"].array), ids).to_numpy(
            zero_copy_only=False
        )
        return self._phones(rows_of(self.packed, wanted).reset_index(drop=True))

    def sample_of_speakers(self, speakers: Iterable[str], most: int) -> pd.DataFrame:
        """Return at most ``most`` tokens of each speaker, whichever others are asked for.

        >>> len(sp.load_corpus(corpus).sample_of_speakers(["speaker01", "speaker02"], 5))
        10
        """
        theirs = self.packed["speaker"].isin(set(speakers)).to_numpy()
        return rows_of(self.packed, mark_speaker_sample(self.packed, theirs, most))

    def parts(self, unit: str = "word") -> Iterator[pd.DataFrame]:
        """Yield `tokens`, or with ``unit="phone"`` `phones`, in parts that need little memory.

        >>> sum(len(part) for part in sp.load_corpus(corpus).parts()) == len(sp.read_corpus(corpus))
        True
        """
        require_choice(unit, ("word", "phone"), "unit")
        for rows in recording_slices(self.packed["audio"].astype("category").array.codes):
            part = self.packed.iloc[rows]
            yield self._phones(part) if unit == "phone" else unpacked(part)

    def _phones(self, tokens: pd.DataFrame) -> pd.DataFrame:
        if self.read_phones:
            return self.read_phones(tokens)
        if "phone" in tokens:
            return unpacked(tokens)
        return unpacked(tokens.head(0)).assign(phone=pd.Series(dtype="str"))


def load_corpus(
    source: TableSource,
    *,
    word_tier: str | None = None,
    phone_tier: str | None = None,
    alignments: str | Path | None = None,
    channel: ChannelChoice = None,
    metadata: Metadata = None,
    skip_bad: bool = False,
    encoding: str | None = None,
    jobs: int | None = None,
) -> Corpus:
    """Read a corpus's tokens together with the list of what was left out.

    The options are those of `read_corpus`.

    >>> loaded = sp.load_corpus(corpus)
    >>> len(loaded.phones) > len(loaded.tokens), list(loaded.excluded.columns)
    (True, ['reason', 'audio', 'word', 'start', 'end', 'detail'])
    """
    read = _Request(source, word_tier, phone_tier, alignments, channel, metadata, skip_bad, jobs)
    with text_encoding(encoding):
        return read("word")


def read_corpus(
    source: TableSource,
    *,
    unit: str = "word",
    word_tier: str | None = None,
    phone_tier: str | None = None,
    alignments: str | Path | None = None,
    channel: ChannelChoice = None,
    metadata: Metadata = None,
    skip_bad: bool = False,
    encoding: str | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Return the token table: a row for each spoken word, or each phone with ``unit="phone"``.

    ``source`` is a folder of recordings with alignments, or a token table (a file or a data frame)
    whose missing columns are derived. ``word_tier`` and ``phone_tier`` name tiers that have no
    usual name, and ``alignments`` a parallel folder. ``channel`` is a number from 1, "speaker" for
    a channel for each speaker, or a mapping of speakers to numbers; by default channels are mixed.
    ``metadata`` is one or more tables to join by speaker, word or recording. Unreadable files are
    an error that names them all, unless ``skip_bad``. `load_corpus` also lists what is left out.
    ``encoding`` names that of text files which are not UTF-8, UTF-16 or Western European.

    >>> sp.read_corpus(corpus).columns[:7].tolist()
    ['token_id', 'audio', 'word', 'start', 'end', 'speaker', 'context']
    """
    require_choice(unit, ("word", "phone"), "unit")
    read = _Request(source, word_tier, phone_tier, alignments, channel, metadata, skip_bad, jobs)
    with text_encoding(encoding):
        loaded = read(unit)
    loaded.read_phones = None  # It holds the list of all files.
    table, excluded = loaded.tokens, loaded.excluded
    if unit == "phone" and (table.empty or "phone" not in table):
        raise InputError(
            f"{read.name} has no phones. Use alignments with a phone tier (name it with "
            "--phone-tier), or a table with a column 'phone'."
        )
    if len(lost := excluded[~excluded["reason"].isin(_EXPECTED)]):
        message = f"Left out: {_counted(lost)}. load_corpus(...).excluded lists them."
        warnings.warn(message, SemaphoneWarning, stacklevel=2)
    return table


@dataclass(frozen=True)
class _Request:
    source: TableSource
    word_tier: str | None
    phone_tier: str | None
    alignments: str | Path | None
    channel: ChannelChoice
    metadata: Metadata
    skip_bad: bool
    jobs: int | None

    @property
    def is_folder(self) -> bool:
        return not isinstance(self.source, pd.DataFrame) and Path(self.source).is_dir()

    @property
    def name(self) -> str:
        return "The token table" if isinstance(self.source, pd.DataFrame) else str(self.source)

    @system_allocator()
    def __call__(self, unit: str) -> Corpus:
        channel, facts = parse_channel(self.channel), read_metadata(self.metadata)
        phones = None
        if self.is_folder:
            reader = BatchReader(unit, self.word_tier, self.phone_tier, channel)
            folders = _folder(self.name), _folder(self.alignments or self.name)
            recordings, unplaced = find_recordings(*folders, self.jobs)
            table, excluded = read_recordings(recordings, reader, self.jobs)
            excluded = pd.concat([unplaced, excluded], ignore_index=True)
            phones = keeping_encoding(partial(read_phones, recordings, reader, self.jobs))
        else:
            self._check_table_options()
            table, excluded = read_token_table(self.source, channel, self.jobs)
        bad = excluded.loc[excluded["reason"] == exclusions.UNREADABLE, "detail"]
        if len(bad) and not self.skip_bad:
            raise InputError(
                f"{len(bad):,} file(s) cannot be used. Correct them, or go on without them with "
                "--skip-bad (skip_bad=True).\n" + "\n".join(f"  {message}" for message in bad)
            )
        if table.empty and (unit == "word" or not self.is_folder):
            raise InputError(self._why_empty(excluded))
        table = join_metadata(table, facts)
        _warn_of_alike_speakers(table["speaker"], self.name)
        return Corpus(table, excluded, phones)

    def _check_table_options(self) -> None:
        if not isinstance(self.source, pd.DataFrame) and not Path(self.source).exists():
            raise InputError(
                f"{self.source} does not exist. Give a folder of recordings, or a token table."
            )
        if self.alignments or self.word_tier or self.phone_tier:
            raise InputError(
                f"{self.name} is not a folder, so --alignments, --word-tier and --phone-tier do "
                "not apply. Leave them out, or give the folder of recordings."
            )

    def _why_empty(self, excluded: pd.DataFrame) -> str:
        example = excluded[["audio", "detail"]].head(1).stack().dropna()
        fix = (
            "Each recording needs an alignment of the same name, beside it or in the folder given "
            "with --alignments. 'semaphone align' makes them from English transcripts."
            if self.is_folder
            else "Times are in seconds, and paths are relative to the table."
        )
        return (
            f"{self.name} has no usable tokens. Left out: {_counted(excluded)}, such as "
            f"{' '.join(example).strip().rstrip('.')}. {fix}"
        )


def _warn_of_alike_speakers(speakers: pd.Series, what: str) -> None:
    names = pd.Series(speakers.unique(), dtype="str")
    plain = names.str.normalize("NFKC").str.casefold().str.strip(" .")
    if plain.duplicated().any():
        alike = names[plain == plain[plain.duplicated()].iloc[0]]
        warnings.warn(
            f"{what} has the speakers {' and '.join(map(repr, alike))}, who count as different "
            "people. If they are one, spell them alike.",
            SemaphoneWarning,
            stacklevel=2,
        )


def _folder(path: str | Path) -> str:
    if not Path(path).is_dir():
        raise InputError(f"{path} is not a folder. Check the path.")
    return os.path.abspath(path)  # noqa: PTH100 (links stay as the user named them)


def _counted(excluded: pd.DataFrame) -> str:
    return ", ".join(f"{why} ({n:,})" for why, n in exclusions.count_reasons(excluded).items())
