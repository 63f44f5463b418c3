"""Loading a language model, and cutting a token's window of text into its sub-tokens."""

import re
import threading
import unicodedata
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from semaphone.errors import InputError, require_at_least, require_columns
from semaphone.execution.devices import with_shrinking_batches
from semaphone.execution.pretrained import first_line, identify_model, load_pretrained

DEFAULT_MODEL = "openai-community/gpt2"
PRECISIONS = ("float32", "bfloat16")

# Thai and Lao, Myanmar, Khmer, CJK punctuation and kana, Han, and full-width forms.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff01-\uffef\U00020000-\U0003ffff]"
)
_NEEDLESS_SPACE = re.compile(f"(?:^|(?<={_UNSPACED})) (?={_UNSPACED})")
# Threads share one model, and its tokenizer serves one at a time.
_ONE_THREAD = threading.Lock()


@dataclass(frozen=True)
class LanguageModel:
    """A loaded model with its tokenizer."""

    name: str
    network: Any
    tokenizer: Any


@dataclass(frozen=True, order=True)
class Window:
    """The sub-tokens of a text, of which ``ids[first:stop]`` spell its last word."""

    ids: tuple[int, ...]
    first: int
    stop: int


@dataclass(frozen=True)
class ModelSource:
    """A model by hub name or folder. ``stamp`` changes when its files do."""

    name: str
    stamp: str
    precision: str

    def load(self, device: str, *, predicting: bool = False) -> LanguageModel:
        """Load it, once in a process; with ``predicting``, with its next-word layer."""
        with _ONE_THREAD:
            return _load(self, device, predicting)


def find_model(name: str | Path, precision: str = "float32") -> ModelSource:
    """Identify a model, without loading it unless it has to be downloaded."""
    download = partial(ModelSource(str(name), "", precision).load, "cpu")
    return ModelSource(*identify_model(name, "language model", download), precision)


def unload_model() -> None:
    """Free the memory of the model that this process has loaded."""
    _load.cache_clear()


@lru_cache(maxsize=1)
def _load(source: ModelSource, device: str, predicting: bool) -> LanguageModel:
    read = partial(_read, source, predicting)
    network, tokenizer = load_pretrained(read, f"language model {source.name!r}", "--model")
    network.config.use_cache = False
    with_shrinking_batches(lambda _: network.to(device), 1)  # Explains a device that is too small.
    return LanguageModel(source.name, network.eval(), tokenizer)


def _read(model: ModelSource, predicting: bool, local_files_only: bool) -> tuple[Any, Any]:
    import torch
    import transformers

    name, precision = model.name, getattr(torch, model.precision)
    source = {"local_files_only": local_files_only, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **source)
    _check_kind(name, config, predicting)
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # The same function, fused.
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError("Its tokenizer's files are missing.")
    loader = transformers.AutoModelForCausalLM if predicting else transformers.AutoModel
    network, loading = loader.from_pretrained(
        name, config=config, dtype=precision, output_loading_info=True, **source
    )
    # Weights that a file lacks would be drawn at random. A pooler is never used.
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise OSError(f"Its files lack weights, such as {missing[0]}.")
    _try_out(name, network, tokenizer)
    return network, tokenizer


def _try_out(name: str, network: Any, tokenizer: Any) -> None:
    """Refuse a model that loads but cannot read text, such as one for images or speech."""
    import torch

    try:
        encoded = tokenizer([" a word"], return_offsets_mapping=True, return_tensors="pt")
        if "offset_mapping" not in encoded:
            raise ValueError("Its tokenizer cannot say where in a text a sub-token lies.")
        if tokenizer.vocab_size > network.get_input_embeddings().num_embeddings:
            raise ValueError("Its tokenizer belongs to another model.")
        with torch.inference_mode():
            network(input_ids=encoded["input_ids"], attention_mask=encoded["attention_mask"])
    except Exception as error:
        raise InputError(
            f"The model {name!r} cannot be used on text: {first_line(error)} Choose a causal or "
            f"masked language model, such as {DEFAULT_MODEL}."
        ) from error


def window_texts(tokens: pd.DataFrame, window: int) -> pd.DataFrame:
    """Return for each token the ``window - 1`` words ``before`` it, and the whole ``text``."""
    require_columns(tokens.columns, ["context", "word"], "The token table")
    require_at_least(window, 1, "The window")
    if tokens["word"].isna().any():
        raise InputError("Some tokens have no word. Fill it in or remove the rows.")
    words = tokens["word"].astype("str")
    # A user who has changed a word may not have changed it in both columns.
    written = tokens.get("word_as_written", words).astype("str")
    words = written.where(written.str.lower() == words, words)
    rows = []
    for context, word in zip(tokens["context"].astype("str").fillna(""), words, strict=True):
        before = str(context).split()[::-1][: window - 1][::-1]
        rows.append((_join(before), _join([*before, str(word)])))
    return pd.DataFrame(rows, columns=["before", "text"])


def cut_windows(table: pd.DataFrame, model: LanguageModel) -> list[Window]:
    """Tokenize the rows of :func:`window_texts`."""
    contexts, texts = table["before"].tolist(), table["text"].tolist()
    if not texts:
        return []
    with _ONE_THREAD:
        encoded = model.tokenizer(texts, return_offsets_mapping=True, split_special_tokens=True)
    limit = getattr(model.network.config, "max_position_embeddings", None)
    windows = []
    for row, (ids, spans) in enumerate(
        zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)
    ):
        inside = [place for place, (_, end) in enumerate(spans) if end > len(contexts[row])]
        if not inside or not texts[row][len(contexts[row]) :].strip():
            raise InputError(f"{model.name} finds no word at the end of {texts[row]!r}.")
        if limit and len(ids) > limit - 2:
            raise InputError(f"{texts[row][:60]!r}... is longer than {model.name} can read.")
        windows.append(Window(tuple(ids), inside[0], inside[-1] + 1))
    return windows


def _join(words: list[str]) -> str:
    """Put a space before each word, except in scripts that are written without."""
    text = unicodedata.normalize("NFC", "".join(f" {word}" for word in words))
    return _NEEDLESS_SPACE.sub("", text)


def _check_kind(name: str, config: Any, predicting: bool) -> None:
    from transformers.models.auto import modeling_auto

    if config.is_encoder_decoder:
        raise InputError(f"{name} is an encoder-decoder model. Choose a causal or masked one.")
    masked = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if predicting and masked and not getattr(config, "is_decoder", False):
        raise InputError(f"{name} is a masked model, and surprisal needs a causal one like GPT-2.")
