"""Pitch by Boersma's autocorrelation method, for whole recordings and as contours of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import scipy.fft
import soxr

from semaphone.errors import InputError, require_at_least
from semaphone.execution.stages import run_rows
from semaphone.form.form import TRACKS, Form, identify
from semaphone.form.form_array import as_array
from semaphone.form.measure_base import Measure
from semaphone.form.segments import RATE_HZ, locate_segments, map_segments

# Harmonics below 2 kHz suffice. The autocorrelation is interpolated to finer lags.
_ANALYSIS_HZ = 4000
_LAGS_PER_SAMPLE = 3
_PERIODS_PER_WINDOW = 3
_CANDIDATES = 4
_FRAMES_AT_ONCE = 2048
_REFERENCE_HZ = 100.0
_LEAST_VOICED_SHARE, _LEAST_TOKENS_FOR_RANGE = 0.1, 5
_WIDE_RANGE_HZ = (75.0, 600.0)
# Praat's standard settings.
_VOICING, _SILENCE = 0.45, 0.03
_OCTAVE_COST, _JUMP_COST, _SWITCH_COST = 0.01, 0.35, 0.14


def pitch_track(
    samples: np.ndarray,
    rate: int,
    *,
    step_ms: float = 10,
    floor_hz: float = 75,
    ceiling_hz: float = 600,
) -> np.ndarray:
    """Return the pitch in hertz at 0, ``step_ms``, 2 ``step_ms``, ...; NaN where unvoiced.

    >>> tone = np.sin(2 * np.pi * 220 * np.arange(8000) / 16000)
    >>> round(float(np.nanmedian(sp.pitch_track(tone, 16000))))
    220
    """
    width = _window_samples(floor_hz, ceiling_hz)
    signal = soxr.resample(np.asarray(samples, dtype=np.float32), rate, _ANALYSIS_HZ)
    onsets = np.arange(0, len(signal), step_ms * _ANALYSIS_HZ / 1000).astype(int)
    pitch = _track([np.pad(signal, width)], onsets[None] + width // 2, floor_hz, ceiling_hz)
    return pitch[0]


def pitch_contours(
    tokens: pd.DataFrame,
    *,
    steps: int = 50,
    pitch_range: Sequence[float] | None = None,
    reference: pd.DataFrame | None = None,
    jobs: int | None = None,
) -> np.ndarray:
    """Return each token's pitch in semitones above 100 Hz, as (tokens, 1, steps).

    The steps spread evenly from a token's start to its end. Unvoiced stretches are bridged by a
    straight line, and held level at the edges. A token that is voiced at under a tenth of its
    steps is all NaN; leave such tokens out before a test or a model.

    Without a ``pitch_range`` in hertz, a first pass from 75 to 600 Hz finds each speaker's
    quartiles. Speakers with five voiced tokens are then tracked again from 0.75 times the lower
    to 1.5 times the upper, which removes most octave errors. The first pass reads the tokens of
    ``reference``, if that table is given, so that a contour does not depend on the other tokens.

    >>> sp.pitch_contours(tokens.head(3)).shape
    (3, 1, 50)
    """
    measure = Pitch(steps, pitch_range)
    if measure.too_short(tokens).any():
        raise InputError("Some tokens do not end after they start. Leave them out.")
    form = measure(tokens, reference=reference, jobs=jobs)
    return as_array(replace(form, values=_bridged(form.values), ids=identify(tokens)))


@dataclass(frozen=True)
class Pitch(Measure):
    """Pitch in semitones above 100 Hz, missing where the voice is silent.

    Attributes:
        steps: Steps of normalized time.
        pitch_range: The lowest and highest pitch in hertz; by default each speaker's own.
    """

    steps: int = 50
    pitch_range: Sequence[float] | None = None
    reference_tokens: ClassVar[int] = 30

    def __post_init__(self) -> None:
        require_at_least(self.steps, 2, "The number of steps")
        if self.pitch_range is not None and np.shape(self.pitch_range) != (2,):
            raise InputError(
                f"The pitch range must be two numbers of hertz, not {self.pitch_range!r}."
            )

    def __call__(
        self,
        tokens: pd.DataFrame,
        *,
        reference: pd.DataFrame | None = None,
        jobs: int | None = None,
        device: str | None = None,
    ) -> Form:
        """Return the contours, with each token's ``floor_hz`` and ``ceiling_hz`` as details."""
        floor_hz, ceiling_hz = _WIDE_RANGE_HZ if self.pitch_range is None else self.pitch_range
        limits = np.tile([floor_hz, ceiling_hz], (len(tokens), 1)).astype(float)
        if self.pitch_range is not None or "speaker" not in tokens or tokens.empty:
            values = _contours(tokens, self.steps, floor_hz, ceiling_hz, jobs)
            within = f"from {floor_hz:g} to {ceiling_hz:g} Hz"
        else:
            reference = tokens if reference is None else reference
            label = "Speakers' pitch ranges"
            wide = _bridged(_contours(reference, self.steps, *_WIDE_RANGE_HZ, jobs, label))
            ranges = {name: _range_of(wide[rows]) for name, rows in _speakers(reference).items()}
            for name, rows in _speakers(tokens).items():
                limits[rows] = ranges.get(name, _WIDE_RANGE_HZ)
            located = locate_segments(tokens).assign(floor_hz=limits[:, 0], ceiling_hz=limits[:, 1])
            track = partial(_contours_of_one_range, steps=self.steps)
            values = run_rows(
                track, located, _by_range, label="Pitch", file_column="audio", jobs=jobs
            )
            within = "within each speaker's own range"
        details = pd.DataFrame(limits, columns=["floor_hz", "ceiling_hz"])
        details["fault"] = np.where(np.isnan(values).all(axis=(1, 2)), "unvoiced", "")
        description = (
            f"Pitch was tracked by autocorrelation (Boersma, 1993) {within}, at {self.steps} equal "
            "steps through each token, in semitones above 100 Hz. Unvoiced steps are missing."
        )
        channels = pd.DataFrame({"label": ["pitch"], "unit": "semitones"})
        return Form(
            values, TRACKS, channels, name="pitch", description=description, details=details
        )


def _speakers(tokens: pd.DataFrame) -> dict[object, np.ndarray]:
    return dict(tokens.groupby("speaker", observed=True, dropna=False).indices)


def _range_of(contours: np.ndarray) -> tuple[float, float]:
    if np.isfinite(contours[:, 0, 0]).sum() < _LEAST_TOKENS_FOR_RANGE:
        return _WIDE_RANGE_HZ
    lower, upper = _REFERENCE_HZ * 2 ** (np.nanquantile(contours, [0.25, 0.75]) / 12)
    return round(0.75 * float(lower), 1), round(1.5 * float(upper), 1)


def _by_range(located: pd.DataFrame) -> list[np.ndarray]:
    return list(located.groupby(["floor_hz", "ceiling_hz"]).indices.values())


def _contours_of_one_range(located: pd.DataFrame, steps: int) -> np.ndarray:
    floor_hz, ceiling_hz = located[["floor_hz", "ceiling_hz"]].iloc[0].tolist()
    return _contours(located, steps, floor_hz, ceiling_hz, jobs=None)


def _contours(
    tokens: pd.DataFrame,
    steps: int,
    floor_hz: float,
    ceiling_hz: float,
    jobs: int | None,
    label: str = "Pitch",
) -> np.ndarray:
    transform = partial(_semitones, steps=steps, floor_hz=floor_hz, ceiling_hz=ceiling_hz)
    margin_s = _window_samples(floor_hz, ceiling_hz) / 2 / _ANALYSIS_HZ
    return map_segments(transform, tokens, (1, steps), label=label, jobs=jobs, margin_s=margin_s)


def _semitones(
    segments: list[np.ndarray], steps: int, floor_hz: float, ceiling_hz: float
) -> np.ndarray:
    signals = [soxr.resample(segment, RATE_HZ, _ANALYSIS_HZ, "MQ") for segment in segments]
    room = np.array([len(signal) for signal in signals]) - _window_samples(floor_hz, ceiling_hz)
    onsets = (room[:, None] * np.linspace(0, 1, steps)).astype(int)
    semitones = 12 * np.log2(_track(signals, onsets, floor_hz, ceiling_hz) / _REFERENCE_HZ)
    semitones[np.isfinite(semitones).mean(axis=1) < _LEAST_VOICED_SHARE] = np.nan
    return semitones[:, None]


def _window_samples(floor_hz: float, ceiling_hz: float) -> int:
    if not 20 <= floor_hz < ceiling_hz <= 1200:
        raise InputError(
            f"The pitch range {floor_hz:g} to {ceiling_hz:g} Hz must rise, within 20 to 1,200 Hz."
        )
    return 2 * round(_PERIODS_PER_WINDOW * _ANALYSIS_HZ / floor_hz / 2)


def _bridged(contours: np.ndarray) -> np.ndarray:
    """Join voiced steps by straight lines, and hold the first and last level."""
    joined = pd.DataFrame(contours[:, 0].T).interpolate(limit_direction="both")
    return joined.to_numpy(contours.dtype, copy=True).T[:, None]


def _track(
    signals: list[np.ndarray], onsets: np.ndarray, floor_hz: float, ceiling_hz: float
) -> np.ndarray:
    """Return (signals, frames) of hertz, for windows that begin at ``onsets`` (signals, frames)."""
    if not onsets.size:
        return np.empty(onsets.shape)
    lengths = np.array([len(signal) for signal in signals])
    width = _window_samples(floor_hz, ceiling_hz)
    windows = np.lib.stride_tricks.sliding_window_view(np.concatenate(signals), width)
    rows = (onsets + (np.cumsum(lengths) - lengths)[:, None]).ravel()
    parts = [
        _candidates(windows[rows[first : first + _FRAMES_AT_ONCE]], floor_hz, ceiling_hz)
        for first in range(0, len(rows), _FRAMES_AT_ONCE)
    ]
    hertz, strength, peak = (
        np.concatenate(part).reshape(*onsets.shape, -1) for part in zip(*parts, strict=True)
    )
    loudness = peak / np.maximum(peak.max(axis=1, keepdims=True), 1e-12)
    unvoiced = _VOICING + np.maximum(0, 2 - loudness * (1 + _VOICING) / _SILENCE)
    step_s = np.maximum(np.ptp(onsets, axis=1), 1) / max(onsets.shape[1] - 1, 1) / _ANALYSIS_HZ
    hertz = np.concatenate([np.full_like(unvoiced, np.nan), hertz], axis=2)
    path = _best_path(np.log2(hertz), np.concatenate([unvoiced, strength], axis=2), step_s)
    return np.take_along_axis(hertz, path[..., None], axis=2)[..., 0]


def _candidates(
    frames: np.ndarray, floor_hz: float, ceiling_hz: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each frame's strongest pitch candidates, their strengths, and its peak amplitude."""
    lag_rate = _ANALYSIS_HZ * _LAGS_PER_SAMPLE
    shortest, longest = int(lag_rate / ceiling_hz), int(lag_rate / floor_hz) + 1
    window = np.hanning(frames.shape[1] + 2)[1:-1].astype(np.float32)
    frames = (frames - frames.mean(axis=1, keepdims=True)) * window
    both = np.vstack([frames, window])
    size = scipy.fft.next_fast_len(len(window) + longest // _LAGS_PER_SAMPLE + 2, real=True)
    power = np.square(np.abs(scipy.fft.rfft(both, size)))
    angles = np.outer(np.arange(power.shape[1]), np.arange(shortest - 1, longest + 2))
    cosines = np.cos(2 * np.pi * angles / (size * _LAGS_PER_SAMPLE)).astype(np.float32)
    power[:, 0] /= 2
    correlation = power @ cosines / np.maximum(power.sum(axis=1, keepdims=True), 1e-20)
    correlation = correlation[:-1] / correlation[-1]

    left, middle, right = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    frame, lag = np.nonzero((middle > left) & (middle >= right) & (middle > _VOICING / 2))
    left, middle, right = left[frame, lag], middle[frame, lag], right[frame, lag]
    shift = (right - left) / np.maximum(2 * (2 * middle - left - right), 1e-12)
    height = middle + (right - left) * shift / 4
    found_hz = lag_rate / (shortest + lag + shift)
    found = np.minimum(height, 1 / height) - _OCTAVE_COST * np.log2(ceiling_hz / found_hz)

    order = np.argsort(4.0 * frame - found)
    rank = np.arange(len(order)) - np.searchsorted(frame, frame)
    kept, rank = order[rank < _CANDIDATES], rank[rank < _CANDIDATES]
    hertz = np.full((len(frames), _CANDIDATES), floor_hz, dtype=np.float32)
    strength = np.full_like(hertz, -np.inf)
    hertz[frame[kept], rank], strength[frame[kept], rank] = found_hz[kept], found[kept]
    return hertz, strength, np.abs(frames).max(axis=1)


def _best_path(octaves: np.ndarray, strength: np.ndarray, step_s: np.ndarray) -> np.ndarray:
    """Return the best candidate per frame by Viterbi search. Candidate 0 is 'unvoiced'."""
    cost = _JUMP_COST * np.abs(octaves[:, 1:, :, None] - octaves[:, :-1, None, :])
    cost[..., 0, :] = cost[..., :, 0] = _SWITCH_COST
    cost[..., 0, 0] = 0
    gain = strength[:, 1:, :, None] - cost * (0.01 / step_s)[:, None, None, None]
    gain = np.ascontiguousarray(gain.transpose(1, 3, 2, 0))  # frame, from, to, signal
    score = strength[:, 0].T.astype(float)
    for options in gain:
        options += score[:, None]
        score = options.max(axis=0)
    came_from = gain.argmax(axis=1)
    path, signals = [score.argmax(axis=0)], np.arange(len(strength))
    for choices in came_from[::-1]:
        path.append(choices[path[-1], signals])
    return np.array(path[::-1]).T
