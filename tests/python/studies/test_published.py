"""One command each gives what is known of published data."""

import pytest

import semaphone as sp

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::semaphone.errors.SemaphoneWarning"),
]


@pytest.fixture
def effects(shared, tmp_path):
    def run(source, formula, **options):
        quickly = {"draws": 399, "gamm": False, "report": False, "jobs": 1}
        return sp.effects_study(shared / "data" / source, formula, tmp_path, **options | quickly)

    return run


def contrast(study, name, channel=None):
    cells = study.cells[study.cells["contrast"] == name]
    return cells[cells["channel"] == channel] if channel else cells


def test_the_four_mandarin_tones_have_their_textbook_shapes(effects):
    study = effects("published/mandarin-tones/tokens.csv", "pitch ~ tone", pair_by="syllable")
    assert study.contrasts["verdict"].tolist() == ["differs"] * 6
    means = study.means.pivot(index="step", columns="level", values="mean")
    early, late = means.loc[15:22].mean(), means.loc[40:46].mean()
    assert abs(late["T1"] - early["T1"]) < 1
    assert late["T2"] - early["T2"] > 3
    assert early["T4"] - late["T4"] > 3
    assert means.loc[20:36].mean().idxmin() == "T3"


def test_hillenbrands_vowels_differ_by_speaker_group(effects):
    groups = [
        f"group:{name} = speaker like {name[0]}*" for name in ("men", "women", "boys", "girls")
    ]
    source, formula = "published/hillenbrand-vowels/vowels.csv", "f1_* + f2_* ~ vowel * group"
    study = effects(source, formula, groups=groups, measured_in="Hz")
    assert study.terms["df"].tolist() == [11, 3, 33]
    assert set(study.terms["verdict"]) == {"differs"}
    # The design is balanced, so the adjusted contrast is the difference between plain means.
    means = study.means.query("term == 'group' and channel == 'f2'").groupby("level")["mean"].mean()
    found = contrast(study, "women - men", "f2")["estimate"].mean()
    assert 200 < found == pytest.approx(means["women"] - means["men"], abs=5)


def test_turkish_pitch_is_higher_after_voiceless_consonants(effects):
    term = effects("published/turkish-f0/f0.csv", "f0 ~ Voicing").terms.iloc[0]
    assert term["verdict"] == "differs"
    assert term["effect_size"] == pytest.approx(0.6362, abs=0.2611)  # Published, with its SE.


def test_italian_and_polish_vowels_are_longer_before_voiced_stops(effects):
    source, chosen = "published/italian-polish-voicing/durations.csv", ["analysed = true"]
    terms = "c2_phonation * vowel * language + c2_place + speech_rate_c"
    found = effects(source, f"v1_duration ~ {terms}", where=chosen).terms.set_index("term")
    assert found["effect_high"]["c2_phonation"] < 0  # Voiceless minus voiced.
    assert found["effect_size"]["c2_place"] == pytest.approx(-7.95, abs=1.63)
    assert found["effect_size"]["speech_rate_c"] == pytest.approx(-16.23, abs=1.26)

    # The published effects of voicing are those at the reference levels.
    reference = [*chosen, "vowel = a", "language = Italian"]
    for response, published, error in [
        ("v1_duration", 16.28, 4.42),
        ("c2_clos_duration", -17.7, 4.06),
    ]:
        formula = f"{response} ~ c2_phonation + speech_rate_c"
        study = effects(source, formula, where=reference, item="speaker")
        assert -study.terms["effect_size"][0] == pytest.approx(published, abs=error)

    alone = effects(source, "v1_duration ~ c2_phonation", where=chosen)
    assert alone.suggestions["column"][0] == "vowel"


def test_librispeech_gives_word_by_sex_and_a_slope_surface(effects, shared):
    options = {"where": "word in to, two", "metadata": shared / "data/librispeech/speakers.tsv"}
    study = effects("librispeech", "spectrogram ~ word * sex + speaking_rate", **options)
    assert study.terms.set_index("term")["verdict"][["word", "sex"]].tolist() == ["differs"] * 2
    assert contrast(study, "two - to").query("region")["estimate"].mean() > 3
    for name in ("slope of speaking_rate", "(two - to) × (M - F)"):
        assert contrast(study, name)["estimate"].notna().sum() == 21 * 50
