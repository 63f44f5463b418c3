import hypothesis.strategies as st
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given

import semaphone as sp
from semaphone.form.measures import choose_measure
from semaphone.form.token_pictures import MARGIN_S, spectrogram_image, token_pictures


def formants(values):
    return sp.Form(values, "tracks", pd.DataFrame({"label": ["F1", "F2"], "unit": "Hz"}))


def two_vowels(speakers, each, distance, seed=0):
    """Speakers with two vowels whose means lie a Mahalanobis distance apart."""
    tokens = pd.DataFrame({"speaker": np.repeat(np.arange(speakers), 2 * each)})
    tokens["vowel"] = np.tile(["a", "o"], speakers * each)
    points = np.random.default_rng(seed).normal(size=(len(tokens), 2))
    points[:, 0] += distance * (tokens.vowel == "o")
    return formants((points @ [[60, 40], [0, 120]] + [600, 1100])[..., None]), tokens


def test_pillai_is_the_trace_of_a_manova():
    form, tokens = two_vowels(1, 9, 1.5)
    form, tokens = form.take(slice(3, None)), tokens[3:]
    points = pd.DataFrame(form.values[..., 0])
    means = points.groupby(tokens.vowel.array).transform("mean")
    expected = np.trace(np.cov(means.T) @ np.linalg.inv(np.cov(points.T)))
    scores = sp.pillai_scores(form, tokens, "vowel").iloc[0]
    assert scores.pillai == pytest.approx(expected)
    assert (scores.n_a, scores.n_b) == (7, 8)
    p_value = scipy.stats.f.sf(expected / (1 - expected) * 12 / 2, 2, 12)
    assert (scores.pillai_low > 0) == (p_value < 0.025)


@pytest.mark.parametrize("distance", [0, 1, 3])
def test_pillais_interval_covers_the_true_overlap(distance):
    scores = sp.pillai_scores(*two_vowels(400, 10, distance), "vowel")
    truth = distance**2 / (4 + distance**2)
    assert 0.925 < scores.eval("pillai_low <= @truth <= pillai_high").mean() < 0.995
    assert scores.pillai_adjusted.mean() == pytest.approx(truth, abs=0.045)
    assert scores.pillai_high.min() > 0.2  # Twenty tokens cannot prove a merger.
    if not distance:
        assert scores.pillai.mean() == pytest.approx(scores.expected_if_merged[0], abs=0.015)


def test_pillai_needs_two_vowels_and_some_tokens_of_each():
    form, tokens = two_vowels(2, 3, 1e4)
    form.values[0] = np.nan
    scores = sp.pillai_scores(form, tokens, "vowel")
    assert scores.pillai.isna().tolist() == [True, False]
    assert scores.pillai_low[1] > 0.99
    with pytest.raises(sp.InputError, match="has 1 value"):
        sp.pillai_scores(form, tokens.assign(vowel="a"), "vowel")


@given(st.floats(0, 1))
def test_points_between_steps_are_interpolated_and_bridge_no_gap(at):
    values = np.tile(np.linspace(0, 1, 5), (1, 2, 1))
    values[0, 1, 2] = np.nan
    row = sp.track_table(formants(values), pd.DataFrame({"f1": ["mine"]}), at=at).iloc[0]
    assert row.f1 == pytest.approx(at, abs=1e-8)
    assert np.isnan(row.f2) == (0.25 < round(at, 9) < 0.75)
    assert row.f1_given == "mine"


@pytest.mark.slow
def test_the_command_writes_a_table_that_gives_the_form_back(command, corpus, tmp_path):
    output, picture = tmp_path / "tracks.csv", tmp_path / "tokens.svg"
    choice = ["--unit", "phone", "--where", "word=wait", "--form", "formants", "--steps", 3]
    done = command("measure", corpus, *choice, "-o", output, "--pictures", picture)
    assert "Wrote formants in Hz for 216 tokens" in done.out
    assert "EY in wait" in picture.read_text()
    form, rows = sp.Form.from_table(output, token="token", time="time", values=["f1", "f2", "f3"])
    rows["audio"] = [tmp_path / path for path in rows.audio]
    loaded, measure = sp.load_corpus(corpus), choose_measure("formants", steps=3)
    reference = measure.reference_in(loaded, rows.speaker)
    np.testing.assert_allclose(form, sp.measure(rows, measure, reference=reference), rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--at", "20,50"], "between 0 and 1"),
        (["--at", "half"], "takes numbers"),
        (["--form", "intensity", "--normalize", "bark"], "is for formants"),
        (["--pictures", "a.doc"], "The ending"),
    ],
)
def test_the_command_explains_mistakes(command, corpus, tmp_path, options, message):
    done = command("measure", corpus, "-o", tmp_path / "a.csv", *options)
    assert (done.code, message in done.err) == (2, True)
    assert not list(tmp_path.iterdir())


def test_a_picture_has_a_tone_at_its_frequency_and_time():
    tone = np.sin(2 * np.pi * 3030 * np.arange(4410) / 44100) * (np.arange(4410) > 2205)
    image = spectrogram_image(tone, 44100, 5000, 100, 50)
    assert set(image[:, 30:45].argmin(axis=0)) <= {59, 60}
    assert image[:, :20].min() == 255


def test_tracks_are_drawn_where_and_as_they_were_measured(tokens):
    one, length = tokens.head(1), tokens.end[0] - tokens.start[0]

    def tracks(name, **options):
        return token_pictures(one, choose_measure(name, **options))["token_tracks"]

    assert tracks("moments").time_s.agg(["min", "max"]).tolist() == pytest.approx(
        [0.01, length - 0.01]
    )
    assert tracks("formants", normalize="bark").value.min() > 100
    assert 70 < tracks("pitch").value.median() < 300
    assert tracks("spectrogram").empty
    ax = sp.plot_token(one, "intensity")
    assert ax.get_xlim() == pytest.approx([-1000 * MARGIN_S, 1000 * (length + MARGIN_S)])
    np.testing.assert_array_equal(
        ax.figure.axes[1].lines[0].get_ydata(), sp.measure(one, "intensity").values[0, 0]
    )
