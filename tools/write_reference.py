"""Writes the reference pages under docs/ from docstrings, help pages and the commands' options.

./run python tools/write_reference.py
"""

import dataclasses
import inspect
import re
import subprocess
import textwrap
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

import typer.main

import semaphone as sp
from semaphone.cli.main import build_app
from semaphone.r.requirements import find_r

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- Written by tools/write_reference.py. Edit the source, and run that again. -->"
TOPICS = {
    "studies": "Studies",
    "results": "Results",
    "report": "Reports and figures",
    "corpus": "Corpora",
    "review": "Checking an alignment",
    "phonology": "Phonology",
    "form": "Forms",
    "meaning": "Meanings",
    "inference": "Tests and power",
    "mappings": "Classifiers and mappings of tokens",
    "stats": "General statistics",
    "models": "Models fitted in R",
    "r": "The bridge to R",
    "ldl": "The discriminative lexicon",
    "decoding": "Decoding",
    "io": "Tables and audio",
    "execution": "Progress",
    "errors": "Errors",
    "installation": "Installation",
}
RD_TO_TEXT = """
options(useFancyQuotes = FALSE)
for (file in commandArgs(TRUE)) {
  tools::Rd2txt(file, options = list(underline_titles = FALSE, width = 100, itemBullet = "* "))
  cat("\\f")
}
"""


def pages() -> dict[Path, str]:
    """Return the text of each page."""
    writers = {"python": python_page, "r": r_page, "commands": commands_page}
    return {
        ROOT / f"docs/reference-{name}.md": "\n\n".join([NOTICE, *write()]) + "\n"
        for name, write in writers.items()
    }


def python_page() -> Iterator[str]:
    """Yield the paragraphs on every public name."""
    yield "# Python reference"
    yield (
        "Start with `import semaphone as sp`. In the examples, `corpus` is the\n"
        "demo's corpus, `tokens` its tokens of *wait* and *weight*, `form` their spectrograms,\n"
        "and `results` the folder of its homophone study. `contrast_results` and\n"
        "`phoneme_results` are the folders of small studies of those kinds."
    )
    names = {title: import_module(f"semaphone.{home}").__all__ for home, title in TOPICS.items()}
    yield "Most work needs only these, each as `sp.NAME`:"
    yield _table(("To", "Use"), [(task, _links(own)) for task, own in sp.FEATURED.items()])
    yield "All names are listed by topic. `sp.ldl.LDL` and `sp.LDL` are the same."
    rows = [(title, f"`sp.{home}`", _links(names[title])) for home, title in TOPICS.items()]
    yield _table(("Topic", "Package", "Names"), rows)
    for title, own in names.items():
        yield f"## Topic: {title}"
        for name in own:
            yield f"### {name}"
            yield from _described(name, getattr(sp, name))


def _links(names: Iterable[str]) -> str:
    return ", ".join(f"[`{name}`](#{name.lower()})" for name in names)


def _described(name: str, thing: Any) -> Iterator[str]:
    is_record = dataclasses.is_dataclass(thing)
    if not is_record and not (inspect.isclass(thing) and issubclass(thing, BaseException)):
        yield _fenced(textwrap.fill(_signature(name, thing), 100, subsequent_indent="    "))
    yield from _paragraphs(inspect.getdoc(thing) or "")
    # Users meet options as a study's keywords, never as objects.
    is_options = name == "Method" or name.endswith("Options")
    members = vars(thing) if inspect.isclass(thing) and not is_options else {}
    for member, part in members.items():
        if member.startswith("_") or not part.__doc__:
            continue
        if isinstance(part, FunctionType | classmethod):
            yield f"**`{_signature(f'{name}.{member}', getattr(thing, member))}`**"
        elif isinstance(part, property | cached_property):
            yield f"**`{name}.{member}`**"
        else:
            continue
        yield from _paragraphs(inspect.getdoc(part) or "")


def _signature(name: str, thing: Any) -> str:
    parameters = inspect.signature(thing).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _paragraphs(docstring: str) -> Iterator[str]:
    for paragraph in filter(None, docstring.split("\n\n")):
        if paragraph.startswith(">>>"):
            yield _fenced(paragraph, "pycon")
            continue
        paragraph = re.sub(r":\w+:(?=`)", "", paragraph).replace("``", "`")
        heading, _, rest = paragraph.partition("\n")
        if heading in ("Args:", "Attributes:", "Raises:"):
            entries = textwrap.dedent(rest).replace("\n    ", "\n  ")
            paragraph = re.sub(r"^(\S.*?):(?=\s)", r"- `\1`:", entries, flags=re.MULTILINE)
            paragraph = paragraph if heading == "Args:" else f"{heading}\n\n{paragraph}"
        elif heading in ("Returns:", "Yields:"):
            paragraph = f"{heading} {textwrap.dedent(rest)}"
        yield paragraph


def r_page() -> Iterator[str]:
    """Yield the R package's help pages."""
    files = sorted(file for file in ROOT.glob("man/*.Rd") if file.stem != "semaphone-package")
    program = [find_r(), "--no-echo", "--no-init-file", "--file=-", "--args", *files]
    printed = subprocess.check_output(program, input=RD_TO_TEXT, encoding="utf-8")
    texts = [re.sub(r" +\n", "\n", text).strip() for text in printed.split("\f")[:-1]]
    yield "# R reference"
    yield "These are the pages that `?NAME` shows in R. [Semaphone from R](r.md) is the guide."
    rows = []
    for file, text in zip(files, texts, strict=True):
        aliases = re.findall(r"^\\alias\{(.+)\}", file.read_text("utf-8"), re.MULTILINE)
        link = f"[{text.splitlines()[0]}](#{file.stem.replace('.', '')})"
        rows.append((link, ", ".join(f"`{alias}`" for alias in aliases)))
    yield _table(("Topic", "Names"), rows)
    for file, text in zip(files, texts, strict=True):
        yield f"## {file.stem}"
        yield _fenced(text)


def commands_page() -> Iterator[str]:
    """Yield each command with its options."""
    commands = typer.main.get_command(build_app()).commands
    yield "# Command reference"
    yield (
        "`semaphone COMMAND --help` prints the same. A mistake in the input gives one message on\n"
        "stderr and the exit status 2."
    )
    yield ", ".join(f"[`{name}`](#semaphone-{name})" for name in commands)
    for name, command in commands.items():
        yield f"## semaphone {name}"
        yield inspect.cleandoc(command.help)
        yield _table(("Argument or option", "Default", "Meaning"), [*map(_option, command.params)])


def _option(option: Any) -> tuple[str, str, str]:
    names = [name if name[0] == "-" else name.upper() for name in option.opts]
    default = option.show_default if isinstance(option.show_default, str) else option.default
    if isinstance(default, bool):
        default = "on" if default else "off"
    elif isinstance(default, tuple | list):
        default = " ".join(map(str, default))
    return (
        ", ".join(f"`{name}`" for name in [*names, *option.secondary_opts]),
        "required" if option.required else "" if default is None else str(default),
        option.help or "",
    )


def _table(head: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, *rows)]
    lines.insert(1, " | ".join(["---"] * len(head)))
    return "\n".join(f"| {line} |" for line in lines)


def _fenced(text: str, language: str = "text") -> str:
    return f"```{language}\n{text}\n```"


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")
