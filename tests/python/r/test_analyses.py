import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.r.requirements import find_r

pytestmark = pytest.mark.slow

ANALYSES = Path(__file__).resolve().parents[3] / "analyses"

# The driver has loaded the language model, so its session is the cheap place to try these.
MEANING = """
said <- data.frame(context = factor(c("I can hardly", NA)), word = c("wait", "weight"))
write.csv(cbind(word_surprisal(said), contextual_embeddings(said)), "said.csv", row.names = FALSE)
"""


def rscript(name, *arguments, cwd, then=""):
    (cwd / name).write_text((ANALYSES / name).read_text("utf-8") + then, "utf-8")
    command = [find_r().with_name("Rscript"), name, *arguments]
    return subprocess.check_output(command, cwd=cwd, text=True)


def test_the_homophone_driver_finds_the_planted_pair(tokens, tmp_path):
    tokens.to_csv(tmp_path / "tokens.csv", index=False)
    printed = rscript("homophones.R", "tokens.csv", "out", cwd=tmp_path, then=MEANING)
    assert "Difference GAM: weight" in printed
    assert sp.read_study(tmp_path / "out/study").pairs["verdict"].tolist() == ["differs"]
    assert (tmp_path / "out/difference.pdf").read_bytes().startswith(b"%PDF")
    said = pd.DataFrame({"context": ["I can hardly", ""], "word": ["wait", "weight"]})
    expected = np.column_stack([sp.word_surprisal(said), sp.contextual_embeddings(said)])
    np.testing.assert_allclose(pd.read_csv(tmp_path / "said.csv"), expected, atol=0.01)


def test_the_duration_driver_reads_semicolons_and_decimal_commas(tmp_path):
    names = {"log_duration": "sdurlog", "rate": "SPEAKINGRATE", "following": "folType"}
    durations = sp.simulate_durations()
    durations.rename(columns=names).to_csv(tmp_path / "s.csv", sep=";", decimal=",", index=False)
    then = 'write.csv(fits$coefficients, "found.csv")'
    printed = rscript("s_duration.R", "s.csv", cwd=tmp_path, then=then)
    assert "Model C: sDurLog ~ l" in printed
    assert (tmp_path / "out/s-duration/figures.pdf").read_bytes().startswith(b"%PDF")
    found = pd.read_csv(tmp_path / "found.csv").set_index(["model", "term"])["full_estimate"]
    assert found["A", "speakingRate"] == pytest.approx(-0.08, abs=0.03)
