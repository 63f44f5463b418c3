"""What a language model reads, which models are refused, and what a study records of one."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import soundfile
import transformers

import semaphone as sp
from semaphone.meaning.language_model import DEFAULT_MODEL, find_model, window_texts
from semaphone.results.folder import results_folder

pytestmark = pytest.mark.slow

SAID = pd.DataFrame({"context": "we had to", "word": ["wait", "weigh", "go"]})
SMALL_GPT2 = {"n_embd": 4, "n_layer": 1, "n_head": 1}


@pytest.fixture
def save(tmp_path):
    def save_model(config):
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "model")
        tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL)
        tokenizer.save_pretrained(tmp_path / "model")
        return tmp_path / "model"

    return save_model


@pytest.mark.parametrize(
    ("labels", "text"),
    [(["In", "“London,”"], " In London"), (["IN", "LONDON"], " in london")],
)
def test_the_word_is_read_as_its_context_is(tmp_path, labels, text):
    soundfile.write(tmp_path / "a.wav", np.zeros(16000), 8000)
    rows = [(at, at + 1, label) for at, label in enumerate(labels)]
    sp.write_textgrid(tmp_path / "a.TextGrid", {"words": rows}, duration=2)
    table = pd.DataFrame(rows, columns=["start", "end", "word"]).assign(audio=tmp_path / "a.wav")
    for source in (tmp_path, table, sp.read_corpus(tmp_path)):
        tokens = sp.read_corpus(source)
        assert tokens["word"].tolist() == ["in", "london"]
        assert window_texts(tokens, 5)["text"][1] == text
    assert window_texts(tokens.assign(word="paris"), 1)["text"][1] == " paris"


def test_a_model_whose_output_is_narrower_than_its_layers(save):
    sizes = {"hidden_size": 16, "word_embed_proj_dim": 8, "ffn_dim": 16, "num_attention_heads": 2}
    folder = save(transformers.OPTConfig(num_hidden_layers=2, **sizes))
    assert sp.contextual_embeddings(SAID, model=folder).shape == (3, 8)
    assert sp.contextual_embeddings(SAID, model=folder, layer=1).shape == (3, 16)


@pytest.mark.parametrize("fault", ["cut short", "lacks a layer", "unknown type", "no object"])
def test_a_damaged_model_gets_a_message(save, fault):
    folder = save(transformers.GPT2Config(**SMALL_GPT2))
    config = json.loads((folder / "config.json").read_text())
    changed = {"lacks a layer": config | {"n_layer": 2}, "no object": [1]}
    changed["unknown type"] = config | {"model_type": "abacus"}
    (folder / "config.json").write_text(json.dumps(changed.get(fault, config)))
    if fault == "cut short":
        (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:99])
    with pytest.raises(sp.SetupError, match="could not be loaded"):
        sp.contextual_embeddings(SAID, model=folder)


@pytest.mark.parametrize("kind", ["images", "another vocabulary"])
def test_a_model_that_cannot_read_text_gets_a_message(save, kind):
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    images = transformers.ViTConfig(intermediate_size=4, **sizes)
    config = images if kind == "images" else transformers.GPT2Config(vocab_size=9, **SMALL_GPT2)
    with pytest.raises(sp.InputError, match="cannot be used on text"):
        sp.contextual_embeddings(SAID, model=save(config))


def test_the_manifest_has_the_models_revision(save, tmp_path):
    def recorded(model):
        with results_folder(tmp_path / "out", "lexicon") as folder:
            find_model(model)
            folder.save(sp.Study("lexicon", {}))
        return sp.read_study(tmp_path / "out").versions["language model"]

    assert re.fullmatch(rf"{DEFAULT_MODEL} \(revision [0-9a-f]{{40}}\)", recorded(DEFAULT_MODEL))
    first = recorded(save(transformers.GPT2Config(**SMALL_GPT2)))
    assert first.startswith("model (checksum ")
    assert recorded(save(transformers.GPT2Config(**SMALL_GPT2))) != first
