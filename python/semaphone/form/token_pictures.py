"""Single tokens as phoneticians look at them: a wide-band spectrogram, with a measure's tracks."""

import numpy as np
import pandas as pd
import scipy.fft

from semaphone.form.measure_base import Measure
from semaphone.form.segments import locate_segments, read_with_margin
from semaphone.io.audio import audio_info

MARGIN_S = 0.05
# Praat's standard window for a spectrogram is a Gaussian with an effective length of 5 ms.
_WINDOW_S, _RANGE_DB = 0.01, 55
_BANDS, _COLUMNS = 100, 200


def token_pictures(
    tokens: pd.DataFrame,
    measure: Measure,
    *,
    reference: pd.DataFrame | None = None,
    device: str | None = None,
) -> dict[str, pd.DataFrame]:
    """Return what it takes to draw some tokens, as two tables whose key is ``picture``.

    ``token_pictures`` has each one's ``length_s``, and its spectrogram up to ``top_hz`` with a
    margin, as the bytes ``image`` in ``bands`` rows. ``token_tracks`` has the ``value`` of each
    ``channel`` at ``time_s`` from the token's start, and the label of its ``axis`` unless that is
    the spectrogram's own.
    """
    if reference is not None and "speaker" in tokens:
        reference = reference[reference["speaker"].isin(tokens["speaker"])]
    traced = measure.trace(tokens, reference=reference, device=device)
    pictures, tracks = [], []
    for number, token in enumerate(locate_segments(tokens).to_dict("records")):
        rate, length_s = audio_info(token["audio"]).sample_rate, token["end"] - token["start"]
        start, end = np.array([[token["start"]], [token["end"]]])
        samples = read_with_margin(token["audio"], token["channel"], start, end, MARGIN_S, rate)[0]
        top_hz = min(measure.picture_hz, rate / 2)
        image = spectrogram_image(samples, rate, top_hz, _BANDS, _COLUMNS).tobytes()
        pictures.append((number, length_s, top_hz, _BANDS, image))
        first, last = (measure.normalized_time(at, length_s) for at in (0, length_s))
        times = (traced.times - first) / (last - first) * length_s
        for label, values in zip(traced.channels["label"], traced.values[number], strict=True):
            points = zip(times, values.tolist(), strict=True)
            tracks += [(number, label, measure.trace_axis, *point) for point in points]
    return {
        "token_pictures": pd.DataFrame(
            pictures, columns=["picture", "length_s", "top_hz", "bands", "image"]
        ),
        "token_tracks": pd.DataFrame(
            tracks, columns=["picture", "channel", "axis", "time_s", "value"]
        ),
    }


def spectrogram_image(
    samples: np.ndarray, rate: int, top_hz: float, bands: int, columns: int
) -> np.ndarray:
    """Return (bands, columns) of bytes, from 0 Hz upwards: 0 is loudest, and 255 is 55 dB less."""
    width = 2 * round(_WINDOW_S * rate / 2)
    emphasized = np.nan_to_num(samples[1:] - np.exp(-2 * np.pi * 50 / rate) * samples[:-1])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(emphasized, width // 2), width)
    frames = windows[((np.arange(columns) + 0.5) * len(emphasized) / columns).astype(int)]
    size = max(width, round(2 * bands * rate / top_hz))
    gaussian = np.exp(-48 * np.linspace(-0.5, 0.5, width) ** 2)
    bins = ((np.arange(bands) + 0.5) * top_hz / bands * size / rate).round().astype(int)
    levels = 20 * np.log10(np.abs(scipy.fft.rfft(frames * gaussian, size))[:, bins].T + 1e-12)
    loudest = max(levels.max(), -100)
    return (255 * np.clip((loudest - levels) / _RANGE_DB, 0, 1)).astype(np.uint8)
