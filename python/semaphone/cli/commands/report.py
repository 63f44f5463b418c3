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
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A folder for the report alone.", show_default="OUT"),
    ] = None,
    pdf: Annotated[bool, Option("--pdf", help="Save each figure as PDF besides SVG.")] = False,
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """Draw a study's report again from its saved results. The corpus is not needed."""
    from semaphone.report.writing import redraw_report, write_report
    from semaphone.results.folder import read_study

    if output is None or output.expanduser().resolve() == results.expanduser().resolve():
        print_report(redraw_report(results, pdf=pdf, jobs=jobs, **options), **options)
        return
    study = read_study(results)
    written = write_report(study, output, pdf=pdf, jobs=jobs, **options)
    print_report(study, apart=written.parent, **options)
