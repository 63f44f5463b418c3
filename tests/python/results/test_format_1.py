"""What release 0.1.0 wrote stays readable. ``test-format-1.R`` reads the same files from R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyarrow import ipc

import semaphone as sp

SAVED = Path(__file__).resolve().parents[2] / "data" / "format-1"


@pytest.mark.parametrize(
    ("kind", "n_tables", "n_arrays", "setting"),
    [
        ("homophones", 20, 3, ("form", "spectrogram")),
        ("contrast", 12, 1, ("form", "pitch")),
        ("lexicon", 23, 0, ("dimensions", 12)),
        ("phonemes", 12, 6, ("split", "blocks")),
    ],
)
def test_a_results_folder_opens_with_every_stored_value(kind, n_tables, n_arrays, setting):
    study = sp.read_study(SAVED / kind)
    assert (study.kind, study.versions["semaphone"]) == (kind, "0.1.0")
    assert setting in study.settings.items()
    tables, arrays = ([*(SAVED / kind).glob(f"{part}/*")] for part in ("tables", "arrays"))
    assert (len(tables), len(arrays)) == (n_tables, n_arrays)
    for file in tables:
        stored = ipc.open_file(file).read_pandas()
        if file.stem == "excluded":
            stored = stored.replace({"not sampled (--max-tokens)": "not sampled"})
        read = study.tables[file.stem][stored.columns]
        pd.testing.assert_frame_equal(read, stored, check_dtype=False, obj=file.stem)
    for file in arrays:
        stored = ipc.open_file(file).read_pandas().to_numpy()
        np.testing.assert_array_equal(np.sort(study.arrays[file.stem], None), np.sort(stored, None))


def test_a_homophone_study_keeps_its_values():
    study = sp.read_study(SAVED / "homophones")
    assert study.pairs["pair"].tolist() == ["sea/see", "wait/weight"]
    assert study.pairs["verdict"].tolist() == ["no evidence after adjustment", "differs"]
    assert study.pairs["q_value"].tolist() == pytest.approx([0.64, 0.01])
    assert study.pairs["delta_aic"].tolist() == pytest.approx([-5.591943, 45.641657])
    assert study.tokens["token_id"][3] == "speaker01/utterance3@3199"
    assert study.form[3, 2, 1] == pytest.approx(-53.826557)
    assert study.meaning[3, 2] == pytest.approx(-0.68408066)


def test_a_contrast_study_keeps_its_values():
    pair = sp.read_study(SAVED / "contrast").pairs.iloc[0]
    assert (pair["unit"], pair["holds_for"]) == ("semitones", "these speakers only")
    assert (pair["p_value"], pair["p_unadjusted"]) == pytest.approx((0.71, 0.005))
    assert np.isnan(pair["comprehension_accuracy"])


def test_a_phoneme_study_keeps_its_values():
    study = sp.read_study(SAVED / "phonemes")
    assert study.decoding.loc[0, ["series", "peak_ms"]].tolist() == ["phonetic", 50]
    assert study.decoding["peak"][0] == pytest.approx(0.558371)
    assert study.sound_scores[1, 2, 3] == pytest.approx(0.03733293)


def test_a_saved_lexicon_gives_the_measures_that_were_saved_with_it():
    study = sp.read_study(SAVED / "lexicon")
    assert study.measures["l1norm"].iloc[-1] == pytest.approx(68.868588)
    assert study.model_fit["r2_marginal"][0] == pytest.approx(0.670944, abs=1e-6)
    lexicon = sp.read_lexicon(SAVED / "lexicon/model.npz")
    assert lexicon.words == study.measures["word"].tolist()
    assert lexicon.pseudoword.tolist() == study.measures["pseudoword"].tolist()
    names = ["l1norm", "density", "nnc", "support"]
    np.testing.assert_allclose(sp.lexicon_measures(lexicon)[names], study.measures[names], 1e-5)


def test_saved_mappings_keep_their_weights():
    ldl = sp.LDL.load(SAVED / "mappings.npz")
    assert ldl.F_.shape == (49, 12)
    assert (ldl.F_[1, 2], ldl.G_[1, 2]) == pytest.approx((0.33462685, -0.06025463))
