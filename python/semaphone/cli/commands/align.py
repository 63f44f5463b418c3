"""``semaphone align``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from semaphone.cli.options import Jobs
from semaphone.errors import InputError


def align(
    folder: Annotated[
        Path, Argument(help="Recordings, each with a .lab, .txt, .TextGrid or .eaf transcript.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="Folder for the TextGrids.")],
    tier: Annotated[
        list[str] | None,
        Option(help="A speaker's tier of utterances; * stands for anything. Repeatable."),
    ] = None,
    channel: Annotated[
        str | None,
        Option(help="A channel, or a list such as Ann=1,Bob=2.", show_default="all, mixed"),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace TextGrids that are already there.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Force-align English recordings to their transcripts."""
    from semaphone.corpus.tools.aligner import align_corpus

    done = align_corpus(folder, output, tiers=tier, channel=channel, overwrite=overwrite, jobs=jobs)
    failed = done[done["problem"].notna()]
    problems = "".join(f"\n  {row.audio}: {row.problem}" for row in failed.itertuples())
    if len(failed) == len(done):
        raise InputError(f"No recording in {folder} could be aligned.{problems}")
    aligned = done["guessed_words"].dropna()
    print(f"Aligned {len(aligned):,} of {len(done):,} recordings into {output}")
    if kept := len(done) - len(aligned) - len(failed):
        print(f"Kept {kept:,} TextGrids that were already there; --overwrite replaces them.")
    if guessed := sorted(set(" ".join(aligned).split())):
        print(f"Pronunciations guessed from spelling: {', '.join(guessed)}")
    for row in done.dropna(subset="unaligned").itertuples():
        lines = str(row.unaligned).splitlines()
        print(f"Utterances of {row.audio} that are marked <unk>:", *lines, sep="\n  ")
    if problems:
        print(f"Not aligned:{problems}")
