import subprocess
from pathlib import Path

import semaphone as sp
from semaphone.r.library import find_r

ANALYSES = Path(__file__).resolve().parents[3] / "analyses"


def rscript(name, *arguments, cwd):
    command = [find_r().with_name("Rscript"), ANALYSES / name, *arguments]
    return subprocess.check_output(command, cwd=cwd, text=True)


def test_the_homophone_driver_finds_the_planted_pair(corpus, tmp_path):
    printed = rscript("homophones.R", corpus, "out", cwd=tmp_path)
    assert "Difference GAM: weight" in printed
    pairs = sp.read_study(tmp_path / "out/study").pairs
    assert pairs.query("verdict == 'differs'")["word_a"].tolist() == ["wait"]
    assert (tmp_path / "out/difference.pdf").read_bytes().startswith(b"%PDF")


def test_the_duration_driver_fits_three_models(tmp_path):
    printed = rscript("s_duration.R", cwd=tmp_path)
    assert "Model A: sDurLog ~ Affix + speakingRate + folType + (1 | speaker)" in printed
    assert "Model C: sDurLog ~ l" in printed
    assert (tmp_path / "out/s-duration/figures.pdf").read_bytes().startswith(b"%PDF")
