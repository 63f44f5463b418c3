"""The report of the phoneme study."""

from collections.abc import Callable, Sequence
from functools import partial

import matplotlib.figure
import numpy as np
import pandas as pd

from semaphone.decoding.units import FROM_OFFSET, FROM_ONSET, HISTORY, SHIFT_PHONEMES
from semaphone.report import phonemes_figures as plots
from semaphone.report.page import Block, Figure, Page, Section, Table
from semaphone.report.style import new_figure
from semaphone.results.study import Study

_LEVEL = 0.05
_BARS = "Bands are standard errors across units, and bars mark clusters with p ≤ 0.05."


def phonemes_page(study: Study) -> Page:
    """Return the report of a saved phoneme study."""
    sections = [_example(study)] if "example" in study.tables else []
    sections += [_signal(study, signal) for signal in _signals(study)]
    if "latency" in study.tables:
        sections.append(_code(study))
    if "comparisons" in study.tables:
        caption = "Tests of single numbers: a and b are the means of the two things named."
        sections.append(Section("Comparisons", [_table(study.comparisons, caption, folded=False)]))
    data: list[Block] = [_methods(study), _table(study.units, "The units of the tests")]
    data.append(_table(study.subsets, "The subsets of phonemes; for the brain, of one listener"))
    if len(excluded := study.tables.get("excluded", pd.DataFrame())):
        data.append(_table(excluded["reason"].value_counts().reset_index(), "Left out on reading"))
    rows = study.decoding.query("analysis in ['family', 'group', 'shifted']")
    rows = rows[(rows["analysis"] != "group") | (rows["series"] != "phonetic")]
    caption = (
        "Each row's peak score (0 is chance, 1 is perfect) and its heaviest cluster above chance. "
        "The q-value corrects for the rows of one signal and analysis."
    )
    summary = _table(rows, caption, folded=False)
    sections.append(Section("Methods", data))
    return Page("Decoding phoneme sequences", phoneme_findings(study), summary, sections)


def phoneme_findings(study: Study) -> list[str]:
    """Return the main results as sentences."""
    findings = []
    for signal in _signals(study):
        rows = study.decoding[study.decoding["signal"] == signal]
        found = rows[rows["q_value"] <= _LEVEL]
        groups = found.query("analysis == 'group' and series != 'phonetic'")
        units = study.settings["sound_units"] if signal == "sound" else "listeners"
        source = f"the {signal} of {np.sum(study.units['signal'] == signal)} {units}"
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


def _table(frame: pd.DataFrame, caption: str, folded: bool = True) -> Table:
    def heading(name: str) -> str:
        return name.replace("_ms", " (ms)").replace("_value", "").replace("_", " ")

    return Table(frame.rename(columns=heading), caption, folded)


def _panels(
    name: str,
    panels: Sequence[Callable[..., object]],
    caption: str,
    table: str,
    rows: int = 1,
    height: float = 3,
    share: bool = False,
) -> Figure:
    def draw() -> matplotlib.figure.Figure:
        grid = {"height": height * rows, "squeeze": False, "sharey": share}
        figure, axes = new_figure(rows, len(panels) // rows, **grid)
        for panel, ax in zip(panels, axes.flat, strict=True):
            panel(ax=ax)
        return figure

    return Figure(name, draw, caption, table)


def _example(study: Study) -> Section:
    caption = "The first stretch of speech. Darker phonemes are nearer the start of their word."
    traces = "example_brain" in study.arrays
    caption += " Below are a few sensors of the first listener, as they are decoded." * traces
    panel = partial(plots.plot_annotated_speech, study)
    figure = _panels("speech", [panel], caption, "example", height=3 + 1.5 * traces)
    return Section("The speech", [figure])


def _signal(study: Study, signal: str) -> Section:
    def of(plot: Callable[..., object], *arguments: object, **options: object) -> Callable:
        return partial(plot, study, *arguments, signal=signal, **options)

    def rows(table: str) -> pd.DataFrame:
        return study.tables[table].query(f"signal == '{signal}'").drop(columns="signal")

    course, subsets = partial(of, plots.plot_time_courses), ("all", "short", "long")
    families = study.features.groupby("family", sort=False)["feature"].agg(list)
    by_family = [course("feature", names[:18], shares=True) for names in families]
    pairs = [["P1", "P-1"], ["short word", "long word"]]
    pairs += [[f"low {name}", f"high {name}"] for name in ("surprisal", "entropy")]
    matrix_plots = plots.plot_generalization, plots.plot_generalization_slices
    blocks: list[Block] = [
        _panels(
            f"{signal}-families", [course("family", shares=True)],
            f"Each family's summed scores, as a share of the peak sum of all features. {_BARS}",
            "curves",
        ),
        _panels(
            f"{signal}-control", [course("group"), course("shifted")],
            "Phonetic features (left), and the same features taken from the phoneme "
            f"{SHIFT_PHONEMES} places earlier (right), which should stay at zero.",
            "curves", share=True,
        ),
        _panels(
            f"{signal}-features", by_family, "Single features, a panel per family.", "curves",
            rows=2 - len(by_family) % 2, height=3.4,
        ),
        _panels(
            f"{signal}-history", [course("history"), course("transfer")],
            "Left: the current and three earlier phonemes, from one response. Right: decoders "
            "trained on word-initial phonemes (P1), tested at other positions; P-1 is the last.",
            "curves",
        ),
        _panels(
            f"{signal}-positions", [course("subset", FROM_ONSET), course("subset", FROM_OFFSET)],
            "Phonetic features by position from the word's start (left) and end (right).",
            "curves", share=True,
        ),
        _panels(
            f"{signal}-generalization",
            [of(plot, name) for plot in matrix_plots for name in subsets],
            "Decoders trained at one time and tested at another, for all phonemes and the shortest "
            "and longest quarter, with slices below. A square is a static code, and a narrow "
            "diagonal a moving one. Lines enclose clusters above chance with p ≤ 0.05.",
            f"{signal}_generalization", rows=2, height=2.6,
        ),
        _panels(
            f"{signal}-sequence", [of(plots.plot_position_contours), of(plots.plot_position_stack)],
            "Above: where each position generalizes, at t > 4 (thick) and t > 3.5 (thin). Contours "
            "that cross share a pattern. Below: their diagonals above zero, stacked.",
            f"{signal}_generalization_t", rows=2,
        ),
        _panels(
            f"{signal}-contrasts", [course("subset", pair) for pair in pairs],
            "Word edges, word length at P1, and the outer quartiles of surprisal and entropy after "
            "P1. Bars compare each curve with chance; the table below tests their differences.",
            "curves", rows=2, height=2.6,
        ),
        _table(rows("decoding").query("analysis == 'contrast'"), "Contrasts", folded=False),
        _table(rows("overlap"), "The share of each position's cells that another position has too"),
        _table(rows("shares"), "Each family's share of all scores"),
        _table(rows("decoding"), "Every time course"),
    ]  # fmt: skip
    return Section(f"Decoding from the {signal}", blocks)


def _code(study: Study) -> Section:
    listeners = study.units[study.units["signal"] == "brain"]
    caption = (
        f"Time since onset, decoded from the sensors. On single responses r is "
        f"{listeners['latency_r'].mean():.2f}; after averaging by time, as drawn, it is "
        f"{listeners['latency_r_averaged'].mean():.2f}. The dashed line is chance."
    )
    blocks: list[Block] = [
        _panels("latency", [partial(plots.plot_latency, study)], caption, "latency")
    ]
    if "trajectories" in study.tables:
        names, times = study.settings["mapped_features"], range(0, 501, 100)
        maps = [partial(plots.plot_sensor_map, study, name, at) for name in names for at in times]
        caption = "The magnitude of the listeners' mean map, from 0 (dark) to its row's peak."
        blocks.append(_panels("maps", maps, caption, "maps", rows=len(names), height=1.6))
        paths = [partial(plots.plot_trajectory, study, name) for name in names]
        caption = "Each map's similarity to the right and front halves of the sensors, over time."
        blocks.append(_panels("trajectories", paths, caption, "trajectories", height=3.4))
        blocks.append(_table(study.structure, "Structure of the trajectories", folded=False))
    if "sequences" in study.tables:
        caption = (
            "Phonemes reconstructed from simulated sums of the maps of voicing and plosives. With "
            "no noise added this is an upper bound: it shows only that the maps differ over time."
        )
        panel = partial(plots.plot_sequences, study)
        blocks.append(_panels("sequences", [panel], caption, "sequences"))
    return Section("The brain's code in time and space", blocks)


def _methods(study: Study) -> str:
    settings, parts = study.settings, []
    parts.append(
        f"Following Gwilliams et al. (2022), {len(study.features)} features were decoded every "
        f"{settings['step_ms']} ms from 200 ms before to 600 ms after each phoneme's onset."
    )
    if "sound" in _signals(study):
        parts.append(
            f"The sound, at {settings['rate_hz']:,} Hz, gave {settings['n_bands']} "
            f"{settings['spacing']} bands ({settings['scale']}) from a Hamming window of "
            f"{2048000 / settings['rate_hz']:.0f} ms, with up to {settings['n_sound_splits']} "
            f"splits for each of the {settings['sound_units']}."
        )
    if "brain" in _signals(study):
        removed = "was" if study.units["trf_r"].notna().any() else "was not"
        parts.append(
            f"Recordings were filtered from 0.1 up to {min(50, 390 / settings['step_ms']):.3g} "
            f"Hz, the response to envelope and pitch {removed} removed, and each listener had up "
            f"to {settings['n_splits']} splits."
        )
    halves = "contiguous blocks" if settings["split"] == "blocks" else "shuffled epochs"
    search = "generalized" if settings["alpha_search"] == "gcv" else "leave-one-out"
    parts.append(
        f"Back-to-back regression used halves of {halves}, ridge penalties chosen by {search} "
        f"cross-validation, and a second-stage penalty of {settings['second_alpha']:g}."
    )
    if settings["neighbours"]:
        parts.append(
            "Each feature was scored with the surrounding phonemes' onsets and features held "
            "constant, and so were the contrasts of word edges, length, surprisal and entropy."
        )
    for signal in _signals(study):
        levels = ", ".join(settings[f"{signal}_references"])
        parts.append(
            f"In the {signal}, features were tested against {settings['floors'][signal]:.2g}, "
            f"which is {100 * settings['margin']:g}% of the strongest score"
            + (f", and the reference levels were {levels}." if levels else ".")
        )
    if "brain" in _signals(study) and settings["margin"]:
        parts.append("Brain contrasts had to exceed a bound on the shared story's own error.")
    parts.append(
        f"Two-tailed cluster tests had up to {settings['n_permutations']:,} sign flips "
        f"({min(1000, settings['n_permutations']):,} for matrices) and a threshold of p < 0.05."
    )
    return " ".join(parts)
