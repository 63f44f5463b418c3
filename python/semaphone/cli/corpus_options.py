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
        help="A channel, counted from 1; 'speaker' for the one on which each speaker is "
        "loudest; or a list such as Ann=1,Bob=2.",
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
SPEAKER_HELP = (
    "Who spoke: a column, a level such as folder:1, a pattern such as '{speaker}_*', 'file' or "
    "'tier'."
)
Speaker = Annotated[str | None, Option(help=SPEAKER_HELP, show_default="inferred where clear")]
Session = Annotated[
    str | None,
    Option(
        help="What makes a session: a column, a level such as folder:2, a pattern such as "
        "'*_{session}_*', or 'file'.",
        show_default="inferred where clear",
    ),
]
Exclude = Annotated[
    Path | None, Option(help="A table whose column token_id lists tokens to leave out.")
]
IgnoreLengths = Annotated[
    bool, Option("--ignore-lengths", help="Keep recordings whose alignment states another length.")
]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Go on without malformed files, and list them.")
]
