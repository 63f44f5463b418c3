"""``semaphone phonemes``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from semaphone.cli.derived import options_of
from semaphone.cli.option_groups import CLUSTER, READING, RUNNING, SHARING, takes
from semaphone.cli.options import OutputFolder

_STUDY = partial(
    options_of, "semaphone.studies.phonemes.options:PhonemeOptions", without=["noise_levels"]
)
NoiseLevels = Annotated[
    list[float] | None,
    Option(
        "--noise-level", help="Repeat the sound's overlap with this much noise, in SDs. Repeatable."
    ),
]


@takes(_STUDY, {"noise_levels": (NoiseLevels, None)}, READING, SHARING, RUNNING, CLUSTER)
def phonemes(
    output: OutputFolder,
    corpus: Annotated[
        Path | None,
        Argument(
            metavar="CORPUS",
            help="Aligned speech with phones. With --recordings, the sounds that were played; "
            "not needed if the events list the phonemes.",
        ),
    ] = None,
    recordings: Annotated[
        Path | None, Option(help="A BIDS folder of MEG, EEG or intracranial EEG.")
    ] = None,
    **options: Any,
) -> None:
    """Decode phonetic features over time, from sound and from brain recordings."""
    from semaphone.cli.printing import print_report
    from semaphone.report.phonemes.findings import phoneme_findings
    from semaphone.studies.phonemes.pipeline import phoneme_study

    given = {name: value for name, value in options.items() if value is not None}
    study = phoneme_study(corpus, output, recordings=recordings, **given)
    print(*phoneme_findings(study), sep="\n")
    print_report(study, options["audio"])
