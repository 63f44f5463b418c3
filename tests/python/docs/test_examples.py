"""Runs the examples of the README and the manual, and follows their links.

A page's blocks run in order in a folder that holds the demo's ``corpus``, its tokens of *wait* and
*weight* in ``tokens.csv``, a word table ``words.csv``, and a finished homophone study ``out``. Its
R blocks get such a folder of their own, so that one R can run those of all pages.
"""

import json
import re
import runpy
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache, reduce
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import matplotlib
import pytest
import typer.main
from markdown_it import MarkdownIt
from matplotlib import pyplot

import semaphone as sp
from semaphone.cli.main import build_app
from semaphone.r.requirements import find_r

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
WORDS = "word,base,affix\n" + "".join(
    f"{base}{end},{base},{affix}\n"
    for base in ("cat", "cap", "hat", "map", "mat", "tap")
    for end, affix in (("", ""), ("s", "PL"))
)
RUN_R_BLOCKS = """
for (page in jsonlite::read_json(commandArgs(TRUE))) {
  message("Running ", page$folder)
  setwd(page$folder)
  names <- new.env()
  for (block in page$blocks) {
    code <- parse(text = block$code)
    if (block$runs) source(exprs = code, local = names, print.eval = TRUE)
  }
}
"""


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    runs: bool


@cache
def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks(page, *languages):
    return [
        Block(part.info, part.content, not re.match(r"<!-- not run: \S", before.content))
        for before, part in pairwise(parsed(page))
        if part.type == "fence" and part.info in languages
    ]


def inline(page, kind):
    return [child for part in parsed(page) for child in part.children or () if child.type == kind]


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line.removeprefix("./run "), True))]


def anchors(page):
    titles = [text.content for mark, text in pairwise(parsed(page)) if mark.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def each_page(pages=PAGES):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@pytest.fixture
def furnish(corpus, tokens, results):
    def make(folder):
        folder.mkdir(exist_ok=True)
        (folder / "corpus").symlink_to(corpus)
        shutil.copytree(results, folder / "out")
        tokens.to_csv(folder / "tokens.csv", index=False)
        (folder / "words.csv").write_text(WORDS)
        return folder

    return make


@each_page([page for page in PAGES if any(block.runs for block in blocks(page, "sh", "python"))])
def test_the_shell_and_python_examples_run(page, furnish, command, tmp_path, monkeypatch):
    monkeypatch.chdir(furnish(tmp_path))
    names = {"sp": sp}
    for block in (block for block in blocks(page, "sh", "python") if block.runs):
        if block.language == "python":
            with matplotlib.rc_context():
                exec(compile(block.code, page.name, "exec"), names)
            pyplot.close("all")
            continue
        for program, *arguments in commands(block.code):
            assert program in ("semaphone", "pytest"), "Mark this block as not run."
            if program == "semaphone":  # pytest is what is running now.
                done = command(*arguments)
                assert done.code == 0, f"{arguments}: {done.out}{done.err}"


def test_the_r_examples_run(furnish, tmp_path):
    plan = [
        {"folder": str(furnish(tmp_path / page.stem)), "blocks": [*map(vars, found)]}
        for page in PAGES
        if (found := blocks(page, "r"))
    ]
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    program = [find_r(), "--no-echo", "--no-restore", "--file=-", "--args", tmp_path / "plan.json"]
    done = subprocess.run(program, input=RUN_R_BLOCKS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "tutorial/figure-2.pdf").read_bytes().startswith(b"%PDF")


@each_page()
def test_no_example_escapes_and_those_that_cannot_run_are_well_formed(page):
    assert [part.content for part in parsed(page) if part.type == "code_block"] == []
    languages = {part.info for part in parsed(page) if part.type == "fence"}
    assert languages <= {"sh", "python", "r", "text", "yaml", "pycon"}  # pycon: a doctest.
    for block in blocks(page, "python"):
        compile(block.code, page.name, "exec")

    options = {
        name: {"--help"}.union(*(option.opts + option.secondary_opts for option in own.params))
        for name, own in typer.main.get_command(build_app()).commands.items()
    }
    spans = [span.content for span in inline(page, "code_inline")]
    lines = [words for block in blocks(page, "sh") for words in commands(block.code)]
    lines += [span.split() for span in spans]
    anywhere = set().union(*options.values())
    for words in lines:
        named = {word for word in words if re.fullmatch(r"--[a-z-]*[a-z]", word)}
        if words[0] == "semaphone" and len(words) > 1 and words[1].isalpha() and words[1].islower():
            assert named <= options[words[1]], words
        elif words[0].startswith("--") and page.stem != "inputs":  # That names aligners' options.
            assert named <= anywhere, words


@each_page()
def test_links_lead_somewhere(page):
    targets = [link.attrs["href"] for link in inline(page, "link_open")]
    for target in map(urlsplit, targets + [image.attrs["src"] for image in inline(page, "image")]):
        if not target.scheme:
            file = (page.parent / target.path).resolve() if target.path else page
            assert file.exists(), target.path
            assert not target.fragment or unquote(target.fragment) in anchors(file), target.geturl()


def test_the_readme_links_every_page():
    linked = {link.attrs["href"] for link in inline(ROOT / "README.md", "link_open")}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= linked


def test_the_table_of_papers_names_functions_that_exist():
    rows = [line.split("|") for line in (ROOT / "docs/papers.md").read_text("utf-8").splitlines()]
    cells = [row[3] for row in rows if len(row) > 4]
    names = re.findall(r"`(.+?)`( \(R\))?", "".join(cells))
    assert len(names) > 50
    for name, in_r in names:
        if in_r:
            assert f"export({name})" in (ROOT / "NAMESPACE").read_text()
        else:
            assert callable(reduce(getattr, name.split("."), sp))


def test_the_reference_is_current_and_complete():
    pages = runpy.run_path(str(ROOT / "tools/write_reference.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert stale == [], "Run: ./run python tools/write_reference.py"
    python, r, _ = pages.values()
    assert [name for name in sp.__all__ if f"### {name}\n" not in python] == []
    assert [name for name in sp.__all__ if not getattr(sp, name).__doc__] == []
    exported = re.findall(r"^export\((.+)\)", (ROOT / "NAMESPACE").read_text(), re.MULTILINE)
    assert [name for name in exported if f"`{name}`" not in r] == []
