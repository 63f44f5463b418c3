import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.version import r_package_source

pytestmark = pytest.mark.slow

TIME = np.linspace(0, 1, 9)
BUMP = np.exp(-(((TIME - 0.3) / 0.3) ** 2))


def design(rng, n=160, speakers=8):
    speaker = np.arange(n) % speakers
    return pd.DataFrame(
        {
            "speaker": speaker,
            "sex": np.where(speaker % 2, "m", "f"),
            "nasal": rng.random(n) < 0.5,
            "vowel": rng.choice(list("aiu"), n),
            "word": rng.integers(10, size=n).astype(str),
            "rate (syl/s)": rng.normal(5, 1, n),
        }
    )


def tracks(values, labels=("F1",)):
    return sp.Form(values, "tracks", pd.DataFrame({"label": labels, "unit": "Hz"}))


def surface(values):
    bands = np.arange(1, values.shape[1] + 1)
    channels = pd.DataFrame({"label": bands.astype(str), "unit": "dB", "frequency_hz": 100 * bands})
    return sp.Form(values, "surface", channels)


def random_terms(plan):
    return {(row.factor, row.by) for row in plan.random.itertuples()}


def test_no_r_function_silently_replaces_another():
    code = "\n".join(file.read_text("utf-8") for file in r_package_source().glob("R/*.R"))
    counts = Counter(re.findall(r"(?m)^(\S+) <- ", code))
    assert counts["fit_track"] == 1
    assert [name for name, count in counts.items() if count > 1] == []


def test_the_design_decides_the_random_smooths():
    rng = np.random.default_rng(0)
    tokens = design(rng)
    form = tracks(rng.normal(size=(160, 1, 9)))
    within = sp.gamm_plan(form, tokens, "nasal", item="word")
    assert random_terms(within) == {
        (unit, by) for unit in ("speaker", "word") for by in ("", "nasal contrast")
    }
    between = sp.gamm_plan(form, tokens.drop(columns="word"), "sex")
    assert random_terms(between) == {("speaker", "")}
    assert between.contrasts["df"].tolist() == [6]
    levels = sp.gamm_plan(form, tokens.drop(columns="word"), "vowel")
    assert random_terms(levels) == {("speaker", ""), ("speaker by vowel", "")}


def test_the_formula_names_no_level():
    rng = np.random.default_rng(0)
    tokens = design(rng).assign(said=rng.choice(["x ann", "x bob", "x cy"], 160))
    form = tracks(rng.normal(size=(160, 1, 9)))
    plan = sp.gamm_plan(form, tokens, "nasal * vowel", covariates=["said"])
    assert plan.tested == ["nasal", "vowel", "nasal vowel 2", "nasal vowel 3"]
    assert plan.covariates[:2] == ["said 2", "said 3"]


@pytest.mark.parametrize("kind", [tracks, surface])
def test_planted_differences_slopes_and_interactions_are_recovered(kind):
    rng = np.random.default_rng(1)
    tokens = design(rng).drop(columns="word")
    nasal, male = tokens["nasal"].to_numpy(), (tokens["sex"] == "m").to_numpy()
    size = 10 * nasal + 6 * (nasal & male) + 3 * tokens["rate (syl/s)"].to_numpy()
    channels = 1 if kind is tracks else 4
    values = size[:, None, None] * BUMP + rng.normal(size=(160, channels, 9))
    values += rng.normal(size=(8, 1, 1))[tokens["speaker"]]
    if kind is tracks:
        values[rng.random(values.shape) < 0.05] = np.nan
    gamm = sp.form_gamm(kind(values), tokens, "nasal * sex + `rate (syl/s)`", k=7)
    # A main effect is averaged over the levels of the other factor, as in form_test.
    truth = {"nasal": 13, "sex": 3, "rate (syl/s)": 3, "nasal:sex": 6}
    for term, cells in gamm.cells.groupby("term"):
        error = cells["estimate"] - truth[term] * BUMP[cells["step"]]
        assert (error.abs() < cells["margin"]).all(), term
        assert (cells["margin"] > 2 * cells["standard_error"]).all()
    p_values = gamm.terms.set_index("term")["p_value"]
    assert p_values[["nasal", "nasal:sex", "rate (syl/s)"]].max() < 0.001
    assert gamm.checks["ok"][:2].all()


def test_surfaces_find_no_difference_that_only_varies_by_speaker():
    rng = np.random.default_rng(2)
    found, paper = [], []
    for run in range(20):
        tokens = design(rng, 96)[["speaker", "nasal"]]
        own = rng.normal(size=8)[tokens["speaker"]] * (tokens["nasal"].to_numpy() - 0.5)
        values = 5 * own[:, None, None] * BUMP * BUMP[::2, None] + rng.normal(size=(96, 5, 9))
        values += rng.normal(size=(96, 1, 1)) * BUMP[::-1]
        found.append(sp.form_gamm(surface(values), tokens, "nasal", k=4).terms["p_value"][0])
        if run < 8:
            paper.append(sp.difference_gam(values, tokens, "nasal").delta_aic > 2)
    assert np.sum(np.array(found) <= 0.05) <= 3
    assert sum(paper) >= 4


def test_a_track_is_not_credited_with_the_speakers_who_favour_a_group():
    rng = np.random.default_rng(6)
    speaker = np.repeat(np.arange(80), 3)
    high = speaker % 2
    tokens = pd.DataFrame({"speaker": speaker, "nasal": rng.random(240) < 0.15 + 0.7 * high})
    values = (10 * high + 4 * rng.normal(size=240))[:, None, None] + rng.normal(size=(240, 1, 6))
    cells = sp.form_gamm(tracks(values), tokens, "nasal").cells
    pair = pd.DataFrame({"x": tokens["nasal"].astype(float), "y": values.mean(axis=(1, 2))})
    within = pair - pair.groupby(speaker).transform("mean")
    slope = within["x"] @ within["y"] / (within["x"] @ within["x"])
    assert cells["estimate"].mean() == pytest.approx(slope, abs=0.15)


def test_a_surface_without_units_gets_the_standard_error_of_a_difference_of_means():
    rng = np.random.default_rng(3)
    tokens = pd.DataFrame({"group": ["a", "b"] * 100})
    values = rng.normal(size=(200, 4, 4)) + rng.normal(size=(200, 1, 1))
    values[1::2] += 20 * rng.normal(size=(4, 4))
    cells = sp.form_gamm(surface(values), tokens, "group").cells
    a, b = values[::2].reshape(100, -1), values[1::2].reshape(100, -1)
    np.testing.assert_allclose(cells["estimate"], b.mean(0) - a.mean(0), atol=0.02)
    plain = np.sqrt((a.var(0, ddof=1) + b.var(0, ddof=1)) / 100)
    np.testing.assert_allclose(cells["standard_error"], plain, rtol=0.01)


def test_checks_name_outliers_and_a_basis_that_is_too_small():
    rng = np.random.default_rng(4)
    tokens = design(rng, 60)[["nasal"]]
    errors = rng.normal(size=(60, 3, 30))
    for step in range(1, 30):
        errors[..., step] = 0.6 * errors[..., step - 1] + 0.8 * errors[..., step]
    errors[:, 0] += 20 * np.linspace(-1, 1, 30) ** 3 + 20 * np.sin(np.linspace(0, 9, 30))
    errors[::6, 1, 9] += 30
    errors[:, 2] = np.nan
    with pytest.warns(sp.SemaphoneWarning, match="measured too seldom: F3"):
        gamm = sp.form_gamm(tracks(errors, ["F1", "F2", "F3"]), tokens, "nasal", k=6)
    failed = set(gamm.checks.query("not ok")[["channel", "check"]].itertuples(index=False))
    assert {("F1", "share of the basis used"), ("F2", "excess kurtosis of residuals")} <= failed
    assert ("F1", "excess kurtosis of residuals") not in failed
    first = gamm.autocorrelation.query("channel == 'F1' and lag == 1").iloc[0]
    assert abs(first["after"]) < 0.2 < first["before"]


def test_real_vowels_get_their_mean_differences(shared):
    table = pd.read_csv(shared / "data/published/hillenbrand-vowels/vowels.csv")
    table = table[table["vowel"].isin(["ae", "eh", "ei"]) & table["speaker"].str.match("[mw][01]")]
    form, tokens = sp.Form.from_table(table, values=["f2_*"], unit="Hz")
    cells = sp.form_gamm(form, tokens, "vowel").cells.query("contrast == 'ei - ae'")
    means = pd.DataFrame(form.values[:, 0]).groupby(tokens["vowel"].to_numpy()).mean()
    np.testing.assert_allclose(cells["estimate"], means.loc["ei"] - means.loc["ae"], atol=25)
    assert cells["region"].iloc[-4:].all()


def test_what_has_no_gamm_is_refused():
    rng = np.random.default_rng(5)
    tokens = design(rng)
    form = tracks(rng.normal(size=(160, 1, 9)))
    with pytest.raises(sp.InputError, match="4 or more time steps"):
        sp.form_gamm(tracks(form.values[..., :3]), tokens, "nasal")
    with pytest.raises(sp.InputError, match="cannot tell the terms apart"):
        sp.form_gamm(form, tokens.assign(pause_after=tokens["nasal"]), "nasal")
    with pytest.raises(sp.InputError, match="k must be"):
        sp.form_gamm(form, tokens, "nasal", k=2)
