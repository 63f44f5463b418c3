import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.r.bridge import call_r
from semaphone.r.exchange import RObject

pytestmark = pytest.mark.slow


@pytest.fixture
def durations():
    return sp.simulate_durations().rename(index="token {}".format)


def test_the_teaching_data_give_the_recorded_fit(shared):
    table = pd.read_csv(shared / "data/ldl/s_durations_teaching.csv").query("typeOfS != 'is'")
    expected = pd.read_csv(shared / "data/ldl/teaching_fit.csv")
    model = sp.mixed_model(
        "sDurLog ~ typeOfS + speakingRate + baseDurLog + pauseBin + biphoneProbSumBin + folType"
        " + (1 | speaker)",
        table,
    )
    pd.testing.assert_frame_equal(model.coefficients[list(expected)], expected, rtol=1e-4)
    assert (model.r2_marginal, model.r2_conditional) == pytest.approx((0.4893, 0.6856), abs=1e-4)


def test_a_categorical_sets_the_reference_level_and_a_singular_fit_warns(durations):
    durations["the affix"] = pd.Categorical(durations["affix"], ["PL", "NM"], ordered=True)
    durations["half"] = durations.groupby("affix").cumcount() % 2
    durations["log_duration"] -= durations.groupby("half")["log_duration"].transform("mean")
    with pytest.warns(sp.SemaphoneWarning, match="singular"):
        model = sp.mixed_model("log_duration ~ `the affix` + (1 | half)", durations)
    means = durations.groupby("affix")["log_duration"].mean()
    assert model.singular
    assert model.coefficients["estimate"][1] == pytest.approx(means["NM"] - means["PL"])
    assert sp.pairwise_comparisons(model)[["level_a", "level_b"]].values.tolist() == [["PL", "NM"]]


def test_rows_keep_their_labels_through_every_step(durations, tmp_path):
    durations.loc["token 3", "rate"] = np.nan
    durations.loc["token 5", "duration"] = 0
    durations.loc["token 9", "duration"] = 50
    with pytest.warns(sp.SemaphoneWarning, match="2 of 300 rows"):
        full = sp.mixed_model("log(duration) ~ rate + l1norm + density + (1 | speaker)", durations)
    selection = sp.select_model(full)
    deflation = sp.drop_inflated(selection.model)
    trimming = sp.trim_residuals(deflation.model)
    assert repr(selection).startswith("Removed: density.\nlog(duration) ~")
    assert repr(deflation).startswith("Dropped: nothing.\n")
    assert repr(trimming).startswith(f"Rows trimmed: {len(trimming.trimmed)}.\n")
    assert "token 9" in trimming.trimmed["row"].tolist()
    rows = trimming.model.residuals.set_index("row")
    assert set(durations.index) - set(rows.index) == {
        "token 3",
        "token 5",
        *trimming.trimmed["row"],
    }
    observed = np.log(durations.loc[rows.index, "duration"])
    np.testing.assert_allclose(rows["fitted"] + rows["residual"], observed)
    assert sp.compare_models([full, trimming.model])["n"].tolist() == [len(rows)] * 2
    trimming.model.save(tmp_path / "model.rds")
    assert call_r("nobs", object=RObject((tmp_path / "model.rds").read_bytes())).value == len(rows)


def test_pca_scores_line_up_with_the_table(durations):
    durations.loc["token 1", "l2norm"] = np.nan
    with pytest.warns(sp.SemaphoneWarning, match="1 of 300 rows"):
        scores = sp.mixed_pca(durations, ["l1norm", "l2norm"]).scores
    complete = durations[["l1norm", "l2norm"]].dropna()
    expected = ((complete - complete.mean()) / complete.std(ddof=0)).sum(axis=1) / np.sqrt(2)
    np.testing.assert_allclose(scores["Component1"], expected.reindex(durations.index))


@pytest.mark.filterwarnings("ignore::semaphone.SemaphoneWarning")
def test_models_a_b_and_c_recover_planted_effects(durations):
    fits = sp.duration_models(
        durations,
        "log_duration",
        affix="affix",
        measures=["l1norm", "l2norm", "density"],
        covariates=["rate", "following"],
        random="speaker",
    )
    found = fits.coefficients.query("model == 'B'").set_index("term")
    for term, truth in {"affixPL": -0.15, "rate": -0.08, "followingvowel": -0.2}.items():
        assert abs(found.loc[term, "full_estimate"] - truth) < 3 * found.loc[term, "full_se"]
    assert np.isnan(found.loc["density", "estimate"])
    assert fits.models["C"].formula == "log_duration ~ l1norm + rate + following + (1 | speaker)"
    assert fits.trimmed["row"].isin(durations.index).all()
    assert fits.full_models["A"].warnings == (fits.warnings[0],)
    assert fits.tables["comparison"]["model"].tolist() == ["A", "B", "C"]
