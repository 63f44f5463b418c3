import pytest


@pytest.fixture
def undrawn(monkeypatch):
    """Leave out the report, which takes longer than a small study."""
    monkeypatch.setattr("semaphone.studies.phonemes.pipeline.write_report", lambda *_, **__: None)
