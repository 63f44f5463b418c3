"""``semaphone contrast``."""

from typing import Annotated, Any

from typer import Option

from semaphone.cli.comparison_options import By, parse_levels, parse_where
from semaphone.cli.corpus_options import CorpusArgument
from semaphone.cli.option_groups import (
    CLUSTER,
    EXPERIMENTS,
    READING,
    RUNNING,
    SELECTION,
    SHARING,
    TEST,
    takes,
)
from semaphone.cli.options import OutputFolder
from semaphone.cli.printing import print_verdicts


@takes(SELECTION, TEST, EXPERIMENTS, READING, RUNNING, CLUSTER, SHARING)
def contrast(
    corpus: CorpusArgument,
    output: OutputFolder,
    by: By,
    within: Annotated[
        str | None, Option(help="Compare once for each value of this column.")
    ] = None,
    **options: Any,
) -> None:
    """Test whether any two groups of tokens sound alike."""
    from semaphone.studies.comparison.contrast import contrast_study

    options |= {"levels": parse_levels(options["levels"]), "where": parse_where(options["where"])}
    print_verdicts(contrast_study(corpus, output, by=by, within=within, **options))
