import pytest


@pytest.fixture
def undrawn(monkeypatch):
    """Leave out the report, which takes longer than a small study."""
    monkeypatch.setattr("semaphone.studies.phonemes.pipeline.write_report", lambda *_, **__: None)


@pytest.fixture
def brain_only(monkeypatch):
    """Do not decode the sounds. The brain's response to them is still removed."""
    monkeypatch.setattr("semaphone.studies.phonemes.pipeline.stimulus_phonemes", lambda *_: None)
