"""``semaphone demo``."""

from functools import partial
from pathlib import Path
from typing import Any

from semaphone.cli.comparison_options import MEANING
from semaphone.cli.option_groups import CLUSTER, RUNNING, SHARING, takes
from semaphone.cli.options import OutputFolder
from semaphone.cli.printing import print_verdicts


@takes(partial(MEANING, only=["meaning", "model"]), RUNNING, CLUSTER, SHARING)
def demo(output: OutputFolder = Path("semaphone-demo"), **options: Any) -> None:
    """Simulate a corpus whose truth is known, and study its homophones."""
    from semaphone.corpus.tools.simulate import FURTHER_TRUTH, TRUTH
    from semaphone.studies.comparison.demo import demo_study

    study = demo_study(output, **options)
    for pair, truth in sorted((TRUTH | FURTHER_TRUTH).items()):
        if (name := "/".join(pair)) in study.pairs["pair"].tolist():  # An older corpus has fewer.
            print(f"The truth about {name}: {truth}.")
    print_verdicts(study)
