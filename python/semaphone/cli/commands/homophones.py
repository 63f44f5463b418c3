"""``semaphone homophones``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from semaphone.cli.corpus_options import CorpusArgument
from semaphone.cli.option_groups import CLUSTER, EXPERIMENTS, READING, RUNNING, SHARING, TEST, takes
from semaphone.cli.options import OutputFolder
from semaphone.cli.printing import print_verdicts

Pairs = Annotated[
    list[str] | None,
    Option("--pair", metavar="A,B", help="Compare these words. Repeatable.", show_default="all"),
]
Dictionary = Annotated[
    Path | None,
    Option(help="Pronunciations in Montreal Forced Aligner's format.", show_default="CMUdict"),
]


@takes(TEST, EXPERIMENTS, READING, RUNNING, CLUSTER, SHARING)
def homophones(
    corpus: CorpusArgument,
    output: OutputFolder,
    pairs: Pairs = None,
    min_tokens: Annotated[int, Option(help="Tokens that each word needs.")] = 20,
    max_tokens: Annotated[int, Option(help="The most tokens of a word that are used.")] = 200,
    dictionary: Dictionary = None,
    **options: Any,
) -> None:
    """Test whether the words of each homophone pair sound alike."""
    from semaphone.studies.comparison.homophones import homophone_study

    options |= {"min_tokens": min_tokens, "max_tokens": max_tokens, "dictionary": dictionary}
    print_verdicts(homophone_study(corpus, output, pairs=pairs, **options))
