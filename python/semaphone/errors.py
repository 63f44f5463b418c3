"""Errors that a user can act on. Their messages name the file, the cause and the fix."""

from collections.abc import Collection, Iterable

__all__ = ["InputError", "SemaphoneError", "SemaphoneWarning", "SetupError"]


class SemaphoneError(Exception):
    """A failure that is no fault in Semaphone. Commands print its message and exit with 2."""


class InputError(SemaphoneError, ValueError):
    """A file, table or option that cannot be used as given."""


class SetupError(SemaphoneError, RuntimeError):
    """A program, package, model or device that is needed and missing."""


class WorkerLostError(SemaphoneError, RuntimeError):
    """A worker process ended in the middle of its task."""


class SemaphoneWarning(UserWarning):
    """Something to know about a result, such as a model that did not converge."""


def require_columns(present: Collection[str], needed: Iterable[str], what: str) -> None:
    """Raise unless every needed column is present; ``what`` names the table in the message."""
    if missing := [column for column in needed if column not in present]:
        raise InputError(
            f"{what} has no column {', '.join(map(repr, missing))}. "
            f"Its columns are: {', '.join(map(str, present))}."
        )


def require_choice(value: object, choices: Collection[object], what: str) -> None:
    """Raise unless an option has one of its allowed values."""
    if value not in choices:
        raise InputError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def require_at_least(value: float, least: float, what: str) -> None:
    """Raise unless a numeric option reaches its lowest allowed value."""
    if not value >= least:
        raise InputError(f"{what} must be at least {least}, not {value}.")


def require_between(value: float, least: float, most: float, what: str) -> None:
    """Raise unless a numeric option lies within its limits, both included.

    Give every size an upper limit, so that a slip of the finger is refused before the work starts.
    """
    if not least <= value <= most:
        raise InputError(f"{what} must be between {least:,} and {most:,}, not {value:,}.")
