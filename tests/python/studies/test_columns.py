"""Computed columns, on sentences whose words, phones, levels and pitches are known."""

import numpy as np
import pytest
import soundfile

import semaphone as sp

PHONES = {"the": "DH AH0", "cat": "K AE1 T", "saw": "S AO1", "a": "AH0", "rabbit": "R AE1 B IH0 T"}
SENTENCE = ["the", "cat", "saw", "", "a", "rabbit", "", "cat"]


def write_corpus(folder, spell=str, marks=True):
    """Two recordings, 12 dB and an octave apart. 'saw' is 6 dB louder and 3 semitones higher."""
    time = np.arange(4800) / 16000
    for name, (gain, hertz) in {"low": (0.05, 110), "high": (0.2, 220)}.items():
        words, phones, sound = [], [], []
        for place, word in enumerate(SENTENCE):
            own = PHONES.get(word, "").split() or [""]
            own = own if marks else [phone.rstrip("01") for phone in own]
            edges = np.round(np.linspace(0.3 * place, 0.3 * (place + 1), len(own) + 1), 3)
            words.append((edges[0], edges[-1], spell(word) if word else ""))
            phones += zip(edges, edges[1:], own, strict=False)
            louder, higher = (2, 2**0.25) if word == "saw" else (bool(word), 1)
            sound.append(gain * louder * np.sin(2 * np.pi * hertz * higher * time))
        (folder / "ann").mkdir(exist_ok=True)
        soundfile.write(folder / "ann" / f"{name}.wav", np.concatenate(sound), 16000)
        tiers = {"words": words, "phones": phones}
        sp.write_textgrid(folder / "ann" / f"{name}.TextGrid", tiers, 2.4)
    return sp.load_corpus(folder, speaker="folder:1")


def test_words_get_their_neighbours_and_classes_in_any_order(tmp_path):
    corpus = write_corpus(tmp_path)
    expected = {
        "pronunciation": [PHONES[word] for word in SENTENCE if word],
        "stress": ["unstressed", *["primary"] * 2, "unstressed", "primary unstressed", "primary"],
        "word_class": ["function", "content", "content", "function", "content", "content"],
        "previous_word": ["(none)", "the", "cat", "saw", "a", "rabbit"],
        "next_word": ["cat", "saw", "a", "rabbit", "cat", "(none)"],
        "phrase_position": ["initial", "medial", "final", "initial", "final", "alone"],
        "previous_class": ["pause", "vowel", "plosive", "pause", "vowel", "pause"],
    }
    found = sp.add_columns(corpus.tokens.head(6)[::-1], [*expected, "log_frequency"], corpus)[::-1]
    assert found[list(expected)].to_dict("list") == expected
    assert found["log_frequency"][0] == pytest.approx(7.7, abs=0.1)


def test_prominence_is_relative_to_the_recording(tmp_path):
    corpus = write_corpus(tmp_path)
    tokens = corpus.tokens.query("word in ['saw', 'rabbit']")
    found = sp.add_columns(tokens, ["loudness", "mean_pitch"], corpus)
    assert found["loudness"].tolist() == pytest.approx([6, 0] * 2, abs=0.2)
    assert found["mean_pitch"].tolist() == pytest.approx([3, 0] * 2, abs=0.2)


@pytest.mark.parametrize("marks", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_vowel_gets_its_own_stress_from_the_labels_or_the_dictionary(tmp_path, marks):
    corpus = write_corpus(tmp_path, marks=marks)
    phones = corpus.phones.query("word == 'rabbit'").head(5)
    stress = sp.add_columns(phones, "stress", corpus)["stress"].fillna("")
    assert stress.tolist() == ["", "primary", "", "unstressed", ""]


def test_predictability_leaves_the_token_itself_out(tmp_path):
    corpus = write_corpus(tmp_path)
    found = sp.add_columns(corpus.tokens.head(3), "forward_predictability", corpus)
    # 'saw' is a sixth of all words, and follows the one other 'cat' that has a next word.
    assert found["forward_predictability"][2] == pytest.approx(np.log2((6 + 20) / (1 + 20)))


def test_what_a_language_lacks_is_said(tmp_path):
    corpus = write_corpus(tmp_path, spell=lambda word: f"{word}qx", marks=False)
    with pytest.raises(sp.InputError, match="do not look English"):
        sp.add_columns(corpus.tokens, "log_frequency", corpus)
    for name, language, message in (
        ("word_class", "de", "English only"),
        ("stress", "de", "no stress marks"),
        ("log_frequency", "xx", "no word frequencies"),
    ):
        with pytest.raises(sp.InputError, match=f"{name} cannot be computed.*{message}"):
            sp.add_columns(corpus.tokens, name, corpus, language=language)
    with pytest.raises(sp.InputError, match="needs the corpus"):
        sp.add_columns(corpus.tokens, "next_word")
