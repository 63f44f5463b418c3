"""Tables of measurements as R, trackers and spreadsheets leave them."""

import numpy as np
import pandas as pd
import pytest

import semaphone as sp

pytestmark = pytest.mark.filterwarnings("ignore::semaphone.SemaphoneWarning")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([range(1, 9), list("EiI"), range(4)])
    table = rows.to_frame(index=False, name=["Subject", "vowel", "take"])
    table["rate"] = rng.normal(5, 1, len(table)).round(2)
    noise = rng.normal(0, 5, len(table))
    return table.assign(
        vot=(60 + 20 * (table["vowel"] == "I") - 3 * table["rate"] + noise).round(1)
    )


@pytest.fixture
def effects(tmp_path):
    def run(table, formula, **options):
        table.to_csv(tmp_path / "table.csv", index=False)
        options |= {"draws": 99, "report": False, "jobs": 1, "explain": False}
        return sp.effects_study(tmp_path / "table.csv", formula, tmp_path / "out", **options)

    return run


def test_case_tells_short_labels_apart(table, effects):
    contrasts = effects(table, "vot ~ vowel").contrasts.set_index("contrast")
    assert contrasts["effect_size"]["i - I"] == pytest.approx(-20, abs=4)
    assert set(effects(table, "vot ~ rate", where="vowel = I").tokens["vowel"]) == {"I"}
    assert set(effects(table, "vot ~ rate", where="vowel != I").tokens["vowel"]) == {"E", "i"}


def test_na_from_r_is_no_group_and_no_speaker(table, effects):
    table["Subject"] = "s" + table["Subject"].astype(str)
    table.loc[[0, 1], "Subject"] = table.loc[[5, 6, 7], "vowel"] = "NA"
    study = effects(table, "vot ~ vowel")
    assert study.terms["df"].tolist() == [2]
    reasons = study.excluded["reason"].value_counts().to_dict()
    assert reasons == {"no value for vowel": 3, "no value for speaker": 2}


def test_a_note_among_numbers_does_not_make_them_groups(table, effects):
    table["rate"] = table["rate"].astype(object).mask(table.index == 3, "?")
    for formula, options in (("vot ~ rate", {}), ("vot ~ vowel", {"covariates": ["rate"]})):
        with pytest.raises(sp.InputError, match=r"'rate' has '\?' among its numbers"):
            effects(table, formula, **options)
    slope = effects(table, "vot ~ vowel + rate", where="rate != ?").terms.iloc[1]
    assert (slope["df"], slope["effect_size"]) == (1, pytest.approx(-3, abs=1.5))
    tones = table.assign(tone=table["take"].astype(object).replace(0, "neutral"))
    assert effects(tones, "vot ~ tone").terms["df"].tolist() == [3]


@pytest.mark.parametrize("written", ["({})", "{}-", "{} Hz"])
def test_numbers_with_signs_or_units_are_no_groups(table, effects, written):
    table["rate"] = table["rate"].map(written.format).where(table["rate"] > 4.5, table["rate"])
    with pytest.raises(sp.InputError, match="among its numbers"):
        effects(table, "vot ~ rate")


@pytest.mark.slow
def test_a_page_without_codes_has_no_key_to_them(table, effects, tmp_path):
    sp.write_report(effects(table, "vot ~ rate"), tmp_path / "page", jobs=1)
    assert b"anon" not in (tmp_path / "page/report.html").read_bytes()
    assert not (tmp_path / "page/clips").exists()


@pytest.mark.parametrize(("label", "summary"), [("Summe", "sum"), ("Mean", "mean"), ("SD", "std")])
def test_a_summary_row_is_no_token(table, effects, label, summary):
    last = pd.DataFrame({"Subject": [label], "vot": round(table["vot"].agg(summary), 1)})
    with pytest.raises(sp.InputError, match=r"Data row 97 .* a total or a mean"):
        effects(pd.concat([table, last]), "vot ~ vowel")


def test_the_word_mean_is_a_token():
    table = pd.DataFrame({"word": ["sum", "total", "mean"] * 4 + ["cat"], "vot": np.arange(13.0)})
    assert len(sp.Form.from_table(table.assign(note=[""] * 12 + ["x"]), values="vot")[0]) == 13


def test_repeated_rows_count_once_but_equal_ratings_do_not(table, effects):
    twice = effects(pd.concat([table, table.head(24)]), "vot ~ vowel")
    assert (len(twice.tokens), set(twice.excluded["reason"])) == (96, {"repeated row"})
    coarse = table[["Subject", "vowel"]].assign(rating=(table["vot"] / 5).round())
    assert len(effects(coarse, "rating ~ vowel").tokens) == 96


@pytest.mark.parametrize("times", [np.linspace(0, 1, 11), np.arange(1, 12)])
@pytest.mark.parametrize("gap", ["no row", "zero"])
def test_a_tracks_unmeasured_end_is_a_gap(times, gap):
    long = pd.DataFrame({"id": np.repeat(range(10), 11), "t": np.tile(times, 10)})
    long["f0"] = np.tile(200.0 + 6 * np.arange(11), 10)
    lost = (long["id"] < 7) & (long["t"] > times[7])
    kept = long[~lost] if gap == "no row" else long.assign(f0=long["f0"].mask(lost, 0))
    form = sp.Form.from_table(kept, token="id", time="t", values="f0")[0]
    np.testing.assert_array_equal(np.asarray(form).ravel(), long["f0"].mask(lost))


def test_zero_is_a_value_of_other_measures():
    table = pd.DataFrame({"vot": [0, 40, 50], "f0": [0, 2, 12]})
    assert sp.Form.from_table(table, values=["vot", "f0"])[0].measured.all()
