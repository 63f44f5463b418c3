"""One odd cell or sample in a user's data costs neither a study nor its other pairs."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import semaphone as sp

pytestmark = pytest.mark.slow

QUICKLY = {"meaning": False, "report": False, "draws": 99, "gamm": False, "components": 3}


def test_groups_are_compared_within_bins_beside_a_column_of_mixed_types(tokens, tmp_path):
    ages = pd.cut(tokens["speaker"].str[-2:].astype(int), [0, 6, 12])
    table = tokens.assign(age=ages, note=[1, "a", None] * 48)
    sp.contrast_study(table, tmp_path, by="word", within="age", **QUICKLY)
    study = sp.read_study(tmp_path)
    assert study.pairs["pair"].tolist() == ["wait/weight ((0, 6])", "wait/weight ((6, 12])"]
    assert study.tokens["note"].value_counts().to_dict() == {"1": 48, "a": 48}


def test_a_dictionary_may_be_a_mapping(tokens, tmp_path):
    alike = {"wait": [("W",)], "weight": [("W",)]}
    study = sp.homophone_study(tokens, tmp_path, dictionary=alike, max_tokens=24, **QUICKLY)
    assert study.pairs["pair"].tolist() == ["wait/weight"]


def test_an_empty_duration_is_taken_from_the_times(tokens):
    given = tokens.assign(duration=tokens["duration"].where([False, True] * 72))
    assert sp.read_corpus(given)["duration"].tolist() == pytest.approx(tokens["duration"].tolist())


def test_samples_that_are_no_numbers_cost_only_their_own_token(tokens, tmp_path):
    soundfile.write(broken := tmp_path / "0.wav", np.full(160000, np.nan), 16000, "FLOAT")
    table = tokens.assign(audio=[str(broken), *tokens["audio"][1:]])
    study = sp.homophone_study(table, tmp_path / "out", **QUICKLY)
    assert study.excluded[["reason", "audio"]].values.tolist() == [["damaged audio", str(broken)]]
    assert study.pairs["lda_accuracy"].notna().all()


@pytest.mark.parametrize("form", ["spectrogram", "pitch"])
def test_a_recording_that_is_damaged_in_the_middle_can_be_skipped(tokens, tmp_path, form):
    soundfile.write(broken := tmp_path / "0.flac", *sp.read_audio(tokens["audio"][0]))
    content = bytearray(broken.read_bytes())
    content[len(content) // 4 : len(content) // 3] = bytes(len(content) // 3 - len(content) // 4)
    broken.write_bytes(content)
    table = tokens.assign(audio=[str(broken), *tokens["audio"][1:]])
    assert len(sp.read_corpus(table)) == len(tokens)
    with pytest.raises(sp.InputError, match=r"0\.flac is damaged .* again\.$"):
        sp.homophone_study(table, tmp_path / "out", form=form, **QUICKLY)
    study = sp.homophone_study(table, tmp_path / "out", form=form, skip_bad=True, **QUICKLY)
    left_out = study.excluded.query("reason == 'unreadable file'")
    assert (left_out["audio"].tolist(), len(study.pairs)) == ([str(broken)], 1)
