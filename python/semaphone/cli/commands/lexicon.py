"""``semaphone lexicon``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from semaphone.cli.derived import options_of
from semaphone.cli.option_groups import READING, RUNNING, takes
from semaphone.cli.options import OutputFolder
from semaphone.cli.printing import print_report
from semaphone.errors import InputError

_GROUPS = [
    partial(
        options_of, f"semaphone.studies.lexicon.options:{x}Options", without=("n", "hidden", "seed")
    )
    for x in ("Word", "Source", "Response", "Evaluation", "Learning", "Search")
]
Words = Annotated[
    Path,
    Argument(help="Table: word and, as needed, form, base, affix, lexomes, pseudoword, frequency."),
]
CueSizes = Annotated[str, Option("--n", "-n", help="Units in a cue, or several sizes, as in 2,3.")]
Hidden = Annotated[
    str | None,
    Option(help="Units in each hidden layer of deep learning, as in 500,500.", show_default="1000"),
]


@takes(*_GROUPS, {"encoding": READING["encoding"]}, RUNNING)
def lexicon(
    words: Words, output: OutputFolder, n: CueSizes = "3", hidden: Hidden = None, **options: Any
) -> None:
    """Fit a discriminative lexicon, and test what its measures add to length and frequency.

    Meanings are simulated unless --vectors, --sentences or --model gives them. Lists take commas.
    """
    from semaphone.report.lexicon.findings import alerts, findings
    from semaphone.studies.lexicon.pipeline import lexicon_study

    given = {name: value for name, value in options.items() if value not in (None, [])}
    given |= {name: _parts(",".join(x)) for name, x in given.items() if isinstance(x, list)}
    given |= {"n": _sizes(n, "--n"), "hidden": hidden and _sizes(hidden, "--hidden")}
    study = lexicon_study(words, output, **given)
    print(*findings(study), *alerts(study), sep="\n")
    print_report(study)


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _sizes(text: str, flag: str) -> list[int]:
    if not all(map(str.isdecimal, parts := _parts(text) or [""])):
        raise InputError(f"{flag} takes whole numbers with commas, as in 2,3; not {text!r}.")
    return list(map(int, parts))
