"""The argument and options of every command that reads a corpus."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

CorpusArgument = Annotated[
    Path,
    Argument(metavar="CORPUS", help="A folder of recordings with alignments, or a token table."),
]
WordTier = Annotated[str | None, Option(help="Name of the word tier, if it is not a usual one.")]
PhoneTier = Annotated[str | None, Option(help="Name of the phone tier, if it is not a usual one.")]
Alignments = Annotated[
    Path | None, Option(help="Folder of the alignments, if they are not beside the audio.")
]
Channel = Annotated[
    str | None,
    Option(
        help="A channel, counted from 1; 'speaker' for a channel for each speaker, in the order "
        "of their tiers; or a list such as Ann=1,Bob=2.",
        show_default="all, mixed",
    ),
]
Metadata = Annotated[
    list[Path] | None,
    Option(help="A table to join by its column speaker, word or recording. May be repeated."),
]
Encoding = Annotated[
    str | None,
    Option(help="Of text files that are not UTF-8, UTF-16 or Western European, such as cp1251."),
]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Go on without malformed files, and list them.")
]
