"""The TextGrid reader, against Praat."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth import TextGrid, read
from parselmouth.praat import call

import semaphone as sp
from semaphone.corpus.formats.textgrid import read_textgrid

LABELS = st.lists(st.text('ab "!<>=[]1-\néʃ好😀', max_size=6), min_size=1, max_size=5)
FORMS = ["text", "short text", "binary", "chronological text"]


@given(LABELS, st.sampled_from(FORMS), st.sampled_from([0.0, -1.5, 1e-5]), st.booleans())
def test_reads_what_praat_writes(tmp_path_factory, labels, form, origin, points):
    path = str(tmp_path_factory.mktemp("grid") / "a.TextGrid")
    times = [origin + at / 3 for at in range(len(labels) + 1)]
    grid = TextGrid(times[0], times[-1], ["bell", "words"], ["bell"])
    call(grid, "Insert point", 1, origin + 0.1, 'a "point"')
    for time in times[1:-1]:
        call(grid, "Insert boundary", 2, time)
    for at, label in enumerate(labels, 1):
        call(grid, "Set interval text", 2, at, label)
    if not points:
        call(grid, "Remove tier", 1)
    call(grid, f"Save as {form} file", path)
    (tier,) = read_textgrid(path)
    assert (tier.name, tier.labels) == ("words", labels)
    assert [*tier.starts, tier.ends[-1]] == pytest.approx(times, abs=1e-12)


def test_comments_and_fractions_are_read_as_praat_reads_them(tmp_path):
    path = tmp_path / "a.TextGrid"
    path.write_text(
        '"ooTextFile"\n"TextGrid"\n0 2 ! from 7 "to" 9\n<exists> 1 tier\n"IntervalTier" "words" '
        '0 2 2 intervals\n0 1/2 "a"\n50% +2 "b" ! the end\n'
    )
    assert sp.read_alignment(path).words.end[0] == call(read(str(path)), "Get end point", 1, 1)
    assert sp.read_alignment(path).words.start.tolist() == [0, 0.5]


def test_a_file_cut_anywhere_is_refused(tmp_path):
    path = tmp_path / "a.TextGrid"
    sp.write_textgrid(path, {"words": [(0, 1, "one"), (1, 2, "two")]}, 2)
    whole = path.read_bytes().rstrip()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(sp.InputError, match="malformed"):
            sp.read_alignment(path)


def test_unusual_tiers_are_listed_and_can_be_named(tmp_path):
    path = tmp_path / "a.TextGrid"
    sp.write_textgrid(path, {"notes": [(0, 1, "x")], "詞": [(0, 1, "你好")]}, 1)
    with pytest.raises(sp.InputError, match=r"'notes', '詞'.*--word-tier"):
        sp.read_alignment(path)
    assert sp.read_alignment(path, word_tier="詞").words.label.tolist() == ["你好"]
