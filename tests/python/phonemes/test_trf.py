import mne
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge

import semaphone as sp
from semaphone.errors import InputError


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    stimulus = rng.normal(size=(3000, 2)) * [1, 40] + [0, 100]
    recording = rng.normal(size=(3000, 4)) * 5 + 70
    recording[:, 0] += 2 * np.roll(stimulus[:, 0], 7)
    recording[:, 1] += 0.1 * np.roll(stimulus[:, 1], 2)
    return stimulus, recording


@pytest.mark.parametrize("lags", [(0, 20), (-5, 10), (2, 9), (-6, -2)])
def test_scores_and_residuals_are_those_of_ridge_on_the_lagged_table(data, lags):
    stimulus, recording = data
    padded = np.pad((stimulus - stimulus.mean(0)) / stimulus.std(0), [(30, 30), (0, 0)])
    design = np.hstack([padded[30 - lag : 3030 - lag] for lag in range(lags[0], lags[1] + 1)])
    alphas = [1, 1e3, 1e5]
    trf = clone(sp.TRF(100, lags_ms=(10 * lags[0], 10 * lags[1]), alphas=alphas))
    residuals = trf.fit_residuals(stimulus, recording)
    scores = np.zeros((3, 4))
    for fold in range(3):
        test = np.arange(3000) // 1000 == fold
        for row, alpha in enumerate(alphas):
            predicted = Ridge(alpha).fit(design[~test], recording[~test]).predict(design[test])
            scores[row] += np.corrcoef(predicted.T, recording[test].T).diagonal(4) / 3
            if alpha == trf.alpha_:
                np.testing.assert_allclose(residuals[test], recording[test] - predicted, atol=1e-8)
    np.testing.assert_allclose(trf.cv_scores_, scores, atol=1e-9)
    whole = Ridge(trf.alpha_).fit(design, recording).predict(design)
    np.testing.assert_allclose(trf.predict(stimulus), whole)


def test_planted_responses_are_found_in_a_raw_in_its_units(data):
    stimulus, recording = data
    raw = mne.io.RawArray(recording.T * 1e-6, mne.create_info(4, 100, "eeg"), verbose="error")
    trf = sp.TRF(alphas=1).fit(stimulus, raw)
    assert trf.coef_[0, 0, 7] == pytest.approx(2e-6, rel=0.15)
    assert trf.coef_[1, 1, 2] == pytest.approx(1e-7, rel=0.15)
    by_hand = trf.intercept_ + np.einsum("cfl,lf->c", trf.coef_, stimulus[500:479:-1])
    np.testing.assert_allclose(trf.predict(stimulus)[500], by_hand)


def test_mistakes_are_named(data):
    stimulus, recording = data
    with pytest.raises(InputError, match="rate"):
        sp.TRF().fit(stimulus, recording)
    with pytest.raises(InputError, match="same number"):
        sp.TRF(100).fit(stimulus, recording.T)
    stimulus[5, 1] = np.nan
    with pytest.raises(InputError, match="missing"):
        sp.TRF(100).fit(stimulus, recording)
