"""What the check of alignments finds in LibriSpeech, after faults are planted in its labels."""

import time

import numpy as np
import pandas as pd
from harness import shared, show_time

import semaphone as sp
from semaphone.corpus.exclusions import files_aside
from semaphone.corpus.loaded import Corpus

SLIPS_MS = (50, 100, -100, 150, 400, -3000)


def with_faults(phones: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Slip 6% of the recordings and swap 2%, and give 1% of the other words another's phones."""
    rng = np.random.default_rng(seed)
    paths = rng.permutation(phones["audio"].unique())
    slipped, swapped = np.split(paths[: 2 * (len(paths) // 25)], [2 * (3 * len(paths) // 100)])
    slips = phones["audio"].map(dict(zip(slipped, np.resize(SLIPS_MS, len(slipped)), strict=True)))
    partners = dict(zip(swapped, swapped[::-1], strict=True))
    phones = phones.assign(
        fault=slips.map("slipped by {:.0f} ms".format).where(slips.notna(), "none"),
        audio=phones["audio"].replace(partners),
        **{edge: phones[edge] + slips.fillna(0) / 1000 for edge in ("start", "end")},
    )
    phones.loc[phones["audio"].isin(swapped), "fault"] = "swapped"
    words = phones[phones["fault"] == "none"].groupby("token_id")[["phone", "word"]]
    said = words.agg({"phone": list, "word": "first"})
    for token_id in said.sample(frac=0.01, random_state=seed).index:
        own, word = said.loc[token_id]
        others = said[(said["phone"].map(len) == len(own)) & (said["word"] != word)]
        if len(others):
            rows, other = phones["token_id"] == token_id, others.iloc[rng.integers(len(others))]
            phones.loc[rows, "phone"] = other["phone"]
            phones.loc[rows, ["word", "fault"]] = other["word"], "one wrong word"
    lengths = {path: sp.audio_info(path).duration for path in paths}
    return phones[(phones["start"] >= 0) & (phones["end"] <= phones["audio"].map(lengths))]


def as_words(phones: pd.DataFrame) -> pd.DataFrame:
    kept = dict.fromkeys(["audio", "word", "speaker", "fault"], "first")
    return phones.groupby("token_id").agg(kept | {"start": "min", "end": "max"}).reset_index()


def report(name: str, table: pd.DataFrame) -> None:
    tokens = sp.check_alignment(Corpus(table, files_aside([])), jobs=1).tokens
    tokens["fault"] = tokens["token_id"].map(table.groupby("token_id")["fault"].first())
    print(f"\n{name}")
    for fault, own in tokens.groupby("fault"):
        verdicts = own.drop_duplicates(["audio", "verdict"])["verdict"].value_counts().to_dict()
        print(f"  {fault}: {own['flagged'].mean():.1%} of {len(own):,} flagged; {verdicts}")


def main() -> None:
    corpus = sp.load_corpus(shared("data/librispeech"), jobs=1)
    started = time.process_time()
    print(sp.check_alignment(corpus, jobs=1))
    show_time("check of 2.3 hours of Opus, processor time", time.process_time() - started)
    faulty = with_faults(corpus.phones)
    report("With phones", faulty)
    report("Words alone", as_words(faulty))


if __name__ == "__main__":
    main()
