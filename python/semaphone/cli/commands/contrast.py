"""``semaphone contrast``."""

from typing import Annotated, Any

from typer import Option

from semaphone.cli.comparison_options import (
    EXPERIMENTS,
    FORM,
    MEANING,
    SELECTION,
    VERDICTS,
    By,
    Levels,
    parse_levels,
)
from semaphone.cli.corpus_options import CorpusArgument
from semaphone.cli.option_groups import CLUSTER, READING, RUNNING, SHARING, takes
from semaphone.cli.options import OutputFolder
from semaphone.cli.printing import print_verdicts

Within = Annotated[str | None, Option(help="Compare once for each value of this column.")]


@takes(SELECTION, VERDICTS, *FORM, MEANING, EXPERIMENTS, READING, RUNNING, CLUSTER, SHARING)
def contrast(
    corpus: CorpusArgument,
    output: OutputFolder,
    by: By,
    levels: Levels = None,
    within: Within = None,
    **options: Any,
) -> None:
    """Test whether any groups of tokens sound alike."""
    from semaphone.studies.comparison.contrast import contrast_study

    options |= {"by": by, "levels": parse_levels(levels), "within": within}
    print_verdicts(contrast_study(corpus, output, **options))
