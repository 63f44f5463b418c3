import numpy as np
import pytest
from calibration import rejections
from fake_pairs import NO_EFFECT, frequent_words, planted_bump
from shifted_edges import shifted, with_shifts

import semaphone as sp

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def words(shared):
    return frequent_words(shared / "data/librispeech", 4)


def test_fake_predictors_hold_the_level(words):
    rates = [
        rejections(scenario, words, 20, seed) for seed, scenario in enumerate(NO_EFFECT.values())
    ]
    # Of 560 runs, a true 5% passes 99 times in 100, and a true 10% once in 50.
    assert np.mean(rates) <= 0.073
    assert max(rates) <= 0.25


def test_a_bump_is_found(words):
    assert rejections(planted_bump, words, 60, seed=0) >= 0.7


def test_a_large_shift_of_short_words_is_put_down_to_the_alignment(words):
    # A search that starts only from no shift lets a third of these through.
    the = with_shifts(words[0])
    assert rejections(shifted("start", 25), [the], 30, seed=0) <= 0.14


def test_unnamed_sessions_of_a_few_speakers_do_not_differ(shared):
    tokens = sp.read_corpus(shared / "cases/session_confound/tokens.csv")
    for table in (tokens, tokens.drop(columns="session", errors="ignore")):
        assert sp.contrast_test(sp.measure(table), table, "group").verdict != "differs"


def test_the_turkish_voicing_effect_is_the_published_one(shared):
    form, tokens = sp.Form.from_table(shared / "data/published/turkish-f0/f0.csv", values="f0")
    found = sp.form_test(form, tokens, "Voicing", item="consonant").contrasts.iloc[0]
    assert found["contrast"] == "voiceless - voiced"
    assert found["effect_size"] == pytest.approx(0.6362, abs=0.26 / 2)
