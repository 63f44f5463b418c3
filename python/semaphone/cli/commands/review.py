"""``semaphone review``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from semaphone.cli.corpus_options import CorpusArgument
from semaphone.cli.option_groups import READING, takes
from semaphone.cli.options import Jobs

_MOST_LISTED = 20


# A review always keeps recordings of another length, whose sound may show whose they are.
@takes({name: option for name, option in READING.items() if name != "ignore_lengths"})
def review(
    corpus: CorpusArgument,
    output: Annotated[Path, Option("--output", "-o", help="Folder for the page and its tables.")],
    word: Annotated[
        list[str] | None, Option(help="Only these words, as in there,their. Repeatable.")
    ] = None,
    shown: Annotated[int, Option(help="How many of the worst tokens the page shows.")] = 200,
    jobs: Jobs = None,
    **reading: Any,
) -> None:
    """Find misaligned tokens and recordings, and show the worst on a page."""
    from semaphone.report.review import PAGE, fault_phrase, review_findings, short_path
    from semaphone.studies.review import review_corpus

    words = [one for given in word or [] for one in given.split(",")]
    check = review_corpus(corpus, output, words=words, shown=shown, jobs=jobs, **reading)
    print(*review_findings(check), sep="\n")
    for row in check.misaligned.head(_MOST_LISTED).itertuples():
        print(f"  {short_path(row.audio)}, {row.start:.1f} to {row.end:.1f} s, {fault_phrase(row)}")
    if len(check.misaligned) > _MOST_LISTED:
        print(f"  {output / 'recordings.csv'} lists the rest.")
    print(f"Page: {output / PAGE}. It holds recordings, transcripts and speakers' names.")
