"""Effect sizes with confidence intervals, by inverting the randomization test."""

import numpy as np

_TINY, _POWER_ITERATIONS = 1e-12, 5


def signed_interval(draws: np.ndarray, carried: np.ndarray, alpha: float) -> tuple[float, float]:
    """Return the true values that a two-sided test of one number would not reject.

    ``draws`` has the estimate first. Were the truth d, a draw would be ``draw - carried * d``.
    """
    estimate, null = draws[0], draws[1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.array([(estimate - s * null) / (1 - s * carried) for s in (1, -1)])
    ties = np.abs(carried) > 1 - 1e-6
    lows = np.sort(np.where(ties, -np.inf, ends.min(axis=0)))
    highs = np.sort(np.where(ties, np.inf, ends.max(axis=0)))
    rank = int(alpha * len(draws) + 1e-9) - 1
    return float(lows[rank]), float(highs[-1 - rank])


def length_interval(
    draws: np.ndarray, carried: np.ndarray, alpha: float
) -> tuple[float, float, float]:
    """Return the length of the true effect and its bounds, from (1 + draws, k, values).

    Noise lengthens any estimate. For each draw, this solves for the true length that the draw's
    noise would turn into the observed one. The median and the tails of those are the answer.
    """
    estimate = draws[0]
    noise = draws[1:] - carried.astype(draws.dtype) @ estimate
    noise, estimate = noise.reshape(len(noise), -1), estimate.ravel()
    length, squares = float(np.linalg.norm(estimate)), np.einsum("ij,ij->i", noise, noise)
    share = np.trace(carried, axis1=1, axis2=2) / carried.shape[1]
    parallel = noise @ estimate / max(length, _TINY)
    # Removing the carried effect took this much of each draw's noise with it.
    restored = 1 / np.maximum(1 - share**2, 1e-3)
    left = length**2 - (squares - parallel**2) * restored
    lengths = np.where(left > 0, np.sqrt(np.abs(left)) - parallel * restored, 0)
    low, middle, high = np.maximum(0, np.quantile(lengths, [alpha / 2, 0.5, 1 - alpha / 2]))
    # An estimate that is short by luck must not rule out sizes that the data could not show.
    unseen = np.sqrt(np.ptp(np.quantile(squares * restored, [0.5, 1 - alpha])))
    hidden = _along_the_noisiest_axis(estimate, noise * np.sqrt(restored)[:, None], alpha)
    return float(middle), float(low), float(max(unseen, high, hidden))


def _along_the_noisiest_axis(estimate: np.ndarray, noise: np.ndarray, alpha: float) -> float:
    """Return the upper bound if the effect lies where noise is largest, as a level does."""
    axis = noise[np.square(noise).sum(axis=1).argmax()]
    for _ in range(_POWER_ITERATIONS):
        axis = noise.T @ (noise @ axis)
        axis /= max(float(np.linalg.norm(axis)), _TINY)
    seen, missed = abs(estimate @ axis), noise @ axis
    rest = estimate @ estimate - seen**2 - np.mean(np.square(noise).sum(axis=1) - missed**2)
    return float(np.hypot(seen + np.quantile(np.abs(missed), 1 - alpha), np.sqrt(max(rest, 0))))


def simultaneous_margin(
    draws: np.ndarray, spread: np.ndarray, alpha: float
) -> tuple[np.ndarray, float]:
    """Return the half-width of a simultaneous band, and the p-value of the largest |t|.

    ``draws`` is (1 + draws, cells), and is overwritten (Westfall and Young's maximum statistic).
    """
    np.abs(draws, out=draws)
    draws *= (1 / np.maximum(spread, _TINY)).astype(draws.dtype)
    largest = draws.max(axis=1).astype(float)
    # The allowance keeps draws that tie with the observed value, in float32, counted as ties.
    null = np.sort(largest[1:]) * (1 + 1e-5)
    threshold = null[-int(alpha * len(largest) + 1e-9)]
    return threshold * spread, float((1 + (null >= largest[0]).sum()) / len(largest))
