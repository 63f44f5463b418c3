"""Groups of options that several commands take, each declared once."""

import inspect
from collections.abc import Callable
from typing import Any

from semaphone.cli import corpus_options as corpus
from semaphone.cli.options import Audio, Device, EmbedAudio, Jobs, Scheduler, Seed

Group = dict[str, tuple[Any, Any]]
Command = Callable[..., None]

READING: Group = {
    "alignments": (corpus.Alignments, None),
    "word_tier": (corpus.WordTier, None),
    "phone_tier": (corpus.PhoneTier, None),
    "channel": (corpus.Channel, None),
    "metadata": (corpus.Metadata, None),
    "speaker": (corpus.Speaker, None),
    "session": (corpus.Session, None),
    "exclude": (corpus.Exclude, None),
    "ignore_lengths": (corpus.IgnoreLengths, False),
    "skip_bad": (corpus.SkipBad, False),
    "encoding": (corpus.Encoding, None),
}
RUNNING: Group = {"seed": (Seed, 0), "jobs": (Jobs, None), "device": (Device, None)}
CLUSTER: Group = {"scheduler": (Scheduler, None)}
SHARING: Group = {"audio": (Audio, True), "embed_audio": (EmbedAudio, False)}


def takes(*groups: Group | Callable[[], Group]) -> Callable[[Command], Command]:
    """Give a command groups of options, which reach it through its ``**options``.

    A group that is derived from a study's dataclass is given as a function, since that loads it.
    """

    def mark(command: Command) -> Command:
        command.option_groups = groups  # type: ignore[attr-defined]
        return command

    return mark


def with_options(command: Command, *, derived: bool) -> Command:
    """Return a command whose signature lists its groups' options, the derived ones if asked."""
    groups = getattr(command, "option_groups", None)
    if groups is None:
        return command
    *own, _ = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value, annotation=kind)
        for group in groups
        if derived or not callable(group)
        for name, (kind, value) in (group() if callable(group) else group).items()
    ]

    def run(**options: Any) -> None:
        command(**options)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in (*own, *added)}
    return run
