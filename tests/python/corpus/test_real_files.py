"""Real alignments and recordings, where they are beside the checkout."""

import shutil

import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile

import semaphone as sp


def test_every_sample_alignment_gives_its_expected_values(shared):
    expected = pd.read_csv(shared / "formats/expected.tsv", sep="\t", keep_default_na=False)
    for row in expected.itertuples():
        alignment = sp.read_alignment(shared / "formats" / row.file)
        first, last = alignment.words.iloc[0], alignment.words.iloc[-1]
        labels = [word.replace("\\n", "\n") for word in (row.first_word, row.last_word)]
        assert (len(alignment.words), len(alignment.phones)) == (row.n_words, row.n_phones), (
            row.file
        )
        assert [first.label, last.label] == labels, row.file
        times = [row.first_start, row.first_end, row.last_end]
        assert [first.start, first.end, last.end] == pytest.approx(times, abs=1e-5), row.file


def test_aligner_survives_punctuation_and_unknown_words(shared, tmp_path, command):
    audio, another = sorted((shared / "data/librispeech-unaligned").glob("*/*.flac"))[:2]
    words = audio.with_suffix(".lab").read_text().lower().split()
    odd = [f'"{words[0].title()},', *words[1:-1], f'{words[-1]}zz!"']
    texts = {"clean": words, "odd": odd, "empty": [], "wordy": ["extraordinary"] * 100}
    texts["swapped"] = another.with_suffix(".lab").read_text().split()[: len(words)]
    for name, text in texts.items():
        shutil.copy(audio, tmp_path / f"{name}.flac")
        (tmp_path / f"{name}.txt").write_text(" ".join(text))
    soundfile.write(tmp_path / "long.wav", np.zeros(181 * 100), 100)
    (tmp_path / "long.lab").write_text("so")
    done = command("align", tmp_path, "-o", tmp_path / "out", "--jobs", 1)
    assert "Aligned 2 of 6" in done.out
    assert "holds no words" in done.out and "lasts 181.0 s" in done.out
    assert done.out.count("does not fit") == 2
    clean, other = (sp.read_alignment(tmp_path / f"out/{n}.TextGrid") for n in ("clean", "odd"))
    assert other.words.label.tolist() == odd
    assert other.words.start.tolist() == pytest.approx(clean.words.start.tolist(), abs=0.05)
    assert len(clean.phones) > 2 * len(words)
    grid = parselmouth.read(str(tmp_path / "out/odd.TextGrid"))
    assert parselmouth.praat.call(grid, "Get number of tiers") == 2
