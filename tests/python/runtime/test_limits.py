"""A size with too many zeros is refused before any work is done."""

import os

import pytest

import semaphone as sp

HUGE = 2_000_000_000
COMPARING = ["--draws", "--gam-basis", "--steps", "--bands", "--components", "--jobs"]


@pytest.mark.parametrize("flag", COMPARING)
def test_an_absurd_size_is_refused_before_the_corpus_is_read(command, tmp_path, flag):
    run = command("homophones", tmp_path / "absent", "-o", tmp_path / "out", flag, HUGE)
    assert run.code == 2
    assert "2,000,000,000" in run.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("margin", [HUGE, float("inf"), float("nan")])
def test_a_clips_margin_has_a_limit(tokens, tmp_path, margin):
    with pytest.raises(sp.InputError, match="must be between 0 and 600"):
        sp.write_clips(tokens.head(1), tmp_path, margin=margin)


@pytest.mark.skipif(os.name != "posix", reason="other systems' names are always text")
def test_a_results_folder_whose_name_is_no_text_is_named(tmp_path):
    with pytest.raises(sp.InputError, match=r"Ren\\xe9 is not UTF-8"):
        sp.homophone_study(tmp_path, tmp_path / os.fsdecode(b"Ren\xe9"))
