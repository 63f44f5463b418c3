"""``semaphone phonemes``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from semaphone.cli.option_groups import CLUSTER, READING, RUNNING, SHARING, takes
from semaphone.cli.options import OutputFolder


@takes(READING, SHARING, RUNNING, CLUSTER)
def phonemes(
    output: OutputFolder,
    corpus: Annotated[
        Path | None,
        Argument(
            metavar="CORPUS",
            help="Aligned speech with phones. With --recordings, the sounds that were played; "
            "not needed if the events list the phonemes.",
        ),
    ] = None,
    recordings: Annotated[Path | None, Option(help="A BIDS folder of MEG or EEG.")] = None,
    features: Annotated[Path | None, Option(help="A table of features by phone.")] = None,
    lexicon: Annotated[Path | None, Option(help="A table of word, phones and frequency.")] = None,
    morphemes: Annotated[Path | None, Option(help="A table of word and morphemes.")] = None,
    splits: Annotated[
        int | None, Option(help="Splits per unit.", show_default="100 for brain, 4 for sound")
    ] = None,
    permutations: Annotated[int, Option(help="Draws of each test over time.")] = 10_000,
    step_ms: Annotated[
        int | None, Option(help="Time between samples.", show_default="4 with recordings, else 20")
    ] = None,
    bands: Annotated[int, Option(help="Frequency bands of the sound.")] = 208,
    spacing: Annotated[str, Option(help="Of the bands: mel or linear.")] = "mel",
    scale: Annotated[
        str, Option(help="Of the bands: decibels, or the paper's power.")
    ] = "decibels",
    noise_level: Annotated[
        list[float] | None, Option(help="Repeat the sound's overlap with this much noise, in SDs.")
    ] = None,
    split: Annotated[str, Option(help="blocks, or the paper's shuffle, which leaks.")] = "blocks",
    alpha_search: Annotated[str, Option(help="gcv, or the paper's slower loo.")] = "gcv",
    second_alpha: Annotated[
        float, Option(help="Penalty of the second stage. Above 0 it credits unencoded features.")
    ] = 0.0,
    dependent: Annotated[
        str, Option(help="For features that are sums of others: reference or pseudoinverse.")
    ] = "reference",
    neighbours: Annotated[
        bool, Option(help="Hold the surrounding phonemes constant. The paper does not.")
    ] = True,
    margin: Annotated[
        float, Option(help="Share of the strongest feature's score that a feature must exceed.")
    ] = 0.02,
    maps: Annotated[str, Option(help="Sensor maps: weights or patterns.")] = "weights",
    **options: Any,
) -> None:
    """Decode phonetic features over time, from sound and from brain recordings."""
    from semaphone.cli.printing import print_report
    from semaphone.report.phonemes.page import phoneme_findings
    from semaphone.studies.phonemes.pipeline import phoneme_study

    study = phoneme_study(
        corpus, output, recordings=recordings, features=features, lexicon=lexicon,
        morphemes=morphemes, n_splits=splits, n_permutations=permutations, step_ms=step_ms,
        n_bands=bands, spacing=spacing, scale=scale, noise_levels=noise_level or (), split=split,
        alpha_search=alpha_search, second_alpha=second_alpha, dependent=dependent, maps=maps,
        neighbours=neighbours, margin=margin, **options,
    )  # fmt: skip
    print(*phoneme_findings(study), sep="\n")
    print_report(study, options["audio"])
