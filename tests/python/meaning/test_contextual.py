import hypothesis.strategies as st
import numpy as np
import pandas as pd
import pytest
import tokenizers
import torch
import transformers
from hypothesis import given
from peers import load_gpt2, padded_embeddings

import semaphone as sp
from semaphone.execution.cache import stage_cache
from semaphone.execution.devices import choose_device
from semaphone.meaning.contextual import PACKABLE
from semaphone.meaning.language_model import DEFAULT_MODEL, PRECISIONS, Window, find_model
from semaphone.meaning.packing import packed_batches

SAID = pd.DataFrame(
    [
        ("", "wait"),
        ("they told us that we had to", "wait"),
        ("they told us that we had to", "weigh"),
        ("they told us that we had to", "wait"),
        ("we had", "to"),
        ("On the steps of the", "capitol"),
        ("“Well,” she said, naïvely,", "élan"),
        ("antidisestablishmentarianism " * 4, "it's"),
        ("null", "nan"),
        *[(f"number {n} of the {n * 7}", "eight") for n in range(40)],
    ],
    columns=["context", "word"],
)


@pytest.fixture(scope="module")
def gpt2():
    return load_gpt2()


@pytest.mark.slow
@pytest.mark.parametrize(("window", "layer"), [(5, -1), (1, -1), (3, 6), (8, 0)])
def test_equals_plain_transformers(gpt2, window, layer):
    ours = sp.contextual_embeddings(SAID, window=window, layer=layer)
    assert ours.dtype == np.float32
    np.testing.assert_allclose(
        ours, padded_embeddings(SAID, *gpt2, window, layer), atol=1e-3, rtol=1e-4
    )


def test_a_missing_context_is_an_empty_one_and_no_tokens_are_fine():
    missing = sp.contextual_embeddings(pd.DataFrame({"context": [None], "word": "wait"}))
    np.testing.assert_allclose(missing, sp.contextual_embeddings(SAID.head(1)), atol=1e-4)
    assert sp.contextual_embeddings(SAID.head(0)).shape == (0, 768)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(sp.InputError, match="layers 0 to 12"):
        sp.contextual_embeddings(SAID, layer=13)
    with pytest.raises(sp.InputError, match="no column 'context'"):
        sp.contextual_embeddings(SAID[["word"]])
    with pytest.raises(sp.SetupError, match="--device"):
        sp.contextual_embeddings(SAID, device="abacus")
    with pytest.raises(sp.SetupError, match="--model FOLDER"):
        sp.contextual_embeddings(SAID, model=tmp_path)


def test_text_without_spaces_is_read_without_them(gpt2):
    model, tokenizer = gpt2
    ids = tokenizer("我们昨天去了北京", return_tensors="pt")["input_ids"]
    pieces = len(tokenizer("北京")["input_ids"])
    with torch.inference_mode():
        expected = model(ids).last_hidden_state[0, -pieces:].mean(dim=0)
    said = pd.DataFrame({"context": ["我们 昨天 去 了"], "word": "北京"})
    np.testing.assert_allclose(sp.contextual_embeddings(said)[0], expected, atol=1e-3)


def small_model(folder, model_type, tokenizer, loader=transformers.AutoModel):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 2, "intermediate_size": 32, "initializer_range": 0.5}
    config = transformers.AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **sizes)
    model = loader.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, transformers.AutoTokenizer.from_pretrained(folder)


@pytest.mark.slow
@pytest.mark.parametrize("model_type", [*PACKABLE, "bloom"])
def test_other_causal_models_equal_plain_transformers(tmp_path, gpt2, model_type):
    model, tokenizer = small_model(tmp_path, model_type, gpt2[1])
    tokenizer.padding_side = "right"
    np.testing.assert_allclose(
        sp.contextual_embeddings(SAID, model=tmp_path),
        padded_embeddings(SAID, model, tokenizer),
        atol=1e-3,
    )


def test_a_masked_model_reads_the_window_between_its_markers(tmp_path):
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "the",
        "cap",
        "##itol",
        "去",
        "北",
        "京",
    ]
    reader = tokenizers.BertWordPieceTokenizer({piece: n for n, piece in enumerate(pieces)})
    tokenizer = transformers.BertTokenizer(vocab=reader.get_vocab())
    model, _ = small_model(tmp_path, "bert", tokenizer)
    with torch.inference_mode():
        states = model(torch.tensor([[2, 5, 6, 7, 3], [2, 8, 9, 10, 3]])).last_hidden_state
    said = pd.DataFrame({"context": ["the", "去"], "word": ["capitol", "北京"]})
    np.testing.assert_allclose(
        sp.contextual_embeddings(said, model=tmp_path), states[:, 2:4].mean(dim=1), atol=1e-4
    )
    with pytest.raises(sp.InputError, match="needs a causal one"):
        sp.word_surprisal(said, model=tmp_path)


def test_a_folder_without_its_tokenizer_is_refused(tmp_path, gpt2):
    model, _ = small_model(tmp_path / "whole", "gpt2", gpt2[1])
    model.save_pretrained(tmp_path / "half")
    with pytest.raises(sp.SetupError, match="could not be loaded"):
        sp.contextual_embeddings(SAID, model=tmp_path / "half")


@pytest.mark.slow
def test_surprisal_equals_the_models_own_loss(tmp_path, gpt2):
    model, tokenizer = small_model(tmp_path, "gpt2", gpt2[1], transformers.AutoModelForCausalLM)
    expected = []
    for context, word in SAID.head(9).itertuples(index=False):
        text = "".join(f" {part}" for part in [*context.split(), word])
        ids = tokenizer(tokenizer.bos_token + text, return_tensors="pt")["input_ids"]
        pieces, labels = len(tokenizer(f" {word}")["input_ids"]), ids.clone()
        labels[:, :-pieces] = -100
        with torch.inference_mode():
            expected.append(model(ids, labels=labels).loss.item() * pieces / np.log(2))
    np.testing.assert_allclose(sp.word_surprisal(SAID.head(9), model=tmp_path), expected, rtol=1e-4)


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=90).map(tuple), unique=True))
def test_each_packed_word_sees_its_own_window_and_nothing_else(texts):
    seen = []
    for batch in packed_batches([Window(ids, len(ids) - 1, len(ids)) for ids in texts], 200):
        ids, positions = batch.inputs["input_ids"], batch.inputs["position_ids"]
        for window, (place,) in zip(batch.windows, batch.places, strict=True):
            row, column = divmod(place, ids.shape[1])
            visible = batch.inputs["attention_mask"][row, 0, column] == 0
            assert tuple(ids[row, visible]) == window.ids
            assert positions[row, visible].tolist() == list(range(len(window.ids)))
            seen.append(window.ids)
    assert sorted(seen) == sorted(texts)


@pytest.mark.slow
def test_running_out_of_memory_shrinks_the_batch():
    expected, sizes = sp.contextual_embeddings(SAID), []

    def small_card(_, arguments, inputs):
        sizes.append(inputs["input_ids"].numel())
        if sizes[-1] > 70:
            raise torch.OutOfMemoryError

    network = find_model(DEFAULT_MODEL).load(choose_device()).network
    with network.register_forward_pre_hook(small_card, with_kwargs=True):
        np.testing.assert_allclose(sp.contextual_embeddings(SAID), expected, atol=1e-3)
    assert sizes[0] > 70


@pytest.mark.slow
def test_reduced_precision_is_near_and_must_be_asked_for():
    exact, rough = (sp.contextual_embeddings(SAID.head(6), precision=name) for name in PRECISIONS)
    assert 1e-4 < np.linalg.norm(rough - exact) / np.linalg.norm(exact) < 0.1
    np.testing.assert_array_equal(sp.contextual_embeddings(SAID.head(6)), exact)


@pytest.mark.slow
def test_a_model_that_was_edited_is_loaded_and_run_again(tmp_path):
    transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL).save_pretrained(tmp_path / "model")
    results = []
    for seed in (0, 1):
        torch.manual_seed(seed)
        config = transformers.GPT2Config(n_embd=4, n_layer=1, n_head=1)
        transformers.GPT2Model(config).save_pretrained(tmp_path / "model")
        with stage_cache(tmp_path / "cache"):
            results.append(sp.contextual_embeddings(SAID, model=tmp_path / "model"))
    assert not np.allclose(*results)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_processors_results():
    on_gpu, on_cpu = (sp.contextual_embeddings(SAID, device=name) for name in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=2e-3, rtol=1e-3)
