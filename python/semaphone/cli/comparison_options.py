"""Options of the commands that compare two groups of tokens."""

from typing import Annotated

from typer import Option

from semaphone.errors import InputError

Form = Annotated[str, Option(help="What is compared: spectrogram or pitch.")]
Steps = Annotated[int, Option(help="Steps of normalized time.")]
Bands = Annotated[int, Option(help="Mel bands.")]
PitchRange = Annotated[
    tuple[float, float] | None,
    Option(help="Lowest and highest pitch in Hz.", show_default="each speaker's own"),
]
Basis = Annotated[
    tuple[int, int], Option(help="Cosines over bands and over steps: the test's resolution.")
]
GamBasis = Annotated[int, Option(help="The GAM's basis size along each axis.")]
Covariates = Annotated[
    list[str] | None,
    Option("--covariate", help="A further column to adjust for, or 'surprisal'. Repeatable."),
]
Without = Annotated[list[str] | None, Option(help="A default covariate to drop. Repeatable.")]
Responses = Annotated[
    list[str] | None,
    Option("--response", help="A numeric column that gets a verdict of its own. Repeatable."),
]
Meaning = Annotated[bool, Option(help="Run the language model and the analyses that need it.")]
Model = Annotated[
    str | None, Option(help="A causal or masked model, by name or folder.", show_default="GPT-2")
]
Window = Annotated[int, Option(help="Words that the model reads, the token included.")]
Layer = Annotated[int, Option(help="The model's layer; -1 is the last.")]
Precision = Annotated[
    str, Option(help="The model's arithmetic: float32, or the less exact bfloat16.")
]
Components = Annotated[int, Option(help="Principal components of forms and of meanings.")]
Alpha = Annotated[float, Option(help="The false discovery rate, and the level of intervals.")]
Draws = Annotated[int | None, Option(help="Null draws per test.", show_default="1999")]

By = Annotated[str, Option(help="The column that holds the two groups.")]
Levels = Annotated[
    str | None, Option(metavar="A,B", help="Its two values, where it has more or order matters.")
]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Use only tokens with this value. Repeatable."),
]
Item = Annotated[
    str | None,
    Option(help="The column of each group's items.", show_default="word, where each has several"),
]
PairBy = Annotated[str | None, Option(help="The column that names minimal pairs.")]
Unit = Annotated[str, Option(help="What a token is: word or phone.")]
Phones = Annotated[list[str] | None, Option("--phone", help="Use this phone's tokens. Repeatable.")]
Position = Annotated[str, Option(help="Use each word's first, last or any phone.")]
MarginMs = Annotated[float, Option(help="Sound to include on both sides of each token, in ms.")]


def parse_levels(levels: str | None) -> list[str]:
    """Split ``A,B``."""
    parts = [part.strip() for part in levels.split(",")] if levels else []
    if len(parts) not in (0, 2):
        raise InputError(f"--levels takes two values, as in plural,singular; not {levels!r}.")
    return parts


def parse_where(conditions: list[str] | None) -> dict[str, list[str]]:
    """Gather ``COLUMN=VALUE`` conditions; a column that is named twice may have either value."""
    wanted: dict[str, list[str]] = {}
    for condition in conditions or []:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COLUMN=VALUE, as in sex=F; not {condition!r}.")
        wanted.setdefault(column.strip(), []).append(value)
    return wanted
