"""The figures and tables of a phoneme study's report."""

from collections.abc import Sequence
from functools import partial
from string import ascii_uppercase

import numpy as np
import pandas as pd

from semaphone.decoding.dynamics import PHONEME_MS
from semaphone.decoding.units import FROM_OFFSET, FROM_ONSET, GENERALIZED, POSITIONS, SHIFT_PHONEMES
from semaphone.report.drawing import Drawing, excerpt
from semaphone.report.page import Block, Figure, Section, Table
from semaphone.report.phonemes import figures as plots
from semaphone.report.style import PAGE_WIDTH_IN
from semaphone.results.study import Study

_BARS = (
    "Zero is chance. Bands are standard errors across units, and the bars below, in the legend's "
    "order, mark clusters with p ≤ 0.05, before correction for the number of curves."
)
_MOST_FEATURES = 18
_MAP_TIMES_MS = range(0, 501, 100)


def plain_table(frame: pd.DataFrame, caption: str, folded: bool = True) -> Table:
    """Return a table whose headings are its column names in plain words."""

    def heading(name: str) -> str:
        return name.replace("_ms", " (ms)").replace("_value", "").replace("_", " ")

    return Table(frame.rename(columns=heading), caption, folded)


def speech(study: Study) -> Section:
    """Return the section that shows the first seconds of what was decoded."""
    caption = "The first stretch of speech. Darker phonemes are nearer the start of their word."
    caption += " In the spectrogram, darker is louder." * ("example_sound" in study.arrays)
    traces = "example_brain" in study.arrays
    caption += " Below are a few sensors of the first listener, as they are decoded." * traces
    settings = ["step_ms", "rate_hz"]
    part = excerpt(study, "example", "example_sound", "example_brain", settings=settings)
    drawing = Drawing([partial(plots.plot_annotated_speech, part)], 3 + 1.5 * traces)
    figure = Figure("example-speech", drawing, caption, study.example, speech=True)
    return Section("The speech", [figure])


def signal_section(study: Study, signal: str) -> Section:
    """Return the time courses, matrices and tables of the sound or the brain."""

    def rows(table: str) -> pd.DataFrame:
        return study.tables[table].query(f"signal == '{signal}'").drop(columns="signal")

    courses = partial(_time_courses, study, signal)
    families = study.features.groupby("family", sort=False)["feature"].agg(list)
    features = [("feature", names[:_MOST_FEATURES]) for names in families]
    lettered = ", ".join(map("{} ({})".format, families.index, ascii_uppercase))
    cut = f" Each has its first {_MOST_FEATURES}." * (max(map(len, families)) > _MOST_FEATURES)
    pairs = [["P1", "P-1"], ["short word", "long word"]]
    pairs += [[f"low {name}", f"high {name}"] for name in ("surprisal", "entropy")]
    blocks: list[Block] = [
        courses(
            "families", [("family", None)],
            "Each family's summed scores, as a share of the peak sum of all features.", shares=True,
        ),
        courses(
            "control", [("group", None), ("shifted", None)],
            "Phonetic features and their control. A: the features. B: the same features taken from "
            f"the phoneme {SHIFT_PHONEMES} places earlier, which should stay at zero.", sharey=True,
        ),
        courses("features", features, f"Single features by family: {lettered}.{cut}", shares=True),
        courses(
            "history", [("history", None), ("transfer", None)],
            "What one response holds. A: the current and three earlier phonemes. B: decoders "
            "trained on word-initial phonemes (P1), tested at other positions; P-1 is the last.",
        ),
        courses(
            "positions", [("subset", FROM_ONSET), ("subset", FROM_OFFSET)],
            "Phonetic features by position from the word's start (A) and end (B).", sharey=True,
        ),
        *_generalization(study, signal),
        courses(
            "contrasts", [("subset", pair) for pair in pairs],
            "Word edges (A), word length at P1 (B), and the outer quartiles of surprisal (C) and "
            "entropy (D) after P1. Bars test each curve alone. The table below tests their "
            "differences, over just the features that both have, so it may not match the gaps.",
        ),
        plain_table(rows("decoding").query("analysis == 'contrast'"), "Contrasts", folded=False),
        plain_table(rows("overlap"), "The share of each position's cells that another has too"),
        plain_table(rows("shares"), "Each family's share of all scores"),
        plain_table(rows("decoding"), "Every time course"),
    ]  # fmt: skip
    return Section(f"Decoding from the {signal}", blocks)


def code_section(study: Study) -> Section:
    """Return the section on latency, sensor maps and sequences."""
    listeners = study.units[study.units["signal"] == "brain"]
    caption = (
        "Time since onset, decoded from the sensors. A point is one listener at one time, and "
        "points rise to the right if time can be read. On single responses r is "
        f"{listeners['latency_r'].mean():.2f}; after averaging by time, as drawn, it is "
        f"{listeners['latency_r_averaged'].mean():.2f}. The dashed line is chance."
    )
    drawing = Drawing([partial(plots.plot_latency, excerpt(study, "latency"))], width=6)
    blocks: list[Block] = [Figure("latency", drawing, caption, study.latency)]
    if "trajectories" in study.tables:
        blocks += [_maps(study), _trajectories(study)]
        blocks.append(plain_table(study.structure, "Structure of the trajectories", folded=False))
    if "sequences" in study.tables:
        caption = (
            "Phonemes reconstructed from simulated sums of the maps of voicing and plosives. A "
            "higher bar is a better match. With no noise added this is an upper bound: it shows "
            "only that the maps differ over time."
        )
        drawing = Drawing([partial(plots.plot_sequences, excerpt(study, "sequences"))], width=6)
        blocks.append(Figure("sequences", drawing, caption, study.sequences))
    return Section("The brain's code in time and space", blocks)


def _time_courses(
    study: Study,
    signal: str,
    name: str,
    choices: Sequence[tuple[str, Sequence[str] | None]],
    caption: str,
    *,
    shares: bool = False,
    sharey: bool = False,
) -> Figure:
    """Return a figure with a panel for each analysis and its series."""
    curves, panels, drawn = study.curves[study.curves["signal"] == signal], [], []
    for analysis, series in choices:
        rows = curves[curves["analysis"] == analysis]
        drawn.append(rows[rows["series"].isin(series)] if series else rows)
    part = excerpt(study, curves=pd.concat(drawn) if any(map(len, drawn)) else curves)
    for choice in choices:
        panels.append(partial(plots.plot_time_courses, part, *choice, signal=signal, shares=shares))
    drawing = Drawing(panels, 3.4 if shares else 2.8, min(2, len(panels)), sharey=sharey)
    return Figure(f"{signal}-{name}", drawing, f"{caption} {_BARS}", pd.concat(drawn))


def _generalization(study: Study, signal: str) -> list[Figure]:
    scores, subsets = f"{signal}_generalization", ("all", "short", "long")
    part = excerpt(study, f"{signal}_times", scores, f"{scores}_t", f"{scores}_clusters")
    matrix_plots = plots.plot_generalization, plots.plot_generalization_slices
    panels = [partial(plot, part, name, signal=signal) for plot in matrix_plots for name in subsets]
    matrices = Figure(
        f"{signal}-generalization",
        Drawing(panels, 2.6, columns=3),
        "Decoders trained at one time and tested at another. A–C: all phonemes, and the shortest "
        "and longest quarter; red is above chance. A square is a static code, and a narrow "
        "diagonal a moving one. Lines enclose clusters above chance with p ≤ 0.05. D–F: slices.",
        _matrices(study, signal, scores, subsets),
    )
    position_plots = plots.plot_position_contours, plots.plot_position_stack
    sequence = Figure(
        f"{signal}-sequence",
        Drawing([partial(plot, part, signal=signal) for plot in position_plots], columns=1),
        f"One word's last phonemes (blue) and the next one's first (orange), {PHONEME_MS} ms "
        "apart. A: where each position generalizes, at t > 4 (thick) and t > 3.5 (thin). Contours "
        "that cross share a pattern. B: their diagonals above zero, stacked. The table has t, and "
        "each diagonal's score.",
        _matrices(study, signal, f"{scores}_t", POSITIONS),
    )
    return [matrices, sequence]


def _matrices(study: Study, signal: str, array: str, subsets: Sequence[str]) -> pd.DataFrame:
    """Return a row for each subset and training time, with a column for each test time."""
    times, places = study.arrays[f"{signal}_times"], [*map(GENERALIZED.index, subsets)]
    values = study.arrays[array][places].reshape(-1, len(times))
    diagonals = study.arrays[f"{signal}_generalization"][places].diagonal(axis1=1, axis2=2)
    rows = pd.MultiIndex.from_product([subsets, times], names=["subset", "training_ms"])
    table = pd.DataFrame(values, rows, [f"test_{time:g}_ms" for time in times])
    table.insert(0, "diagonal_score", diagonals.ravel())
    return table.reset_index()


def _maps(study: Study) -> Figure:
    names = study.settings["mapped_features"]
    part = excerpt(study, "maps", "brain_times", "sensors", settings=["mapped_features"])
    panels = [partial(plots.plot_sensor_map, part, x, at) for x in names for at in _MAP_TIMES_MS]
    caption = (
        "The magnitude of the listeners' mean map over the sensors. The head is seen from above, "
        "nose up. Colours run from 0 (dark) to the row's peak (yellow), in arbitrary units."
    )
    steps = np.abs(study.brain_times[:, None] - np.array(_MAP_TIMES_MS)).argmin(axis=0)
    columns = {
        f"{name}_{study.brain_times[step]:g}_ms": study.maps[number, step]
        for number, name in enumerate(names)
        for step in steps
    }
    drawing = Drawing(panels, 1.6, columns=len(_MAP_TIMES_MS))
    return Figure("maps", drawing, caption, study.sensors.assign(**columns))


def _trajectories(study: Study) -> Figure:
    names = study.settings["mapped_features"]
    part = excerpt(study, "trajectories", settings=["mapped_features"])
    panels = [partial(plots.plot_trajectory, part, name) for name in names]
    caption = (
        "Each map's similarity to the right and front halves of the sensors, over time. A path "
        "that climbs is a pattern that moves to the front."
    )
    drawing = Drawing(panels, 3.4, width=min(PAGE_WIDTH_IN, 3.2 * len(names)))
    return Figure("trajectories", drawing, caption, study.trajectories)
