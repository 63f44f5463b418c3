"""The demo's weak form, shifted boundary and word with two senses each get their true account."""

import pandas as pd
import pytest

import semaphone as sp
from semaphone.report.comparison.effects_page import effects_page
from semaphone.report.comparison.page import comparison_page

pytestmark = pytest.mark.slow

NO_EVIDENCE = "no evidence after adjustment"
QUICKLY = {"draws": 399, "gamm": False, "jobs": 1, "check_alignment": False}


@pytest.fixture(scope="module")
def further(tmp_path_factory):
    return sp.simulate_corpus(tmp_path_factory.mktemp("further") / "corpus", further=True)


@pytest.fixture(scope="module")
def study(further, tmp_path_factory):
    pairs = ["meat,meet", "sole,soul", "to,two", "wait,weight"]
    folder = tmp_path_factory.mktemp("explained") / "out"
    return sp.homophone_study(further, folder, pairs=pairs, report=False, **QUICKLY)


def test_only_the_planted_difference_survives_the_strict_test(study):
    pairs = pd.read_csv(study.folder / "pairs.csv", index_col="pair")
    assert pairs[["verdict", "verdict_strict"]].T.to_dict("list") == {
        "meat/meet": ["cannot be separated from the alignment"] * 2,
        "sole/soul": [NO_EVIDENCE] * 2,
        "to/two": ["differs", NO_EVIDENCE],
        "wait/weight": ["differs"] * 2,
    }


def test_the_ladder_holds_the_usual_and_the_strict_test(study):
    rungs = pd.read_csv(study.folder / "explanations.csv")
    pairs = study.pairs.set_index("pair")
    usual, last = rungs[rungs["usual"]].set_index("pair"), rungs.groupby("pair").last()
    assert usual["effect_size"].tolist() == pytest.approx(pairs["effect_size"].tolist())
    assert last["p_value"].tolist() == pytest.approx(pairs["p_value_strict"].tolist())
    weak = rungs[rungs["pair"] == "to/two"].set_index("step")
    assert weak["tokens"].tolist() == [144] * 4 + [108] * 3
    assert weak.loc["pronunciation", "effect_size"] < weak.loc["timing", "effect_size"] / 3


def test_only_the_word_with_two_senses_follows_its_meaning(study):
    differing = study.meaning_tests.query("verdict == 'differs' and scope == 'one word'")
    assert differing["word"].tolist() == ["sole"]
    assert differing["held_out_r2"].item() > 0.03
    assert set(study.alignment.query("verdict == 'aligned'")["pair"]) == {"sole/soul"}


def test_the_findings_lead_with_the_strict_test_and_set_the_weak_form_apart(study):
    findings = comparison_page(study, audio=False).findings
    assert findings[0].startswith("1 of the 4 pairs differs in sound under the strict test: wait/")
    assert "higher in ‘weight’ than in ‘wait’, in /EY/" in findings[1]
    assert findings[2].startswith("In to/two, ‘to’ is a weak form, /T AH/, in 50% of its tokens.")
    assert "goes with the weak form of ‘to’" in findings[2]
    assert " ".join(findings).count("it is cautious") == 1


@pytest.mark.parametrize("formula", ["meaning", "word + meaning"])
def test_meaning_is_a_term(further, tmp_path, formula):
    options = {"where": "word in sole, soul", "report": formula == "meaning", **QUICKLY}
    study = sp.effects_study(further, f"spectrogram ~ {formula}", tmp_path / "out", **options)
    terms = pd.read_csv(study.folder / "terms.csv", index_col="term")
    expected = {"word": NO_EVIDENCE, "meaning": "differs"}
    assert terms["verdict"].to_dict() == {x: expected[x] for x in formula.split(" + ")}
    assert any("it does so in ‘sole’" in line for line in effects_page(study).findings)


def test_a_term_gets_a_ladder_and_a_column_named_meaning_comes_first(further, tmp_path):
    options = {"where": "word in to, two", "groups": "meaning = word = two", "report": False}
    study = sp.effects_study(further, "loudness ~ meaning", tmp_path / "out", **options, **QUICKLY)
    assert "meaning_tests" not in study.tables
    rungs = study.explanations.set_index("step")
    assert (rungs.loc["pronunciation", "tokens"], rungs.loc["prominence", "held"]) == (
        108,
        "mean_pitch",
    )


@pytest.mark.parametrize("column", ["phrase_position", "previous_class"])
def test_a_summary_of_default_covariates_can_be_tested(further, tmp_path, column):
    options = {"where": ["word in sea, see", "stress = primary"], "report": False, **QUICKLY}
    formula = f"duration ~ {column}"
    study = sp.effects_study(further, formula, tmp_path / "out", explain=False, **options)
    assert study.terms["verdict"].tolist() == [NO_EVIDENCE]
    assert "explanations" not in study.tables


def test_meaning_takes_no_interaction(further, tmp_path):
    with pytest.raises(sp.InputError, match="only stand alone"):
        sp.effects_study(
            further, "duration ~ word * meaning", tmp_path / "out", where="word in to, two"
        )
