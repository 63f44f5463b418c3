"""Which words count as homophones, in dictionaries as they are published and saved."""

import pandas as pd
import pytest

import semaphone as sp
from semaphone.corpus.conditions import IN, Condition
from semaphone.phonology.phones import bare_phones


@pytest.fixture
def pairs(tmp_path):
    def find(text, name="own.dict"):
        (tmp_path / name).write_text(text, "utf-8")
        words = pd.DataFrame({"word": list(sp.load_dictionary(tmp_path / name))})
        found = sp.find_homophones(words, dictionary=tmp_path / name, min_tokens=1)
        return list(found["word_a"] + "/" + found["word_b"])

    return find


@pytest.mark.parametrize("chances", [("0.03\t0.2\t1.0\t1.0\t", "0.99\t"), ("1.0\t",) * 2, ("", "")])
def test_a_reduced_variant_that_sorts_first_makes_no_pair(pairs, chances):
    full = {"might": "m aj t", "mite": "m aj t", "night": "n aj t"}
    lines = [f"{w}\t{chances[0]}{x[:-2]}\n{w}\t{chances[1]}{x}\n" for w, x in full.items()]
    assert pairs("".join(lines) + "my\tm aj\nnigh\tn aj\n") == ["might/mite"]


def test_the_likeliest_variant_counts_even_if_shorter(pairs):
    assert pairs("of 0.1 a v\nof 0.9 a\na 0.9 a\n") == ["a/of"]


def test_without_probabilities_the_dictionarys_own_order_counts(pairs):
    text = "a ə\na eɪ\nof ə\nof ə v\nread r i d\nread r e d\nreed r i d\n"
    assert pairs(text) == ["a/of", "read/reed"]


@pytest.mark.parametrize(
    "text",
    [
        ";;; about\nHOUR  AW1 R\nOUR  AW1 R\nOUR(1)  AA1 R\n;SEMI  S EH1 M IY0\nOR  AO1 R",
        "HOUR [HOUR] AW1 R\nOUR [] 0.9 AW1 R\nOR [OR] AO1 R\n",
        "hour;AW1 R\nour;AW1 R\nor;AO1 R\n",
        '"hour","AW1 R"\n"our","AW1 R"\n"or","AO1 R"\n',
        "My words\nn,Pronunciation,Word\n1,AW1 R,hour\n2,AW1 R,our\n3,AO1 R,or\n4,,err\n5,,ore\n",
        "word\tphones\tclass\nhour\tAW1 R\tN\nour\tAW1 R\tD\nor\tAO1 R\tC\n",
    ],
)
def test_every_layout_gives_the_same_pair(pairs, text):
    assert pairs(text) == ["hour/our"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hour\t12\nour\t12\n", "holds no pronunciations"),
        ("hour\nour\n", "holds no pronunciations"),
        ("hour,N,AW1 R\nour,D,AW1 R\n", "names the columns 'word' and 'phones'"),
    ],
)
def test_what_is_no_dictionary_is_refused(pairs, text, cause):
    with pytest.raises(sp.InputError, match=cause):
        pairs(text)


def test_a_dictionary_in_another_encoding(tmp_path):
    (tmp_path / "ru.dict").write_bytes("луг l u k\n".encode("koi8-r"))
    assert list(sp.load_dictionary(tmp_path / "ru.dict", encoding="koi8-r")) == ["луг"]


def test_tones_tell_words_apart(pairs):
    text = "猫 m ao1\n毛 m ao2\n矛 m ao2\n帽 m ao4\n拍 p ai1\n牌 p ai2\n"
    assert pairs(text) == ["毛/矛"]
    assert sp.bare_phone("ai1") == "ai1"
    assert Condition("phone", IN, ("ao",)).labels_for("ao", ["ao1", "ao2", "ao3"]) == []
    assert bare_phones(["ao1", "ah0", "t"]) == {"ao1": "ao", "ah0": "ah", "t": "t"}
