"""The homophones command at the paper's size and at ten times that, with its report.

The small corpus is 14,000 real tokens, renamed as the words of 35 pairs. The large one has ten
copies of their recordings, each with speakers of its own. Every token gets a context of real words
drawn at random, so that the language model cannot spare itself any. Arguments go to the command.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import measured, show_growth, show_memory, show_ratio
from real_speech import PAIRS, WORDS, as_wav, usable_tokens

TOKENS = 14_000


def enlarged(tokens: pd.DataFrame, vocabulary: np.ndarray, times: int, folder: Path) -> Path:
    copies = []
    for copy in range(times):
        links = {path: folder / f"{copy}-{Path(path).name}" for path in tokens["audio"].unique()}
        for path, link in links.items():
            link.hardlink_to(path)
        own = {"audio": tokens["audio"].map(links), "speaker": tokens["speaker"] + f"-{copy}"}
        copies.append(tokens.assign(**own))
    table, rng = pd.concat(copies).drop(columns="token_id"), np.random.default_rng(0)
    table["word"] = rng.permutation(np.resize(WORDS, len(table)))
    table["context"] = list(map(" ".join, rng.choice(vocabulary, (len(table), 10))))
    table.to_csv(folder / "tokens.csv", index=False)
    return folder / "tokens.csv"


def study(table: Path) -> tuple[float, float]:
    command = [sys.executable, "-m", "semaphone", "homophones", table, "-o", table.parent / "out"]
    command += ["--max-tokens=2000", "--device=cpu", *(f"--pair={pair}" for pair in PAIRS)]
    run = measured(
        lambda: subprocess.run(command + sys.argv[1:], check=True, stdout=subprocess.PIPE)
    )
    return run[:2]


def main() -> None:
    every, sizes, seconds = usable_tokens(), (TOKENS, 10 * TOKENS), []
    with tempfile.TemporaryDirectory() as scratch:
        tokens = as_wav(every.sample(TOKENS, random_state=0).sort_index(), Path(scratch))
        for size in sizes:
            (folder := Path(scratch, f"{size}-tokens")).mkdir()
            table = enlarged(tokens, every["word"].to_numpy(), size // TOKENS, folder)
            first_s, peak_gb = study(table)
            job = f"`homophones`, {size:,} tokens"
            show_memory(job, first_s, peak_gb, 4)
            show_ratio(f"{job}, again", study(table)[0], "its first run", first_s, 5)
            seconds.append(first_s)
    show_growth("`homophones`, tokens", sizes, tuple(seconds), 11)


if __name__ == "__main__":
    main()
