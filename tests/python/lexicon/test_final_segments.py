from pathlib import Path

import numpy as np
import pytest
import soundfile

import semaphone as sp

# Each word is (label, silence before it, phones); each phone lasts 0.1 s.
WORDS = [
    ("cats", 0.1, "K AE1 T S"),
    ("pass", 0.08, "P AE1 S"),
    ("us", 0.08, "AH1 S"),
    ("<unk>", 0, "spn"),
    ("loss", 0, "L AO1 S"),
    ("kiss", 0.2, "K IH1 S"),
    ("see", 0, "S IY1"),
    ("this", 0, "DH IH1 S"),
]


def tier(name, intervals, pace):
    intervals = [(pace * start, pace * end, label) for start, end, label in intervals]
    rows = "".join(f'{start:.2f}\n{end:.2f}\n"{label}"\n' for start, end, label in intervals)
    return f'"IntervalTier"\n"{name}"\n0\n4\n{len(intervals)}\n{rows}'


@pytest.fixture(scope="module")
def aligned(tmp_path_factory):
    folder, words, phones, now = tmp_path_factory.mktemp("aligned"), [], [], 0
    for word, silence, sounds in WORDS:
        now = start = now + silence
        for sound in sounds.split():
            phones.append((now, now := now + 0.1, sound))
        words.append((start, now, word))
    head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n4\n<exists>\n2\n'
    for name, pace in (("a", 1), ("b", 1.2)):
        (folder / f"{name}.TextGrid").write_text(
            head + tier("words", words, pace) + tier("phones", phones, pace)
        )
        soundfile.write(folder / f"{name}.wav", np.zeros(64000), 16000)
    return sp.load_corpus(folder, jobs=1)


def test_the_covariates_of_each_final_s(aligned):
    segments = sp.final_segments(aligned, "s")
    assert segments["word"].tolist() == 2 * ["cats", "pass", "us", "loss", "kiss", "this"]
    first = segments.head(6)
    np.testing.assert_allclose(first["duration"], 0.1)
    np.testing.assert_allclose(first["base_duration"], [0.3, 0.2, 0.1, 0.2, 0.2, 0.2])
    np.testing.assert_allclose(first["pause_duration"], [0.025, 0.08, 0, 0.145, 0, np.nan])
    assert first["pause"].tolist() == [False, True, False, True, False, True]
    assert first["preceding_phone"].tolist() == ["T", "AE", "AH", "AO", "IH", "IH"]
    assert first["preceding_class"].tolist()[:2] == ["plosive", "vowel"]
    following = ["plosive", "vowel", "other", "plosive", "fricative", "end"]
    assert first["following_class"].tolist() == following
    assert (first["speaking_rate"] > 0).all()


def test_each_plosive_can_have_its_own_closure(aligned):
    segments = sp.final_segments(aligned, closure_s={"p": 0.02})
    assert segments.loc[0, ["pause_duration", "pause"]].tolist() == [0.06, True]


def test_a_phone_that_the_corpus_lacks_is_refused(aligned):
    with pytest.raises(sp.InputError, match="no phone 'Z'"):
        sp.final_segments(aligned, "Z")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::semaphone.SemaphoneWarning")
def test_a_study_knows_what_was_timed_and_controls_for_several_segments(aligned, tmp_path):
    def study(durations, **options):
        words = aligned.tokens[["word"]]
        return sp.lexicon_study(words, tmp_path, durations=durations, report=False, **options)

    folder, table = Path(aligned.tokens["audio"][0]).parent, sp.final_segments(aligned)
    both = study(folder, segment=["S", "IY"], jobs=1).settings
    assert both["segment"] == ["S", "IY"] and "phone" in both["covariates"]
    one = study(table).settings
    assert one["segment"] == ["S"] and "phone" not in one["covariates"]
    bare = study(table[["word", "duration"]], segment="Z")
    assert bare.settings["segment"] is None
    assert any("applies only to a corpus" in note for note in bare.notes)
