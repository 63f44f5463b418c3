"""Every back-to-back analysis of one speaker or listener."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from semaphone.decoding.decoders import fit_decoders
from semaphone.decoding.epochs import Epochs
from semaphone.decoding.halves import draw_halves
from semaphone.decoding.scoring import score_decoders

FROM_ONSET = ("P1", "P2", "P3", "P4", "P5")
FROM_OFFSET = ("P-5", "P-4", "P-3", "P-2", "P-1")
POSITIONS = FROM_OFFSET + FROM_ONSET
TRANSFER = ("P1", "P2", "P3", "P-1", "P-2")
GENERALIZED = ("all", *POSITIONS, "short", "long")
SUBSETS = (
    *GENERALIZED,
    *("low surprisal", "high surprisal", "low entropy", "high entropy"),
    *("short word", "long word"),
)
CONTRASTED = ("P1", "P-1", *SUBSETS[len(GENERALIZED) :])
HISTORY = 4
SHIFT_PHONEMES = 60


@dataclass(frozen=True)
class DecodingOptions:
    """The choices that `BackToBack` describes."""

    n_splits: int
    split: str = "blocks"
    alpha_search: str = "gcv"
    second_alpha: float = 0.0
    dependent: str = "reference"
    device: str | None = None


def subset_masks(phonemes: pd.DataFrame, values: pd.DataFrame) -> dict[str, np.ndarray]:
    """Mark the phonemes of each of ``SUBSETS``. A subset whose measure is absent is empty."""
    position, from_end = phonemes["position"], phonemes["from_end"]
    first, length = position == 1, position + from_end - 1
    masks = {"all": position > 0}
    masks |= {f"P{n}": position == n for n in range(1, 6)}
    masks |= {f"P-{n}": from_end == n for n in range(1, 6)}
    masks["short"], masks["long"] = _outer_quartiles((phonemes["end"] - phonemes["start"]).round(4))
    for name in ("surprisal", "entropy"):
        measure = values.reindex(columns=[name])[name].where(~first)
        masks[f"low {name}"], masks[f"high {name}"] = _outer_quartiles(measure)
    short = length <= length[first].median()
    masks["short word"], masks["long word"] = first & short, first & ~short
    return {name: masks[name].to_numpy() for name in SUBSETS}


def decode_unit(
    epochs: Epochs,
    phonemes: pd.DataFrame,
    values: pd.DataFrame,
    n_phonetic: int,
    references: pd.Index,
    covariates: np.ndarray,
    subset_covariates: np.ndarray,
    blocks: np.ndarray,
    options: DecodingOptions,
    *,
    seed: int,
    jobs: int | None,
) -> dict[str, np.ndarray]:
    """Return one unit's scores. The first ``n_phonetic`` columns of ``values`` are phonetic.

    The result has ``crossed`` (times, decoders, patterns) and ``shifted`` (times, phonetic), which
    hold the ``covariates`` constant; ``subsets`` and ``transfer`` (subsets, times, phonetic); and,
    averaged over phonetic features, ``history`` (lags, times) and ``generalization`` (subsets,
    train, test). The ``CONTRASTED`` subsets hold ``subset_covariates`` constant.
    """
    labels, masks = values.to_numpy(float), subset_masks(phonemes, values)
    # A column of zeros is neither held constant nor scored.
    Y = labels * ~values.columns.isin(references)
    phonetic, width = Y[:, :n_phonetic], Y.shape[1]
    shifted = np.roll(phonetic, SHIFT_PHONEMES, axis=0)
    earlier = np.hstack([np.roll(phonetic, lag, axis=0) for lag in range(1, HISTORY)])
    halves = draw_halves(len(Y), options.n_splits, groups=blocks, split=options.split, seed=seed)
    fit = partial(fit_decoders, alpha_search=options.alpha_search, jobs=jobs, device=options.device)
    score = partial(
        score_decoders,
        X=epochs,
        ridge=options.second_alpha,
        share_credit=options.dependent == "pseudoinverse",
        device=options.device,
    )
    # One fit serves all models but the transfer: they differ only in their second stage.
    decoders = fit(epochs, np.hstack([earlier, labels, shifted]), halves)
    main = decoders.of(slice(earlier.shape[1], None))
    sounds = main.of(slice(n_phonetic))
    matrices, diagonals = [], []
    for name in SUBSETS:
        if name in GENERALIZED:
            scores = score(sounds, Y=Y, rows=masks[name], kind="generalized")
            matrices.append(mean_of_known(scores, axis=2))
        diagonals.append(
            score(sounds, Y=np.hstack([Y, subset_covariates]), rows=masks[name])
            if name in CONTRASTED
            else scores.diagonal().T.copy()
        )
    history = score(
        decoders.of(slice(HISTORY * n_phonetic)),
        Y=np.hstack([earlier, phonetic]),
        rows=(phonemes.groupby("sentence").cumcount() >= HISTORY - 1).to_numpy(),
    ).reshape(-1, HISTORY, n_phonetic)
    crossed = score(main, Y=np.hstack([Y, shifted, covariates]), kind="crossed")
    result = {
        "crossed": crossed[:, :width, :width],
        "shifted": crossed.diagonal(axis1=1, axis2=2)[:, width:],
        "subsets": np.array(diagonals),
        "history": np.roll(mean_of_known(history, axis=2).T, 1, axis=0),
        "generalization": np.array(matrices),
    }
    onset = fit(epochs, phonetic, halves, rows=masks["P1"])
    transfer = [score(onset, Y=Y, rows=masks[name]) for name in TRANSFER]
    result["transfer"] = np.array(transfer)
    return {name: array.astype(np.float32) for name, array in result.items()}


def mean_of_known(values: np.ndarray, axis: int) -> np.ndarray:
    """Average what is not NaN, and give NaN without a warning where all is."""
    count = np.sum(~np.isnan(values), axis=axis)
    return np.nansum(values, axis=axis) / np.where(count, count, np.nan)


def _outer_quartiles(measure: pd.Series) -> tuple[pd.Series, pd.Series]:
    low, high = measure.quantile([0.25, 0.75])
    return (measure <= low) & (measure < high), (measure >= high) & (measure > low)
