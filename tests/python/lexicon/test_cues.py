import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

import semaphone as sp
from semaphone.form.cues import cue_matrix, unseen_cues


@given(st.lists(st.text("abc", min_size=2, max_size=7), min_size=1), st.integers(1, 4))
def test_cues_agree_with_scikit_learn(words, n):
    C, cues = cue_matrix(words, n)
    peer = CountVectorizer(analyzer="char", ngram_range=(n, n), binary=True)
    expected = peer.fit_transform([f"#{word}#" for word in words]).toarray()
    assert sorted(cues) == list(peer.get_feature_names_out())
    np.testing.assert_array_equal(C.toarray()[:, np.argsort(cues)], expected)


def test_phones_of_several_characters_stay_apart():
    _, cues = cue_matrix([["A", "BC"], ["AB", "C"]], n=2)
    assert cues == ["# A", "A BC", "BC #", "# AB", "AB C", "C #"]


def test_the_disc_vowel_is_not_a_word_edge():
    C, _ = cue_matrix(["b#n", "b", "n"], n=2)
    assert (C @ C.T).toarray()[0].tolist() == [4, 1, 1]


def test_a_word_shorter_than_a_cue_is_one_cue():
    assert cue_matrix(["a"], n=5)[1] == ["#a#"]


def test_accents_match_however_they_are_encoded():
    assert cue_matrix(["tr\u00e8s"])[1] == cue_matrix(["tre\u0300s"])[1]


def test_held_out_words_align_by_name_and_unseen_cues_are_counted():
    _, cues = cue_matrix(["dog", "cat"])
    with pytest.warns(sp.SemaphoneWarning, match="2 cues"):
        C, same = cue_matrix(["cat", "cab"], cues=cues)
    assert same == cues
    assert C.toarray().tolist() == [[0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 0, 0]]
    assert unseen_cues(["cat", "cab"], cues).tolist() == [0, 2]


@pytest.mark.parametrize("words", ["cat", ["cat", ""], ["cat", np.nan], [["K", ""]], [[1]]])
def test_what_is_not_a_list_of_words_is_refused(words):
    with pytest.raises(sp.InputError):
        cue_matrix(words)


def test_published_cue_counts(shared):
    words = pd.read_csv(shared / "data/ldl/mini_lexicon.csv")
    real, pseudo = (cue_matrix(part.DISC)[1] for _, part in words.groupby("pseudoword"))
    assert (len(real), len(pseudo)) == (461, 31)
    assert set(real) & set(pseudo) == {"#kl", "#pl", "lIt"}
