"""The effects study, on planted truths in corpora and in tables of measurements."""

import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.corpus.exclusions import ON_REQUEST
from semaphone.form.measures import MEASURES
from semaphone.report.comparison.effects_page import effects_page

pytestmark = pytest.mark.slow

QUICK = {"draws": 199, "gamm": False, "report": False, "jobs": 1}


@pytest.fixture(scope="module")
def long():
    """F2 of 12 speakers at uneven times with gaps. In u it ends 300 Hz lower; e and i are alike."""
    rng, parts = np.random.default_rng(0), []
    for number in range(12 * 18):
        vowel, ms = "eiu"[number % 3], np.sort(rng.uniform(0, 200, rng.integers(12, 20)))
        late = (ms - ms[0]) / np.ptp(ms)
        f2 = 2000 + 20 * (number // 18) + rng.normal(0, 30) - 300 * (vowel == "u") * late**3
        f2 = np.where(rng.random(len(ms)) < 0.05, np.nan, f2 + rng.normal(0, 20, len(ms)))
        named = {"Subject": f"zq{number // 18}", "take": number % 18, "vowel": vowel}
        parts.append(pd.DataFrame(named | {"ms": ms, "f2": f2, "rate": rng.normal(5, 1)}))
    return pd.concat(parts, ignore_index=True)


LONG = {"token": ["Subject", "take"], "time": "ms", "measured_in": "Hz"}


def findings(study):
    return " ".join(effects_page(study).findings)


def test_a_long_table_with_gaps_goes_through_the_command(long, tmp_path, command):
    long.to_csv(tmp_path / "f2.csv", index=False)
    options = ["--token", "Subject", "--token", "take", "--time", "ms", "--measured-in", "Hz"]
    out, options = tmp_path / "out", [*options, "--draws", 199, "--jobs", 1]
    run = command("effects", tmp_path / "f2.csv", "f2 ~ vowel + rate", "-o", out, *options)
    assert "216 tokens from 12 speakers" in run.out, run.err
    terms, contrasts = (pd.read_csv(out / f"{name}.csv") for name in ("terms", "contrasts"))
    assert terms[["term", "df", "unit"]].values.tolist() == [["vowel", 2, "Hz"], ["rate", 1, "Hz"]]
    assert (contrasts["verdict"] == "differs").tolist() == [False, True, True, False]
    study = sp.read_study(out)
    last = study.cells.query("contrast == 'u - e'").iloc[-1]
    assert (last["estimate"], last["region"]) == (pytest.approx(-300, abs=40), True)
    assert "Hz lower in ‘u’ than in" in findings(study)
    assert "to 100% of the token" in findings(study)
    assert "zq1" not in (out / "report.html").read_text(encoding="utf-8")
    again = sp.form_test(study.form, study.tokens[::-1], "vowel + rate", n_draws=199).terms
    assert again["effect_size"].tolist() == pytest.approx(terms["effect_size"], rel=1e-3)
    assert again["unit"][0] == "Hz"


def test_a_rerun_is_cached_and_the_rows_order_changes_nothing(long, tmp_path, capsys):
    first = sp.effects_study(long, "f2 ~ vowel", tmp_path, **LONG, **QUICK)
    with sp.show_progress():
        again = sp.effects_study(long[::-1], "f2 ~ vowel", tmp_path, **LONG, **QUICK)
    assert "Tests: kept" in capsys.readouterr().err
    pd.testing.assert_frame_equal(first.contrasts, again.contrasts)


def test_a_cluster_gives_the_same_tables(long, scheduler, tmp_path):
    here = sp.effects_study(long, "f2 ~ vowel", tmp_path / "a", **LONG, **QUICK)
    there = sp.effects_study(
        long, "f2 ~ vowel", tmp_path / "b", scheduler=scheduler, **LONG, **QUICK
    )
    pd.testing.assert_frame_equal(here.contrasts, there.contrasts)


def test_groups_metadata_and_conditions_and_nothing_leaves_uncounted(long, tmp_path):
    table = long.groupby(["Subject", "take"], as_index=False).last()
    table.loc[0, "f2"], table.loc[1, "rate"] = np.nan, -1
    ages = pd.DataFrame({"speaker": [f"zq{n}" for n in range(12)], "age": range(20, 32)})
    options = {"groups": {"back": "vowel in U"}, "where": "age < 31", "metadata": ages}
    options["exclude"] = pd.DataFrame({"token_id": ["3"]})
    study = sp.effects_study(table, "f2 ~ back + log(rate)", tmp_path, **options, **QUICK)
    assert study.terms["effect_low"][0] < -295 < study.terms["effect_high"][0] + 15
    assert study.excluded["reason"].value_counts().to_dict() == {
        "another value of age": 18,
        ON_REQUEST: 1,
        "nothing measured": 1,
        "no value for log(rate)": 1,
    }
    assert len(study.tokens) == len(study.form) == 195
    methods = " ".join(effects_page(study).sections[-1].blocks[:2])
    assert "whose age was below 31" in methods
    assert "counted as ‘back’ if its vowel was ‘U’" in methods


def test_a_corpus_gives_the_place_by_phone_and_durations_in_ms(corpus, tmp_path):
    where = "word in wait, weight"
    study = sp.effects_study(corpus, "spectrogram ~ word", tmp_path / "a", where=where, **QUICK)
    assert "dB higher in ‘weight’ than in ‘wait’, in /EY/" in findings(study)
    study = sp.effects_study(corpus, "duration ~ word", tmp_path / "b", where=where, **QUICK)
    means = 1000 * study.tokens.groupby("word")["duration"].mean()
    assert study.means["mean"].tolist() == pytest.approx(means.tolist())
    assert study.terms["unit"].tolist() == ["ms"]


def test_a_group_is_not_adjusted_for_its_own_source_unless_asked(tokens, tmp_path):
    table = tokens.assign(next_phone=tokens["word"].map({"wait": "N", "weight": "T"}))
    options = {"by": "nasal", "groups": "nasal = next_phone = N", "meaning": False, "steps": 10}
    study = sp.contrast_study(table, tmp_path, **options, **QUICK)
    assert (study.pairs["verdict"][0], study.settings["without"]) == ("differs", ("next_phone",))
    held = sp.contrast_study(table, tmp_path, covariates="next_phone", draws=99, jobs=1, **options)
    assert "cannot be separated from next_phone" in (tmp_path / "report.html").read_text("utf-8")
    assert held.surfaces["difference"].isna().all()
    chosen = {"groups": options["groups"], "covariates": "next_phone", "draws": 99, "jobs": 1}
    for response, own in {"duration": {}, "spectrogram": {"steps": 10}}.items():
        study = sp.effects_study(table, f"{response} ~ nasal", tmp_path / response, **chosen | own)
        assert "cannot be separated from next_phone" in findings(study)


def test_a_token_tables_own_column_needs_no_recordings_but_speakers_are_asked_for(tokens, tmp_path):
    table = tokens.assign(vot=np.where(tokens["word"] == "wait", 20, 35) + tokens.index % 5)
    with_audio = sp.effects_study(table, "vot + duration ~ word", tmp_path, **QUICK)
    assert with_audio.form_channels["unit"].tolist() == ["", "ms"]
    moved = table.assign(audio="gone.wav").drop(columns="speaker")
    with pytest.warns(sp.SemaphoneWarning, match="no column of speakers"):
        term = sp.effects_study(moved, "vot ~ word", tmp_path, **QUICK).terms.iloc[0]
    assert term["effect_size"] == pytest.approx(15, abs=1)
    assert "speakers" in term["holds_for"]


def test_a_contrast_takes_many_groups_or_a_number(corpus, tokens, tmp_path):
    levels = ["weight", "wait", "sea"]
    study = sp.contrast_study(corpus, tmp_path, by="word", levels=levels, steps=10, **QUICK)
    assert study.contrasts["contrast"].tolist() == ["wait - weight", "sea - weight", "sea - wait"]
    assert study.responses[["response", "unit"]].values.tolist() == [["duration", "ms"]]
    coded = tokens.assign(code=np.arange(len(tokens)) % 3)
    with pytest.warns(sp.SemaphoneWarning, match=r"write factor\(code\)"):
        study = sp.contrast_study(coded, tmp_path, by="code", steps=10, **QUICK)
    assert study.contrasts["contrast"].tolist() == ["slope of code"]


@pytest.mark.parametrize("form", sorted(set(MEASURES) - {"spectrogram", "layer"}))
def test_every_measure_gives_a_page_in_both_studies(tokens, tmp_path, form):
    few, options = tokens.head(72), {"steps": 8, "draws": 99, "jobs": 1}
    pairs = sp.contrast_study(few, tmp_path / "a", by="word", form=form, meaning=False, **options)
    terms = sp.effects_study(few, f"{form} ~ word", tmp_path / "b", **options)
    assert pairs.failures.empty
    assert pairs.surfaces["channel"].unique().tolist() == terms.form_channels["label"].tolist()
    np.testing.assert_allclose(pairs.surfaces["difference"], terms.cells["estimate"], atol=1e-3)
    for study in (pairs, terms):
        page = (study.folder / "report.html").read_text(encoding="utf-8")
        assert study.form_about["description"][0][:30] in page


def test_an_embedding_is_shown_as_its_size_over_time(tokens, tmp_path):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Wav2Vec2Config(**sizes, intermediate_size=16, conv_dim=(8,) * 7)
    transformers.set_seed(0)
    transformers.Wav2Vec2Model(config).save_pretrained(tmp_path / "model")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / "model")
    few = tokens.head(48)
    options = {"speech_model": str(tmp_path / "model"), "context_s": 0, "draws": 99, "jobs": 1}
    pairs = sp.contrast_study(
        few, tmp_path / "a", by="word", form="layer", meaning=False, **options
    )
    terms = sp.effects_study(few, "layer ~ word", tmp_path / "b", **options)
    assert (pairs.failures.empty, pairs.form.shape) == (True, (48, 16, 10))
    assert pairs.surfaces["channel"].tolist() == terms.cells["channel"].tolist() == ["size"] * 10
    for study in (pairs, terms):
        assert "size over the model" in (study.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("f2", LONG, "RESPONSE ~ TERMS"),
        ("f2 ~ mood", LONG, "no column 'mood'"),
        ("f2 ~ vowel + (1 | Subject)", LONG, "Leave the random effects out"),
        ("f2 ~ vowel", LONG | {"token": "take"}, "'speaker' does not have one value"),
        ("f2 ~ ms", LONG, "does not have one value for each token"),
        ("pitch ~ vowel", {}, "no recordings to measure pitch in"),
        ("f2 ~ vowel", LONG | {"bands": 8}, r"bands \(--bands\) does not apply"),
        ("f2 ~ vowel", LONG | {"word_tier": "w"}, "is for recordings"),
        ("f2 ~ vowel", LONG | {"components": 3}, "does not apply to an effects study"),
        ("f2 ~ vowel", LONG | {"drawz": 3}, "not 'drawz'"),
        ("f2 ~ vowel", LONG | {"where": "vowel = a"}, "No token has 'a'"),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing(long, tmp_path, formula, options, message):
    with pytest.raises(sp.InputError, match=message):
        sp.effects_study(long, formula, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_response_may_be_logged_and_quoted(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"speaker": np.arange(240) // 20, "long": np.arange(240) % 2 == 1})
    table["V+1"] = 100 * 2.0 ** table["long"] * rng.lognormal(0, 0.05, 240)
    study = sp.effects_study(table, "log2(`V+1`) ~ long", tmp_path / "a", **QUICK)
    assert study.terms["effect_size"][0] == pytest.approx(1, abs=0.05)
    assert "log2(V+1)" in findings(study)
    with pytest.raises(sp.InputError, match="values above 0"):
        sp.effects_study(table.assign(y=table["V+1"] - 150), "log(y) ~ long", tmp_path / "b")
