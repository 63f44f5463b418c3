"""A study's check of its own tokens' alignment."""

import re

import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.corpus.exclusions import files_aside
from semaphone.report.comparison.measure_section import alignment_sentences, measure_sections
from semaphone.review import acoustic_model
from semaphone.review.passages import words_around

WAIT = {"where": "word in wait, weight", "draws": 99, "jobs": 1}


def lengths(source, folder, **options):
    return sp.effects_study(source, "duration ~ word", folder, **WAIT | {"report": False} | options)


def gist(study):
    return measure_sections(study, audio=False)[-1].gist


@pytest.mark.slow
def test_misaligned_recordings_are_left_out_listed_and_not_named_in_the_page(faulty, tmp_path):
    with pytest.warns(sp.SemaphoneWarning, match=r"plainly do not fit.*utterance1.wav \(slipped"):
        study = lengths(faulty, tmp_path / "out", report=True)
    listed = pd.read_csv(tmp_path / "out/misaligned.csv")
    assert listed.verdict.tolist() == ["slipped", "slipped", "swapped", "swapped"]
    words = sp.read_corpus(faulty).query("word in ['wait', 'weight']")
    bad = words.audio.isin(listed.audio)
    assert set(study.tokens.token_id) == set(words.token_id[~bad])
    assert (study.excluded.reason == "misaligned recording").sum() == bad.sum()
    page = (tmp_path / "out/report.html").read_text()
    assert "in whole or in part: 4" in page
    assert not re.search(r"utterance\d|speaker0\d", page)
    assert len(lengths(faulty, tmp_path / "all", check_alignment=False).tokens) == len(words)


@pytest.mark.slow
def test_a_good_corpus_loses_nothing_and_is_not_heard_again(corpus, tmp_path, monkeypatch):
    study = lengths(corpus, tmp_path / "out")
    assert study.alignment_verdicts.to_numpy().tolist() == [["fits", len(study.tokens), "phones"]]
    assert gist(study).startswith("No recording was found")
    monkeypatch.setattr(acoustic_model, "read_with_margin", None)
    assert lengths(corpus, tmp_path / "out").label_fit.equals(study.label_fit)


@pytest.mark.slow
def test_a_corpus_that_has_slipped_as_a_whole_is_refused(corpus, tmp_path):
    phones = sp.read_corpus(corpus, unit="phone")
    early = phones.assign(start=phones.start - 0.12, end=phones.end - 0.12).query("start >= 0")
    with pytest.raises(sp.InputError, match="--no-check-alignment"):
        lengths(early, tmp_path / "out")


@pytest.mark.slow
def test_a_group_that_is_worse_aligned_is_named(corpus, tmp_path):
    phones = sp.read_corpus(corpus, unit="phone")
    take = phones.token_id.map(lambda name: "ab"[sum(name.encode()) % 2])
    late = 0.06 * ((phones.word == "wait") & (take == "b"))
    table = phones.assign(take=take, start=phones.start + late, end=phones.end + late)
    options = {"unit": "phone", "report": False, "draws": 99, "jobs": 1}
    study = sp.effects_study(table, "duration ~ take", tmp_path / "a", where="word=wait", **options)
    assert study.misaligned.empty
    assert "The groups' scores differ in take" in gist(study)
    assert study.label_fit.sort_values("score").level.tolist() == ["b", "a"]
    study = sp.effects_study(table, "duration ~ take", tmp_path / "b", where="word=sea", **options)
    assert "differ" not in gist(study)


@pytest.mark.slow
def test_spellings_are_not_compared_where_there_are_no_phones(corpus, tmp_path):
    study = lengths(sp.read_corpus(corpus), tmp_path / "out")
    assert study.misaligned.empty
    assert "label_fit" not in study.tables
    assert "from cepstra to letters" in alignment_sentences(study)[0]


@pytest.mark.slow
def test_lone_words_are_not_said_to_have_been_checked(tokens, tmp_path):
    study = lengths(tokens.groupby(["audio", "word"]).head(1), tmp_path / "out")
    assert gist(study) == "Not judged."
    assert alignment_sentences(study) == []


def test_only_the_words_around_a_token_are_taken():
    starts = np.tile(np.arange(100.0), 3)
    table = pd.DataFrame({"audio": np.repeat(["a", "b", "c"], 100), "start": starts})
    table = table.assign(end=starts + 0.5, word="so", token_id=table.index.astype(str))
    around = words_around(sp.Corpus(table, files_aside([])), table.iloc[[150, 99]])
    assert around.token_id.astype(int).tolist() == [98, 99, 149, 150, 151]
