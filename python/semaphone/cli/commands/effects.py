"""``semaphone effects``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from semaphone.cli.comparison_options import MEANING, SELECTION, TABLE, VERDICTS
from semaphone.cli.derived import measure_options
from semaphone.cli.option_groups import CLUSTER, READING, RUNNING, SHARING, takes
from semaphone.cli.options import OutputFolder
from semaphone.cli.printing import print_verdicts

Source = Annotated[
    Path,
    Argument(
        metavar="SOURCE",
        help="A folder of recordings with alignments, a token table, or a table of measurements.",
    ),
]
Formula = Annotated[
    str,
    Argument(
        metavar="FORMULA",
        help="RESPONSE ~ TERMS, in quotes. The response is a measure, such as pitch, or columns, "
        "such as f1 + f2. The terms are as in R: nasal * sex + log_frequency. The term "
        "meaning stands for the tokens' embeddings.",
    ),
]


_MODEL = partial(MEANING, without=["meaning"])


@takes(SELECTION, TABLE, VERDICTS, measure_options, _MODEL, READING, RUNNING, CLUSTER, SHARING)
def effects(source: Source, formula: Formula, output: OutputFolder, **options: Any) -> None:
    """Test the effects of factors, numbers and their interactions on any measure."""
    from semaphone.studies.comparison.effects import effects_study

    print_verdicts(effects_study(source, formula, output, **options))
