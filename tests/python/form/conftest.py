"""Tiny speech models with random weights."""

import pytest

SIZES = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}
CONVOLVED = SIZES | {"intermediate_size": 16, "conv_dim": (8,) * 7}


def save_model(kind, folder):
    import torch
    import transformers

    torch.manual_seed(0)
    if kind == "whisper":
        parts = {"layers": 4, "attention_heads": 2, "ffn_dim": 16}
        sizes = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in parts.items()}
        config = transformers.WhisperConfig(d_model=16, **sizes)
        extractor = transformers.WhisperFeatureExtractor()
    else:
        large = {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}
        config = transformers.AutoConfig.for_model(
            kind, **CONVOLVED, **(large if kind == "hubert" else {})
        )
        extractor = transformers.Wav2Vec2FeatureExtractor()
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    extractor.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session", name="save_model")
def saving_models():
    return save_model


@pytest.fixture(scope="session")
def wav2vec2(tmp_path_factory):
    return save_model("wav2vec2", tmp_path_factory.mktemp("model"))
