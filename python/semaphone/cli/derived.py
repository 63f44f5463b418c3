"""Options of the command line that are derived from dataclasses, which declare them once."""

import typing
from collections.abc import Collection, Sequence
from dataclasses import Field, fields
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from semaphone.options import choices_of, flag_of, help_texts
from semaphone.wording import join_words

if TYPE_CHECKING:
    from semaphone.cli.option_groups import Group


def options_of(place: str, *, only: Collection[str] = (), without: Collection[str] = ()) -> "Group":
    """Return the options of the dataclass at ``module:Name``, with its defaults and its help."""
    kind = resolve_name(place)
    texts, group = help_texts(kind), {}
    for own in fields(kind):
        if own.name not in without and (not only or own.name in only):
            default = None if own.default == () else own.default
            group[own.name] = (_declared(own.name, own, texts[own.name]), default)
    return group


def measure_options() -> "Group":
    """Return the options of all measures. One that is not given is left to the chosen measure."""
    from semaphone.form.measures import MEASURES
    from semaphone.studies.comparison.method import measure_keywords

    takers: dict[str, dict[str, Field]] = {}
    for form, measure in MEASURES.items():
        for keyword, own in measure_keywords(measure).items():
            takers.setdefault(keyword, {})[form] = own
    group = {}
    for keyword, by_form in takers.items():
        forms_of: dict[str, list[str]] = {}
        for form, own in by_form.items():
            text = help_texts(MEASURES[form]).get(own.name, "")
            default = (
                ""
                if own.default in (None, ()) or own.default is False
                else f" Default: {own.default}."
            )
            forms_of.setdefault(text + default, []).append(form)
        text = " ".join(
            said if len(forms) == len(MEASURES) else f"For {join_words(forms)}: {said}"
            for said, forms in forms_of.items()
        )
        group[keyword] = (_declared(keyword, next(iter(by_form.values())), text), None)
    return group


def form_option() -> "Group":
    """Return the option that chooses among the measures."""
    from semaphone.form.measures import MEASURES

    text = f"What is compared: {join_words(list(MEASURES), 'or')}."
    return {"form": (Annotated[str, Option(help=text)], "spectrogram")}


def _declared(name: str, own: Field, text: str) -> Any:
    kind, flag = _typed_as(own), flag_of(name, own.metadata)
    if typing.get_origin(kind) is list:
        text += " Repeatable."
    flag += f"/--no-{flag[2:]}" if kind is bool else ""
    return Annotated[kind | None, Option(flag, help=text, metavar=own.metadata.get("metavar"))]


def _typed_as(own: Field) -> Any:
    """Return the type in which a shell gives a field: several numbers together, texts repeated."""
    choices = choices_of(own.type)
    for choice in choices:
        if typing.get_origin(choice) in (Sequence, tuple, list):
            item = typing.get_args(choice)[0]
            count = len(own.default) if isinstance(own.default, tuple) and own.default else 2
            return tuple[(item,) * count] if item in (int, float) else list[str]  # type: ignore[misc]
    return next((kind for kind in choices if kind in (bool, int, float, str, Path)), str)
