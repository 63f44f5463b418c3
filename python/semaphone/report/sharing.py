"""What a report gives away: recordings, transcripts and the folders of its author's machine."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from semaphone.results.study import Study
from semaphone.wording import join_words

# The folders at the head of an absolute path. A phoneme between slashes is none.
_FOLDERS = re.compile(r"(?<![\w/\\.:])(?:~|[A-Za-z]:)?[/\\](?:[^\s/\\]+[/\\])+(?=[\w.])")
_WHOLE_PATH = re.compile(r"(?:~|[A-Za-z]:|\.\.)?[/\\].+[/\\][^/\\]")


def shows_speech(study: Study, audio: bool) -> bool:
    """Tell whether recordings and transcripts may be shown. A study's own refusal stands."""
    return audio and bool(study.settings.get("audio", True))


def speech_held(study: Study, audio: bool = True) -> str:
    """Return what a study's report holds of its corpus's speech, as a phrase; or nothing."""
    if not shows_speech(study, audio):
        return ""
    if study.kind == "phonemes":
        return "a stretch of transcript" + " and its spectrogram" * (
            "example_sound" in study.arrays
        )
    return "recordings and transcripts" * ("clip" in study.tables.get("typical_tokens", ()))


def speech_saved(study: Study) -> str:
    """Return what a results folder holds of its corpus's speech outside the report, as a phrase."""
    parts = {
        "recordings": "clip" in study.tables.get("typical_tokens", ()),
        "transcripts": "tokens" in study.tables or "example" in study.tables,
        "spectrograms": "example_spectrogram" in study.arrays or "example_sound" in study.arrays,
    }
    return join_words([name for name, saved in parts.items() if saved])


def shareable(study: Study) -> Study:
    """Return a study that names files without their folders."""
    folders = {str(study.folder or "")}

    def shortened(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: shortened(part) for name, part in value.items()}
        if isinstance(value, list | tuple):
            return [shortened(part) for part in value]
        if isinstance(value, str | PurePath) and _WHOLE_PATH.match(str(value)):
            folders.add(str(PurePath(value).parent))
            return file_name(str(value))
        return value

    settings = shortened(study.settings)
    settings.pop("scheduler", None)

    def without_folders(message: str) -> str:
        # Only a folder that is known can be told from the text around it if its name has spaces.
        for folder in sorted(folders, key=len, reverse=True):
            if " " in folder:
                message = re.sub(re.escape(folder) + r"[/\\]", "", message)
        return _FOLDERS.sub("", message)

    tables = dict(study.tables)
    if "failures" in tables:
        tables["failures"] = study.failures.assign(
            reason=study.failures["reason"].map(without_folders)
        )
    notes = [*map(without_folders, study.notes)]
    return replace(study, tables=tables, settings=settings, notes=notes)


def file_name(text: str) -> str:
    """Return the last part of a text that is a path, and any other text as it is."""
    return PurePath(text).name if _WHOLE_PATH.match(text) else text
