from itertools import product

import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given
from sklearn.linear_model import Ridge

import semaphone as sp
from semaphone.stats.folds import grouped_folds, shuffled_folds
from semaphone.stats.permutation import (
    all_other_signs,
    permutation_p_value,
    permutations_within,
)
from semaphone.stats.ridge import RidgeSpectrum, solve_ridge

LABELS = st.lists(st.integers(0, 6), min_size=1, max_size=80).map(np.array)


@given(LABELS, st.integers(2, 10))
def test_shuffled_folds_spread_each_label_evenly(labels, n_folds):
    folds = shuffled_folds(labels, n_folds, np.random.default_rng(0))
    for label in set(labels):
        assert np.ptp(np.bincount(folds[labels == label], minlength=n_folds)) <= 1


@given(LABELS, st.integers(2, 10))
def test_grouped_folds_never_split_a_group(groups, n_folds):
    folds = grouped_folds(groups, n_folds, np.random.default_rng(0))
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == min(n_folds, len(set(groups)))


@given(LABELS)
def test_permutations_stay_within_strata(strata):
    draws = permutations_within(strata, 5, np.random.default_rng(0))
    assert (strata[draws] == strata).all()
    assert (np.sort(draws) == np.arange(len(strata))).all()


def test_exhaustive_draws_are_every_pattern_but_the_observed_one():
    assert sorted(map(tuple, all_other_signs(3))) == list(product([-1, 1], repeat=3))[:-1]


def test_p_values_count_the_observed_value_and_ties():
    values = permutation_p_value([5, 0.1 + 0.2, np.nan], [0.1, 0.3, 1])
    np.testing.assert_array_equal(values, [0.25, 0.75, np.nan])
    np.testing.assert_allclose(sp.false_discovery_rate([0.01, np.nan, 0.5]), [0.02, np.nan, 0.5])


@pytest.mark.parametrize("rows", [4, 40])
def test_ridge_equals_scikit_learns_and_the_pseudo_inverse(rows):
    x, y = np.split(np.random.default_rng(0).normal(size=(rows, 10)), [8], axis=1)
    gram, cross = x.T @ x, x.T @ y
    np.testing.assert_allclose(solve_ridge(gram, cross), np.linalg.pinv(x) @ y)
    expected = Ridge([2, 30], fit_intercept=False).fit(x, y).coef_.T
    np.testing.assert_allclose(RidgeSpectrum(gram).solve(cross, [2, 30]), expected)
    np.testing.assert_allclose(solve_ridge(gram, cross, 2)[:, 0], expected[:, 0])
