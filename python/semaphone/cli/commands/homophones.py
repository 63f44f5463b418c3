"""``semaphone homophones``."""

from typing import Annotated, Any

from typer import Option

from semaphone.cli.comparison_options import EXPERIMENTS, FORM, HOMOPHONES, MEANING, VERDICTS
from semaphone.cli.corpus_options import CorpusArgument
from semaphone.cli.option_groups import CLUSTER, READING, RUNNING, SHARING, takes
from semaphone.cli.options import OutputFolder
from semaphone.cli.printing import print_verdicts

Pairs = Annotated[
    list[str] | None,
    Option("--pair", metavar="A,B", help="Compare these words. Repeatable.", show_default="all"),
]


@takes(HOMOPHONES, VERDICTS, *FORM, MEANING, EXPERIMENTS, READING, RUNNING, CLUSTER, SHARING)
def homophones(
    corpus: CorpusArgument, output: OutputFolder, pairs: Pairs = None, **options: Any
) -> None:
    """Test whether the words of each homophone pair sound alike."""
    from semaphone.studies.comparison.homophones import homophone_study

    print_verdicts(homophone_study(corpus, output, pairs=pairs, **options))
