from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

import semaphone as sp

LEXOMES = [
    [stem, ending] for stem in ("walk", "talk", "park", "bark") for ending in ("s", "ed", "ing")
]
FORMS = ["".join(word) for word in LEXOMES]


def exact(forms, **options):
    return sp.fit_lexicon(forms, sp.simulate_meanings(forms, 60, noise=4), **options)


@pytest.fixture(scope="module")
def latin(shared):
    words = pd.read_csv(shared / "data/ldl/latin.csv")
    return words["Word"], words.iloc[:, 2:].to_numpy().tolist()


@pytest.mark.parametrize("ridge", [0, 0.02])
def test_the_published_accuracies_on_latin(latin, ridge):
    forms, lexomes = latin
    lexicon = sp.fit_lexicon(forms, sp.simulate_meanings(lexomes, 256), ldl=sp.LDL(ridge))
    heard, said = sp.evaluate_lexicon(lexicon, algorithm="learn_paths").to_dict("records")
    assert (heard["strict"], heard["same_form"]) == (666 / 672, 1)
    assert said["strict"] >= 0.99


@pytest.mark.filterwarnings("ignore:.*met its cap")
@pytest.mark.slow
def test_held_out_latin_words_are_produced_as_well_as_judiling_does_it(latin):
    (forms, lexomes), shares = latin, []
    for seed in range(4):
        S = sp.simulate_meanings(lexomes, 256, seed=seed)
        test = sp.held_out_split(forms, lexomes=lexomes, seed=seed)
        lexicon = sp.fit_lexicon(forms[~test], S[~test])
        shares.append(sp.evaluate_lexicon(lexicon, forms[test], S[test])["strict"][1])
    assert np.mean(shares) > 0.75
    assert sp.evaluate_lexicon(lexicon, forms[test], S[test], max_weak=0)["strict"][1] < 0.5
    mixed = sp.produce_forms(lexicon, S, forms, keep=0).words
    assert mixed["correct"][test].mean() == shares[-1]
    trained = sp.produce_forms(lexicon, max_weak=0, keep=0).words
    pd.testing.assert_frame_equal(mixed[~test].reset_index(drop=True), trained, check_dtype=False)


def test_build_paths_has_its_published_accuracy_on_latin(latin):
    forms, lexomes = latin
    lexicon = sp.fit_lexicon(forms, sp.simulate_meanings(lexomes, 256), ldl=sp.LDL(0.02))
    said = sp.produce_forms(lexicon, algorithm="build_paths", neighbours=3)
    assert said.words["correct"].mean() >= 0.99
    assert "by build_paths search:" in repr(said)


def test_build_paths_chains_just_the_cues_of_the_nearest_forms():
    lexicon = sp.fit_lexicon(FORMS, sp.simulate_meanings(LEXOMES, 6))
    found = sp.produce_forms(lexicon, algorithm="build_paths", neighbours=3, keep=99).candidates
    C = lexicon.C.toarray()
    for row, c_hat in enumerate(lexicon.ldl.produce(lexicon.S)):
        offered = C[np.argsort(-np.corrcoef(c_hat, C)[0, 1:])[:3]].any(axis=0)
        possible = {form for form, cues in zip(FORMS, C, strict=True) if offered[cues > 0].all()}
        assert set(found.loc[found["row"] == row, "form"]) == possible


@pytest.mark.parametrize("sizes", [(2, 3), (1, 4)])
def test_cues_of_mixed_sizes_all_count_in_comprehension_and_in_synthesis(sizes, tmp_path):
    forms = [*FORMS, "a"]
    sp.fit_lexicon(forms, sp.simulate_meanings([*LEXOMES, "a"], 8), n=sizes).save(tmp_path / "m")
    lexicon = sp.read_lexicon(tmp_path / "m")
    names = lexicon.cues.names
    assert set(names) == {cue for size in sizes for cue in sp.cue_matrix(forms, size)[1]}
    assert not (sp.cue_matrix(forms, sizes, cues=names)[0] != lexicon.C).nnz
    listed = sp.produce_forms(lexicon).candidates
    heard = lexicon.ldl.comprehend(sp.cue_matrix(listed["form"], sizes, cues=names)[0])
    expected = np.corrcoef(heard, lexicon.S[listed["row"]]).diagonal(len(heard))
    np.testing.assert_allclose(listed["correlation"], expected, atol=1e-6)
    assert sp.lexicon_measures(lexicon)["produced_correctly"].all()


@given(st.lists(st.text("ab", min_size=1, max_size=4), min_size=3, max_size=8), st.integers(0, 99))
def test_the_graph_search_finds_what_trying_every_string_finds(forms, seed):
    lexicon = sp.fit_lexicon(forms, np.random.default_rng(seed).normal(size=(len(forms), 3)))
    found = sp.produce_forms(lexicon, threshold=0.1, max_repeats=0, keep=1000).candidates
    lengths = range(1, max(map(len, forms)) + 3)
    strings = ["".join(letters) for k in lengths for letters in product("ab", repeat=k)]
    cues = {s: [f"#{s}#"[i : i + 3] for i in range(len(s))] for s in strings}
    for row, c_hat in enumerate(lexicon.ldl.produce(lexicon.S)):
        strong = {cue for cue, cell in zip(lexicon.cues.names, c_hat, strict=True) if cell > 0.1}
        expected = {s for s in strings if len(strong.intersection(cues[s])) == len(s)}
        assert set(found.loc[found["row"] == row, "form"]) == expected


def test_path_measures_follow_from_the_candidates():
    lexicon = sp.fit_lexicon(FORMS, sp.simulate_meanings(LEXOMES, 5), n=2)
    said = sp.produce_forms(lexicon, keep=1000)
    row = said.words["path_counts"].idxmax()
    ours, listed = said.words.loc[row], said.candidates.query("row == @row")
    assert ours["path_counts"] == len(listed) > 2
    C, _ = sp.cue_matrix(listed["form"], 2, cues=lexicon.cues.names)
    r = np.corrcoef(lexicon.S[row], lexicon.ldl.comprehend(C))[0, 1:]
    np.testing.assert_allclose(listed["correlation"], r, atol=1e-6)
    assert (ours["produced"], ours["scpp"]) == (listed["form"].iloc[0], pytest.approx(r.max()))
    c_hat = dict(zip(lexicon.cues.names, lexicon.ldl.produce(lexicon.S)[row], strict=True))
    cells = [[c_hat[f"#{s}#"[i : i + 2]] for i in range(len(s) + 1)] for s in listed["form"]]
    assert ours["path_sum"] == pytest.approx(sum(cells[0]))
    assert ours["mean_word_support"] == pytest.approx(np.mean(cells[0]))
    assert ours["lwlr"] == pytest.approx(len(cells[0]) / min(cells[0]))
    assert ours["path_entropies"] == pytest.approx(entropy(list(map(sum, cells)), base=2))


def test_aldc_counts_edits_in_phones_and_the_right_candidate_as_zero():
    lexicon = exact([["B", "AH", "N", "AH", "N", "AH"], ["K", "AE", "T"]])
    said = sp.produce_forms(lexicon)
    assert said.candidates["form"].tolist() == ["B AH N AH N AH", "B AH N AH", "K AE T"]
    assert said.words["aldc"].tolist() == [1, 0]
    assert said.words["path_entropies"][1] == 0


def test_positional_supports_are_those_of_a_regression_for_each_position():
    lexicon = sp.fit_lexicon(FORMS, sp.simulate_meanings(LEXOMES, 6), ldl=sp.LDL(0.02))
    C, c_hat = lexicon.C.toarray(), lexicon.ldl.produce(lexicon.S)
    inverse = np.linalg.solve(C.T @ C + 0.02 * np.eye(C.shape[1]), C.T)
    candidates = sp.produce_forms(lexicon, algorithm="learn_paths").candidates
    assert len(candidates) > len(FORMS)
    for row, form, supports in candidates[["row", "form", "supports"]].to_numpy():
        for t, support in enumerate(supports):
            has = [f"#{other}#"[t : t + 3] == f"#{form}#"[t : t + 3] for other in FORMS]
            assert support == pytest.approx(c_hat[row] @ inverse @ has)


def test_a_word_whose_cue_recurs_needs_a_repeat():
    lexicon = exact(["kQnt@nEnt@l", "kQnt@nt", "mEnt@l", "b#n"])
    assert sp.produce_forms(lexicon).words["correct"].all()
    assert not sp.produce_forms(lexicon, max_repeats=0).words["correct"][0]


def test_without_candidates_the_count_is_zero_and_the_rest_is_missing():
    said = sp.produce_forms(exact(FORMS), threshold=5)
    assert said.candidates.empty
    assert (said.words["path_counts"] == 0).all()
    assert not said.words["correct"].any()
    assert said.words[["produced", "path_sum", "path_entropies", "aldc"]].isna().all(axis=None)


def test_the_cap_is_reported_and_bounds_an_explosive_search():
    forms = ["".join(letters) for letters in product("abcd", repeat=3)] + ["abcd" * 5]
    S = 1 + np.random.default_rng(0).normal(0, 0.01, (len(forms), 3))
    lexicon = sp.fit_lexicon(forms, S, n=2)
    with pytest.warns(sp.SemaphoneWarning, match="For 2 of 2 words .* cap of 50"):
        said = sp.produce_forms(lexicon, S[:2], threshold=0, max_paths=50).words
    assert said["capped"].all()
    assert (said["path_counts"] == 50).all()


def test_accuracies_of_homophones_top_k_and_tokens():
    lexicon = exact(["no", "no", "go", "so"])
    S_hat = lexicon.ldl.comprehend(lexicon.C)
    scores = sp.target_accuracy(S_hat, lexicon.S, forms=lexicon.forms, frequency=[1, 1, 3, 5], k=2)
    assert scores == {"strict": 0.75, "same_form": 1, "top_k": 1, "token_weighted": 0.9}
    c_hat = lexicon.ldl.produce(lexicon.S)
    assert sp.target_accuracy(c_hat, lexicon.C, forms=lexicon.forms, k=1) == {
        "strict": 0.75,
        "same_form": 1,
        "top_k": 0.75,
    }


def test_held_out_words_compete_with_trained_words_and_unseen_cues_are_counted():
    lexicon = exact(FORMS)
    heard = sp.evaluate_lexicon(lexicon, ["walkz"], lexicon.S[:1] + lexicon.S[-1:]).iloc[0]
    assert (heard["strict"], heard["unseen_cues"]) == (0, 2)


@pytest.mark.parametrize("seed", range(5))
def test_a_careful_split_leaves_every_cue_and_lexome_in_training(seed):
    test = sp.held_out_split(FORMS, 0.25, lexomes=LEXOMES, seed=seed)
    trained = sp.cue_matrix(np.array(FORMS)[~test])[1]
    assert test.sum() == 3
    assert not sp.unseen_cues(FORMS, trained).any()
    assert set(np.ravel(LEXOMES)) == set(np.array(LEXOMES)[~test].ravel())


def test_a_careful_split_says_when_it_falls_short():
    with pytest.warns(sp.SemaphoneWarning, match="Only 0 of the 1"):
        assert not sp.held_out_split(["ab", "cd"], 0.5).any()
    assert sp.held_out_split(["ab", "cd"], 0.5, careful=False).sum() == 1


def test_the_default_threshold_falls_until_words_have_paths():
    rng = np.random.default_rng(0)
    forms = sorted({"".join(rng.choice(list("abdefgiklmnoprstuz"), 4)) for _ in range(500)})
    few = sp.fit_lexicon(forms, rng.normal(size=(len(forms), 50)))
    assert (sp.produce_forms(few, threshold=0.1).words["path_counts"] > 0).mean() < 0.5
    said = sp.produce_forms(few).words
    assert (said["path_counts"] > 0).mean() > 0.95
    pd.testing.assert_frame_equal(said, sp.produce_forms(few, threshold=said["threshold"][0]).words)
    many = sp.fit_lexicon(forms, rng.normal(size=(len(forms), 400)))
    assert sp.produce_forms(many).words["threshold"][0] == 0.1


def test_of_two_orders_of_the_same_cues_the_attested_one_wins():
    forms = ["terreerem", "cat", "dog"]
    said = sp.produce_forms(sp.fit_lexicon(forms, sp.simulate_meanings(forms, 20)))
    assert "tereerrem" in said.candidates["form"].tolist()
    assert said.words["produced"].tolist() == forms
