"""Options of the commands that test forms. They load the studies, so only those commands ask."""

from functools import partial
from typing import Annotated

from typer import Option

from semaphone.cli.derived import form_option, measure_options, options_of

_HOME = "semaphone.studies.comparison"

SELECTION = partial(options_of, f"{_HOME}.selection:TokenOptions")
HOMOPHONES = partial(options_of, f"{_HOME}.homophone_tokens:HomophoneOptions")
VERDICTS = partial(options_of, f"{_HOME}.method:VerdictOptions", without=["seed"])
MEANING = partial(options_of, f"{_HOME}.method:MeaningOptions")
MODEL = partial(MEANING, only=["model"])
EXPERIMENTS = partial(options_of, f"{_HOME}.method:ExperimentOptions")
TABLE = partial(options_of, f"{_HOME}.measurements:TableOptions")
FORM = (form_option, measure_options)

Model = Annotated[
    str | None, Option(help="A causal or masked model, by name or folder.", show_default="GPT-2")
]
By = Annotated[str, Option(help="The column that holds the groups, or a number.")]
Levels = Annotated[
    str | None, Option(metavar="A,B", help="The values of it to compare, in their order.")
]


def parse_levels(levels: str | None) -> list[str]:
    """Split ``A,B``."""
    return [part.strip() for part in levels.split(",")] if levels else []
