"""A user's statement of where in its path each recording has its speaker or session."""

import re
from pathlib import PurePath

from semaphone.corpus.folders.discovery import recording_name
from semaphone.errors import InputError

EACH_FILE = "file"
_LEVEL = re.compile(r"folder(?::(\d+))?")
_PIECE = re.compile(r"\{(\w+)(?::(\d{1,2}))?\}|.", re.DOTALL)
_WILDCARDS = {"*": "[^/]*?", "?": "[^/]"}
_MOST_WILDCARDS = 8


def is_rule(given: str) -> bool:
    """Tell a folder level or a pattern from a column's name."""
    return given == EACH_FILE or "{" in given or bool(_LEVEL.fullmatch(given))


def apply_rule(rule: str, role: str, names: list[str], paths: list[str]) -> list[str]:
    """Return each recording's speaker or session by "file", "folder:LEVEL" or a pattern."""
    if rule == EACH_FILE:
        return own_names(names)
    if level := _LEVEL.fullmatch(rule):
        at = int(level[1] or 1) - 1
        found = [dict(enumerate(name.split("/")[:-1])).get(at) for name in names]
        fix = "Levels count from 1, the folders directly inside the corpus."
    else:
        pattern = _compiled(recording_name(rule.replace("\\", "/")), role)
        matches = (pattern.search(recording_name(PurePath(path).as_posix())) for path in paths)
        found = [match[role] if match else None for match in matches]
        fix = "A pattern covers the end of the path, and * stands for any text within a name."
    if None in found:
        raise InputError(
            f"The option {role} (--{role}) is {rule!r}, which does not fit the recording "
            f"{names[found.index(None)]}. {fix}"
        )
    return [one for one in found if one is not None]


def own_names(names: list[str]) -> list[str]:
    """Return a name for each recording: its file's, or its path where those repeat."""
    stems = [name.rpartition("/")[2] for name in names]
    return stems if len(set(stems)) == len(stems) else names


def _compiled(rule: str, role: str) -> re.Pattern[str]:
    def translated(piece: re.Match[str]) -> str:
        if not piece[1]:
            return _WILDCARDS.get(piece[0], re.escape(piece[0]))
        text = f"[^/]{{{max(int(piece[2]), 1)}}}" if piece[2] else "[^/]+?"
        return f"(?P<{role}>{text})" if piece[1] == role else text

    fields = [piece[1] for piece in _PIECE.finditer(rule) if piece[1]]
    if fields.count(role) != 1 or len(fields) + rule.count("*") > _MOST_WILDCARDS:
        raise InputError(
            f"The pattern {rule!r} of the option {role} (--{role}) must hold {{{role}}} once, and "
            f"at most {_MOST_WILDCARDS} wildcards, as in '{{{role}}}_*'."
        )
    return re.compile(f"(?:^|/){_PIECE.sub(translated, rule)}$")
