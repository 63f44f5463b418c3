"""Running a speech model as far as one of its layers."""

import threading
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from semaphone.errors import InputError, require_between
from semaphone.execution.devices import torch_threads, with_shrinking_batches
from semaphone.execution.pretrained import identify_model, load_pretrained
from semaphone.form.segments import RATE_HZ

_KINDS = ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "whisper")
_WHISPER_HOP = 320
_LOADING = threading.Lock()


@dataclass(frozen=True)
class SpeechModel:
    """One ``layer`` of a model's ``layers``, with ``width`` units. ``stamp`` follows its files."""

    name: str
    stamp: str
    layer: int
    layers: int
    width: int

    @property
    def short_name(self) -> str:
        """Its name without the folders of this machine."""
        return Path(self.name).name if Path(self.name).is_absolute() else self.name

    def states(self, sound: np.ndarray, device: str) -> tuple[np.ndarray, np.ndarray]:
        """Return (frames, width) for 16 kHz samples, and the frames' centres in seconds.

        They are what transformers gives as ``hidden_states[layer]``.
        """
        import torch

        with _LOADING:
            network, extractor = _load(self, device)
        hop, span = _framing(network.config)
        sound = np.pad(sound, (0, max(0, span - len(sound))))
        prepared = extractor(sound, sampling_rate=RATE_HZ, return_tensors="pt")
        inputs = prepared[extractor.model_input_names[0]].to(device)

        def run(_: int) -> Any:
            try:
                return network(inputs, output_hidden_states=True).hidden_states[-1]
            except _LayerReached as reached:
                return reached.args[0]

        with torch.inference_mode(), torch_threads():
            states = with_shrinking_batches(run, 1)[0, : -(-len(sound) // hop)].cpu().numpy()
        return states, (hop * np.arange(len(states)) + span / 2) / RATE_HZ


def find_speech_model(name: str | Path, layer: int | None) -> SpeechModel:
    """Identify a model and its layer, by default the middle one, without loading its weights."""
    from transformers import AutoConfig

    place = str(folder) if (folder := Path(name).expanduser()).is_dir() else str(name)
    config = _pretrained(partial(AutoConfig.from_pretrained, place, trust_remote_code=False), place)
    if config.model_type not in _KINDS:
        raise InputError(
            f"{name} is a {config.model_type} model. Choose a speech model of one of these kinds: "
            f"{', '.join(_KINDS)}."
        )
    layers = config.encoder_layers if config.model_type == "whisper" else config.num_hidden_layers
    layer = layers // 2 if layer is None else layer
    require_between(layer, -layers - 1, layers, f"The layer of {name}")
    # Fetching the configuration has made the revision known.
    found = identify_model(place, "speech model", lambda: None)
    return SpeechModel(*found, layer % (layers + 1), layers, config.hidden_size)


class _LayerReached(Exception):
    """Carries a layer's input out of the model, so that the later layers never run."""


def _stop(_: object, arguments: tuple) -> None:
    raise _LayerReached(arguments[0])


def _framing(config: Any) -> tuple[int, int]:
    """Return the samples from frame to frame, and twice those before the first frame's centre."""
    if config.model_type == "whisper":
        return _WHISPER_HOP, 0
    hop, span = 1, 1
    for kernel, stride in zip(config.conv_kernel, config.conv_stride, strict=True):
        hop, span = hop * stride, span + (kernel - 1) * hop
    return hop, span


def _pretrained(read: Any, name: str) -> Any:
    return load_pretrained(read, f"speech model {name!r}", "--speech-model")


@lru_cache(maxsize=1)
def _load(model: SpeechModel, device: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoFeatureExtractor, AutoModel

    source = {"pretrained_model_name_or_path": model.name, "trust_remote_code": False}
    extractor = _pretrained(partial(AutoFeatureExtractor.from_pretrained, **source), model.name)
    read = partial(AutoModel.from_pretrained, dtype=torch.float32, output_loading_info=True)
    network, loading = _pretrained(partial(read, **source), model.name)
    # Weights that a file lacks would be drawn at random. These two parts are never used.
    unused = ("masked_spec_embed", "decoder.")
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(unused)):
        raise InputError(f"The files of {model.name} lack weights, such as {missing[0]}.")
    is_whisper = network.config.model_type == "whisper"
    network = network.encoder if is_whisper else network
    encoder = network if is_whisper else network.encoder
    if model.layer < model.layers:
        del encoder.layers[model.layer + 1 :]
        encoder.layers[model.layer].register_forward_pre_hook(_stop)
    with_shrinking_batches(lambda _: network.to(device), 1)  # Explains a device that is too small.
    return network.eval(), extractor
