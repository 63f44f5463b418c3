import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge

import semaphone as sp
from semaphone.form.cues import cue_matrix


def lexicon(n_words=300, dimensions=12, seed=0):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghij"), rng.integers(1, 6))) for _ in range(n_words)]
    return *cue_matrix(words), rng.normal(size=(n_words, dimensions))


def assert_close(ours, expected, tolerance=1e-6):
    assert np.linalg.norm(ours - expected) <= tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("dimensions", [12, 400])
@pytest.mark.filterwarnings("ignore:.*not among the given cues")
def test_the_default_is_the_pseudoinverse_for_unseen_words_too(as_array, dimensions):
    C, cues, S = lexicon(dimensions=dimensions)
    S[:, -1] = S[:, 0] + S[:, 1]
    assert np.linalg.matrix_rank(C.toarray()) < min(C.shape)
    ldl = sp.LDL().fit(C.toarray() if as_array else C, S)
    F = np.linalg.pinv(C.toarray(), rcond=1e-10) @ S
    assert_close(ldl.F_, F)
    assert_close(ldl.G_, np.linalg.pinv(S, rcond=1e-10) @ C.toarray())
    unseen, _ = cue_matrix(["abcabc", "jihgfe", "aabbcc"], cues=cues)
    assert_close(ldl.comprehend(unseen), unseen @ F)


@given(st.integers(1, 60), st.integers(1, 80), st.sampled_from([1e-4, 1, 1e4]), st.integers(0, 99))
@pytest.mark.slow
def test_any_sparse_matrix_gives_the_pseudoinverse(rows, columns, scale, seed):
    rng = np.random.default_rng(seed)
    C, S = scale * (rng.random((rows, columns)) < 0.04), rng.normal(size=(rows, 3))
    assert_close(sp.LDL().fit(sparse.csr_array(C), S).F_, np.linalg.pinv(C, rcond=1e-10) @ S)


@pytest.mark.parametrize("ridge", [1e-3, 0.02, 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_ridge_agrees_with_scikit_learn(ridge, weighted):
    C, _, S = lexicon()
    frequency = np.arange(1, len(S) + 1) if weighted else None
    ldl = clone(sp.LDL(ridge)).fit(C, S, frequency)
    weights = frequency / len(S) if weighted else None
    peer = Ridge(ridge, fit_intercept=False)
    assert_close(ldl.F_, peer.fit(C.toarray(), S, weights).coef_.T)
    assert_close(ldl.G_, peer.fit(S, C.toarray(), weights).coef_.T)


def test_frequencies_over_seven_orders_of_magnitude_and_zero():
    C, _, S = lexicon()
    frequency = 10 ** np.random.default_rng(1).uniform(0, 7, len(S))
    frequency[:20] = 0
    root = np.sqrt(frequency)[:, None]
    expected = np.linalg.pinv(root * C.toarray(), rcond=1e-11) @ (root * S)
    assert_close(sp.LDL(0).fit(C, S, frequency).F_, expected)


def test_by_default_frequent_words_are_learned_better():
    C, _, S = lexicon(dimensions=100)
    frequency = np.random.default_rng(1).permutation(1e5 / np.arange(1, len(S) + 1) ** 1.5)
    ldl = sp.LDL().fit(C, S, frequency)
    np.testing.assert_array_equal(ldl.F_, sp.LDL(0.02).fit(C, S, frequency).F_)
    learned = sp.semantic_measures(ldl.comprehend(C), S)["target_correlation"]
    assert np.corrcoef(np.log(frequency), learned)[0, 1] > 0.4


def test_incremental_learning_is_the_widrow_hoff_rule():
    C, _, S = lexicon()
    F, G = np.zeros((C.shape[1], S.shape[1])), np.zeros((S.shape[1], C.shape[1]))
    for c, s in 2 * list(zip(C.toarray(), S, strict=True)):
        F += 0.01 * np.outer(c, s - c @ F)
        G += 0.01 * np.outer(s, c - s @ G)
    twice = sp.LDL(learning="incremental", epochs=2).fit(C, S)
    resumed = sp.LDL().partial_fit(C, S).partial_fit(C.toarray(), S)
    for ldl in twice, resumed:
        assert_close(ldl.F_, F, 1e-12)
        assert_close(ldl.G_, G, 1e-12)


def test_incremental_learning_meets_each_token():
    ldl = sp.LDL(learning="incremental", learning_rate=0.1).fit(np.eye(3), np.eye(3), [5, 1, 0])
    np.testing.assert_allclose(ldl.F_.diagonal(), [1 - 0.9**5, 0.1, 0])


def test_a_learning_rate_that_diverges_is_refused():
    C, _, S = lexicon()
    with pytest.raises(sp.InputError, match="Give a rate below"):
        sp.LDL(learning="incremental", production_rate=0.01).fit(C, 100 * S)
    assert np.abs(sp.LDL(learning="incremental").fit(C, 100 * S).produce(100 * S)).max() < 2


def test_a_model_saves_and_loads_without_pickle(tmp_path):
    C, _, S = lexicon()
    ldl = sp.LDL(0.02).fit(C, S)
    ldl.save(tmp_path / "model")
    loaded = sp.LDL.load(tmp_path / "model")
    assert loaded.get_params() == ldl.get_params()
    np.testing.assert_array_equal(loaded.produce(S), ldl.produce(S))
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], dtype=object))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "model").read_bytes()[:999])
    for name in "pickled.npz", "cut.npz":
        with pytest.raises(sp.InputError, match="not a model"):
            sp.LDL.load(tmp_path / name)


def test_matrices_that_do_not_fit_together_are_refused():
    C, _, S = lexicon()
    with pytest.raises(sp.InputError, match="300 rows and S has 299"):
        sp.LDL().fit(C, S[1:])
    with pytest.raises(sp.InputError, match="cues=cues"):
        sp.LDL().fit(C, S).comprehend(C[:, 1:])
    S[4, 2] = np.nan
    with pytest.raises(sp.InputError, match="Row 5 of S"):
        sp.LDL().fit(C, S)
