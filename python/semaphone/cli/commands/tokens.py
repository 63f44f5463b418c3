"""``semaphone tokens``."""

from collections import deque
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from semaphone.cli.corpus_options import CorpusArgument
from semaphone.cli.option_groups import READING, takes
from semaphone.cli.options import Jobs
from semaphone.errors import require_choice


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
    import pandas as pd

    from semaphone.corpus.loading import load_corpus
    from semaphone.corpus.summary import checked_parts, summarize
    from semaphone.corpus.table_files import check_outputs, write_table
    from semaphone.phonology.dictionary import load_dictionary

    require_choice(unit, ("word", "phone"), "--unit")
    inputs = [corpus, dictionary, reading["exclude"], *(reading["metadata"] or [])]
    check_outputs(filter(None, (output, excluded)), filter(None, inputs))
    pronunciations = load_dictionary(dictionary, encoding=reading["encoding"])
    loaded = load_corpus(corpus, jobs=jobs, **reading)
    short: list[pd.DataFrame] = []
    parts = checked_parts(loaded, unit, corpus, short)
    if output:
        write_table(parts, output, loaded.packed)
    else:
        deque(parts, maxlen=0)
    phoneless = [loaded.phoneless] if unit == "phone" else []
    left_out = pd.concat([loaded.excluded, *phoneless, *short], ignore_index=True)
    if excluded:
        write_table(iter([left_out]), excluded, left_out)
    print(summarize(loaded.packed, left_out, pronunciations, min_tokens))
    for target in filter(None, (output, excluded)):
        print(f"Wrote {target}")
