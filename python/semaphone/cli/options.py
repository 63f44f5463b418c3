"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

OutputFolder = Annotated[
    Path, Option("--output", "-o", help="Results folder: new, empty, or from an earlier run.")
]
Seed = Annotated[int, Option(help="Seed of all sampling, folds and permutations.")]
Jobs = Annotated[int | None, Option(min=1, help="Cores to use.", show_default="all")]
Device = Annotated[
    str | None, Option(help="Torch device, such as cpu or cuda.", show_default="the best one")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask scheduler to run on.", show_default="this machine"),
]
Audio = Annotated[
    bool, Option(help="Let the report play tokens and show their context, from files beside it.")
]
EmbedAudio = Annotated[
    bool,
    Option("--embed-audio", help="Put those recordings and transcripts in report.html itself."),
]
