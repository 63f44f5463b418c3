"""Groups of options that several commands take, each declared once."""

import inspect
from collections.abc import Callable
from typing import Any

from semaphone.cli import comparison_options as compare
from semaphone.cli import corpus_options as corpus
from semaphone.cli.options import Audio, Device, EmbedAudio, Jobs, Scheduler, Seed

Group = dict[str, tuple[Any, Any]]

SELECTION: Group = {
    "levels": (compare.Levels, None),
    "where": (compare.Where, None),
    "item": (compare.Item, None),
    "pair_by": (compare.PairBy, None),
    "unit": (compare.Unit, "word"),
    "phones": (compare.Phones, None),
    "position": (compare.Position, "any"),
    "margin_ms": (compare.MarginMs, 0.0),
}
TEST: Group = {
    "covariates": (compare.Covariates, None),
    "without": (compare.Without, None),
    "form": (compare.Form, "spectrogram"),
    "steps": (compare.Steps, 50),
    "bands": (compare.Bands, 21),
    "pitch_range": (compare.PitchRange, None),
    "basis": (compare.Basis, (6, 6)),
    "alpha": (compare.Alpha, 0.05),
    "model": (compare.Model, None),
}
EXPERIMENTS: Group = {
    "window": (compare.Window, 5),
    "layer": (compare.Layer, -1),
    "precision": (compare.Precision, "float32"),
    "meaning": (compare.Meaning, True),
    "responses": (compare.Responses, None),
    "components": (compare.Components, 50),
    "gam_basis": (compare.GamBasis, 5),
    "draws": (compare.Draws, None),
}
READING: Group = {
    "alignments": (corpus.Alignments, None),
    "word_tier": (corpus.WordTier, None),
    "phone_tier": (corpus.PhoneTier, None),
    "channel": (corpus.Channel, None),
    "metadata": (corpus.Metadata, None),
    "skip_bad": (corpus.SkipBad, False),
}
RUNNING: Group = {"seed": (Seed, 0), "jobs": (Jobs, None), "device": (Device, None)}
CLUSTER: Group = {"scheduler": (Scheduler, None)}
SHARING: Group = {"audio": (Audio, True), "embed_audio": (EmbedAudio, False)}


def takes(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command groups of options, which reach it through its ``**options``."""

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value, annotation=kind)
            for group in groups
            for name, (kind, value) in group.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ = {option.name: option.annotation for option in (*own, *added)}
        return command

    return extend
