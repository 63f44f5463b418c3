import errno
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import semaphone as sp
from semaphone.execution.executor import parallel_map
from semaphone.results.folder import results_folder


def save(path, kind="lexicon", **tables):
    with results_folder(path, kind) as folder:
        arrays = {"form": np.arange(24.0).reshape(2, 3, 4)}
        return folder.save(sp.Study(kind, tables, arrays, {"seed": 3}), csv=tables)


WORDS = pd.DataFrame({"word": ["nan", "ʃiː", "=1+1"], "n": [1, 2, 2**60]})


def test_a_study_reads_back_as_it_was_saved(tmp_path):
    saved, read = save(tmp_path, words=WORDS), sp.read_study(tmp_path)
    pd.testing.assert_frame_equal(read.words, WORDS)
    np.testing.assert_array_equal(read.form, saved.form)
    assert (read.settings, read.versions) == (saved.settings, saved.versions)


def test_a_rerun_replaces_its_own_files_and_keeps_the_users(tmp_path):
    save(tmp_path, old=WORDS)
    (tmp_path / "notes.txt").write_text("mine")
    save(tmp_path, new=WORDS)
    assert sorted(file.name for file in tmp_path.glob("*.*") if file.is_file()) == [
        "manifest.json",
        "new.csv",
        "notes.txt",
    ]


def test_a_users_file_with_a_results_name_is_moved_aside(tmp_path):
    save(tmp_path, old=WORDS)
    for name in ("new.csv", "new.yours.csv"):
        (tmp_path / name).write_text(name)
    with pytest.warns(sp.SemaphoneWarning, match="now new.yours1.csv"):
        save(tmp_path, new=WORDS)
    assert [file.read_text() for file in sorted(tmp_path.glob("*yours*"))] == [
        "new.yours.csv",
        "new.csv",
    ]


@pytest.mark.parametrize("moves", range(7))
def test_a_run_that_dies_while_publishing_is_repaired_by_the_next(tmp_path, monkeypatch, moves):
    save(tmp_path, old=WORDS)
    allowed, replace = iter(range(moves)), Path.replace

    def dying(file, target):
        if ".semaphone" not in target.parts and next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(file, target)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        save(tmp_path, one=WORDS, two=WORDS)
    save(tmp_path, new=WORDS)
    assert [file.name for file in sorted(tmp_path.rglob("[!.]*.*")) if file.is_file()] == [
        *("form.arrow", "manifest.json", "new.csv", "new.arrow")
    ]


def test_a_full_disk_is_named_and_leaves_earlier_results_whole(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    save(tmp_path, words=WORDS)
    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(sp.SetupError, match="the disk is full"):
        save(tmp_path, words=WORDS.head(1))
    assert len(sp.read_study(tmp_path).words) == 3


def test_a_failed_run_leaves_earlier_results_whole(tmp_path):
    save(tmp_path, words=WORDS)
    with pytest.raises(KeyboardInterrupt), results_folder(tmp_path, "lexicon") as folder:
        folder.save(sp.Study("lexicon", {"words": WORDS.head(1)}))
        raise KeyboardInterrupt
    assert len(sp.read_study(tmp_path).words) == 3


@pytest.mark.parametrize("name", ["pairs.csv", "manifest.json", ".git"])
def test_someone_elses_folder_is_refused_untouched(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(sp.InputError, match="new or empty"):
        save(tmp_path, pairs=WORDS)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "{}")]


def test_another_kind_a_second_run_and_a_later_format_are_refused(tmp_path):
    save(tmp_path, words=WORDS)
    with pytest.raises(sp.InputError, match="holds a lexicon study"):
        save(tmp_path, "contrast")
    with results_folder(tmp_path / "busy", "lexicon") as folder:
        with pytest.raises(sp.InputError, match="another run"):
            save(tmp_path / "busy")
        folder.save(sp.Study("lexicon", {}))
    manifest = json.loads((tmp_path / "manifest.json").read_text()) | {"format_version": 2}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(sp.InputError, match="Upgrade Semaphone"):
        sp.read_study(tmp_path)


def test_worker_threads_share_the_cores(two_threads):
    counts = parallel_map(lambda _: threadpool_info(), range(2), label="", jobs=2)
    assert {library["num_threads"] for libraries in counts for library in libraries} == {1}


@pytest.mark.slow
def test_help_loads_no_heavy_library():
    script = "import sys, semaphone.cli.main as m; m.build_app(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "rpy2", "pandas", "numpy"}.intersection(loaded)


def test_every_public_name_resolves():
    assert all(callable(getattr(sp, name)) for name in sp.__all__)
