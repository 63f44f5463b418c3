import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from semaphone.errors import InputError
from semaphone.stats.clusters import cluster_test


def smooth_noise(seed, shape):
    noise = np.random.default_rng(seed).normal(size=shape)
    return ndimage.gaussian_filter(noise, [0] + [1.5] * (len(shape) - 1))


@pytest.mark.parametrize("shape", [(9, 60), (9, 18, 23)])
def test_clusters_and_exact_p_values_are_those_of_mne(shape):
    values = smooth_noise(1, shape)
    values[:, 5:12] += 0.3
    t, masks, p_values, null = mne.stats.permutation_cluster_1samp_test(
        values, n_permutations=1000, out_type="indices", verbose="error"
    )
    ours = cluster_test(values)
    np.testing.assert_allclose(ours.t, t)
    assert len(ours.clusters) == len(masks) > 1
    for cells, p_value in zip(masks, p_values, strict=True):
        (label,) = set(ours.labels[cells])
        assert ours.clusters["mass"][label] == pytest.approx(t[cells].sum())
        assert ours.clusters["p_value"][label] == pytest.approx(p_value, abs=1.01 / len(null))


@given(st.integers(0, 10_000), st.integers(1, 12), st.integers(1, 12))
def test_clusters_are_connected_cells_of_one_sign(seed, height, width):
    values = np.random.default_rng(seed).normal(size=(5, height, width))
    test = cluster_test(values, threshold_p=0.6)
    masses = []
    for sign in (1, -1):
        labels, count = ndimage.label(sign * test.t > stats.t.isf(0.3, 4))
        masses.extend(ndimage.sum_labels(test.t, labels, np.arange(1, count + 1)))
    np.testing.assert_allclose(np.sort(test.clusters["mass"]), np.sort(masses))


@pytest.mark.slow
def test_error_rate_holds_with_missing_units():
    alarms = 0
    for seed in range(400):
        values = smooth_noise(seed, (21, 40))
        values[:8, :15] = np.nan
        alarms += cluster_test(values, n_permutations=199, seed=seed).significant().any()
    assert 8 <= alarms <= 32


def test_missing_values_are_left_out_cell_by_cell():
    values = smooth_noise(0, (8, 5))
    values[:3, 1] = values[1:, 2] = values[:, 3] = np.nan
    t = cluster_test(values).t
    assert t[1] == pytest.approx(stats.ttest_1samp(values[3:, 1], 0).statistic)
    assert np.isnan(t[2:4]).all()


@pytest.mark.parametrize("values", [np.zeros(5), np.zeros((1, 5)), np.full((4, 5), np.inf)])
def test_unusable_values_are_refused(values):
    with pytest.raises(InputError, match="cluster test needs"):
        cluster_test(values)
