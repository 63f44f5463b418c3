"""The homophone study of a simulated corpus, whose truth is known."""

import tempfile
from pathlib import Path
from typing import Any

from semaphone.corpus.tools.simulate import FURTHER_TRUTH, TRUTH, simulate_corpus
from semaphone.errors import InputError
from semaphone.execution.progress import step
from semaphone.results.folder import claim_folder, studied_corpus
from semaphone.results.study import Study
from semaphone.studies.comparison.homophones import homophone_study

_README = "# A corpus simulated by Semaphone\n\n" + "".join(
    f"- {'/'.join(pair)}: {truth}\n" for pair, truth in (TRUTH | FURTHER_TRUTH).items()
)


def demo_study(output: str | Path = "semaphone-demo", **options: Any) -> Study:
    """Simulate a corpus in ``output/corpus``, and run :func:`homophone_study` with any options.

    The corpus is the same on every run; ``seed`` draws the study's folds and permutations.

    Returns:
        The :class:`Study` that was saved in ``output``.

    >>> pairs = sp.demo_study("demo", meaning=False, report=False).pairs
    >>> pairs.query("verdict_strict == 'differs'")["pair"].tolist()
    ['wait/weight']
    """
    corpus = Path(output).expanduser().absolute() / "corpus"
    readme = corpus / "README.md"
    if studied_corpus(output) not in (None, str(corpus)):
        raise InputError(
            f"{output} holds a study of another corpus, which the demo would replace. Name another "
            "folder for the demo."
        )
    claim_folder(output, "homophones")
    if not corpus.exists():
        with step("Simulating speech"), tempfile.TemporaryDirectory(dir=corpus.parent) as scratch:
            made = simulate_corpus(Path(scratch, corpus.name), further=True)
            (made / readme.name).write_text(_README, encoding="utf-8")
            made.rename(corpus)
    elif not _is_simulated(corpus):
        raise InputError(f"{corpus} is not the demo's corpus. Name another folder for the demo.")
    return homophone_study(corpus, output, **options)


def _is_simulated(corpus: Path) -> bool:
    readme = corpus / "README.md"
    return readme.is_file() and readme.read_bytes().startswith(_README.encode().splitlines()[0])
