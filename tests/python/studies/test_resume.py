"""A study gives the same tables however it is run, stopped or repeated."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
import transformers

import semaphone as sp
from semaphone.meaning.language_model import DEFAULT_MODEL
from semaphone.r.requirements import r_stamp
from semaphone.studies.comparison import verdicts

pytestmark = pytest.mark.slow

PAIRS = ["sea,see", "wait,weight"]


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """A small study, with a language model of one narrow layer."""
    folder = tmp_path_factory.mktemp("model")
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_embd=32, n_layer=1, n_head=2)
    transformers.GPT2Model(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL).save_pretrained(folder)
    small = {"max_tokens": 24, "components": 5, "draws": 199, "report": False}
    return {"pairs": PAIRS, "model": str(folder), **small}


@pytest.fixture(scope="module")
def first(corpus, options, tmp_path_factory):
    return sp.homophone_study(corpus, tmp_path_factory.mktemp("first") / "out", **options)


@pytest.fixture
def rerun(first, corpus, options, tmp_path, capsys):
    """Run again in a copy of the first folder; return the study and the stages that ran."""
    shutil.copytree(first.folder, tmp_path / "out")

    def run(source=corpus, **changes):
        capsys.readouterr()
        with sp.show_progress():
            study = sp.homophone_study(source, tmp_path / "out", **options | changes)
        printed = capsys.readouterr().err
        return study, set(re.findall("^(.*): done in", printed, re.MULTILINE)), printed

    return run


def assert_same(study, other):
    assert study.tables.keys() == other.tables.keys()
    for name, table in study.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], obj=name, rtol=1e-6)


def test_a_rerun_computes_nothing(first, rerun):
    study, ran, _ = rerun(jobs=1)
    assert ran == set()
    assert_same(study, first)
    assert all((study.folder / name).stat().st_size > 1000 for name in study.pairs["model"])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"draws": 99}, {"Tests", "Explanations", "Tests of meaning"}),
        ({"gam_basis": 4}, {"GAMs", "GAMMs", "Experiments"}),
        (
            {"window": 2},
            {
                "Embeddings",
                "Components of meanings",
                "Experiments",
                "Map of meanings",
                "Tests of meaning",
            },
        ),
    ],
)
def test_an_option_recomputes_what_depends_on_it(rerun, change, expected):
    assert rerun(**change)[1] == expected


def test_a_new_mgcv_fits_the_models_again(rerun, monkeypatch):
    assert sp.r_versions()["mgcv"].replace("-", ".") in r_stamp().decode().replace("-", ".")
    monkeypatch.setattr("semaphone.studies.comparison.gams.r_stamp", lambda: b"newer")
    assert rerun()[1] == {"GAMs"}


def test_a_new_pair_leaves_the_others_work_and_figures(first, rerun):
    study, _, printed = rerun(pairs=[*PAIRS, "son,sun"])
    for kept in ("Spectrograms: 96 of 144", "Embeddings: 96 of 144", "Tests: 2 of 3", "GAMs: 2 of"):
        assert kept in printed
    own = ["pair", "p_value", "p_unadjusted", "delta_aic", "effect_size", "duration_p_value"]
    assert study.pairs[own].drop(index=1).reset_index(drop=True).equals(first.pairs[own])


def test_edited_recordings_and_alignments_are_read_again(corpus, options, tmp_path):
    copy, quick = shutil.copytree(corpus, tmp_path / "corpus"), options | {"meaning": False}
    before = sp.homophone_study(copy, tmp_path / "out", **quick)
    recording, other = before.tokens["audio"].iloc[[0, -1]]
    dates = os.stat(recording)  # noqa: PTH116
    soundfile.write(recording, soundfile.read(recording)[0] / 2, 16000)
    os.utime(recording, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    grid = copy / other.replace(".wav", ".TextGrid")
    grid.write_text(grid.read_text().replace(f'"{before.tokens["word"].iloc[-1]}"', '"what"'))

    after = sp.homophone_study(copy, tmp_path / "out", **quick)
    assert np.median(before.form[0] - after.form[0]) == pytest.approx(6, abs=0.1)
    assert before.tokens["token_id"].iloc[-1] not in after.tokens["token_id"].tolist()
    assert_same(after, sp.homophone_study(copy, tmp_path / "fresh", **quick))


@pytest.mark.usefixtures("two_threads")
def test_a_damaged_cache_gives_the_same_tables(first, rerun, tmp_path):
    files = [file for file in sorted((tmp_path / "out/.semaphone").rglob("*")) if file.is_file()]
    for file in files[::2]:
        file.write_bytes(file.read_bytes()[:100])
    study, ran, _ = rerun(jobs=3)
    assert len(ran) > 3
    assert_same(study, first)


def test_a_killed_run_is_finished_by_the_next(first, corpus, options, tmp_path, capsys):
    out = tmp_path / "out"
    call = f"import semaphone as sp; sp.homophone_study({str(corpus)!r}, {str(out)!r}, **{options})"
    with subprocess.Popen([sys.executable, "-c", call]) as run:
        while run.poll() is None and not any(out.glob(".semaphone/cache/spectrograms/*/[!.]*")):
            time.sleep(0.01)
        with pytest.raises(sp.InputError, match="another run"):
            sp.homophone_study(corpus, out, **options)
        run.kill()
    with sp.show_progress():
        assert_same(sp.homophone_study(corpus, out, **options), first)
    assert "Spectrograms: kept" in capsys.readouterr().err


def test_a_pair_that_fails_is_reported_and_tried_again(first, rerun, monkeypatch):
    def singular(form, tokens, **options):
        if "sea" in tokens["word"].tolist():
            raise np.linalg.LinAlgError("Singular matrix")
        return sp.contrast_test(form, tokens, **options)

    with monkeypatch.context() as patch, pytest.warns(sp.SemaphoneWarning, match="sea/see: not"):
        patch.setattr(verdicts, "contrast_test", singular)
        study = rerun(draws=99)[0]
    assert study.pairs["pair"].tolist() == ["wait/weight"]
    assert study.notes == ["sea/see: not analysed. LinAlgError: Singular matrix"]
    assert study.failures.values.tolist() == [["sea/see", "Tests", "LinAlgError: Singular matrix"]]
    study, _, printed = rerun(draws=99)
    assert (len(study.pairs), "Tests: 1 of 2 kept" in printed) == (2, True)


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(
    first, corpus, options, scheduler, tmp_path
):
    from distributed import Client

    def kill_a_busy_worker():
        while not (done.is_set() or killed):
            if any(tmp_path.glob(".semaphone/cache/spectrograms")):
                for worker in [name for name, tasks in client.processing().items() if tasks][:1]:
                    os.kill(processes[worker], signal.SIGKILL)
                    killed.append(worker)
            time.sleep(0.01)

    def loads():
        from semaphone.meaning import language_model
        from semaphone.r import workers

        return language_model._load.cache_info().misses, workers.POOL._size

    with Client(scheduler, set_as_default=False) as client:
        processes, killed, done = client.run(os.getpid), [], threading.Event()
        threading.Thread(target=kill_a_busy_worker).start()
        try:
            study = sp.homophone_study(corpus, tmp_path, scheduler=scheduler, **options)
        finally:
            done.set()
        client.wait_for_workers(2)
        counts = np.array(list(client.run(loads).values()))
    assert killed
    assert counts.max(axis=0).tolist() == [1, 1]
    assert_same(study, first)


def test_an_address_that_is_none_is_explained(corpus, command, tmp_path):
    run = command("homophones", corpus, "-o", tmp_path / "out", "--scheduler", "slurm://")
    assert (run.code, "leave it out" in run.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_a_pairs_bands_and_pitch_do_not_depend_on_the_others(corpus, options, tmp_path):
    tokens = sp.read_corpus(corpus)
    narrow = tokens.query("word == 'sea'").index[0]
    sound = sp.read_audio(tokens.loc[narrow, "audio"], rate=8000)
    soundfile.write(tmp_path / "telephone.wav", *sound)
    tokens.loc[narrow, "audio"] = str(tmp_path / "telephone.wav")
    for form in ("spectrogram", "pitch"):
        quick = options | {"form": form, "meaning": False, "max_tokens": 72, "components": 2}
        quick |= {"gamm": False, "explain": False}
        own = [
            sp.homophone_study(tokens.drop(columns="sample_rate"), tmp_path / form, **quick | pairs)
            .surfaces.query("pair == 'wait/weight'")["difference"]
            .tolist()
            for pairs in ({}, {"pairs": ["wait,weight"]})
        ]
        assert own[0] == pytest.approx(own[1], abs=1e-4, nan_ok=True)


def test_a_new_pair_leaves_the_others_pitch(rerun):
    rerun(form="pitch", meaning=False)
    printed = rerun(form="pitch", meaning=False, pairs=[*PAIRS, "son,sun"])[2]
    assert "Pitch: 96 of 144 kept" in printed


def test_a_reports_clips_do_not_join_the_corpus_that_holds_them(corpus, tmp_path):
    copy = shutil.copytree(corpus / "speaker01", tmp_path / "corpus")
    for name in ("out/clips", "out/.semaphone", "clips"):
        (copy / name).mkdir(parents=True)
        shutil.copy(next(copy.glob("*.wav")), copy / name / "clip.wav")
    (copy / "out/report.html").touch()
    assert sp.load_corpus(copy).excluded["audio"].tolist() == [str(copy / "clips/clip.wav")]


def test_clips_do_not_join_the_corpus_that_they_were_cut_from(corpus, tmp_path):
    copy = shutil.copytree(corpus / "speaker01", tmp_path / "corpus")
    before = sp.read_corpus(copy)
    for folder in (copy / "check", tmp_path / "apart/check"):
        sp.write_clips(before.head(2), folder, corpus=sp.load_corpus(copy))
    assert len(sp.read_corpus(copy.rename(tmp_path / "moved"))) == len(before)
    assert sp.read_corpus(tmp_path / "apart")["audio"].nunique() == 2
