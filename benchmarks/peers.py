"""The usual ways to measure sound and meaning, which tests and benchmarks compare with."""

from functools import cache
from typing import Any

import librosa
import numpy as np
import pandas as pd
import soundfile


def librosa_spectrograms(
    tokens: pd.DataFrame, steps: int = 50, bands: int = 21, *, tuned: bool = True
) -> np.ndarray:
    """A loop that reads each file once. Tuned, it also builds the mel filters only once."""
    result = np.empty((len(tokens), bands, steps), dtype=np.float32)
    filters = librosa.filters.mel(sr=16000, n_fft=160, n_mels=bands)
    starts, ends = tokens["start"].tolist(), tokens["end"].tolist()
    for path, rows in tokens.groupby("audio").indices.items():
        signal, rate = soundfile.read(path, dtype="float32")
        signal = librosa.resample(librosa.to_mono(signal.T), orig_sr=rate, target_sr=16000)
        for row in rows:
            part = signal[round(starts[row] * 16000) : round(ends[row] * 16000)]
            part = librosa.effects.preemphasis(part, coef=0.97)
            hop = (len(part) - 160) // (steps - 1)
            framing = {"n_fft": 160, "hop_length": hop, "center": False}
            if tuned:
                power = filters @ np.abs(librosa.stft(part, **framing)) ** 2
            else:
                power = librosa.feature.melspectrogram(y=part, sr=16000, n_mels=bands, **framing)
            result[row] = librosa.power_to_db(power[:, :steps], top_db=None)
    return result


def load_gpt2() -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    tokenizer.pad_token = tokenizer.eos_token
    return AutoModel.from_pretrained("openai-community/gpt2").eval(), tokenizer


def padded_embeddings(
    tokens: pd.DataFrame, model: Any, tokenizer: Any, window: int = 5, layer: int = -1
) -> np.ndarray:
    """Plain transformers, in right-padded batches of 64."""
    import torch

    texts = [
        " " + " ".join([*context.split(), word][-window:])
        for context, word in zip(tokens["context"], tokens["word"], strict=True)
    ]
    words = tokenizer([" " + word for word in tokens["word"]], add_special_tokens=False)
    result = []
    for first in range(0, len(texts), 64):
        inputs = tokenizer(texts[first : first + 64], padding=True, return_tensors="pt")
        with torch.inference_mode():
            output = model(**inputs, use_cache=False, output_hidden_states=layer != -1)
        states = output.last_hidden_state if layer == -1 else output.hidden_states[layer]
        for row, length in enumerate(inputs["attention_mask"].sum(dim=1).tolist()):
            pieces = len(words["input_ids"][first + row])
            result.append(states[row, length - pieces : length].mean(dim=0).numpy())
    return np.array(result)


def praat_intensity(tokens: pd.DataFrame, steps: int = 21, step_s: float = 0.008) -> np.ndarray:
    """A loop that reads each file once, and has Praat analyse only the tokens."""
    import parselmouth

    result = np.empty((len(tokens), 1, steps))
    starts, ends = tokens["start"].tolist(), tokens["end"].tolist()
    for path, rows in tokens.groupby("audio").indices.items():
        sound = parselmouth.Sound(path)
        for row in rows:
            part = sound.extract_part(starts[row] - 0.04, ends[row] + 0.04, preserve_times=True)
            contour = part.to_intensity(100, step_s)
            times = np.linspace(starts[row], ends[row], steps)
            result[row] = np.interp(times, contour.xs(), contour.values[0])
    return result


def praat_moments(tokens: pd.DataFrame, tapers: np.ndarray, steps: int = 11) -> np.ndarray:
    """Praat's four moments of the mean power spectrum under each row of ``tapers``."""
    import parselmouth

    result, width = np.empty((len(tokens), 4, steps)), tapers.shape[1]
    starts, ends = tokens["start"].tolist(), tokens["end"].tolist()
    for path, rows in tokens.groupby("audio").indices.items():
        signal, rate = soundfile.read(path)
        for row in rows:
            part = signal[round(starts[row] * rate) : round(ends[row] * rate)]
            for step, first in enumerate(np.linspace(0, len(part) - width, steps).round()):
                frame = part[int(first) : int(first) + width]
                tapered = tapers * (frame - frame.mean())
                spectra = [parselmouth.Sound(x, rate).to_spectrum(False) for x in tapered]
                whole = spectra[0]
                if len(spectra) > 1:
                    power = sum(np.square(one.values).sum(axis=0) for one in spectra)
                    whole.values[:] = np.sqrt(power), 0 * power
                shape = whole.get_standard_deviation(), whole.get_skewness(), whole.get_kurtosis()
                result[row, :, step] = whole.get_centre_of_gravity(), *shape
    return result


def plain_states(
    tokens: pd.DataFrame, stretches: np.ndarray, name: str, layer: int, steps: int = 10
) -> np.ndarray:
    """Plain transformers, with a call for each token's stretch of its recording."""
    import torch

    model, extractor = _speech_model(name)
    is_whisper, result = model.config.model_type == "whisper", []
    for token, (first, last) in zip(tokens.itertuples(), stretches, strict=True):
        sound = soundfile.read(token.audio, start=round(first * 16000), stop=round(last * 16000))[0]
        inputs = extractor(sound, sampling_rate=16000, return_tensors="pt")
        with torch.inference_mode():
            output = (model.encoder if is_whisper else model)(**inputs, output_hidden_states=True)
        states = output.hidden_states[layer][0].numpy()
        centres = first + 0.02 * np.arange(len(states)) + (0 if is_whisper else 0.0125)
        times = np.linspace(token.start, token.end, steps)
        result.append([np.interp(times, centres, unit) for unit in states.T])
    return np.array(result)


@cache
def _speech_model(name: str) -> tuple[Any, Any]:
    from transformers import AutoFeatureExtractor, AutoModel

    return AutoModel.from_pretrained(name).eval(), AutoFeatureExtractor.from_pretrained(name)
