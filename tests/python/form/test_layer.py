"""A speech model's layer, with tiny models of random weights."""

import numpy as np
import pytest
import soundfile
from peers import plain_states

import semaphone as sp
from semaphone.form.layer import Layer


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wav2vec2", "hubert", "wavlm", "whisper"])
def test_equals_a_plain_call_of_transformers(tokens, save_model, tmp_path, kind):
    folder, some = save_model(kind, tmp_path), tokens.iloc[[2, 0, 1]]
    for given, layer in ((None, 2), (0, 0), (-1, 4)):
        form = sp.measure(some, "layer", speech_model=folder, speech_layer=given, device="cpu")
        expected = plain_states(some, Layer().stretches(some), folder, layer)
        np.testing.assert_allclose(form.values, expected, atol=1e-4)
    assert (form.kind, form.shape) == ("embedding", (3, 16, 10))
    assert str(tmp_path) not in form.description


@pytest.mark.slow
def test_a_token_is_heard_in_context_and_the_same_among_any_others(tokens, wav2vec2, tmp_path):
    def states(table):
        return sp.measure(table, "layer", speech_model=wav2vec2).values

    first = tokens.head(1)
    np.testing.assert_array_equal(states(first), states(tokens.head(4))[:1])
    samples, rate = soundfile.read(first.audio[0])
    samples[round((first.end[0] + 0.1) * rate) :] = 0
    soundfile.write(tmp_path / "cut.wav", samples, rate)
    assert not np.allclose(states(first), states(first.assign(audio=tmp_path / "cut.wav")))


@pytest.mark.slow
def test_mistakes_are_explained(tokens, wav2vec2, tmp_path):
    import transformers

    transformers.GPT2Config().save_pretrained(tmp_path)
    first = tokens.head(1)
    for table, options, message in [
        (first, {"speech_model": str(tmp_path)}, "Choose a speech model"),
        (first, {"speech_layer": 5}, "between -5 and 4"),
        (first.assign(end=40.0), {}, "at most 30 s"),
        (first.assign(end=20.0), {}, "has no stretch"),
    ]:
        with pytest.raises(sp.InputError, match=message):
            sp.measure(table, "layer", **{"speech_model": wav2vec2} | options)
