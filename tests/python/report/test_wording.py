"""A report claims no more than its study found, and describes what the study did."""

from pathlib import PurePath

import numpy as np
import pytest

import semaphone as sp
from semaphone.report.comparison.methods import methods_paragraphs
from semaphone.report.comparison.page import comparison_page
from semaphone.report.page import Figure, blocks_of
from semaphone.report.phonemes.findings import phoneme_findings


@pytest.fixture
def study(saved, tmp_path):
    return sp.read_study(saved("homophones", tmp_path))


def methods_paragraph(study):
    return " ".join(methods_paragraphs(study))


def findings(study):
    return " ".join(comparison_page(study, audio=False).findings)


def test_no_evidence_is_not_called_no_difference(study):
    assert "There is no evidence that any of the 2 pairs differs in duration." in findings(study)


def test_alignment_counts_only_tested_pairs_and_names_what_was_allowed_for(study):
    untested = study.alignment["pair"] == "sea/see"
    study.alignment["q_value"] = np.where(untested, np.nan, 0.01)
    study.alignment["verdict"] = np.where(untested, "not tested: too few contexts", "aligned")
    assert "1 of the 1 tested pair has tokens" in findings(study)
    assert "previous phone, not speaker" in findings(study)
    study.alignment["speakers_removed"] = True
    assert "previous phone and speaker" in methods_paragraph(study)


def test_recordings_are_not_counted_as_speakers(study):
    study.tokens["speaker"] = study.tokens["audio"].map(lambda path: PurePath(path).stem)
    assert "recordings, each taken as one speaker" in methods_paragraph(study)


def test_the_methods_follow_what_was_done_rather_than_what_was_asked(study):
    assert "controlled for only duration, speaking rate, pause before and pause after." in (
        methods_paragraph(study)
    )
    study.tables["surfaces"] = study.surfaces.query("band < 4")
    study.accuracies[["tokens", "components"]] = 10, 3
    methods = methods_paragraph(study)
    assert "as few as 4" in methods
    assert "at most 3 principal components and a sample of at most 10 tokens" in methods
    del study.tables["accuracies"]
    assert "Accuracies" not in methods_paragraph(study)


def test_captions_name_what_the_folds_kept_apart(study):
    study.designs["kept_apart"] = "word"
    figures = blocks_of(Figure, comparison_page(study, audio=False).sections)
    assert "with words kept apart" in {one.name: one.caption for one in figures}["accuracy"]


def test_too_few_units_give_no_finding(phoneme_results):
    study = sp.read_study(phoneme_results)
    study.tables["units"] = study.units.head(5)
    assert phoneme_findings(study)[0].startswith("Nothing can be concluded about the sound")
    assert "the control holds" not in " ".join(phoneme_findings(study))


@pytest.mark.slow
def test_the_example_of_speech_is_labelled_in_hertz(phoneme_results):
    from matplotlib.figure import Figure

    study = sp.read_study(phoneme_results)
    rate = study.settings["rate_hz"]
    tone = np.sin(2 * np.pi * 2000 * np.arange(rate) / rate)
    loudest = sp.continuous_spectrogram(tone, rate, n_bands=80).mean(axis=0).argmax()
    ax = sp.plot_annotated_speech(study, ax=Figure().subplots())
    places = {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()}
    assert loudest <= places["2000 Hz"] <= loudest + 1
