"""Each spoken word is one token, and whatever is none is counted."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pympi
import pytest
import soundfile

import semaphone as sp
from semaphone.corpus.labels import plain_word


def timed(labels, step=0.25):
    return [(at * step, (at + 1) * step, label) for at, label in enumerate(labels)]


def record(path, tiers=None, seconds=2, stated=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path.with_suffix(".wav"), np.zeros(8000 * seconds), 8000)
    if tiers:
        sp.write_textgrid(path.with_suffix(".TextGrid"), tiers, stated or seconds)
    return path.parent


@pytest.fixture
def folder(tmp_path):
    for name in ("ann/a", "bob/b"):
        record(tmp_path / "corpus" / name, {"words": timed(["we", "must", "not", "wait"])})
    return tmp_path / "corpus"


def reasons(loaded):
    return loaded.excluded.reason.value_counts().to_dict()


def test_repeated_rows_count_once(folder):
    tokens = sp.read_corpus(folder)
    bare = tokens[["audio", "word", "start", "end"]]
    for table in (tokens, bare):
        loaded = sp.load_corpus(pd.concat([table, table.head(5)]).assign(row=range(13)))
        pd.testing.assert_frame_equal(loaded.tokens[tokens.columns], tokens)
        assert reasons(loaded) == {"repeated row": 5}
    with pytest.raises(sp.InputError, match="different values of 'group'"):
        sp.read_corpus(pd.concat([bare.assign(group="a"), bare.assign(group="b")]))


def test_repeated_lines_of_an_alignment_count_once(tmp_path):
    (record(tmp_path / "a") / "a.ctm").write_text("a 1 0 0.5 red\na 1 0.5 0.5 sea\n" * 2)
    loaded = sp.load_corpus(tmp_path)
    assert (loaded.tokens.context.tolist(), reasons(loaded)) == (["", "red"], {"repeated row": 2})


def test_a_linked_folder_counts_once(folder):
    tokens = sp.read_corpus(folder)
    (folder / "alias").symlink_to(folder / "ann")
    loaded = sp.load_corpus(folder)
    pd.testing.assert_frame_equal(loaded.tokens, tokens)
    assert reasons(loaded) == {"link to another recording": 1}
    again = tokens.head(4).assign(audio=str(folder / "alias/a.wav"), speaker="alias")
    loaded = sp.load_corpus(pd.concat([again, tokens]))
    pd.testing.assert_frame_equal(loaded.tokens, tokens)
    assert reasons(loaded) == {"repeated row": 4}


@pytest.mark.parametrize(
    ("audio_s", "stated_s", "last_s", "fits"),
    [(17, 11, 10, False), (11, 17, 16, False), (11, 12, 11.1, False), (17, 17, 2, True)],
)
def test_an_alignment_of_another_length(folder, audio_s, stated_s, last_s, fits):
    words = [(0, 1, "so"), (last_s, last_s + 0.5, "then")]
    record(folder / "cy/c", {"words": words}, audio_s, stated_s)
    loaded = sp.load_corpus(folder)
    assert ("cy" in set(loaded.tokens.speaker)) == fits
    assert reasons(loaded) == ({} if fits else {"alignment and audio differ in length": 1})
    assert "cy" in set(sp.load_corpus(folder, ignore_lengths=True).tokens.speaker)


def test_a_longer_alignment_whose_words_fit_is_named(folder):
    record(folder / "cy/c", {"words": timed(["so"])}, 11, 17)
    with pytest.warns(sp.SemaphoneWarning, match=r"c\.wav: The alignment lasts 17"):
        assert sp.load_corpus(folder).excluded.empty


def test_a_list_of_ids_as_r_and_pandas_write_it(folder):
    for header in (",token_id", '"","token_id"'):
        (folder / "ids.csv").write_text(f"{header}\n4,ann/a@0\n9,bob/b@0\n")
        assert len(sp.read_corpus(folder, exclude=folder / "ids.csv")) == 6


@pytest.mark.parametrize("duration", [250, 0.4])
def test_durations_come_from_the_times(folder, duration):
    with pytest.warns(sp.SemaphoneWarning, match="not end minus start"):
        tokens = sp.read_corpus(sp.read_corpus(folder).assign(duration=duration))
    assert (set(tokens.duration), set(tokens.duration_given)) == ({0.25}, {duration})


def test_words_spelled_like_silence(tmp_path):
    words = timed(["pau", "sil", "iver", "sp", "%"])
    loaded = sp.load_corpus(record(tmp_path / "bare/a", {"words": words}))
    assert loaded.tokens.word.tolist() == ["pau", "iver"]
    assert loaded.excluded.word.tolist() == ["sil", "sp", "%"]
    phones = timed(["pau", "pau", "s", "il", "i", "v", "sp", "sp"], 0.125)
    loaded = sp.load_corpus(record(tmp_path / "phones/a", {"words": words[:4], "phones": phones}))
    assert (loaded.tokens.word.tolist(), reasons(loaded)) == (["sil", "iver"], {})


def test_apostrophes_stay_and_quotation_marks_go():
    same = ["boys'", "'s", "po'", "'em", "'n'", "boy's", "wh-"]
    assert list(map(plain_word, same)) == same
    written = {"Boys\u2019,": "boys'", "\"'Tis": "'tis", "'EM": "'em", "'sea'": "sea"}
    written |= {"\u2018sea\u2019": "sea", "'sea,'": "sea", "'The": "the", "sea.'": "sea"}
    assert {label: plain_word(label) for label in written} == written


@pytest.mark.parametrize("name", ["transcript", "words"])
def test_utterances_are_not_words(tmp_path, name):
    record(tmp_path / "a", {name: timed(["yes", "we must not wait", "no"], 0.5)})
    with pytest.raises(sp.InputError, match=r"whole utterances.*--word-tier"):
        sp.read_corpus(tmp_path)
    assert len(sp.read_corpus(tmp_path, word_tier=name)) == 3


def test_a_file_whose_phones_are_not_found_is_named(tmp_path, command):
    for name, tier in {"a": "phones", "b": "Narrow"}.items():
        record(tmp_path / name, {"words": timed(["sea"]), tier: timed("si", 0.125)})
    with pytest.warns(sp.SemaphoneWarning, match=r"b\.wav"):
        assert len(sp.load_corpus(tmp_path).phoneless) == 1
    assert "Left out, no phones: 1" in command("tokens", tmp_path, "--unit", "phone").out
    assert len(sp.load_corpus(tmp_path, phone_tier="phones,Narrow").phones) == 4


def test_doreco(tmp_path):
    labels = timed(["ka", "<<fp>uh>", "tu", "<p:>"])
    tokens = sp.read_corpus(record(tmp_path / "a", {"wd@XY": labels, "ph@XY": labels}))
    assert tokens.pause_before.tolist() == [True, False]
    assert tokens.next_phone.iloc[-1] == "sil"


def test_elan_tiers_in_any_order(tmp_path):
    elan = pympi.Eaf()
    elan.add_linguistic_type("same", "Symbolic_Association", timealignable=False)
    for name, parent in {"words": "text", "text": "ref"}.items():
        elan.add_tier(name, "same")
        elan.tiers[name][2]["PARENT_REF"] = parent
    elan.add_tier("ref", part="Ann")
    elan.add_annotation("ref", 200, 500, "1")
    elan.tiers["text"][1]["a8"] = (next(iter(elan.tiers["ref"][0])), "si", None, None)
    elan.tiers["words"][1]["a9"] = ("a8", "sea", None, None)
    elan.to_file(tmp_path / "a.eaf")
    assert sp.read_alignment(tmp_path / "a.eaf").words.values.tolist() == [["sea", 0.2, 0.5, "Ann"]]


def whispered(folder, document):
    (record(folder / "a") / "a.json").write_text(json.dumps(document))
    return sp.load_corpus(folder)


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (" weight|less|,| sea|-|green| boys|'", "weightless sea-green boys'"),
        (" so|\u2014|then| 2|,000", "so then 2,000"),
        ("we|must|wait", "we must wait"),
        (" 今日|は", "今日 は"),
    ],
)
def test_whispers_pieces_are_joined(tmp_path, pieces, words):
    rows = [{"word": w, "start": s, "end": e} for s, e, w in timed(pieces.split("|"))]
    assert (
        whispered(tmp_path, {"segments": [{"words": rows}]}).tokens.word.tolist() == words.split()
    )


def test_whisper_cpp_tokens_without_times_or_on_another_clock(tmp_path):
    tokens = [
        {"text": text, "offsets": {"from": start * 1000, "to": end * 1000}}
        for start, end, text in timed([" so", " weight", "less", " then"])
    ]
    del tokens[2]["offsets"]
    segment = {"offsets": {"from": 0, "to": 1000}, "tokens": tokens}
    loaded = whispered(tmp_path, {"transcription": [segment]})
    assert loaded.tokens.context.tolist() == ["", "so weightless"]
    assert reasons(loaded) == {"untimed word": 1}
    with pytest.raises(sp.InputError, match="--vad"):
        whispered(tmp_path, {"transcription": [segment | {"offsets": {"from": 900, "to": 1900}}]})


def test_listed_tokens_are_excluded_and_stay_in_the_context(folder, tmp_path, command):
    (path := tmp_path / "ids.csv").write_text("Token_ID,flagged\nann/a@250,TRUE\nann/a@0,FALSE\n")
    loaded = sp.load_corpus(folder, exclude=path)
    assert loaded.tokens.context.tolist()[:2] == ["", "we must"]
    assert reasons(loaded) == {"listed to be excluded": 1}
    assert "7 tokens" in command("tokens", folder, "--exclude", path).out
    with pytest.raises(sp.InputError, match="no token has"):
        sp.load_corpus(folder, exclude=pd.DataFrame({"token_id": ["a@250"]}))


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow"])
def test_a_table_with_added_columns_is_not_replaced(folder, command, suffix):
    path = folder.parent / f"tokens.{suffix}"
    assert [command("tokens", folder, "-o", path).code for _ in range(2)] == [0, 0]
    writer = {"csv": "to_csv", "parquet": "to_parquet", "arrow": "to_feather"}[suffix]
    getattr(sp.read_table(path).assign(focus="yes", channel=1), writer)(path)
    before, done = path.read_bytes(), command("tokens", folder, "-o", path)
    assert (done.code, "'focus', 'channel'" in done.err, path.read_bytes()) == (2, True, before)


def test_a_corpus_moves_with_its_table(folder, tmp_path, command):
    shutil.move(folder, tmp_path / "here/corpus")
    (tmp_path / "link").symlink_to(tmp_path / "here/corpus/ann")
    for table in ("here/tables/t.csv", "link/t.csv"):
        assert not command("tokens", tmp_path / "here/corpus", "-o", tmp_path / table).code
        assert len(sp.read_corpus(tmp_path / table)) == 8
    moved = shutil.move(tmp_path / "here", tmp_path / "there") / "tables/t.csv"
    assert pd.read_csv(moved).audio[0] == "../corpus/ann/a.wav"
    assert len(sp.read_corpus(moved)) == 8


def test_a_name_that_is_not_utf8_is_named(folder, command):
    try:
        (folder / "bob").rename(odd := folder / os.fsdecode(b"zo\xeb"))
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    for source in (folder, odd):
        done = command("tokens", source)
        assert (done.code, "zo\\xeb" in done.err) == (2, True)
    assert "4 tokens" in command("tokens", folder, "--skip-bad").out
    shutil.rmtree(folder / "ann")
    assert "zo\\xeb" in command("tokens", folder).err


def test_corrections_in_a_token_table_outlive_a_rerun(folder, tmp_path_factory, command):
    table = tmp_path_factory.mktemp("tables") / "t.csv"
    command("tokens", folder, "-o", table)
    table.write_text(corrected := table.read_text().replace(",bob,", ",Robert,"))
    for _ in range(2):
        command("tokens", folder, "-o", table)
    assert [kept.read_text() for kept in table.parent.glob("*.bak")] == [corrected]
