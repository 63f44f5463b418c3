"""The usual way to get spectrograms and embeddings, which tests and benchmarks compare with."""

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
