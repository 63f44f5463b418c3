"""Both GAMs for a pair of 400 real tokens, from Python and from R, beside bam on the long table."""

import tempfile
from pathlib import Path

import numpy as np
from harness import shared, show_ratio, timed
from r_half import run_r_half

import semaphone as sp
from semaphone.r.exchange import write_message


def main() -> None:
    corpus = shared("data/librispeech")
    sp.start_r()
    tokens = sp.read_corpus(corpus).query("word in ['to', 'two'] and duration > 0.02")
    tokens = tokens.sort_values("word", kind="stable").tail(400)
    form = sp.time_normalized_spectrograms(tokens)
    ours_s, gam = timed(lambda: sp.difference_gam(form, tokens), repeats=6)

    with tempfile.TemporaryDirectory() as folder:
        write_message({"form": form, "tokens": tokens}, Path(folder))
        peers = run_r_half(__file__, folder)

    job = f"both GAMs, {len(tokens)} tokens"
    for peer, target, within_db in (("bam", 20, 0.01), ("bam(discrete = TRUE)", 5, 0.05)):
        np.testing.assert_allclose(gam.difference, peers[peer]["difference"], atol=within_db)
        np.testing.assert_allclose(gam.delta_aic, peers[peer]["delta_aic"], rtol=0.002)
        show_ratio(f"{job}, from Python", ours_s, peer, peers[peer]["seconds"], target)
        show_ratio(f"{job}, from R", peers["console"], peer, peers[peer]["seconds"], target)


if __name__ == "__main__":
    main()
