"""Every measure in every study."""

import pandas as pd
import pytest

import semaphone as sp
from semaphone.report.comparison.measure_section import measure_sections

pytestmark = pytest.mark.slow

OWN_TABLES = {
    "formants": {"vowel_space", "pillai"},
    "pitch": {"voicing", "pitch_ranges"},
    "intensity": set(),
    "moments": set(),
    "layer": set(),
}


@pytest.mark.filterwarnings("ignore::semaphone.SemaphoneWarning")
@pytest.mark.parametrize("name", OWN_TABLES)
def test_a_measure_serves_each_study(name, tokens, command, request, tmp_path):
    table, tracks = tmp_path / "tokens.csv", tmp_path / "tracks.csv"
    tokens.query("speaker < 'speaker07'").to_csv(table, index=False)
    own = {"speech_model": request.getfixturevalue("wav2vec2")} if name == "layer" else {}
    flags = ["--form", name, "--steps", 6, *["--speech-model", *own.values()] * len(own)]
    assert command("measure", table, *flags, "-o", tracks).code == 0
    assert "At most 72" in command("power", table, *flags, "--size", 1e4, "--tokens", 72).out
    quickly = own | {"steps": 6, "draws": 199, "gamm": False, "report": False, "jobs": 1}
    paired = quickly | {"form": name, "meaning": False}
    studies = [
        sp.effects_study(table, f"{name} ~ word", tmp_path / "effects", **quickly),
        sp.contrast_study(table, tmp_path / "contrast", by="word", **paired),
        sp.homophone_study(table, tmp_path / "homophones", **paired),
    ]
    written = pd.read_csv(tracks).iloc[:, 2].to_numpy().reshape(-1, 6)
    for study in studies:
        assert written == pytest.approx(study.form[:, 0], rel=1e-4, abs=1e-4, nan_ok=True)
        assert OWN_TABLES[name] <= study.tables.keys()
        picture = measure_sections(study, audio=True)[0].blocks[-1]
        assert picture.stem == "clips/single-tokens"


def test_tokens_without_pitch_count_in_their_groups_voicing(corpus, tmp_path):
    options = {"phones": ["S", "IY"], "where": "word=sea", "draws": 99, "report": False}
    options |= {"groups": "odd = speaker in speaker01, speaker03, speaker05", "audio": False}
    study = sp.effects_study(corpus, "pitch ~ odd", tmp_path / "out", **options)
    unvoiced = (study.excluded.reason == "unvoiced").sum()
    assert study.voicing.unvoiced_tokens.sum() == unvoiced > 0
    assert study.voicing.tokens.sum() == len(study.tokens) + unvoiced
    assert study.voicing.unvoiced_share.between(0.4, 0.65).all()
    assert "token_pictures" not in study.tables
