"""Aligning an interview by its tiers of utterances."""

import numpy as np
import pytest
import soundfile
from pympi.Elan import Eaf

import semaphone as sp


@pytest.fixture(scope="module")
def turns(shared):
    """Two short utterances: their samples, their text, and the folder that they come from."""
    folder = shared / "data/librispeech-unaligned"
    paths = sorted(folder.glob("*/*.flac"), key=lambda path: path.stat().st_size)[:2]
    return [
        (soundfile.read(path)[0], path.with_suffix(".lab").read_text().strip()) for path in paths
    ]


def silent_interview(folder, tiers):
    soundfile.write(folder / "a.wav", np.zeros(2000), 100)
    sp.write_textgrid(folder / "a.TextGrid", tiers, 20)


@pytest.mark.slow
def test_an_interview_is_aligned_speaker_by_speaker(turns, tmp_path, command):
    (ann, ann_says), (bob, bob_says) = turns
    sound = np.zeros((200 * 16000, 2))
    sound[160_000 : 160_000 + len(ann), 0] = sound[2_880_000 : 2_880_000 + len(ann), 0] = ann
    sound[2_888_000 : 2_888_000 + len(bob), 1] = bob  # They speak at once.
    (folder := tmp_path / "in").mkdir()
    soundfile.write(folder / "talk.wav", sound, 16000)
    document = Eaf()
    for tier, speaker in (("tx@A", "Ann"), ("tx@B", "Bob"), ("translation@A", "Ann")):
        document.add_tier(tier, part=speaker)
    for tier, start, samples, text in [
        ("tx@A", 10_000, ann, f"[door slams] {ann_says}"),
        ("tx@A", 100_000, ann, "nobody says this"),
        ("tx@A", 180_000, ann, ann_says),
        ("tx@B", 180_500, bob, bob_says),
        ("translation@A", 10_000, ann, "etwas anderes"),
    ]:
        document.add_annotation(tier, start, start + len(samples) // 16, text)
    document.to_file(str(folder / "talk.eaf"))
    soundfile.write(folder / "short.wav", ann, 16000)
    (folder / "short.lab").write_text(ann_says)

    out = tmp_path / "out"
    done = command("align", folder, "-o", out, "--channel", "Ann=1,Bob=2", "--jobs", 1)
    assert "Aligned 2 of 2" in done.out
    assert "Ann - 99.9 to" in done.out
    corpus = sp.load_corpus(folder, alignments=out, speaker="file")
    assert corpus.excluded.query("reason == 'unknown spelling'").start.tolist() == [99.9]
    alone = sp.read_alignment(out / "short.TextGrid").words
    words = sp.read_alignment(out / "talk.TextGrid").words.query("label != '<unk>'")
    assert words.query("speaker == 'Bob'").label.tolist() == bob_says.split()
    expected = np.concatenate([alone.start + 10, alone.start + 180])
    np.testing.assert_allclose(words.query("speaker == 'Ann'").start, expected, atol=0.05)


def test_tiers_that_may_be_notes_are_not_taken_for_speakers(tmp_path):
    silent_interview(tmp_path, {"Ann": [(1, 2, "so")], "notes": [(1, 2, "coughs")]})

    def problem(**options):
        return sp.align_corpus(tmp_path, tmp_path / "out", jobs=1, **options).problem[0]

    assert "Its tiers are 'Ann', 'notes'" in problem()
    assert problem(tiers=["ann"]) == "Its audio is silent."
    with pytest.raises(sp.InputError, match="a tier 'Bobb'"):
        problem(tiers=["Ann", "Bobb"])


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_transcript_is_never_replaced(tmp_path, overwrite):
    silent_interview(tmp_path, {"utterances": [(1, 2, "so it is")]})
    before = (tmp_path / "a.TextGrid").read_bytes()
    assert "would be lost" in sp.align_corpus(tmp_path, tmp_path, overwrite=overwrite).problem[0]
    assert (tmp_path / "a.TextGrid").read_bytes() == before
