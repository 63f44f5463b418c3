import json
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import semaphone as sp

pytestmark = pytest.mark.slow

QUICK = {"meaning": False, "report": False, "gamm": False}
CONTRACT = "word_a word_b n_a n_b p_value q_value p_unadjusted delta_aic"
CONTRACT += " lda_accuracy comprehension_accuracy production_accuracy"


def test_the_demo_gets_all_three_pairs_right(results):
    pairs = pd.read_csv(results / "pairs.csv").set_index("pair")
    assert pairs.columns[:11].tolist() == CONTRACT.split()
    assert pairs["verdict"].to_dict() == {
        "sea/see": "no evidence after adjustment",
        "son/sun": "no evidence after adjustment",
        "wait/weight": "differs",
    }
    assert pairs.loc["son/sun", "p_unadjusted"] < 0.01 < 0.1 < pairs.loc["sea/see", "p_unadjusted"]
    assert pairs.loc["wait/weight", "lda_accuracy_adjusted"] > 0.7
    assert pairs.loc["son/sun", "lda_accuracy_adjusted"] < 0.6
    np.testing.assert_allclose(pairs["q_value"], sp.false_discovery_rate(pairs["p_value"]))


def test_the_planted_bump_is_where_it_was_put(results):
    cells = sp.read_study(results).surfaces.query("pair == 'wait/weight'")
    for column in ("difference", "gam_difference"):
        peak = cells.loc[cells[column].idxmax()]
        assert 1600 < peak["frequency_hz"] < 2500
        assert 0.35 < peak["time"] < 0.65
        assert peak["region"]
    assert cells["difference"].max() == pytest.approx(8, abs=2)


def test_the_report_is_one_file_with_every_pair(results):
    html = (results / "report.html").read_text(encoding="utf-8")
    assert not re.search(r"""(src|href)=["'](?!data:|#|clips/private.js)""", html)
    assert html.count("<img") >= 12
    for sentence in sp.read_study(results).pairs["sentence"]:
        assert sentence.replace("<", "&lt;") in html


def test_the_manifest_says_how_the_results_were_made(results):
    manifest = json.loads((results / "manifest.json").read_text(encoding="utf-8"))
    assert (manifest["format_version"], manifest["seed"]) == (1, 0)
    assert manifest["settings"]["max_tokens"] == 200
    assert {"semaphone", "numpy", "torch", "mgcv"} <= set(manifest["versions"])
    assert all((results / name).is_file() for name in manifest["files"])


def test_a_pairs_own_figures_depend_on_neither_other_pairs_nor_cores(results, corpus, tmp_path):
    alone = sp.homophone_study(corpus, tmp_path / "out", pairs=["Weight, wait"], jobs=1, **QUICK)
    columns = ["word_a", "p_value", "p_unadjusted", "delta_aic", "effect_size"]
    among_others = sp.read_study(results).pairs.tail(1).reset_index()
    pd.testing.assert_frame_equal(alone.pairs[columns], among_others[columns], rtol=1e-4)


def test_silent_short_and_unsampled_tokens_are_counted(corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "corpus")
    silenced = copy / "speaker01/utterance1.wav"
    soundfile.write(silenced, 0 * soundfile.read(silenced)[0], 16000)
    tokens = sp.read_corpus(copy)
    short = tokens.query("word == 'wait' and speaker == 'speaker02'").index[0]
    tokens.loc[short, "end"] = tokens.loc[short, "start"] + 0.01
    for checked, reason in [(False, "silent audio"), (True, "misaligned recording")]:
        options = QUICK | {"pairs": ["wait,weight"], "check_alignment": checked}
        study = sp.homophone_study(tokens, tmp_path / "a", **options)
        assert study.excluded["reason"].value_counts().to_dict() == {reason: 2, "too short": 1}
        assert study.pairs[["n_a", "n_b"]].to_numpy().tolist() == [[70, 71]]
    study = sp.homophone_study(corpus, tmp_path / "b", pairs=["sea,see"], max_tokens=24, **QUICK)
    assert study.excluded["reason"].value_counts().to_dict() == {"not sampled": 96}


def test_without_r_the_verdicts_still_come(corpus, tmp_path, monkeypatch):
    def no_r(*arguments, **options):
        raise sp.SetupError("R was not found.")

    monkeypatch.setattr("semaphone.studies.comparison.gams.difference_gam", no_r)
    with pytest.warns(sp.SemaphoneWarning, match="wait/weight: no GAM was fitted. R was not found"):
        study = sp.homophone_study(corpus, tmp_path, pairs=["wait,weight"], meaning=False)
    assert study.pairs["verdict"].tolist() == ["differs"]
    assert "R was not found" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_another_languages_dictionary_and_surprisal(corpus, tmp_path, command):
    (tmp_path / "own.dict").write_text("sea\t0.9\ts i\nson\ts i\nwait\tv e t\n", encoding="utf-8")
    options = ["--dictionary", tmp_path / "own.dict", "--max-tokens", 20, "--no-meaning"]
    options += ["--covariate", "surprisal", "--without", "next_phone"]
    assert command("homophones", corpus, "-o", tmp_path / "out", *options).code == 0
    study = sp.read_study(tmp_path / "out")
    assert study.pairs["pair"].tolist() == ["sea/son"]
    assert set(study.balance["covariate"]) & {"surprisal", "next_phone"} == {"surprisal"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--pair", "wait"], "two different words"),
        (["--pair", "wait,whey"], "'whey' has 0"),
        (["--min-tokens", "500"], "Lower the option min_tokens"),
        (["--covariate", "mood"], "no column 'mood'"),
        (["--response", "context"], "must hold numbers"),
        (["--form", "tongue"], "'spectrogram', 'pitch'"),
        (["--form", "pitch", "--bands", "8"], "is for spectrogram"),
        (["--draws", "2000000000"], "draws (--draws) must be between"),
        (["--gam-basis", "1000"], "must be between 3 and 30"),
    ],
)
def test_a_mistake_exits_2_and_leaves_nothing(corpus, tmp_path, command, options, message):
    run = command("homophones", corpus, "-o", tmp_path / "out", *options)
    assert (run.code, message in run.err, "Traceback" in run.err) == (2, True, False)
    assert not (tmp_path / "out").exists()


def test_phones_and_carrier_phrases_are_sent_to_contrast(corpus, tokens, tmp_path):
    with pytest.raises(sp.InputError, match="a row for each phone"):
        sp.homophone_study(sp.read_corpus(corpus, unit="phone"), tmp_path)
    with pytest.raises(sp.InputError, match="142 in repeated contexts are left out; a contrast"):
        sp.homophone_study(tokens.assign(context="now please say the word"), tmp_path)


def test_the_demo_refuses_someone_elses_folder(tmp_path, command):
    (tmp_path / "thesis.tex").write_text("mine")
    run = command("demo", "-o", tmp_path)
    assert (run.code, "thesis.tex" in run.err) == (2, True)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_the_demo_spares_a_real_study(tmp_path, command):
    folder = shutil.copytree(Path(__file__).parents[2] / "data/format-1/homophones", tmp_path / "o")
    before = {file: file.read_bytes() for file in folder.rglob("*.*")}
    run = command("demo", "-o", folder)
    assert (run.code, "which the demo would replace" in run.err) == (2, True)
    assert {file: file.read_bytes() for file in folder.rglob("*.*")} == before
    assert not (folder / "corpus").exists()


def test_the_driver_prints_every_table(results, monkeypatch, capsys):
    monkeypatch.setattr("semaphone.studies.homophone_study", lambda *_: sp.read_study(results))
    runpy.run_path(str(Path(__file__).parents[3] / "analyses/homophones.py"))["main"]("in", "out")
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("wait/weight", "deflated form", "Appendices B and C"))


def test_first_words_are_not_duplicates_but_repeated_phrases_are():
    said = ["", "", "well", "well", "call now do not", "Call now do not", "call now and do not"]
    kept = sp.drop_repeated_contexts(pd.DataFrame({"word": "wait", "context": said}))
    assert kept.index.tolist() == [0, 1, 2, 3, 4, 6]


def test_sampling_spreads_over_speakers_and_ignores_the_rows_order():
    tokens = pd.DataFrame({"word": "to", "speaker": list("a" * 90 + "b" * 8 + "cc")})
    tokens["token_id"] = tokens.index.astype(str)
    sample = sp.sample_tokens(tokens, 12, seed=1)
    assert sample["speaker"].value_counts().to_dict() == {"a": 5, "b": 5, "c": 2}
    assert set(sp.sample_tokens(tokens[::-1], 12, seed=1).index) == set(sample.index)
    assert set(sp.sample_tokens(tokens, 12, seed=2).index) != set(sample.index)
