"""A layer of a speech model as an embedding of each token's sound."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from semaphone.errors import InputError, require_between
from semaphone.execution.devices import choose_device
from semaphone.execution.stages import run_rows
from semaphone.form.form import EMBEDDING, TRACKS, Form
from semaphone.form.measure_base import Measure, silence_faults
from semaphone.form.segments import (
    RATE_HZ,
    by_recordings,
    locate_segments,
    naming_recording,
    read_with_margin,
)
from semaphone.form.speech_model import SpeechModel, find_speech_model
from semaphone.io.audio import END_TOLERANCE_S, audio_info

# Stretches begin and end on this grid, so that neighbouring tokens share one.
_GRID_S = 2.0
# Whisper hears no more, and the others' memory grows with the square of the length.
_LONGEST_S = 30.0


@dataclass(frozen=True)
class Layer(Measure):
    """The hidden states of a speech model, which hears each token in its context.

    Attributes:
        steps: Steps of normalized time.
        speech_model: A wav2vec2, HuBERT, WavLM or Whisper model, by name or folder.
        speech_layer: Its layer: 0 is the first one's input, -1 the last; by default the middle one.
        context_s: The least sound that the model hears on each side of a token, in seconds.
    """

    steps: int = 10
    speech_model: str = "facebook/wav2vec2-base"
    speech_layer: int | None = None
    context_s: float = 1.0
    trace_axis: ClassVar[str] = "Cosine distance from the mean"

    def __post_init__(self) -> None:
        require_between(self.steps, 2, 100, "The number of steps")
        require_between(self.context_s, 0, 10, "The context in seconds")

    def stretches(self, tokens: pd.DataFrame) -> np.ndarray:
        """Return (tokens, 2): the times between which the model listens, if the recording lasts."""
        first = np.floor((tokens["start"].to_numpy(float) - self.context_s) / _GRID_S).clip(0)
        last = np.ceil((tokens["end"].to_numpy(float) + self.context_s) / _GRID_S)
        return np.column_stack([first, last]) * _GRID_S

    def __call__(
        self,
        tokens: pd.DataFrame,
        *,
        reference: pd.DataFrame | None = None,
        jobs: int | None = None,
        device: str | None = None,
    ) -> Form:
        """Return the states, interpolated between the model's frames."""
        located = locate_segments(tokens)
        if (too_long := np.ptp(self.stretches(located), axis=1) > _LONGEST_S).any():
            audio, start, end = located.loc[too_long, ["audio", "start", "end"]].iloc[0]
            raise InputError(
                f"A speech model hears at most {_LONGEST_S:g} s, and the token from {start:g} to "
                f"{end:g} s in {audio} is longer with its context. Leave it out."
            )
        model = find_speech_model(self.speech_model, self.speech_layer)
        values = np.empty((0, model.width, self.steps), np.float32)
        if len(located):
            task = partial(_states, measure=self, model=model, device=choose_device(device))
            # One task at a time, which has all the cores or the whole device.
            values = run_rows(
                task,
                located,
                by_recordings,
                label="Speech model",
                file_column="audio",
                jobs=jobs,
                at_once=1,
            )
        description = (
            f"Each token was represented by layer {model.layer} of {model.layers} of the speech "
            f"model {model.short_name}, at {self.steps} equal steps. The model heard at least "
            f"{self.context_s:g} s of the recording on each side, where there was that much."
        )
        return Form(
            values,
            EMBEDDING,
            pd.DataFrame({"label": [f"unit_{number + 1}" for number in range(model.width)]}),
            name="the speech model's states",
            description=description,
            details=silence_faults(values),
        )

    def trace(self, tokens: pd.DataFrame, **given: Any) -> Form:
        """Return how far each step's state lies from the token's mean."""
        states = self(tokens, **given).values
        mean = states.mean(axis=2, keepdims=True)
        states, mean = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (states, mean))
        return Form(1 - mean.mT @ states, TRACKS, pd.DataFrame({"label": ["distance"]}))


def _states(located: pd.DataFrame, measure: Layer, model: SpeechModel, device: str) -> np.ndarray:
    values = np.full((len(located), model.width, measure.steps), np.nan, np.float32)
    times = np.linspace(located["start"], located["end"], measure.steps, axis=1)
    stretches = measure.stretches(located)
    for (path, channel), rows in located.groupby(["audio", "channel"]).indices.items():
        shared, which = np.unique(stretches[rows], axis=0, return_inverse=True)
        with naming_recording(path):
            # A token beyond the end keeps its stretch there, for the reader to refuse.
            duration = audio_info(path).duration
            end = times[rows].max() if times[rows].max() > duration + END_TOLERANCE_S else duration
            firsts, lasts = shared.clip(0, end).T
            sounds = read_with_margin(path, channel, firsts, lasts, 0, RATE_HZ)
        for number, sound in enumerate(sounds):
            if sound.any():
                states, centres = model.states(sound, device)
                own = rows[which == number]
                frames = np.arange(len(centres))
                place = np.interp(times[own] - shared[number, 0], centres, frames)
                before, share = place.astype(int), place[..., None] % 1
                after = np.minimum(before + 1, frames[-1])
                values[own] = ((1 - share) * states[before] + share * states[after]).mT
    return values
