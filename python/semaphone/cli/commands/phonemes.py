"""``semaphone phonemes``."""

from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from semaphone.cli.option_groups import CLUSTER, READING, RUNNING, SHARING, Group, takes
from semaphone.cli.options import OutputFolder
from semaphone.studies.phonemes.options import PhonemeOptions

_FIELDS = {option.metadata["flag"] or option.name: option for option in fields(PhonemeOptions)}


def _declared(option: Field) -> tuple[Any, Any]:
    kind: Any = option.metadata["typed"] or option.type
    default = None if option.default == () else option.default
    return Annotated[kind, Option(help=option.metadata["help"])], default


_STUDY: Group = {flag: _declared(option) for flag, option in _FIELDS.items()}


@takes(_STUDY, READING, SHARING, RUNNING, CLUSTER)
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

    given = {
        _FIELDS[name].name if name in _FIELDS else name: value
        for name, value in options.items()
        if value is not None
    }
    study = phoneme_study(corpus, output, recordings=recordings, **given)
    print(*phoneme_findings(study), sep="\n")
    print_report(study, options["audio"])
