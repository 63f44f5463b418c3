"""The report of the phoneme study."""

import numpy as np
import pandas as pd

from semaphone.corpus.exclusions import count_reasons
from semaphone.decoding.epochs import EPOCH_MS
from semaphone.decoding.units import HISTORY, SHIFT_PHONEMES
from semaphone.form.continuous import WINDOW_SAMPLES
from semaphone.report.page import Block, Page, Section
from semaphone.report.phonemes.sections import code_section, plain_table, signal_section, speech
from semaphone.report.references import exclusion_sentences, methods_section, software_sentence
from semaphone.report.sharing import shows_speech
from semaphone.results.study import Study
from semaphone.stats.permutation import LEAST_UNITS

_LEVEL = 0.05


def phonemes_page(study: Study, *, audio: bool = True) -> Page:
    """Return the report of a saved phoneme study; without ``audio``, none of its speech."""
    sections = [speech(study)] if "example" in study.tables and shows_speech(study, audio) else []
    sections += [signal_section(study, signal) for signal in _signals(study)]
    if "latency" in study.tables:
        sections.append(code_section(study))
    if "comparisons" in study.tables:
        caption = "Tests of single numbers: a and b are the means of the two things named."
        sections.append(
            Section("Comparisons", [plain_table(study.comparisons, caption, folded=False)])
        )
    data: list[Block] = [_methods(study), plain_table(study.units, "The units of the tests")]
    data.append(
        plain_table(study.subsets, "The subsets of phonemes; for the brain, of one listener")
    )
    if len(excluded := study.tables.get("excluded", pd.DataFrame())):
        data.append(plain_table(count_reasons(excluded).reset_index(name="count"), "Left out"))
    failures = study.tables.get("failures", pd.DataFrame())
    alerts = [
        f"Not analysed, and so in no result for the {row.signal}: {row.unit}. {row.reason}"
        for row in failures.itertuples()
    ]
    rows = study.decoding.query("analysis in ['family', 'group', 'shifted']")
    rows = rows[(rows["analysis"] != "group") | (rows["series"] != "phonetic")]
    caption = (
        "Each row's peak score (0 is chance, 1 is perfect) and its heaviest cluster above the "
        "floor that the methods give. A family holds features of one kind, a group holds phonetic "
        "ones, and ‘shifted’ is the control. The q-value corrects for one signal and analysis."
    )
    summary = plain_table(rows, caption, folded=False)
    sections.append(methods_section(data))
    return Page("Decoding phoneme sequences", phoneme_findings(study), summary, sections, alerts)


def phoneme_findings(study: Study) -> list[str]:
    """Return the main results as sentences."""
    findings = []
    for signal in _signals(study):
        rows = study.decoding[study.decoding["signal"] == signal]
        found = rows[rows["q_value"] <= _LEVEL]
        groups = found.query("analysis == 'group' and series != 'phonetic'")
        units = study.settings["sound_units"] if signal == "sound" else "listeners"
        count = np.sum(study.units["signal"] == signal)
        if count < LEAST_UNITS:
            findings.append(
                f"Nothing can be concluded about the {signal}: a test needs {LEAST_UNITS} {units}, "
                f"and has {count}. Its curves only describe."
            )
            continue
        source = f"the {signal} of {count} {units}"
        peaks = [
            f"{r.series} (peak {r.peak:.2g} at {r.peak_ms:.0f} ms)" for r in groups.itertuples()
        ]
        findings.append(f"Decoded from {source}: {', '.join(peaks) or 'no phonetic feature'}.")
        shifted = ", ".join(found.query("analysis == 'shifted'")["series"])
        findings.append(
            f"Features shifted by {SHIFT_PHONEMES} phonemes, about five seconds, "
            + (
                f"are also decoded from the {signal} ({shifted}). Distrust scores of their size."
                if shifted
                else f"are not decoded from the {signal}: the control holds."
            )
        )
        if len(groups):
            findings += _dynamics(study, signal)
    risks = {
        "the response to loudness and pitch left in": "brain" in _signals(study)
        and study.units["trf_r"].isna().all(),
        "shuffled splits": study.settings["split"] != "blocks",
        "a penalized second stage": study.settings["second_alpha"],
        "a pseudo-inverse": study.settings["dependent"] != "reference",
        "neighbours not held constant": not study.settings["neighbours"],
        "no margin": not study.settings["margin"],
    }
    if taken := [name for name, chosen in risks.items() if chosen]:
        findings.append(f"With {' and '.join(taken)}, unencoded features can be credited.")
    return findings


def _dynamics(study: Study, signal: str) -> list[str]:
    held = study.curves[study.curves["signal"] == signal].query("analysis == 'history'")
    counts = held[held["significant"] & (held["t"] > 0)].groupby("time_ms").size()
    sentences = [
        f"One moment of the {signal} holds {count} of the last {HISTORY} phonemes."
        for count in counts.nlargest(1)
    ]
    tests = study.tables.get("comparisons", pd.DataFrame(columns=["signal", "measure"]))
    durations = tests[(tests["signal"] == signal) & (tests["measure"].str.startswith("duration"))]
    for row in durations.itertuples():
        moves = row.p_value <= _LEVEL and row.a > row.b
        sentences.append(
            f"The {signal}'s code {'moves' if moves else 'shows no sign of moving'}: features stay "
            f"above half their peak for {row.a:.0f} ms, and one decoder for {row.b:.0f} ms"
            + (f" (p = {row.p_value:.2g})." if moves else ".")
        )
    return sentences


def _signals(study: Study) -> list[str]:
    return study.decoding["signal"].unique().tolist()


def _methods(study: Study) -> str:
    settings, parts = study.settings, []
    parts.append(
        f"Adapting Gwilliams et al. (2022), {len(study.features)} features were decoded every "
        f"{settings['step_ms']} ms from {-EPOCH_MS[0]} ms before to {EPOCH_MS[1]} ms after each "
        "phoneme's onset."
    )
    for signal, units in study.units.groupby("signal", sort=False):
        kind = settings["sound_units"] if signal == "sound" else "listeners"
        parts.append(
            f"The {signal} was analysed in {len(units):,} {kind}, with "
            f"{units['n_phonemes'].sum():,.0f} phonemes in all."
        )
    parts += exclusion_sentences(study)
    if len(failures := study.tables.get("failures", pd.DataFrame())):
        parts.append(f"No analysis was possible for {', '.join(map(str, failures['unit']))}.")
    if "sound" in _signals(study):
        parts.append(
            f"The sound, at {settings['rate_hz']:,} Hz, gave {settings['n_bands']} "
            f"{settings['spacing']} bands ({settings['scale']}) from a Hamming window of "
            f"{1000 * WINDOW_SAMPLES / settings['rate_hz']:.0f} ms, with up to "
            f"{settings['n_sound_splits']} splits for each of the {settings['sound_units']}."
        )
    if "brain" in _signals(study):
        removed = "was" if study.units["trf_r"].notna().any() else "was not"
        parts.append(
            "Recordings were filtered with MNE-Python (Gramfort et al., 2013) from 0.1 up to "
            f"{min(50, 390 / settings['step_ms']):.3g} Hz, the response to envelope and pitch "
            f"{removed} removed, and each listener had up to {settings['n_splits']} splits."
        )
    halves = "contiguous blocks" if settings["split"] == "blocks" else "shuffled epochs"
    search = "generalized" if settings["alpha_search"] == "gcv" else "leave-one-out"
    parts.append(
        f"Back-to-back regression (King et al., 2020) used halves of {halves}, ridge penalties "
        f"chosen by {search} cross-validation, and a second-stage penalty of "
        f"{settings['second_alpha']:g}."
    )
    # Results without this setting held neighbours and the floor only in the tests of features.
    throughout = "audio" in settings
    if settings["neighbours"]:
        held = "Every score and map was" if throughout else "Features and their contrasts were"
        parts.append(f"{held} computed with nearby phonemes' onsets and features held constant.")
    for signal in _signals(study):
        levels = ", ".join(settings[f"{signal}_references"])
        parts.append(
            f"In the {signal}, {'scores' if throughout else 'features'} were tested against "
            f"{settings['floors'][signal]:.2g}, which is "
            f"{100 * settings['margin']:g}% of the strongest score"
            + (f", and the reference levels were {levels}." if levels else ".")
        )
    if "brain" in _signals(study) and settings["margin"]:
        parts.append("Brain contrasts had to exceed a bound on the shared story's own error.")
    parts.append(
        "Two-tailed cluster tests (Maris and Oostenveld, 2007) had up to "
        f"{settings['n_permutations']:,} sign flips ({min(1000, settings['n_permutations']):,} for "
        "matrices) and a threshold of p < 0.05, with the false discovery rate controlled within "
        "each analysis (Benjamini and Hochberg, 1995)."
    )
    parts.append(software_sentence(study, *(["mne"] * ("brain" in _signals(study)))))
    return " ".join(parts)
