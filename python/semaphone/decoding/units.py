"""Every back-to-back analysis of one speaker or listener."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from semaphone.decoding.backend import Backend
from semaphone.decoding.decoders import fit_decoders
from semaphone.decoding.epochs import Windows, epoch_offsets
from semaphone.decoding.halves import draw_halves
from semaphone.decoding.neighbours import Neighbours, find_neighbours
from semaphone.decoding.scoring import score_decoders
from semaphone.decoding.scratch import side_by_side
from semaphone.decoding.second_stage import SecondStage
from semaphone.form.phoneme_table import PhonemeFeatures
from semaphone.seeds import derive_seed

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
HISTORY = 4
SHIFT_PHONEMES = 60
# The transfer needs decoders of its own. More splits would nearly double a listener's time.
TRANSFER_SPLITS = 20
_NEEDED = (
    *("word", "phone", "start", "end", "position", "from_end", "into_word", "sentence"),
    *("audio", "channel", "recording", "sound", "sound_onset"),
)


@dataclass(frozen=True)
class DecodingOptions:
    """The choices of `phoneme_study` on which a unit's scores depend.

    ``references`` are the features that every unit is first scored against.
    """

    n_splits: int
    step_ms: int
    split: str
    alpha_search: str
    second_alpha: float
    dependent: str
    neighbours: bool
    seed: int
    references: tuple[str, ...]
    device: str | None = field(compare=False)

    @property
    def times(self) -> np.ndarray:
        """The epochs' times in milliseconds."""
        return epoch_offsets(self.step_ms) * float(self.step_ms)


@dataclass(frozen=True)
class Unit:
    """One speaker's or listener's phonemes, with nothing in them that depends on another's.

    ``values`` has a column for each feature, and ``families`` their families, phonetic ones first.
    """

    name: str
    phonemes: pd.DataFrame
    values: pd.DataFrame
    families: tuple[str, ...]

    @classmethod
    def of(cls, name: str, described: PhonemeFeatures, rows: np.ndarray) -> "Unit":
        """Return some rows of a table of features as a unit."""
        table = described.phonemes.iloc[rows].filter(_NEEDED).reset_index(drop=True)
        table["sentence"] = pd.factorize(table["sentence"])[0]
        values = described.values.iloc[rows].reset_index(drop=True)
        return cls(name, table, values, tuple(described.features["family"]))

    def only(self, kept: np.ndarray) -> "Unit":
        """Return the phonemes that a mask marks."""
        phonemes, values = (x[kept].reset_index(drop=True) for x in (self.phonemes, self.values))
        return replace(self, phonemes=phonemes, values=values)

    def regressors(self, options: DecodingOptions) -> np.ndarray:
        """Return the values with zeros for references, which are thus neither held nor scored."""
        return self.values.to_numpy(float) * ~self.values.columns.isin(options.references)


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


def neighbours_of(
    unit: Unit, epochs: Windows, options: DecodingOptions, stimulus: np.ndarray | None = None
) -> Neighbours:
    """Return what is held constant around each of a unit's phonemes."""
    if not options.neighbours:
        return Neighbours(np.zeros((len(unit.values), 0)), np.zeros(0, dtype=bool))
    family = np.array(unit.families)
    # A neighbour's counted position would all but give away the phoneme's own.
    held = ~unit.values.columns.isin(options.references) & (family != "positional")
    values, n_phonetic = unit.values.to_numpy()[:, held], int(np.sum(family[held] == "phonetic"))
    return find_neighbours(epochs.onsets, values, n_phonetic, options.step_ms, stimulus)


def decode_unit(
    unit: Unit,
    epochs: Windows,
    neighbours: Neighbours,
    blocks: np.ndarray,
    options: DecodingOptions,
) -> dict[str, np.ndarray]:
    """Return one unit's scores, all of which hold the other features and the neighbours constant.

    The result has ``crossed`` (times, decoders, patterns), ``shifted`` (times, phonetic),
    ``subsets`` and ``transfer`` (subsets, times, phonetic) and, averaged over phonetic features,
    ``history`` (lags, times) and ``generalization`` (subsets, train, test).
    """
    Y, n_phonetic = unit.regressors(options), unit.families.count("phonetic")
    phonetic, width = Y[:, :n_phonetic], Y.shape[1]
    earlier = np.hstack([np.roll(phonetic, lag, axis=0) for lag in range(1, HISTORY)])
    shifted, oldest = (np.roll(phonetic, lag, axis=0) for lag in (SHIFT_PHONEMES, HISTORY))
    parts = [earlier, Y, shifted, oldest, neighbours.covariates]
    edges = np.cumsum([part.shape[1] for part in parts])
    past, own, control, beyond, around = np.split(np.arange(edges[-1]), edges[:-1])

    seed, backend = derive_seed(options.seed, unit.name), Backend(options.device)
    halves = draw_halves(len(Y), options.n_splits, groups=blocks, split=options.split, seed=seed)
    fit = partial(fit_decoders, backend=backend, alpha_search=options.alpha_search)
    masks = subset_masks(unit.phonemes, unit.values)
    # One fit serves all models but the transfer: they differ only in their second stage.
    decoders = fit(epochs, np.hstack([earlier, unit.values.to_numpy(float), shifted]), halves)
    main = decoders.of(slice(len(past), None))
    sounds, fewer = (
        main.of(slice(n_phonetic)),
        replace(halves, train=halves.train[:TRANSFER_SPLITS]),
    )
    onset = fit(epochs, phonetic, fewer, rows=masks["P1"])

    held = np.r_[control, around]
    later = (unit.phonemes.groupby("sentence").cumcount() >= HISTORY - 1).to_numpy()
    stages = [
        SecondStage(main, np.r_[own, control], around, kind="crossed"),
        SecondStage(sounds, own, held, [masks[name] for name in GENERALIZED], "generalized"),
        SecondStage(sounds, own, held, [masks[name] for name in SUBSETS[len(GENERALIZED) :]]),
        SecondStage(onset, own, held, [masks[name] for name in TRANSFER]),
        SecondStage(
            decoders.of(slice(HISTORY * n_phonetic)),
            np.r_[past, own[:n_phonetic]],
            np.r_[own[n_phonetic:], beyond, around[~neighbours.is_history]],
            [later],
        ),
    ]
    share_credit = options.dependent == "pseudoinverse"
    (crossed,), matrices, diagonals, transfer, (history,) = score_decoders(
        stages, epochs, side_by_side(parts), backend, options.second_alpha, share_credit
    )
    result = {
        "crossed": crossed[:, :width, :width],
        "shifted": crossed.diagonal(axis1=1, axis2=2)[:, width:],
        "subsets": np.concatenate([np.einsum("sttf->stf", matrices), diagonals]),
        "transfer": transfer,
        "history": np.roll(mean_of_known(history.reshape(-1, HISTORY, n_phonetic), 2).T, 1, axis=0),
        "generalization": np.array([mean_of_known(matrix, axis=2) for matrix in matrices]),
    }
    return {name: array.astype(np.float32, order="C") for name, array in result.items()}


def mean_of_known(values: np.ndarray, axis: int) -> np.ndarray:
    """Average what is not NaN, and give NaN without a warning where all is."""
    count = np.sum(~np.isnan(values), axis=axis)
    return np.nansum(values, axis=axis) / np.where(count, count, np.nan)


def _outer_quartiles(measure: pd.Series) -> tuple[pd.Series, pd.Series]:
    low, high = measure.quantile([0.25, 0.75])
    return (measure <= low) & (measure < high), (measure >= high) & (measure > low)
