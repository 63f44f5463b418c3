"""Writing a study's report."""

from pathlib import Path

from semaphone.report.lexicon import lexicon_page
from semaphone.report.page import write_page
from semaphone.report.phonemes import phonemes_page
from semaphone.report.two_groups.page import two_groups_page
from semaphone.results.study import Study

_PAGES = {"lexicon": lexicon_page, "phonemes": phonemes_page}


def write_report(
    study: Study, folder: str | Path, *, audio: bool = True, jobs: int | None = None
) -> None:
    """Write ``report.html`` and the files of its figures under a folder."""
    page = _PAGES.get(study.kind, two_groups_page)(study)
    write_page(page, study, Path(folder, "report.html"))
