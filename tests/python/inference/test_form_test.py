import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semaphone as sp
from semaphone.inference.adjustment import Adjustment
from semaphone.inference.covariates import code_covariates
from semaphone.inference.gaps import available_residuals, cell_information

pytestmark = pytest.mark.slow

QUICK = {"n_draws": 199}


def experiment(rng, speakers=16, repetitions=6):
    cells = itertools.product(range(speakers), ["T1", "T2", "T3"], range(repetitions))
    tokens = pd.DataFrame(cells, columns=["speaker", "tone", "repetition"])
    tokens["sex"] = np.where(tokens["speaker"] % 2, "F", "M")
    tokens["rate"] = rng.normal(5, 1, len(tokens))
    values = rng.normal(size=(len(tokens), 2, 9)).cumsum(axis=2) / 3
    return values + rng.normal(0, 2, (speakers, 2, 1))[tokens["speaker"]], tokens


def tracks(values, units="Hz"):
    channels = pd.DataFrame({"label": ["F1", "F2"], "unit": units})
    return sp.Form(values, "tracks", channels, name="formants")


def number(tokens, name="y"):
    return sp.Form.from_table(tokens, values=name)


def test_levels_slopes_and_interactions_are_recovered():
    values, tokens = experiment(np.random.default_rng(0), speakers=30)
    third, rising = (tokens["tone"] == "T3").to_numpy(), np.linspace(0, 2, 9)
    values[:, 0] += third[:, None] * rising
    values[:, 1] += 0.5 * tokens[["rate"]].to_numpy()
    test = sp.form_test(tracks(values), tokens, "tone * sex + rate")
    terms = test.terms.set_index("term")
    assert terms["df"].to_dict() == {"tone": 2, "sex": 1, "rate": 1, "tone:sex": 2}
    assert terms.index[terms["verdict"] == "differs"].tolist() == ["tone", "rate"]
    pairs = test.contrasts.query("term == 'tone'")
    assert pairs["contrast"].tolist() == ["T2 - T1", "T3 - T1", "T3 - T2"]
    assert (pairs["verdict"] == "differs").tolist() == [False, True, True]
    curve = test.cells.query("contrast == 'T3 - T1' and channel == 'F1'")
    np.testing.assert_allclose(curve["estimate"], rising, atol=0.2)
    assert curve["region"].tolist()[-4:] == [True] * 4
    slope = test.cells.query("term == 'rate'").groupby("channel")["estimate"].mean()
    np.testing.assert_allclose(slope, [0, 0.5], atol=0.07)
    # Two of three pairs differ, in one of two channels.
    truth = np.sqrt(np.square(rising).mean() / 3)
    assert terms.loc["tone", "effect_low"] < truth < terms.loc["tone", "effect_high"]
    assert terms.loc["rate", "effect_size"] == pytest.approx(0.5 / np.sqrt(2), abs=0.05)
    assert set(test.cells["unit"]) == set(terms["unit"]) == {"Hz"}


def test_an_interaction_is_a_difference_of_differences():
    rng = np.random.default_rng(1)
    tokens = experiment(rng)[1].query("tone != 'T3'")
    cell = (tokens["tone"] == "T2") & (tokens["sex"] == "M")
    tokens = tokens.assign(y=3 * cell + rng.normal(0, 0.3, len(tokens)))
    terms = sp.form_test(*number(tokens), "tone * sex").terms.set_index("term")
    means = tokens.groupby(["sex", "tone"])["y"].mean().unstack()
    assert terms.loc["tone:sex", "effect_size"] == pytest.approx(np.diff(np.diff(means).ravel())[0])
    assert terms.loc["tone", "effect_size"] == pytest.approx(np.diff(means).mean())


def test_a_slope_is_that_of_least_squares_within_speakers():
    rng = np.random.default_rng(2)
    tokens = experiment(rng)[1]
    tokens["rate"] += tokens["speaker"] / 4
    tokens["y"] = 10 * tokens["speaker"] - 2 * np.log(tokens["rate"]) + rng.normal(size=len(tokens))
    design = np.column_stack([np.log(tokens["rate"]), pd.get_dummies(tokens["speaker"])])
    expected = np.linalg.lstsq(design.astype(float), tokens["y"])[0][0]
    found = sp.form_test(*number(tokens), "log(rate)").contrasts.iloc[0]
    assert (found["contrast"], found["effect_size"]) == (
        "slope of log(rate)",
        pytest.approx(expected),
    )


def test_each_cell_with_gaps_is_fitted_to_the_tokens_that_have_it():
    rng = np.random.default_rng(3)
    values, tokens = experiment(rng, speakers=6, repetitions=3)
    values, missing = values[:, 0], rng.random((len(tokens), 9)) < 0.3
    ratios, rate = {"speaker": 2}, tokens[["repetition"]].to_numpy(float)
    everyone = Adjustment(code_covariates(tokens, ["speaker"]), ratios)
    found = available_residuals(everyone, values, missing)
    information = cell_information(everyone, rate, missing)
    for cell, known in enumerate(~missing.T):
        own = Adjustment(code_covariates(tokens[known], ["speaker"]), ratios)
        np.testing.assert_allclose(
            found[known, cell], own.residuals(values[known, cell]), atol=2e-3
        )
        expected = rate[known].T @ own.residuals(rate[known])
        np.testing.assert_allclose(information[cell], expected, rtol=1e-3)


def test_gaps_that_go_with_a_group_neither_make_nor_shrink_a_difference():
    rng, found = np.random.default_rng(4), []
    for _ in range(12):
        values, tokens = experiment(rng)
        tokens["late"] = late = (tokens["tone"] == "T3").to_numpy()
        values += np.linspace(20, 0, 9)
        values[late & (rng.random(len(late)) < 0.7), :, :3] = np.nan
        found.append(sp.contrast_test(tracks(values), tokens, "late", **QUICK).p_value)
    assert np.sum(np.array(found) <= 0.05) <= 2
    values[late, 0, 0] += 3
    values[np.flatnonzero(late)[0]] = np.nan
    test = sp.form_test(tracks(values), tokens, "late")
    assert test.cells["estimate"][0] == pytest.approx(3, abs=0.3)
    assert test.excluded["reason"].tolist() == ["nothing measured"]
    assert "left out: 1 (nothing measured)" in repr(test)


def test_a_bare_array_has_no_unit_and_its_channels_no_order():
    values, tokens = experiment(np.random.default_rng(5))
    values = np.concatenate([values, 1000 * values[::-1, :1]], axis=1)
    tokens["sample_rate"] = 8000
    first, other = (sp.form_test(x, tokens, "rate") for x in (values, values[:, [2, 0, 1]]))
    assert first.terms["unit"][0] == ""
    assert first.cells["estimate"].notna().sum() == 27
    for column in ("p_value", "effect_size", "effect_high"):
        assert first.terms[column][0] == pytest.approx(other.terms[column][0])


def test_channels_in_different_units_are_not_summed_as_one():
    values, tokens = experiment(np.random.default_rng(6))
    values[:, 1] *= 1000
    test = sp.form_test(tracks(values, ["dB", "Hz"]), tokens, "rate", **QUICK)
    assert test.terms["unit"][0] == "standard deviations"
    assert test.terms["effect_high"][0] < 1
    assert test.cells["unit"].unique().tolist() == ["dB", "Hz"]


def test_an_embedding_gives_a_size_over_time():
    rng = np.random.default_rng(7)
    tokens = experiment(rng)[1].query("tone != 'T3'")
    values = rng.normal(size=(len(tokens), 80, 6))
    values[tokens["tone"] == "T2", :, 4:] += rng.normal(size=(80, 1))
    form = sp.Form(values, "embedding", pd.DataFrame({"label": range(80)}))
    test = sp.form_test(form, tokens, "tone", **QUICK)
    assert test.cells["region"].tolist() == [False] * 4 + [True] * 2


@pytest.mark.parametrize("name", ["Speaker", "subject", "Participant ID", "voice"])
def test_speakers_count_under_any_usual_or_given_name(name):
    values, tokens = experiment(np.random.default_rng(8))
    expected = sp.form_test(values, tokens, "sex", **QUICK).terms
    given = {"speaker": name} if name == "voice" else {}
    found = sp.form_test(values, tokens.rename(columns={"speaker": name}), "sex", **given, **QUICK)
    assert found.terms["p_value"][0] == expected["p_value"][0]
    assert f"speakers: 16 (column {name})" in repr(found)


def test_sorting_the_table_leaves_the_result(form, tokens):
    expected = sp.contrast_test(form, tokens, **QUICK)
    for values in (form, form + 0, sp.measure(tokens)):
        found = sp.contrast_test(values, tokens.sort_values("duration"), **QUICK)
        assert found.p_value == expected.p_value
        np.testing.assert_allclose(found.difference, expected.difference, atol=1e-3)
    with pytest.raises(sp.InputError, match="not in the form"):
        sp.contrast_test(form[1:], tokens.iloc[:-1])


def word_lists(rng, files):
    """Twelve speakers say each of two lists, in one file for each list or for each token."""
    cells = itertools.product(range(12), "ab", range(10))
    tokens = pd.DataFrame(cells, columns=["speaker", "list", "token"])
    parts = tokens[["speaker", "list", *(["token"] if files == "token" else [])]].astype(str)
    tokens["audio"] = parts.agg("-".join, axis=1) + ".wav"
    return rng.normal(size=(len(tokens), 21, 50)), tokens, (tokens["list"] == "b").to_numpy()


@pytest.mark.parametrize("files", ["list", "token"])
def test_gain_is_no_difference_unless_the_groups_share_a_session(files):
    values, tokens, second = word_lists(np.random.default_rng(9), files)
    values[second] += 3
    test = sp.contrast_test(values, tokens, "list", **QUICK)
    assert test.verdict == "cannot be separated from the recordings' gain"
    assert sp.contrast_test(values, tokens.assign(session=1), "list", **QUICK).verdict == "differs"
    values[second] += sp.bump(size=3)
    test = sp.contrast_test(values, tokens, "list", **QUICK)
    assert test.verdict == "differs"
    assert not test.region[sp.bump(size=3) < 0.1].any()


def test_a_few_recordings_or_sessions_that_own_the_groups_give_no_verdict():
    values, tokens, second = word_lists(np.random.default_rng(10), "list")
    values[second] += sp.bump(size=3)
    few = (tokens["speaker"] < 3).to_numpy()
    assert sp.contrast_test(values[few], tokens[few], "list").verdict.endswith("from recording")
    tokens = tokens.assign(audio=[f"{n}.wav" for n in tokens.index], day=tokens["list"])[few]
    assert sp.contrast_test(values[few], tokens, "list").verdict == "differs"
    assert sp.contrast_test(values[few], tokens, "list", session="day").verdict.endswith("from day")


@pytest.mark.parametrize(("edge", "shift_s"), [("start", 0.02), ("end", 0.015)])
def test_a_shifted_edge_cannot_be_separated_from_the_alignment(corpus, edge, shift_s):
    tokens = sp.read_corpus(corpus).query("word == 'wait'").reset_index(drop=True)
    tokens["moved"] = np.arange(len(tokens)) % 2 == 1
    tokens[edge] += tokens["moved"] * shift_s
    tokens["duration"] = tokens["end"] - tokens["start"]
    test = sp.contrast_test(sp.measure(tokens), tokens, "moved", **QUICK)
    assert test.verdict == "cannot be separated from the alignment"
    assert (test.effect_interval[0], test.region.any()) == (0, False)


@given(st.integers(0, 10_000), st.floats(0, 1), st.booleans())
def test_verdict_interval_and_region_tell_one_story(seed, size, scalar):
    values, tokens = experiment(np.random.default_rng(seed), speakers=8, repetitions=3)
    values[:, 0, 4] += size * (tokens["rate"] - 5)
    test = sp.form_test(values[:, :1, 4:5] if scalar else values, tokens, "rate + sex", n_draws=99)
    for row in test.contrasts.itertuples():
        region = test.cells.loc[test.cells["term"] == row.term, "region"].any()
        assert (row.verdict == "differs") == (row.effect_low > 0 or row.effect_high < 0) == region
        assert row.effect_low <= row.effect_size <= row.effect_high


def test_a_factor_that_costs_precision_is_suggested():
    rng = np.random.default_rng(11)
    tokens = pd.DataFrame(itertools.product(range(8), range(24)), columns=["speaker", "word"])
    tokens["voiced"], tokens["vowel"] = tokens["word"] % 2 == 1, (tokens["word"] % 3).map(str)
    tokens["y"] = 10 * (tokens["word"] % 3) + 3 * tokens["voiced"] + rng.normal(size=len(tokens))
    test = sp.form_test(*number(tokens), "voiced")
    assert (test.terms["verdict"][0], test.suggestions["column"].tolist()) == (
        "no evidence after adjustment",
        ["vowel"],
    )
    test = sp.form_test(*number(tokens), "voiced", covariates=["vowel"])
    assert (test.terms["verdict"][0], len(test.suggestions)) == ("differs", 0)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("tone + (1 | speaker)", "random effects"),
        ("y ~ tone", "right of the ~"),
        ("__import__('os').getcwd()", "cannot be read"),
        ("exp(rate)", "cannot hold"),
        ("log(tone)", "needs numbers"),
        ("tone +", "cannot be read"),
        ("tempo", "no column 'tempo'"),
        ("factor(rate)", "at most 100"),
        ("1", "no term"),
    ],
)
def test_a_formula_that_cannot_be_used_is_refused(formula, message):
    with pytest.raises(sp.InputError, match=message):
        sp.form_test(*experiment(np.random.default_rng(0)), formula)


def test_awkward_names_and_numbered_levels():
    values, tokens = experiment(np.random.default_rng(12))
    tokens = tokens.rename(columns={"rate": "speech rate"})
    test = sp.form_test(values, tokens, "`speech rate` + factor(repetition)", **QUICK)
    assert test.terms[["term", "df"]].values.tolist() == [
        ["speech rate", 1],
        ["factor(repetition)", 5],
    ]


@pytest.mark.parametrize("column", ["Item", "stimulus"])
def test_a_column_of_items_is_found_without_one_of_words(column):
    tokens = pd.DataFrame(itertools.product(range(8), range(24)), columns=["speaker", column])
    tokens["voiced"] = tokens[column] % 2 == 1
    tokens["y"] = np.random.default_rng(0).normal(size=len(tokens))
    assert f"levels of {column}" in sp.form_test(*number(tokens), "voiced").terms["design"][0]


def test_one_mislabelled_speaker_does_not_decide_a_property_of_speakers():
    values, tokens = experiment(np.random.default_rng(0), speakers=8)
    tokens.loc[:8, "sex"], values[:9] = "F", values[:9] + 5
    found = sp.form_test(values, tokens, "sex", **QUICK).terms.iloc[0]
    assert found["design"].startswith("between levels of speaker")
    assert found["verdict"] != "differs"
