"""What a language model makes of each token: its embedding and its surprisal."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.meaning.language_model import (
    DEFAULT_MODEL,
    LanguageModel,
    Window,
    cut_windows,
    load_model,
)
from semaphone.meaning.packing import Batch, equal_length_batches, packed_batches
from semaphone.runtime.devices import choose_device
from semaphone.runtime.errors import InputError
from semaphone.runtime.executor import count_jobs
from semaphone.runtime.progress import step

# Model types whose results are tested to be the same when windows are packed.
PACKABLE = ("gpt2", "gpt_neox", "llama", "qwen2")
_BATCH_TOKENS = {"cpu": 1024}
_ACCELERATOR_BATCH_TOKENS = 16384


def contextual_embeddings(
    tokens: pd.DataFrame,
    *,
    model: str | Path = DEFAULT_MODEL,
    window: int = 5,
    layer: int = -1,
    device: str | None = None,
    jobs: int | None = None,
) -> np.ndarray:
    """Return each token's embedding in its context, as (tokens, dimensions) in float32.

    The model reads the word and the words before it, and its hidden states are averaged over
    the word's sub-tokens.

    Args:
        tokens: Needs the columns ``context`` and ``word``.
        model: A causal or masked model, by Hugging Face name or folder.
        window: The number of words that the model reads, the word itself included.
        layer: 0 is the input layer, and -1 the last.
        device: A torch device; by default the best available.
        jobs: The cores to use; by default all.

    >>> said = pd.DataFrame({"context": ["we had to", "he lost"], "word": ["wait", "weight"]})
    >>> sp.contextual_embeddings(said).shape
    (2, 768)
    """
    loaded = load_model(model, choose_device(device))
    config = loaded.network.config
    depth = config.num_hidden_layers
    if not -depth - 1 <= layer <= depth:
        raise InputError(f"{model} has layers 0 to {depth}, and no layer {layer}.")
    last = layer in (-1, depth)

    def embed(batch: Batch, inputs: dict[str, Any]) -> np.ndarray:
        output = loaded.network(**inputs, output_hidden_states=not last)
        states = output.last_hidden_state if last else output.hidden_states[layer]
        chosen = states.flatten(0, 1)[np.concatenate(batch.places)].cpu().numpy()
        counts = np.array([len(places) for places in batch.places])
        return np.add.reduceat(chosen, np.cumsum(counts) - counts) / counts[:, None]

    batches = packed_batches if config.model_type in PACKABLE else equal_length_batches
    windows = cut_windows(tokens, loaded, window)
    return _run(loaded, windows, batches, embed, config.hidden_size, "Embeddings", jobs)


def word_surprisal(
    tokens: pd.DataFrame,
    *,
    model: str | Path = DEFAULT_MODEL,
    window: int = 11,
    device: str | None = None,
    jobs: int | None = None,
) -> np.ndarray:
    """Return how unexpected each word is after its context, in bits, under a causal model.

    The text begins with the model's start token, so that an utterance's first word has a value
    too. The options are those of :func:`contextual_embeddings`.

    >>> said = pd.DataFrame({"context": ["I can hardly"] * 2, "word": ["wait", "weight"]})
    >>> expected, unexpected = sp.word_surprisal(said)
    >>> bool(expected < unexpected)
    True
    """
    loaded = load_model(model, choose_device(device), predicting=True)
    start = loaded.tokenizer.bos_token_id
    start = loaded.tokenizer.eos_token_id if start is None else start
    if start is None:
        start = loaded.tokenizer.cls_token_id
    can_skip = "logits_to_keep" in inspect.signature(loaded.network.forward).parameters

    def from_start(text: Window) -> Window:
        added = () if text.ids[0] == start else (start,)
        ids = added + text.ids[: text.stop]
        return Window(ids, text.first + len(added), len(ids))

    def score(batch: Batch, inputs: dict[str, Any]) -> np.ndarray:
        counts = np.array([text.stop - text.first for text in batch.windows])
        most = int(counts.max())
        skip = {"logits_to_keep": most + 1} if can_skip else {}
        logits = loaded.network(**inputs, **skip).logits[:, -most - 1 : -1]
        chances = logits.log_softmax(-1).gather(-1, inputs["input_ids"][:, -most:, None])
        in_word = np.arange(most, 0, -1) <= counts[:, None]
        return -(chances[..., 0].cpu().numpy() * in_word).sum(axis=1, keepdims=True) / np.log(2)

    windows = [from_start(text) for text in cut_windows(tokens, loaded, window)]
    return _run(loaded, windows, equal_length_batches, score, 1, "Surprisal", jobs)[:, 0]


def _run(
    model: LanguageModel,
    windows: list[Window],
    batches: Callable[[list[Window], int], Iterable[Batch]],
    compute: Callable[[Batch, dict[str, Any]], np.ndarray],
    width: int,
    label: str,
    jobs: int | None,
) -> np.ndarray:
    """Return a row of ``compute`` for each window, computing equal windows once."""
    import torch

    row_of = {window: row for row, window in enumerate(dict.fromkeys(windows))}
    result = np.empty((len(row_of), width), dtype=np.float32)
    device = model.network.device
    model.network.config.use_cache = False
    batch_tokens = _BATCH_TOKENS.get(device.type, _ACCELERATOR_BATCH_TOKENS)
    with step(label, len(row_of)) as advance, torch.inference_mode(), _threads(jobs):
        for batch in batches(list(row_of), batch_tokens):
            inputs = {name: torch.from_numpy(x).to(device) for name, x in batch.inputs.items()}
            result[[row_of[window] for window in batch.windows]] = compute(batch, inputs)
            advance(len(batch.windows))
    return result if len(row_of) == len(windows) else result[[row_of[text] for text in windows]]


@contextmanager
def _threads(jobs: int | None) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(min(before, count_jobs(jobs)))
    try:
        yield
    finally:
        torch.set_num_threads(before)
