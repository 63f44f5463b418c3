"""Back-to-back regression, receptive fields and cluster tests beside their peers.

Name any of trf, clusters, mvpy and b2b to run only those. The last needs 6 GB of memory.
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
    show_ratio(job, ours_s, peer_name, peer_s * 20_100 / 4, 300)
    show_memory(f"{job}, with the epochs", ours_s, peak_gb, 1.5 * X.nbytes / 1e9)
    on_gpu(job, X, Y, model.generalization_)


def beside_mvpy() -> None:
    """MVPy (github.com/FabulousFabs/MVPy) is not on PyPI. Install it from there."""
    job = "back-to-back, 6,000 x 100 x 40, one split"
    try:
        from mvpy.estimators import RidgeCV as PeerRidgeCV
        from mvpy.estimators import b2b, ridgedecoder
    except ImportError:
        show_skipped(job, "MVPy is not installed")
        return
    import torch

    # Its decoder passes its own ridge a keyword that that does not take.
    ridgedecoder.RidgeCV = lambda normalise, **options: PeerRidgeCV(**options)
    Y = rng.standard_normal((6000, 31), dtype=np.float32)
    X = rng.standard_normal((6000, 100, 40), dtype=np.float32)
    X[:, :31, 20] += Y * np.linspace(0.2, 1, 31)
    alphas, x, y = (torch.asarray(a, dtype=torch.float32) for a in (decoders.ALPHAS, X, Y))

    def peer() -> list:
        return [b2b.B2B(alphas, alpha_per_target=True).fit(x[..., t], y) for t in range(40)]

    peer_s, fits = timed(peer)
    # Its second stage is the reverse of ours, so the decoders are what can be compared. It does
    # not scale the channels, and may take the next penalty, which changes only a decoder's size.
    theirs = fits[20].decoder_.coef_.numpy()
    for search, name, target in (("gcv", job, 4), ("loo", f"{job}, leave-one-out", 2)):
        model = BackToBack(1, alpha_search=search, device="cpu")
        ours_s, _ = timed(partial(model.fit, X, Y, groups=np.arange(6000) // 3000))
        assert np.corrcoef(model.decoders_.weights[:, 20, 0], theirs).diagonal(31).min() > 0.99
        show_ratio(name, ours_s, "MVPy", peer_s, target)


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


JOBS = {"trf": receptive_field, "clusters": clusters, "mvpy": beside_mvpy, "b2b": back_to_back}
for name in sys.argv[1:] or JOBS:
    JOBS[name]()
