"""Writing a study's report, with the files of its figures and recordings."""

from pathlib import Path

from semaphone.errors import InputError
from semaphone.io.files import atomic_path
from semaphone.report.drawing import figure_files
from semaphone.report.markup import Attachment, files_of_page, page_files
from semaphone.report.page import Clips, Figure, Page, blocks_of
from semaphone.report.sharing import shareable, shows_speech
from semaphone.results.folder import read_study, revise_folder
from semaphone.results.study import Study


def write_report(
    study: Study,
    folder: str | Path,
    *,
    audio: bool = True,
    embed_audio: bool = False,
    pdf: bool = False,
    jobs: int | None = None,
) -> Path:
    """Write ``report.html`` in a folder, with ``figures/`` and ``clips/``, and return its path.

    The page and ``figures/`` have neutral codes for speakers and recordings. Recordings,
    transcripts and the key to the codes are in ``clips/``, and show while it lies beside the page.

    It replaces an earlier report there, and no other file. For a study's own results folder, use
    :func:`redraw_report`.

    Args:
        study: The results.
        folder: Where to write.
        audio: Whether to write ``clips/``, if the study allows it.
        embed_audio: Whether to put recordings and transcripts in the page itself, so that whoever
            gets it can hear them. It has no effect without ``audio``.
        pdf: Whether to save each figure as PDF besides SVG.
        jobs: The cores to use; by default all.

    >>> sp.write_report(sp.read_study(contrast_results), "to-share", audio=False).name
    'report.html'
    """
    folder, audio = Path(folder).expanduser(), shows_speech(study, audio)
    if (folder / "manifest.json").exists():
        raise InputError(f"{folder} is a results folder. Use redraw_report, or another folder.")
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder for the report.")
    embedded = audio and embed_audio
    study, codes = shareable(study, transcripts=embedded)
    page = _page(study, audio)
    figures, shown = list(blocks_of(Figure, page.sections)), _clips(page)
    contents: dict[str, bytes] = {}
    formats = ("svg", "pdf") if pdf else ("svg",)
    drawn = figure_files([(figure.drawing, figure.data) for figure in figures], formats, jobs)
    for figure, files in zip(figures, drawn, strict=True):
        shown[f"{figure.stem}.svg"] = Attachment(files["svg"], figure.priority)
        shown[f"{figure.stem}.csv"] = Attachment(files["csv"], figure.priority + 1)
        contents |= {f"{figure.stem}.{ending}": content for ending, content in files.items()}
    contents |= {path: file.content for path, file in shown.items()}
    html = page_files(
        page, study, shown, list(contents), codes=codes if audio else None, embedded=embedded
    )
    _replace_report(folder, html | contents)
    return folder / "report.html"


def redraw_report(
    results: str | Path,
    *,
    audio: bool = True,
    embed_audio: bool = False,
    pdf: bool = False,
    jobs: int | None = None,
) -> Study:
    """Draw the report of a results folder anew, and return its study. No corpus is needed.

    The options are those of :func:`write_report`. Without ``audio``, ``clips/`` is removed, but
    the folder's tables keep their speech and names.

    >>> sp.redraw_report(contrast_results).kind
    'contrast'
    """
    with revise_folder(results) as folder:
        study = read_study(folder.path)
        write_report(
            study, folder.staging, audio=audio, embed_audio=embed_audio, pdf=pdf, jobs=jobs
        )
        folder.retire("figures/")
        folder.retire("clips/")
    return study


def _replace_report(folder: Path, contents: dict[str, bytes]) -> None:
    earlier = files_of_page(folder / "report.html")
    for path in sorted(contents.keys() - earlier):
        if (folder / path).exists():
            raise InputError(
                f"{folder / path} is no part of a report. Move it, or write elsewhere."
            )
    for path in earlier - contents.keys():
        (folder / path).unlink(missing_ok=True)
    for path, content in contents.items():
        with atomic_path(folder / path) as scratch:
            scratch.write_bytes(content)


def _page(study: Study, audio: bool) -> Page:
    """Lay out a study's page, without loading what the other kinds of study need."""
    if study.kind == "lexicon":
        from semaphone.report.lexicon.page import lexicon_page

        return lexicon_page(study)
    if study.kind == "phonemes":
        from semaphone.report.phonemes.page import phonemes_page

        return phonemes_page(study, audio=audio)
    if study.layout == "effects":
        from semaphone.report.comparison.effects_page import effects_page

        return effects_page(study, audio=audio)
    from semaphone.report.comparison.page import comparison_page

    return comparison_page(study, audio=audio)


def _clips(page: Page) -> dict[str, Attachment]:
    return {
        f"clips/{one.name}{suffix}.flac": Attachment(content, one.priority)
        for block in blocks_of(Clips, page.sections)
        for recordings in block.lists.values()
        for one in recordings
        for suffix, content in (("", one.clip), ("-alone", one.token_clip))
    }
