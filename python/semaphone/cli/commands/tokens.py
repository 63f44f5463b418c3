"""``semaphone tokens``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from semaphone.cli import corpus_options as reading
from semaphone.cli.options import Jobs
from semaphone.runtime.errors import InputError, require_choice


def tokens(
    corpus: reading.CorpusArgument,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Token table: .csv, .tsv, .parquet or .arrow.")
    ] = None,
    unit: Annotated[str, Option(help="A row for each word or each phone.")] = "word",
    excluded: Annotated[Path | None, Option(help="Table of everything left out.")] = None,
    dictionary: Annotated[
        Path | None, Option(help="Pronunciations for finding pairs.", show_default="CMUdict")
    ] = None,
    min_tokens: Annotated[int, Option(min=1, help="Tokens that each word of a pair needs.")] = 20,
    word_tier: reading.WordTier = None,
    phone_tier: reading.PhoneTier = None,
    alignments: reading.Alignments = None,
    channel: reading.Channel = None,
    metadata: reading.Metadata = None,
    skip_bad: reading.SkipBad = False,
    jobs: Jobs = None,
) -> None:
    """Check a corpus, and write its token table."""
    from semaphone.corpus.reading import load_corpus
    from semaphone.corpus.summary import list_left_out, summarize
    from semaphone.corpus.table_files import TABLE_SUFFIXES, write_table

    require_choice(unit, ("word", "phone"), "--unit")
    taken = [path.resolve() for path in (corpus, *(metadata or []))]
    for path in filter(None, (output, excluded)):
        require_choice(path.suffix.lower(), TABLE_SUFFIXES, f"The suffix of {path}")
        if path.resolve() in taken:
            raise InputError(f"{path} is already an input or output here. Choose another name.")
        taken.append(path.resolve())
    loaded = load_corpus(
        corpus,
        word_tier=word_tier,
        phone_tier=phone_tier,
        alignments=alignments,
        channel=channel,
        metadata=metadata,
        skip_bad=skip_bad,
        jobs=jobs,
    )
    table = loaded.phones if unit == "phone" else loaded.tokens
    if table.empty:
        raise InputError(f"{corpus} has no phones. Name their tier with --phone-tier.")
    left_out = list_left_out(table, loaded.excluded)
    print(summarize(loaded.tokens, left_out, dictionary, min_tokens))
    for rows, target in ((table, output), (left_out, excluded)):
        if target:
            write_table(rows, target)
            print(f"Wrote {target}")
