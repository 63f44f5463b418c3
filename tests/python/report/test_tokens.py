"""The typical tokens, and where figures put a token's edges."""

import io

import numpy as np
import pytest
import soundfile
from matplotlib.figure import Figure

import semaphone as sp
from semaphone.studies.comparison.examples import typical_tokens
from semaphone.studies.comparison.pairs import Pair

PAIR = Pair("wait/weight", "word", {"word": ["wait", "weight"]})


def test_typical_tokens_are_nearest_the_mean_among_different_speakers(tokens, form):
    chosen = typical_tokens(tokens, form, [PAIR], audio=False)
    assert "clip" not in chosen
    for word, own in tokens.groupby("word"):
        distance = np.linalg.norm(form[own.index] - form[own.index].mean(axis=0), axis=(1, 2))
        best = own.iloc[np.argsort(distance)].drop_duplicates("speaker").head(3)
        assert chosen.loc[chosen["level"] == word, "row"].tolist() == best.index.tolist()


def test_one_speaker_gives_as_many_as_there_are(tokens, form):
    few = tokens.groupby("word").head(2).assign(speaker="one")
    chosen = typical_tokens(few, form[few.index], [PAIR], audio=False)
    assert chosen["rank"].tolist() == [1, 2, 1, 2]


def test_clips_have_the_recordings_own_samples_without_the_margin(contrast):
    for typical in contrast.typical_tokens.itertuples():
        token = contrast.tokens.iloc[typical.row]
        whole, rate = soundfile.read(token["audio"])
        start, end = token["start"] + 0.03, token["end"] - 0.03
        spans = {"token_clip": (start, end), "clip": (max(0, start - 1), end + 0.4)}
        for column, (first, last) in spans.items():
            samples = soundfile.read(io.BytesIO(getattr(typical, column)))[0]
            np.testing.assert_array_equal(samples, whole[round(first * rate) : round(last * rate)])


def test_the_marked_edges_are_where_a_sound_between_silent_margins_lies(tmp_path, contrast):
    pair = contrast.pairs["pair"][0]
    edges = [x.get_xdata()[0] for x in sp.plot_difference(contrast, pair, ax=Figure().gca()).lines]
    own = contrast.tokens[contrast.tokens["half"] == contrast.pairs["within"][0]]
    length = round((own["end"] - own["start"]).median() * 16000)
    tone = np.sin(np.arange(length - 2 * 480))
    soundfile.write(tmp_path / "tone.wav", np.pad(tone, 480) / 2, 16000)
    token = own.head(1).assign(audio=str(tmp_path / "tone.wav"), start=0, end=length / 16000)
    power = (10 ** (sp.time_normalized_spectrograms(token)[0] / 10)).sum(axis=0)
    sounding = np.flatnonzero(power > power.max() / 2) / 49
    assert edges == pytest.approx(sounding[[0, -1]], abs=1 / 49)
