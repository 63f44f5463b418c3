"""The phoneme study's analyses of the sound."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semaphone.decoding.epochs import Windows, epoch_offsets
from semaphone.decoding.group import GroupTests
from semaphone.decoding.halves import BLOCK_EPOCHS, contiguous_blocks
from semaphone.decoding.neighbours import neighbour_covariates
from semaphone.decoding.references import scores_against, sparsest_references, summands
from semaphone.decoding.sound import analysis_rate, sound_epochs
from semaphone.decoding.units import DecodingOptions, decode_unit, mean_of_known, subset_masks
from semaphone.form.phoneme_table import PhonemeFeatures
from semaphone.runtime.errors import InputError
from semaphone.runtime.executor import parallel_map
from semaphone.runtime.seeds import derive_seed, random_stream
from semaphone.stats.folds import contiguous_folds

# Fewer than six units cannot reach p < 0.05 in a test of signs.
LEAST_UNITS, LEAST_PHONEMES = 6, BLOCK_EPOCHS
# Scores from fewer phonemes are so noisy that one such speaker swamps the mean.
_LEAST_OF_SPEAKER = 2 * BLOCK_EPOCHS
# A contrasted subset has about a sixth of the phonemes. Beyond this many, more lags only cost time.
_SUBSET_PART, _MOST_IN_SUBSET = 6, 1200
_MOST_STRETCHES, _EXAMPLE_S = 21, 2.5


@dataclass(frozen=True)
class Run:
    """What the parts of one study share, and where they put their results.

    ``references`` are those of `find_references` that every unit is first scored against.
    """

    options: DecodingOptions
    settings: dict[str, Any]
    tests: GroupTests
    notes: list[str]
    jobs: int | None
    references: pd.DataFrame

    @property
    def times(self) -> np.ndarray:
        """The epochs' times in milliseconds."""
        return epoch_offsets(self.settings["step_ms"]) * float(self.settings["step_ms"])

    def decode(
        self,
        name: str,
        epochs: Windows,
        unit: PhonemeFeatures,
        blocks: np.ndarray,
        stimulus: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        """Run every back-to-back analysis on one speaker or listener."""
        family, references = unit.features["family"].to_numpy(), self.references.columns
        values, step_ms = unit.values.to_numpy(), self.settings["step_ms"]
        kept, n_epochs = ~unit.values.columns.isin(references), len(values)
        n_epochs *= self.settings["neighbours"]
        # A neighbour's counted position would all but give away the phoneme's own.
        held, phonetic = (
            values[:, kept & (family != "positional")],
            values[:, kept & (family == "phonetic")],
        )
        covariates = neighbour_covariates(epochs.onsets, held, step_ms, stimulus, n_epochs)
        n_subset = min(n_epochs // _SUBSET_PART, _MOST_IN_SUBSET)
        for_subsets = neighbour_covariates(epochs.onsets, phonetic, step_ms, None, n_subset)
        return decode_unit(
            epochs, unit.phonemes, unit.values, int(np.sum(family == "phonetic")), references,
            covariates, for_subsets, blocks, self.options,
            seed=derive_seed(self.settings["seed"], name), jobs=self.jobs,
        )  # fmt: skip

    def test(self, signal: str, results: list[dict[str, np.ndarray]], evoked: float = 0) -> None:
        """Choose the references that suit all units together, and test across the units."""
        units = {name: np.array([result[name] for result in results]) for name in results[0]}
        crossed = units.pop("crossed")
        chosen = sparsest_references(self.references, mean_of_known(crossed.mean(axis=1), 0))
        self.settings[f"{signal}_references"] = chosen.columns.tolist()
        for name, parts in summands(chosen).items():
            self.notes.append(
                f"In the {signal}, {name} is a reference and has no score: it follows from "
                f"{', '.join(map(str, parts))}, whose scores measure how they differ from it."
            )
        units["scores"] = scores_against(crossed, self.references, chosen)
        self.tests.add_signal(signal, units, self.times, evoked)

    def add(self, table: str, **columns: object) -> None:
        """Add rows to one of the study's tables."""
        self.tests.parts[table].append(pd.DataFrame(columns))


def rows_of(described: PhonemeFeatures, rows: np.ndarray) -> PhonemeFeatures:
    """Return some of the phonemes with their features."""
    phonemes, values = described.phonemes.iloc[rows], described.values.iloc[rows]
    return replace(
        described, phonemes=phonemes.reset_index(drop=True), values=values.reset_index(drop=True)
    )


def describe_subsets(signal: str, unit: PhonemeFeatures, run: Run) -> None:
    """Tabulate each subset's size, mean duration and mean time into the word."""
    phonemes = unit.phonemes
    for name, mask in subset_masks(phonemes, unit.values).items():
        run.add(
            "subsets", signal=[signal], subset=name, n=int(mask.sum()),
            duration_ms=1000 * (phonemes["end"] - phonemes["start"])[mask].mean(),
            into_word_ms=1000 * phonemes["into_word"][mask].mean(),
        )  # fmt: skip


def analyse_sound(spoken: PhonemeFeatures, run: Run) -> None:
    """Decode each speaker's spectrogram, and test across the speakers."""
    settings, units = run.settings, _units(spoken.phonemes, run)
    settings["rate_hz"] = analysis_rate(spoken.phonemes["audio"].unique().tolist())
    bands = {name: settings[name] for name in ("n_bands", "spacing", "scale", "step_ms")}
    alone = replace(run, options=replace(run.options, n_splits=settings["n_sound_splits"]), jobs=1)

    def decode(name: str, noise: float) -> dict[str, np.ndarray]:
        unit = rows_of(spoken, units[name])
        epochs = sound_epochs(unit.phonemes, settings["rate_hz"], **bands)
        if noise:
            draws = random_stream(settings["seed"], "noise", name).normal(size=epochs.signal.shape)
            epochs.signal[:] += noise * epochs.signal.std(axis=0) * draws
        return alone.decode(name, epochs, unit, contiguous_blocks(len(unit.phonemes)))

    def decode_all(noise: float, label: str) -> list[dict[str, np.ndarray]]:
        job = partial(decode, noise=noise)
        return parallel_map(job, list(units), label=label, jobs=run.jobs)

    example = add_example(spoken.phonemes.iloc[next(iter(units.values()))], "audio", run)
    frames = sound_epochs(example, settings["rate_hz"], step_ms=10, n_bands=80)
    length = round((example["end"].iloc[-1] - example["start"].iloc[0]) * 100)
    run.tests.arrays["example_sound"] = frames.signal[frames.onsets[0] :][: length + 1]
    run.test("sound", decode_all(0, "Decoding the sound"))
    for noise in filter(None, settings["noise_levels"]):
        noisy = decode_all(noise, f"Decoding with noise of {noise:g} SD")
        run.tests.add_overlap(np.array([unit["generalization"] for unit in noisy]), noise)
    run.add("units", signal="sound", unit=list(units), n_phonemes=[*map(len, units.values())])
    describe_subsets("sound", rows_of(spoken, np.concatenate(list(units.values()))), run)


def _units(phonemes: pd.DataFrame, run: Run) -> dict[str, np.ndarray]:
    """Return the rows of each speaker or, if too few speakers say enough, of each stretch."""
    speakers = {str(name): rows for name, rows in phonemes.groupby("speaker").indices.items()}
    enough = {name: rows for name, rows in speakers.items() if len(rows) >= _LEAST_OF_SPEAKER}
    if len(enough) >= LEAST_UNITS:
        if few := sorted(speakers.keys() - enough.keys()):
            run.notes.append(
                f"Left out {len(few)} speaker(s) with under {_LEAST_OF_SPEAKER} phonemes: "
                f"{', '.join(few)}."
            )
        run.settings["sound_units"] = "speakers"
        return enough
    if len(phonemes) < LEAST_UNITS * LEAST_PHONEMES:
        raise InputError(
            f"The speech has {len(phonemes):,} usable phonemes, and decoding needs "
            f"{LEAST_UNITS * LEAST_PHONEMES:,}, about three minutes. Add recordings."
        )
    count = int(np.clip(len(phonemes) // (4 * LEAST_PHONEMES), LEAST_UNITS, _MOST_STRETCHES))
    run.settings["sound_units"] = "stretches of speech"
    run.notes.append(
        f"The units of the sound's tests are {count} stretches of speech, as fewer than "
        f"{LEAST_UNITS} speakers have {_LEAST_OF_SPEAKER} phonemes. They stand for no others."
    )
    folds = contiguous_folds(len(phonemes), count)
    return {f"stretch {fold + 1}": np.flatnonzero(folds == fold) for fold in range(count)}


def add_example(phonemes: pd.DataFrame, source: str, run: Run) -> pd.DataFrame:
    """Return the first seconds of the first ``source``, and list them if nothing is listed yet."""
    first = phonemes.iloc[0]
    early = phonemes["end"] <= max(first["start"] + _EXAMPLE_S, first["end"])
    example = phonemes[early & (phonemes[source] == first[source])]
    if "example" not in run.tests.parts:
        times = {name: example[name] - first["start"] for name in ("start", "end")}
        run.add("example", **example[["word", "phone", "position"]].to_dict("series"), **times)
    return example
