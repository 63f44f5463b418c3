"""The tables of a phoneme study's report, in plain words."""

import numpy as np
import pandas as pd

from semaphone.decoding.verdicts import LEVEL
from semaphone.report.page import Shown, Table, headed
from semaphone.report.phonemes.findings import event_of
from semaphone.results.study import Study

_KINDS = {"shifted": "control", "history": "earlier event", "transfer": "trained on P1"}
# For each comparison: the question, and what its first and second number are.
_QUESTIONS = {
    "duration (ms): diagonal, rows": (
        "Are features decoded for longer than one decoder works? (ms)", "features", "one decoder",
    ),
    "width (ms): short, long phonemes": (
        "Does one decoder work for longer in long {event}s? (ms)", "short", "long",
    ),
    "angle (degrees): short, long phonemes": (
        "Does the code change more slowly in long {event}s? (degrees; over 45 is slower)",
        "short", "long",
    ),
    "peak score: high, low surprisal": ("Does surprisal change the peak score?", "high", "low"),
    "peak score: high, low entropy": ("Does cohort entropy change the peak score?", "high", "low"),
    "peak time (ms): P1, P-1": (
        "Do a word's first and last phoneme peak at different times? (ms)", "first", "last",
    ),
    "peak's lag behind the sound (ms): P1, P-1": (
        "Does the brain lag the sound differently for a word's first and last phoneme? (ms)",
        "first", "last",
    ),
    "r of elapsed time, single responses: observed, zero": (
        "Can the time since onset be read from one response? (r)", "observed", "chance",
    ),
    "overlap, across positions: brain, sound": (
        "How much of a position's pattern is another's too? (share)", "brain", "sound",
    ),
}  # fmt: skip


def plain_table(frame: pd.DataFrame, caption: str, folded: bool = True) -> Table:
    """Return a table whose headings are its column names in plain words."""

    def heading(name: str) -> str:
        return name.replace("_ms", " (ms)").replace("_value", "").replace("_", " ")

    return Table(frame.rename(columns=heading), caption, folded)


def verdict_table(study: Study, rows: pd.DataFrame, caption: str, folded: bool = True) -> Table:
    """Return rows of ``decoding``. Only those that pass their test have a span."""
    passed, differs = rows["q_value"] <= LEVEL, rows["analysis"] == "contrast"
    verdict = np.select(
        [rows["q_value"].isna(), passed & differs, passed, differs],
        ["no verdict", "differs", "decoded", "no difference found"],
        "not decoded",
    )
    least = 1 / (1 + study.settings["n_permutations"])
    shown = [Shown(q, f"≤ {q:.2g}") if q <= least * 1.001 else q for q in rows["q_value"]]
    frame = rows.assign(
        analysis=rows["analysis"].replace(_KINDS),
        series=rows["series"].str.replace("_", " "),
        verdict=verdict,
        q_value=pd.Series(shown, rows.index, dtype=object),
        **{end: rows[end].where(passed) for end in ("from_ms", "to_ms")},
    )
    headings = {"series": "what", "verdict": "verdict", "signal": "signal", "analysis": "kind"}
    headings |= {"from_ms": "from (ms)", "to_ms": "to (ms)", "peak": "peak score"}
    headings |= {"peak_ms": "peak (ms)", "q_value": "corrected p"}
    return Table(headed(frame, headings), caption, folded, stressed=passed.tolist())


def comparison_table(study: Study, rows: pd.DataFrame) -> Table:
    """Return rows of ``comparisons``, each as a question and its answer."""
    questions = dict(_QUESTIONS)
    for family in (*study.features["family"].unique(), "other"):
        questions[f"share of {family} features: brain, sound"] = (
            f"Of what is decoded from both, what share is {family}?", "brain", "sound",
        )  # fmt: skip
        questions[f"Spearman r of {family} features' scores"] = (
            f"Do brain and sound rank the {family} features alike?", "", "",
        )  # fmt: skip
    lines = []
    for row in rows.to_dict("records"):
        question, first, second = questions.get(row["measure"], (row["measure"], "first", "second"))
        means = f"{first} {row['a']:.3g}, {second} {row['b']:.3g}"
        result = means if first else f"Spearman's r {row['statistic']:.2f}"
        p_value = row.get("q_value", row["p_value"])
        lines.append(
            (question.replace("{event}", event_of(study)), row["signal"], result, row["n"], p_value)
        )
    frame = pd.DataFrame(lines, columns=["question", "signal", "result", "n", "corrected p"])
    caption = "Means over the units. Only what is decoded is compared."
    return Table(frame, caption, stressed=(frame["corrected p"] <= LEVEL).tolist())
