"""Each of the paper's risky choices fails on simulated listeners, and the default does not."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import semaphone as sp
from semaphone.decoding.simulate import pink_noise
from semaphone.errors import SemaphoneWarning
from semaphone.phonology.articulation import phonetic_features
from semaphone.stats.clusters import one_sample_t


def across_listeners(score):
    return np.array([score(np.random.default_rng(seed)) for seed in range(21)])


def t_of(score):
    return ttest_1samp(across_listeners(score), 0).statistic


@pytest.mark.slow
def test_shuffled_splits_leak_and_blocks_do_not():
    story = np.random.default_rng(0)
    onsets = np.cumsum(story.integers(4, 13, 2500))
    position = np.concatenate([np.arange(n) for n in story.integers(10, 90, 100)])[:2500]

    def score(rng):
        epochs = sp.Windows(pink_noise(30, 24000, rng).T, onsets, np.arange(1))
        models = [sp.BackToBack(10, split=split, jobs=1) for split in ("shuffle", "blocks")]
        return [model.fit(epochs, position).scores_[0, 0] for model in models]

    shuffled, blocks = t_of(score)
    assert shuffled > 4
    assert abs(blocks) < 2.5


def test_repeats_of_a_sound_stay_in_one_half():
    start = np.tile(np.arange(1000) * 0.08, 2)
    blocks = sp.stimulus_blocks(["story"] * 2000, start)
    assert (blocks[:1000] == blocks[1000:]).all()
    assert np.bincount(blocks).tolist() == [500] * 4


def correlated_features(rng):
    Y = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 4000)
    return rng.normal(size=(4000, 10, 1)) + 0.15 * Y[:, :1, None], Y


def test_a_penalized_second_stage_credits_a_decoy():
    def score(rng):
        data = correlated_features(rng)
        models = [sp.BackToBack(4, second_alpha=alpha, jobs=1) for alpha in (100, 0)]
        return [model.fit(*data).scores_[0, 1] for model in models]

    penalized, default = t_of(score)
    assert penalized > 5
    assert abs(default) < 2.5


def test_regressing_features_on_predictions_would_be_far_noisier():
    def score(rng):
        X, Y = correlated_features(rng)
        model = sp.BackToBack(1, jobs=1).fit(X, Y)
        test = ~model.decoders_.halves.train[0][model.decoders_.halves.blocks]
        predicted = X[test, :, 0] @ model.decoders_.weights[:, 0, 0].T
        return np.linalg.lstsq(predicted, Y[test])[0][1, 1], model.scores_[0, 1]

    reversed_sd, our_sd = across_listeners(score).std(axis=0)
    assert reversed_sd > 10 * our_sd


@pytest.fixture
def Y():
    phones = "AA AH EH IY UW B P T D K G S Z F HH M N NG L W R".split()  # noqa: SIM905
    return phonetic_features(np.random.default_rng(0).choice(phones, 2000).tolist())[0]


@pytest.mark.parametrize("encoded", [["vowel"], ["mid"], ["coronal"], ["vowel", "coronal"]])
def test_a_usual_reference_that_is_encoded_gets_the_credit_itself(Y, encoded):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 8)) + Y[encoded].to_numpy() @ rng.normal(size=(len(encoded), 8))
    with pytest.warns(SemaphoneWarning, match="follows from"):
        scores = sp.BackToBack(4, jobs=1).fit(X[..., None], Y).scores_[0]
    assert Y.columns[np.abs(scores) > 0.03].tolist() == encoded


@pytest.mark.slow
def test_a_pseudoinverse_spreads_credit_and_references_do_not(Y):
    def score(rng):
        X = rng.normal(size=(2000, 8, 1)) + Y[["nasal"]].to_numpy()[..., None]
        models = [sp.BackToBack(4, dependent=d, jobs=1) for d in ("pseudoinverse", "reference")]
        return [model.fit(X, Y).scores_[0] for model in models]

    with pytest.warns(SemaphoneWarning, match="follows from"):
        scores = across_listeners(score)
    spread, default = (pd.Series(t, Y.columns) for t in one_sample_t(scores))
    assert spread[["plosive", "fricative"]].min() > 5
    assert default.index[default > 3.5].tolist() == ["nasal"]


def test_averaging_inflates_the_correlation_of_latency():
    times = np.arange(100, 401, 20)
    noise = np.random.default_rng(0).normal(size=(4000, 4, 16))
    drifting = sp.decode_latency(noise + times / 5000, times)
    assert 0.02 < drifting.r < 0.06
    assert drifting.r_averaged > 0.8
    assert abs(sp.decode_latency(noise, times).r) < 0.015
