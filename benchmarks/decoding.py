"""Back-to-back regression, receptive fields and cluster tests beside their peers.

Name any of trf, clusters and b2b to run only those. The last needs 6 GB of memory.
"""

import sys
from functools import partial

import mne
import numpy as np
from harness import measured, show_memory, show_ratio, show_skipped, show_time, timed
from mtrf.model import TRF as PeerTRF
from scipy import ndimage
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from semaphone.decoding import decoders, trf
from semaphone.decoding.back_to_back import BackToBack
from semaphone.execution.devices import choose_device
from semaphone.stats.clusters import cluster_test

rng = np.random.default_rng(0)
mne.set_log_level("error")


def back_to_back() -> None:
    Y = rng.normal(size=(25_000, 31))
    X = rng.random((25_000, 208, 201), dtype=np.float32)
    X[:, :31, 100] += 0.1 * Y
    model = BackToBack(100, generalize=True, device="cpu")
    ours_s, peak_gb, _ = measured(lambda: model.fit(X, Y))
    halves, x = model.decoders_.halves, X[:, :, 100].astype(float)

    def peer() -> np.ndarray:
        scores = []
        for train in halves.train[:4, halves.blocks]:
            ridge = RidgeCV(decoders.ALPHAS, alpha_per_target=True)
            predicted = (
                make_pipeline(StandardScaler(), ridge).fit(x[train], Y[train]).predict(x[~train])
            )
            scores.append(LinearRegression().fit(Y[~train], predicted).coef_.diagonal())
        return np.mean(scores, axis=0)

    peer_s, scores = timed(peer, 1)
    np.testing.assert_allclose(model.scores_[100], scores, atol=0.01)
    peer_name = "scikit-learn, diagonal only (4 of 20,100 fits, scaled)"
    job = "back-to-back with generalization, 25,000 x 208 x 201"
    show_ratio(job, ours_s, peer_name, peer_s * 20_100 / 4, 200)
    show_memory(f"{job}, with the epochs", ours_s, peak_gb, 1.5 * X.nbytes / 1e9)
    on_gpu(job, X, Y, model.generalization_)


def on_gpu(job: str, X: np.ndarray, Y: np.ndarray, expected: np.ndarray) -> None:
    if not (device := choose_device()).startswith("cuda"):
        show_skipped(f"{job}, on a GPU", "unmeasured: there is no CUDA device")
        return
    import torch

    on_card = torch.asarray(X, device=device)
    # The scores come back in NumPy, so the card has finished when the clock stops.
    seconds, model = timed(lambda: BackToBack(100, generalize=True).fit(on_card, Y), 2)
    np.testing.assert_allclose(model.generalization_, expected, atol=1e-4)
    show_time(f"{job}, already on the GPU ({torch.cuda.get_device_name()})", seconds, 2)


def receptive_field() -> None:
    stimulus = rng.normal(size=(120_000, 2))
    recording = rng.normal(size=(120_000, 208)) + np.roll(stimulus, 20, 0) @ rng.normal(
        size=(2, 208)
    )
    ours_s, ours = timed(lambda: trf.TRF(250).fit(stimulus, recording))
    folds = np.split(stimulus, 3), np.split(recording, 3)
    model = PeerTRF()
    options = {"k": 3, "verbose": False}
    mtrf_s, _ = timed(lambda: model.train(*folds, 250, 0, 0.2, trf.ALPHAS / 250, **options), 1)
    assert np.corrcoef(model.weights.ravel(), ours.coef_.transpose(1, 2, 0).ravel())[0, 1] > 0.999

    def one_fit() -> np.ndarray:
        field = mne.decoding.ReceptiveField(
            0, 0.2, 250, estimator=Ridge(ours.alpha_), scoring="corrcoef"
        )
        return field.fit(stimulus[:80_000], recording[:80_000]).score(
            stimulus[80_000:], recording[80_000:]
        )

    mne_s, scores = timed(one_fit, 1)
    np.testing.assert_allclose(scores, ours.cv_scores_.max(axis=0), atol=0.03)
    peers = {"mTRFpy": mtrf_s, "MNE (1 of 30 fits, scaled)": 30 * mne_s}
    for name, seconds in peers.items():
        show_ratio("TRF, 8 minutes x 208 channels, 10 alphas", ours_s, name, seconds, 20)


def clusters() -> None:
    for shape, draws, target in (((21, 201), 10_000, 20), ((21, 201, 201), 1000, 5)):
        values = ndimage.gaussian_filter(rng.normal(size=shape), [0] + [2] * (len(shape) - 1))
        values[:, 60:110] += 0.1
        ours_s, ours = timed(partial(cluster_test, values, n_permutations=draws))
        peer = partial(mne.stats.permutation_cluster_1samp_test, values, n_permutations=draws)
        peer_s, (t, cells, *_) = timed(peer, 1)
        masses = sorted(t[cluster].sum() for cluster in cells)
        np.testing.assert_allclose(sorted(ours.clusters["mass"]), masses)
        job = f"cluster test, {' x '.join(map(str, shape))}, {draws:,} flips"
        show_ratio(job, ours_s, "MNE", peer_s, target)


JOBS = {"trf": receptive_field, "clusters": clusters, "b2b": back_to_back}
for name in sys.argv[1:] or JOBS:
    JOBS[name]()
