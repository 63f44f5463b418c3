"""A report of each kind, drawn once from the saved fixtures with awkward words put in."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import semaphone as sp

FORMAT_1 = Path(__file__).resolve().parents[2] / "data" / "format-1"
SCRIPT, FORMULA, MATH = "<script>alert(1)</script>", "=1+1", "$x_$"


@pytest.fixture(scope="session")
def saved():
    """Copy a results folder of format 1, whose corpus is gone: saved("lexicon", tmp_path)."""
    return lambda kind, folder: Path(shutil.copytree(FORMAT_1 / kind, folder / kind))


@pytest.fixture
def undrawn(monkeypatch):
    """Write each figure's table, and an empty picture."""
    from matplotlib.figure import Figure

    monkeypatch.setattr("semaphone.report.drawing.draw", lambda drawing: Figure())


@pytest.fixture(scope="session")
def awkward():
    return SCRIPT, FORMULA, MATH


@pytest.fixture(scope="session")
def contrast(tokens, tmp_path_factory):
    """A study of two comparisons, with margins and recordings."""
    speakers = tokens.groupby("speaker").ngroup()
    table = tokens.assign(
        sense=tokens["word"].map({"wait": SCRIPT, "weight": FORMULA}),
        half=(speakers % 2).map({0: MATH, 1: "odd"}),
        context="confidential <b>words",
    )
    folder = tmp_path_factory.mktemp("my own folder")
    table.to_csv(folder / "tokens.csv", index=False)
    options = {"by": "sense", "within": "half", "margin_ms": 30, "meaning": False, "draws": 199}
    return sp.contrast_study(folder / "tokens.csv", folder / "out", jobs=1, **options)


@pytest.fixture(scope="session")
def reports(contrast, tmp_path_factory):
    """The folders of the reports, by kind of study."""
    folders = {"contrast": contrast.folder}
    renamed = {
        "lexicon": {"NM": MATH + SCRIPT, "PL": FORMULA},
        "phonemes": {"manner": FORMULA, "place": MATH + SCRIPT},
    }
    for kind, words in renamed.items():
        study = sp.read_study(FORMAT_1 / kind)
        tables = {name: _renamed(table, words) for name, table in study.tables.items()}
        folders[kind] = tmp_path_factory.mktemp(kind)
        sp.write_report(replace(study, tables=tables, notes=[SCRIPT]), folders[kind], jobs=1)
    return folders


def _renamed(table: pd.DataFrame, words: dict[str, str]) -> pd.DataFrame:
    texts = table.select_dtypes(["str", "category"])
    return table.assign(**{name: texts[name].astype("str").replace(words) for name in texts})
