"""What a report writes, what it gives away, and drawing it again."""

import base64
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import filelock
import pandas as pd
import pytest

import semaphone as sp
from semaphone.results.folder import results_folder
from semaphone.results.upgrade import upgraded

pytestmark = pytest.mark.slow


def page_of(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def texts_in(svg):
    return " ".join(text.text or "" for text in ElementTree.parse(svg).iterfind(".//{*}text"))


def shared_bytes(folder):
    """The page, the files inside it, and the files beside it."""
    inside = map(base64.b64decode, re.findall(r";base64,([^\"]+)", page_of(folder)))
    beside = [
        file.read_bytes() for part in ("figures", "clips") for file in folder.glob(f"{part}/*")
    ]
    return b"".join([page_of(folder).encode(), *inside, *beside])


def assert_manifest_is_right(folder):
    listed = json.loads((folder / "manifest.json").read_bytes())["files"]
    found = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]
    assert sorted([*listed, "manifest.json"]) == sorted(x for x in found if not x.startswith("."))


@pytest.mark.parametrize("kind", ["contrast", "lexicon", "phonemes"])
def test_each_figure_has_real_text_and_a_safe_table(reports, awkward, kind):
    pictures = sorted((reports[kind] / "figures").glob("*.svg"))
    assert len(pictures) == page_of(reports[kind]).count("<figure>")
    labels = " ".join(map(texts_in, pictures))
    assert "$x" in labels
    assert awkward[1] in labels
    cells = set()
    for picture in pictures:
        table = pd.read_csv(picture.with_suffix(".csv"))
        assert table.select_dtypes("number").size
        cells.update(table.columns, table.select_dtypes("str").stack().dropna())
    assert any(awkward[1] in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_a_pairs_table_has_the_numbers_drawn(contrast):
    (file,) = (contrast.folder / "figures").glob("pair-002-*.csv")
    cells = contrast.surfaces[contrast.surfaces["pair"] == contrast.pairs["pair"][1]]
    assert pd.read_csv(file)["difference"].tolist() == pytest.approx(cells["difference"], rel=1e-4)


def test_the_methods_have_the_real_settings_and_what_they_cite(reports, contrast):
    page = page_of(reports["contrast"])
    assert f"2 pairs of groups in {len(contrast.tokens)} tokens from 12 speakers" in page
    assert "taken with 30 ms of sound" in page
    assert "flipped 199 times" in page
    assert f"mgcv {contrast.versions['mgcv']}" in page
    assert "Wood, S. N. (2017)" in page
    assert "Boersma" not in page
    assert "Kuznetsova, A." in page_of(reports["lexicon"])
    assert "Maris, E." in page_of(reports["phonemes"])


def test_a_report_names_no_folder(contrast):
    assert "my own folder" in contrast.settings["corpus"]
    assert "<dd>the token table</dd>" in page_of(contrast.folder)
    assert str(contrast.folder.parents[1]).encode() not in shared_bytes(contrast.folder)


def test_redrawing_without_audio_removes_what_was_there(command, contrast, tmp_path, undrawn):
    folder = shutil.copytree(contrast.folder, tmp_path / "out")
    before = shared_bytes(folder)
    assert b"confidential" in before
    assert b"fLaC" in before
    printed = command("report", folder, "--no-audio").out
    assert "holds no recordings or transcripts" in printed
    assert "rest of the folder holds recordings, transcripts and spectrograms" in printed
    assert not re.search(b"confidential|fLaC", shared_bytes(folder))
    assert not list(folder.glob("*/example-speech*"))
    assert_manifest_is_right(folder)
    assert "It holds recordings and transcripts" in command("report", folder, "--embed-audio").out
    assert page_of(folder).count("data:audio/flac") == 24
    assert_manifest_is_right(folder)


def test_a_study_without_audio_stays_without(command, contrast, tmp_path, undrawn):
    folder = shutil.copytree(contrast.folder, tmp_path / "out")
    options = ["--by", "sense", "--covariate", "context", "--no-meaning", "--draws", 99]
    run = command("contrast", contrast.settings["corpus"], "-o", folder, *options, "--no-audio")
    assert "holds no recordings or transcripts" in run.out, run.err
    assert "rest of the folder holds transcripts and spectrograms" in run.out
    assert "holds no recordings or transcripts" in command("report", folder).out
    assert not re.search(b"confidential|fLaC", shared_bytes(folder))
    assert not [x for x in folder.rglob("*") if x.is_file() and b"fLaC" in x.read_bytes()]


def test_a_copy_without_audio_can_be_shared_whole(command, contrast, tmp_path, undrawn):
    before = page_of(contrast.folder)
    run = command("report", contrast.folder, "--no-audio", "-o", tmp_path, "--jobs", 1)
    assert f"Report: {tmp_path / 'report.html'}" in run.out, run.err
    assert "rest of the folder" not in run.out
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["figures", "report.html"]
    assert not re.search(b"confidential|fLaC", shared_bytes(tmp_path))
    assert page_of(contrast.folder) == before
    assert "is a file" in command("report", contrast.folder, "-o", tmp_path / "report.html").err


@pytest.mark.parametrize(
    ("value", "audio"),
    [("confidential一句话 (50%)", False), ("/home/confidential/a.wav (5%)", True)],
)
def test_a_users_own_covariate_gives_nothing_away(saved, tmp_path, undrawn, value, audio):
    study = sp.read_study(saved("contrast", tmp_path))
    study.tables["balance"] = study.balance.assign(covariate="own", mean_a=None, commonest_a=value)
    sp.write_report(study, tmp_path / "report", audio=audio, jobs=1)
    assert b"confidential" not in shared_bytes(tmp_path / "report")


def test_a_phoneme_report_without_audio_has_no_transcript(saved, tmp_path, undrawn):
    study = sp.read_study(saved("phonemes", tmp_path))
    study.example["word"] = "confidential"
    for audio in (True, False):
        sp.write_report(study, tmp_path / "report", audio=audio, jobs=1)
        assert (b"confidential" in shared_bytes(tmp_path / "report")) == audio


@pytest.mark.parametrize("kind", ["homophones", "contrast"])
def test_results_of_format_1_are_redrawn_and_say_what_they_lack(command, saved, tmp_path, kind):
    folder = saved(kind, tmp_path)
    pdf = ["--pdf"] * (kind == "contrast")
    run = command("report", folder, "--jobs", 1, *pdf)
    assert "the results have none" in run.out, run.err
    assert "saved without recordings" in page_of(folder)
    assert_manifest_is_right(folder)
    if pdf:
        content = (folder / "figures" / "effects.pdf").read_bytes()
        assert b"/FontFile2" in content
        assert b"/Type3" not in content


def test_redrawing_needs_a_results_folder_that_is_free(command, saved, tmp_path):
    run = command("report", tmp_path)
    assert (run.code, list(tmp_path.iterdir())) == (2, [])
    assert "not a results folder" in run.err
    folder = saved("contrast", tmp_path)
    with filelock.FileLock(folder / ".semaphone" / "lock"):
        assert "another run is writing" in command("report", folder).err


def test_a_report_elsewhere_spares_the_users_files(saved, tmp_path, undrawn):
    study = sp.read_study(saved("contrast", tmp_path))
    with pytest.raises(sp.InputError, match="Use redraw_report"):
        sp.write_report(study, study.folder)
    sp.write_report(study, tmp_path / "paper")
    (own := tmp_path / "paper" / "figures" / "effects.pdf").write_text("mine")
    sp.write_report(study, tmp_path / "paper")
    with pytest.raises(sp.InputError, match=r"effects\.pdf is no part of a report"):
        sp.write_report(study, tmp_path / "paper", pdf=True)
    assert own.read_text() == "mine"


def test_failures_stand_above_the_findings(saved, tmp_path, undrawn):
    study = sp.read_study(saved("homophones", tmp_path))
    lost = ("accuracies", "pauses", "pause_correlations", "alignment", "centroids", "decomposition")
    tables = {name: table for name, table in study.tables.items() if name not in lost}
    notes = ["a/b, c/d: not analysed. Too few.", "sea/see: no GAM was fitted. No R."]
    old = {name: x for name, x in tables.items() if name not in ("form_about", "failures")}
    sp.write_report(upgraded(replace(study, tables=old, notes=notes)), tmp_path / "report", jobs=1)
    top = page_of(tmp_path / "report").partition('<ul class="findings">')[0]
    assert notes[0] in top
    assert notes[1] in top


def test_a_rerun_does_not_import_matplotlib(saved, tmp_path, undrawn):
    folders = [saved(kind, tmp_path) for kind in ("homophones", "lexicon", "phonemes")]
    for folder in folders:
        with results_folder(folder, folder.name) as held:
            sp.write_report(held.save(sp.read_study(folder)), held.staging, jobs=1)
    again = """
import sys, semaphone as sp
from semaphone.results.folder import results_folder
for study in map(sp.read_study, sys.argv[1:]):
    with results_folder(study.folder, study.kind) as held:
        sp.write_report(held.save(study), held.staging)
print(study.kind, "matplotlib" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", again, *folders], text=True)
    assert printed == "phonemes False\n"


def test_a_study_prints_its_verdicts_in_a_notebook(contrast):
    shown = replace(contrast, notes=["<i>a note"])._repr_html_()
    assert "&lt;script&gt;alert(1)" in shown
    assert contrast.pairs["verdict"][0] in shown
    assert not re.search("<script|<i>", shown)
