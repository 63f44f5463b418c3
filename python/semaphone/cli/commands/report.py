"""``semaphone report``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from semaphone.cli.option_groups import SHARING, takes
from semaphone.cli.options import Jobs
from semaphone.cli.printing import print_report


@takes(SHARING)
def report(
    results: Annotated[Path, Argument(metavar="OUT", help="The results folder of a study.")],
    pdf: Annotated[bool, Option("--pdf", help="Save each figure as PDF besides SVG.")] = False,
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """Draw a study's report again from its saved results. The corpus is not needed."""
    from semaphone.report.writing import redraw_report

    print_report(redraw_report(results, pdf=pdf, jobs=jobs, **options), **options)
