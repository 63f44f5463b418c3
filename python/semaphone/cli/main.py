"""The ``semaphone`` program: gathers the commands, and turns a user's mistake into one message."""

import io
import pkgutil
import sys
import warnings
from importlib import import_module

import typer

from semaphone.cli import commands
from semaphone.cli.option_groups import with_options
from semaphone.errors import SemaphoneError
from semaphone.execution.progress import show_progress


def build_app(arguments: list[str] | None = None) -> typer.Typer:
    """Return the program, with a command for each module in ``commands``.

    Given the ``arguments`` that it will run with, it loads only the options of their command.
    """
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_program)
    for module in pkgutil.iter_modules(commands.__path__):
        command = getattr(import_module(f"{commands.__name__}.{module.name}"), module.name)
        asked = arguments is None or module.name in arguments[:1]
        app.command()(with_options(command, derived=asked))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line, and exit with its status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can print the IPA.
    try:
        with show_progress(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
            build_app(arguments)(arguments, prog_name="semaphone")
    except (SemaphoneError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def _show_version(asked: bool) -> None:
    if asked:
        from semaphone.version import version

        print(version())
        raise typer.Exit


def _program(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Print the version."
    ),
) -> None:
    """Test whether meaning shapes how words sound."""
