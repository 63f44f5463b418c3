import itertools

import numpy as np
import pandas as pd
import pytest
import soundfile

import semaphone as sp
from semaphone.execution.executor import count_jobs
from semaphone.studies.comparison import power as power_study

pytestmark = pytest.mark.slow

QUICK = {"meaning": False, "report": False, "gamm": False}


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """A lab study in one carrier phrase: 8 speakers say 6 syllables, level or rising, twice."""
    folder, rng, rows = tmp_path_factory.mktemp("tones"), np.random.default_rng(0), []
    for speaker in range(8):
        sounds = []
        cells = itertools.product("妈麻马骂巴爸", ["level", "rising"], ["slow", "fast"])
        for number, (syllable, tone, tempo) in enumerate(cells):
            rise = np.linspace(0, 4 * (tone == "rising") + rng.normal(0, 0.5), 4800)
            hertz = (110 + 12 * speaker) * 2 ** ((rise + rng.normal(0, 0.5)) / 12)
            sounds.append(0.2 * (np.cumsum(hertz) / 16000 % 1 - 0.5) + rng.normal(0, 0.002, 4800))
            span = (0.3 * number + 0.03, 0.3 * number + 0.26 + rng.uniform(0, 0.01))
            vot = rng.normal(20 + 15 * (tone == "rising"), 3)
            rows.append((f"{speaker}.wav", syllable, *span, speaker, tone, syllable, tempo, vot))
        soundfile.write(folder / f"{speaker}.wav", np.concatenate(sounds), 16000)
    columns = ["audio", "word", "start", "end", "speaker", "tone", "base", "tempo", "vot"]
    pd.DataFrame(rows, columns=columns).assign(context="我 说").to_csv(
        folder / "t.csv", index=False
    )
    return folder / "t.csv"


@pytest.mark.filterwarnings("ignore::semaphone.errors.SemaphoneWarning")
def test_pitch_of_minimal_pairs_in_one_carrier_phrase(tones, tmp_path, command):
    options = ["--by", "tone", "--pair-by", "base", "--form", "pitch", "--response", "vot"]
    run = command("contrast", tones, "-o", tmp_path, "--steps", 20, *options)
    assert run.code == 0, run.err
    study = sp.read_study(tmp_path)
    pair = study.pairs.iloc[0]
    assert (pair["n_a"], pair["n_b"], pair["verdict"], pair["unit"]) == (
        96,
        96,
        "differs",
        "semitones",
    )
    assert pair["design"] in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "crossed with base" in pair["design"]
    for column in ("difference", "gam_difference"):
        np.testing.assert_allclose(study.surfaces[column], np.linspace(0.4, 3.5, 20), atol=0.4)
    vot = study.responses.set_index("response").loc["vot"]
    assert vot["effect_low"] < 15 < vot["effect_high"]
    assert vot["verdict"] == "differs"


def test_once_per_level_and_nothing_is_dropped_silently(tones, tmp_path):
    tokens = sp.read_corpus(tones)
    tokens.loc[0, "tone"], tokens.loc[1, "tone"], tokens.loc[2, "tempo"] = None, "Level ", "odd"
    tokens.loc[4, "tempo"] = "SLOW "
    options = {"by": "tone", "within": "tempo", "levels": ["rising", "level"], "form": "pitch"}
    study = sp.contrast_study(tokens, tmp_path, **options, **QUICK)
    assert study.pairs["within"].tolist() == ["fast", "slow"]
    assert study.pairs["word_a"].tolist() == ["rising", "rising"]
    assert study.pairs[["n_a", "n_b"]].sum(axis=None) == 190
    assert len(study.excluded) == 2
    assert study.surfaces["difference"].mean() < -1.5


def test_a_window_around_a_phone_takes_in_its_neighbour(corpus, tmp_path):
    options = {"by": "word", "levels": ["wait", "weight"], "position": "last", **QUICK}
    alone = sp.contrast_study(corpus, tmp_path / "a", **options)
    wider = sp.contrast_study(corpus, tmp_path / "b", margin_ms=100, **options)
    assert set(alone.tokens["phone"]) == {"T"}
    assert wider.pairs["verdict"][0] == "differs"
    assert alone.surfaces["difference"].max() < 3 < 6 < wider.surfaces["difference"].max()
    lengths = wider.tokens["end"] - wider.tokens["start"]
    np.testing.assert_allclose(lengths - wider.tokens["duration"], 0.2)


def test_the_last_phone_is_the_words_last_even_in_a_filtered_table(corpus, tmp_path):
    phones = sp.read_corpus(corpus, unit="phone").query("phone in ['S', 'T']")
    study = sp.contrast_study(phones, tmp_path, by="phone", position="last", **QUICK)
    assert set(study.tokens.query("phone == 'S'")["word"]) == {"us"}


def test_users_text_stays_text(tokens, tmp_path):
    table = tokens.assign(sense=tokens["word"].map({"wait": "=1+1", "weight": "<b>$x_$"}))
    sp.contrast_study(table, tmp_path, by="sense", meaning=False)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("<b>$x" in page, "&lt;b&gt;$x" in page) == (False, True)
    assert pd.read_csv(tmp_path / "pairs.csv")["word_b"].tolist() == ["'=1+1"]
    assert sp.read_study(tmp_path).pairs["word_b"].tolist() == ["=1+1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "word"], "at most 20 groups"),
        (["--by", "sense"], "no column 'sense'"),
        (["--by", "word", "--levels", "wait,whey"], "No token has 'whey'"),
        (["--by", "word", "--levels", "wait,weight", "--phone", "ZH"], "no phone 'ZH'"),
        (["--by", "word", "--where", "speaker"], "COLUMN=VALUE"),
    ],
)
def test_a_mistake_exits_2(corpus, tmp_path, command, options, message):
    run = command("contrast", corpus, "-o", tmp_path / "out", *options)
    assert (run.code, message in run.err) == (2, True)


def test_power_rests_on_the_studys_pitch_and_keeps_to_its_cores(corpus, monkeypatch):
    monkeypatch.setattr(power_study, "power_curve", lambda *given, **_: (*given, count_jobs(None)))
    options = {"levels": ["sea", "see"], "form": "pitch", "jobs": 1}
    found, _ = power_study.corpus_power(corpus, "word", 1, **options)
    form, tokens, _, cores = found
    voices = sp.load_corpus(corpus).sample_of_speakers(tokens["speaker"], 30)
    np.testing.assert_array_equal(form, sp.measure(tokens, "pitch", reference=voices))
    assert cores == 1


def test_the_power_command_needs_fewer_tokens_for_a_larger_difference(corpus, tmp_path, command):
    power = []
    for size in (5, 60):
        options = ["--levels", "sea,see", "--response", "duration", "--tokens", 60, "--size", size]
        run = command("power", corpus, *options, "-o", tmp_path / "curve.csv")
        power.append(pd.read_csv(tmp_path / "curve.csv")["power"][0])
    assert power[0] < 0.3 < 0.9 < power[1]
    assert "At most 60 tokens" in run.out
