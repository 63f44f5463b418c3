"""``semaphone lexicon``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from semaphone.cli.options import Device, Jobs, OutputFolder, Seed
from semaphone.cli.printing import print_report

Names = list[str] | None


def lexicon(
    words: Annotated[
        Path,
        Argument(
            help="Table: word and, as needed, form, base, affix, lexomes, pseudoword, frequency."
        ),
    ],
    output: OutputFolder,
    form: Annotated[
        str | None,
        Option(
            help="Column of forms.",
            show_default="form, phones, disc, arpabet, transcription or word",
        ),
    ] = None,
    separator: Annotated[
        str | None, Option(help="What parts a form's units.", show_default="spaces, if it has them")
    ] = None,
    n: Annotated[int, Option("--n", "-n", help="Units in a cue.")] = 3,
    lexomes: Annotated[
        Names, Option(help="Columns of lexomes, with commas; the content lexome first.")
    ] = None,
    add: Annotated[Names, Option(help="Lexomes to add to each pseudoword, with commas.")] = None,
    vectors: Annotated[
        Path | None, Option(help="Meanings from a word2vec, GloVe or fastText text file.")
    ] = None,
    sentences: Annotated[
        Path | None, Option(help="Meanings learned from a text with a sentence a line.")
    ] = None,
    model: Annotated[
        str | None, Option(help="Meanings from a language model, by name or folder.")
    ] = None,
    dimensions: Annotated[
        int | None, Option(help="Dimensions of simulated or learned meanings.")
    ] = None,
    ridge: Annotated[float, Option(help="0 is the minimum-norm mapping; JudiLing uses 0.02.")] = 0,
    learning: Annotated[str, Option(help="endstate or incremental.")] = "endstate",
    learning_rate: Annotated[float, Option(help="Of incremental learning.")] = 0.01,
    epochs: Annotated[int, Option(help="Of incremental learning.")] = 1,
    use_frequency: Annotated[
        bool, Option("--use-frequency", help="Let 'frequency' inform learning.")
    ] = False,
    algorithm: Annotated[str, Option(help="Of production: graph or learn_paths.")] = "graph",
    threshold: Annotated[
        float | None,
        Option(
            help="Support that a cue needs.", show_default="0.1, or lower until words have paths"
        ),
    ] = None,
    max_weak: Annotated[int, Option(help="Cues of a path that may miss the threshold.")] = 0,
    max_paths: Annotated[int, Option(help="Cap on the paths of one word.")] = 1000,
    reference: Annotated[str, Option(help="Words for ALC and NNC: real or all.")] = "real",
    held_out: Annotated[float, Option(help="Share of words to test as unseen, such as 0.1.")] = 0,
    split: Annotated[str, Option(help="How to choose them: careful or random.")] = "careful",
    by: Annotated[
        str | None, Option(help="Column of groups to compare.", show_default="affix")
    ] = None,
    durations: Annotated[
        Path | None, Option(help="Table of durations, or an aligned corpus, for the mixed models.")
    ] = None,
    segment: Annotated[
        Names, Option(help="Word-final phones to measure in a corpus.", show_default="S")
    ] = None,
    covariates: Annotated[
        Names, Option(help="Controls of the models, with commas.", show_default="the paper's")
    ] = None,
    random: Annotated[
        Names, Option(help="Random intercepts, with commas.", show_default="speaker,entry")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    device: Device = None,
) -> None:
    """Fit a discriminative lexicon, measure its words and pseudowords, and model durations.

    Meanings are simulated unless --vectors, --sentences or --model gives them.
    """
    options = dict(locals())
    from semaphone.report.lexicon.page import lexicon_page
    from semaphone.studies.lexicon.pipeline import lexicon_study

    for name in ("lexomes", "add", "segment", "covariates", "random"):
        if given := options.pop(name):
            options[name] = [part.strip() for part in ",".join(given).split(",") if part.strip()]
    study = lexicon_study(**options)
    print(*lexicon_page(study).findings, sep="\n")
    print_report(study)
