"""``semaphone tokens``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from semaphone.cli.corpus_options import CorpusArgument
from semaphone.cli.option_groups import READING, takes
from semaphone.cli.options import Jobs
from semaphone.runtime.errors import InputError, require_choice


@takes(READING)
def tokens(
    corpus: CorpusArgument,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Token table: .csv, .tsv, .parquet or .arrow.")
    ] = None,
    unit: Annotated[str, Option(help="A row for each word or each phone.")] = "word",
    excluded: Annotated[Path | None, Option(help="Table of everything left out.")] = None,
    dictionary: Annotated[
        Path | None, Option(help="Pronunciations for finding pairs.", show_default="CMUdict")
    ] = None,
    min_tokens: Annotated[int, Option(min=1, help="Tokens that each word of a pair needs.")] = 20,
    jobs: Jobs = None,
    **reading: Any,
) -> None:
    """Check a corpus, and write its token table."""
    from semaphone.corpus.reading import load_corpus
    from semaphone.corpus.summary import list_left_out, summarize
    from semaphone.corpus.table_files import check_outputs, write_table

    require_choice(unit, ("word", "phone"), "--unit")
    inputs = [corpus, dictionary, *(reading["metadata"] or [])]
    check_outputs(filter(None, (output, excluded)), filter(None, inputs))
    loaded = load_corpus(corpus, jobs=jobs, **reading)
    table = loaded.phones if unit == "phone" else loaded.tokens
    if table.empty:
        raise InputError(f"{corpus} has no phones. Name their tier with --phone-tier.")
    left_out = list_left_out(table, loaded.excluded)
    print(summarize(loaded.tokens, left_out, dictionary, min_tokens))
    for rows, target in ((table, output), (left_out, excluded)):
        if target:
            write_table(rows, target)
            print(f"Wrote {target}")
