"""``semaphone measure``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from semaphone.cli.comparison_options import FORM, SELECTION, VERDICTS
from semaphone.cli.corpus_options import CorpusArgument
from semaphone.cli.option_groups import READING, takes
from semaphone.cli.options import Device, Jobs
from semaphone.cli.printing import print_exclusions
from semaphone.errors import InputError


@takes(*FORM, SELECTION, partial(VERDICTS, only=["language", "check_alignment"]), READING)
def measure(
    corpus: CorpusArgument,
    output: Annotated[
        Path, Option("--output", "-o", help="The long table: .csv, .tsv, .parquet or .arrow.")
    ],
    at: Annotated[
        str | None,
        Option(
            metavar="POINTS",
            help="Points from 0, a token's start, to 1, its end, as in 0.2,0.5,0.8.",
            show_default="every step",
        ),
    ] = None,
    pictures: Annotated[
        Path | None, Option(help="A .png, .pdf or .svg file for twelve tokens with their tracks.")
    ] = None,
    jobs: Jobs = None,
    device: Device = None,
    **options: Any,
) -> None:
    """Measure tokens, and write a table with a row for each token and time."""
    from semaphone.studies.comparison.measuring import write_tracks

    try:
        points = None if at is None else [float(point) for point in at.split(",")]
    except ValueError:
        raise InputError(f"--at takes numbers, as in 0.2,0.5,0.8; not {at!r}.") from None
    options |= {"at": points, "pictures": pictures, "jobs": jobs, "device": device}
    sample, excluded = write_tracks(corpus, output, **options)
    form = sample.form
    print(form.description)
    print_exclusions(excluded)
    unit = f" in {form.unit}" if form.unit else ""
    print(f"Wrote {form.name}{unit} for {len(form):,} tokens to {output}")
    if pictures:
        print(f"Wrote {pictures}")
