"""``semaphone clips``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from semaphone.cli.corpus_options import SPEAKER_HELP, CorpusArgument
from semaphone.cli.option_groups import READING, takes
from semaphone.cli.options import Jobs, Seed
from semaphone.errors import InputError


# Here --speaker chooses tokens.
@takes({name: option for name, option in READING.items() if name != "speaker"})
def clips(
    corpus: CorpusArgument,
    output: Annotated[Path, Option("--output", "-o", help="A new or empty folder.")],
    word: Annotated[list[str] | None, Option(help="Words, as in there,their. Repeatable.")] = None,
    token_id: Annotated[list[str] | None, Option(help="A token's id. Repeatable.")] = None,
    speaker: Annotated[list[str] | None, Option(help="A speaker. Repeatable.")] = None,
    speaker_from: Annotated[str | None, Option(help=SPEAKER_HELP)] = None,
    max_tokens: Annotated[int, Option(min=1, help="Clips of each word, sampled.")] = 20,
    margin: Annotated[float, Option(min=0, help="Seconds kept on either side.")] = 0.25,
    seed: Seed = 0,
    jobs: Jobs = None,
    **reading: Any,
) -> None:
    """Write chosen tokens as WAV files with TextGrids, to check in Praat."""
    from semaphone.corpus.labels import plain_word
    from semaphone.corpus.loading import load_corpus
    from semaphone.corpus.packing import rows_of, unpacked
    from semaphone.corpus.tools.clips import write_clips

    if corpus.is_dir() and not (word or token_id or speaker):
        raise InputError(f"Choose tokens of {corpus} with --word, --token-id or --speaker.")
    loaded = load_corpus(corpus, speaker=speaker_from, jobs=jobs, **reading)
    chosen = loaded.packed
    words = [plain_word(one) for given in word or [] for one in given.split(",")]
    for column, wanted in (("word", words), ("token_id", token_id), ("speaker", speaker)):
        if wanted:
            chosen = rows_of(chosen, chosen[column].isin(wanted).to_numpy())
            if absent := sorted(set(wanted) - set(chosen[column])):
                raise InputError(f"{corpus} has no such token: check the {column} {absent[0]!r}.")
    sampled = chosen
    if not token_id:
        shuffled = chosen.sample(frac=1, random_state=seed % 2**32)
        sampled = shuffled.groupby("word").head(max_tokens).sort_index()
    write_clips(unpacked(sampled), output, margin=margin, corpus=loaded)
    print(f"Wrote {len(sampled):,} of {len(chosen):,} matching tokens to {output}")
