"""The phoneme study: when, and for how long, phonetic features can be decoded."""

import warnings
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus.loading import load_corpus
from semaphone.decoding.decoders import ALPHA_SEARCHES
from semaphone.decoding.halves import SPLITS
from semaphone.decoding.references import find_references, summands
from semaphone.decoding.second_stage import DEPENDENT
from semaphone.decoding.sound import SCALES
from semaphone.decoding.trajectories import MAPS
from semaphone.decoding.units import DecodingOptions
from semaphone.errors import InputError, SemaphoneWarning, require_at_least, require_choice
from semaphone.execution.cluster import cluster
from semaphone.execution.devices import choose_device
from semaphone.execution.executor import limit_cores
from semaphone.execution.stages import run_once
from semaphone.form.phoneme_table import PhonemeFeatures, phoneme_features
from semaphone.io.tables import TableSource
from semaphone.report.writing import write_report
from semaphone.results.folder import results_folder
from semaphone.results.study import Study
from semaphone.studies.phonemes.brain import decode_listeners
from semaphone.studies.phonemes.events import heard_features, stimulus_phonemes
from semaphone.studies.phonemes.group import compare_units
from semaphone.studies.phonemes.results import Results, files_among
from semaphone.studies.phonemes.sound import decode_sound

_CSV = ("decoding", "curves", "clusters", "comparisons", "overlap", "shares", "units", "failures")


def phoneme_study(
    corpus: TableSource | None,
    output: str | Path,
    *,
    recordings: str | Path | None = None,
    features: TableSource | None = None,
    lexicon: TableSource | None = None,
    morphemes: TableSource | None = None,
    n_splits: int | None = None,
    n_permutations: int = 10_000,
    step_ms: int | None = None,
    n_bands: int = 208,
    spacing: str = "mel",
    scale: str = "decibels",
    noise_levels: Sequence[float] = (),
    split: str = "blocks",
    alpha_search: str = "gcv",
    second_alpha: float = 0.0,
    dependent: str = "reference",
    neighbours: bool = True,
    margin: float = 0.02,
    maps: str = "weights",
    audio: bool = True,
    embed_audio: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Study:
    """Run the analyses of Gwilliams et al. (2022), and write tables and a report to ``output``.

    A rerun into the same folder computes only what has changed. A speaker or listener that fails
    is left out with a warning, and listed in the table ``failures``.

    Args:
        corpus: Aligned speech with phones. With ``recordings`` it holds the sounds that were
            played, and may be ``None`` if the events list the phonemes.
        output: The results folder.
        recordings: A BIDS folder of MEG or EEG.
        features, lexicon, morphemes: Tables for `phoneme_features`.
        n_splits: Splits per unit: by default 100 for a listener and 4 for the sound.
        n_permutations: Draws of each test over time.
        step_ms: Time between samples: by default 4 with recordings and 20 without.
        n_bands, spacing: The bands of `continuous_spectrogram`.
        scale: ``"decibels"``, or the paper's ``"power"``.
        noise_levels: Repeat the sound's overlap with noise of these multiples of each band's SD.
        split, alpha_search, second_alpha, dependent, device: See `BackToBack`.
        neighbours: Hold the surrounding phonemes, envelope and pitch constant. The paper does not.
        margin: The share of the strongest feature's score that a feature must exceed to count.
        maps: The kind of `sensor_maps`.
        audio: Whether the report may show a stretch of the speech and its transcript.
        embed_audio: Whether to put those in ``report.html`` itself, for whoever gets it.
        seed: Seed of all splits and permutations.
        jobs: Cores to use; all by default.
        scheduler: The address of a Dask scheduler whose workers decode the units.
        **reading: Options of `read_corpus`.

    >>> study = sp.phoneme_study(corpus, "out", n_bands=8, step_ms=50, n_permutations=99)
    >>> study.decoding["signal"].unique().tolist()
    ['sound']
    """
    settings: dict[str, Any] = {
        "n_splits": 100 if n_splits is None else n_splits,
        "n_sound_splits": 4 if n_splits is None else n_splits,
        "step_ms": (4 if recordings else 20) if step_ms is None else step_ms,
        **{"split": split, "alpha_search": alpha_search, "second_alpha": second_alpha},
        **{"dependent": dependent, "device": device, "n_permutations": n_permutations},
        **{"n_bands": n_bands, "spacing": spacing, "scale": scale, "audio": audio},
        **{"noise_levels": np.ravel(noise_levels).tolist(), "neighbours": neighbours},
        **{"margin": margin, "maps": maps, "seed": seed, "embed_audio": embed_audio},
    }
    _check(settings)
    tables = {"features": features, "lexicon": lexicon, "morphemes": morphemes}
    for name, source in ({"corpus": corpus, "recordings": recordings} | tables).items():
        settings[name] = (
            "a data frame" if isinstance(source, pd.DataFrame) else source and str(source)
        )
    if corpus is None and recordings is None:
        raise InputError("Give a CORPUS of aligned speech, --recordings, or both.")
    if device and not scheduler:
        choose_device(device)
    root = Path(recordings).expanduser().absolute() if recordings else None
    if root and isinstance(corpus, str | Path) and Path(corpus).resolve() == root.resolve():
        corpus = None
    with results_folder(output, "phonemes") as folder, cluster(scheduler), limit_cores(jobs):
        results = Results(settings=settings)
        _analyse(_corpus_phones(corpus, reading, results), root, tables, results)
        made = Study("phonemes", results.tables(), results.arrays, settings, results.notes)
        study = folder.save(made, csv=_CSV)
        write_report(study, folder.staging, audio=audio, embed_audio=embed_audio, jobs=jobs)
    for failure in results.failures:
        warnings.warn(failure, SemaphoneWarning, stacklevel=2)
    return study


def _analyse(
    phones: pd.DataFrame, root: Path | None, tables: dict[str, Any], results: Results
) -> None:
    settings = results.settings
    if root:
        described = heard_features(root, phones, tables, results)
    else:
        label, files = "Describing the phonemes", files_among(tables)
        described = run_once(phoneme_features, phones, label=label, files=files, **tables)
    described, references = _usable(described, settings["dependent"])
    results.notes += described.notes
    results.parts["features"].append(described.features)
    chosen = settings | {"references": tuple(references.columns)}
    options = DecodingOptions(*(chosen[option.name] for option in fields(DecodingOptions)))
    spoken = stimulus_phonemes(described, results) if root else described
    for_sound = replace(options, n_splits=settings["n_sound_splits"])
    sound = {} if spoken is None else decode_sound(spoken, for_sound, results)
    listeners = decode_listeners(described, options, results) if root else []
    test = {name: settings[name] for name in ("n_permutations", "margin", "seed")}
    arguments = described.features, references, options.times, sound, listeners
    results.update(run_once(compare_units, *arguments, label="Testing across the units", **test))


def _check(settings: dict[str, Any]) -> None:
    choices = {"split": SPLITS, "alpha_search": ALPHA_SEARCHES, "dependent": DEPENDENT}
    choices |= {"scale": SCALES, "maps": MAPS, "spacing": ("mel", "linear")}
    for name, allowed in choices.items():
        require_choice(settings[name], allowed, name)
    for name in ("n_splits", "n_permutations", "n_bands"):
        require_at_least(settings[name], 1, name)
    require_at_least(settings["second_alpha"], 0, "second_alpha")
    require_at_least(min(settings["noise_levels"], default=0), 0, "Each noise level")
    if not 0 <= settings["margin"] < 1:
        raise InputError(f"margin must be a share from 0 to under 1, not {settings['margin']}.")
    if settings["step_ms"] not in range(1, 51):
        raise InputError(f"step_ms must be a whole number from 1 to 50, not {settings['step_ms']}.")


def _corpus_phones(
    corpus: TableSource | None, reading: dict[str, Any], results: Results
) -> pd.DataFrame:
    if corpus is None:
        return pd.DataFrame()
    loaded = load_corpus(corpus, **reading)
    if loaded.phones.empty:
        name = "The token table" if isinstance(corpus, pd.DataFrame) else corpus
        raise InputError(
            f"{name} has no phones. Use alignments with a phone tier (name it with --phone-tier), "
            "or a table with a column 'phone'."
        )
    results.parts["excluded"] += [loaded.excluded, loaded.phoneless]
    return loaded.phones.sort_values(["speaker", "audio", "start"], ignore_index=True)


def _usable(described: PhonemeFeatures, dependent: str) -> tuple[PhonemeFeatures, pd.DataFrame]:
    """Drop constant features, and find the references once for all units."""
    values, notes = described.values, list(described.notes)
    dropped = values.columns[values.max() == values.min()].tolist()
    if dropped:
        notes.append(f"Left out {', '.join(dropped)}: they never vary.")
    kept = described.features[~described.features["feature"].isin(dropped)].reset_index(drop=True)
    if not (kept["family"] == "phonetic").any():
        raise InputError("No phonetic feature varies, so nothing can be decoded. Check the phones.")
    values = values[kept["feature"].tolist()]
    references = find_references(values)
    if dependent == "pseudoinverse":
        notes += [
            f"The feature {name} follows from {', '.join(map(str, parts))}. Only the sum of their "
            "scores has a meaning."
            for name, parts in summands(references).items()
        ]
        references = references.iloc[:, :0]
    return PhonemeFeatures(described.phonemes, values, kept, notes), references
