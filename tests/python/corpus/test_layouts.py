"""The layouts that each aligner's writer or specification allows."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile

import semaphone as sp

WORDS = [(0.1, 0.4, "So,"), (0.5, 0.9, "there's")]
PHONES = [(0.1, 0.2, "s"), (0.2, 0.4, "ow"), (0.5, 0.6, "dh"), (0.6, 0.8, "eh"), (0.8, 0.9, "z")]


def corpus_of(folder, files, channels=1):
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / "a.wav", np.zeros((16000, channels)), 16000)
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def lines(layout, rows, scale=1):
    return "".join(layout.format(s * scale, e * scale, w, e - s) + "\n" for s, e, w in rows)


def pieces(*timed):
    return [{"text": text, "offsets": {"from": a, "to": b}, "p": 0.5} for text, a, b in timed]


TIMED = [{"word": word, "start": start, "end": end} for start, end, word in WORDS]
TEXTS = [{"text": word, "start": start, "end": end} for start, end, word in WORDS]
PIECES = pieces((" So", 100, 400), (",", 400, 500), (" there", 500, 800), ("'s", 800, 900))
WHISPERS = {
    "api": {"segments": [{"text": "So, there's"}], "words": TIMED},
    "api, words only": {"segments": None, "words": TIMED},
    "timestamped": {"segments": [{"words": [*TEXTS, {"text": "[*]", "start": 0.4, "end": 0.5}]}]},
    "cpp, full": {"transcription": [{"tokens": [*pieces(("[_BEG_]", 0, 0)), *PIECES]}]},
    "cpp, --max-len 1": {"transcription": [*pieces(("", 0, 100)), *PIECES]},
    "transformers": {"text": "", "chunks": [{"text": w, "timestamp": [s, e]} for s, e, w in WORDS]},
}


@pytest.mark.parametrize("layout", WHISPERS)
def test_whisper_layouts(tmp_path, layout):
    tokens = sp.read_corpus(corpus_of(tmp_path, {"a.wav.json": WHISPERS[layout]}))
    assert tokens[["start", "end", "word", "context"]].values.tolist() == [
        [0.1, 0.4, "so", ""],
        [0.5, 0.9, "there's", "So,"],
    ]


@pytest.mark.parametrize(
    "document",
    [
        {"segments": [{"text": "so there it is", "start": 0, "end": 1}]},
        {"transcription": pieces((" so there it is", 0, 1000))},
        {"text": "", "chunks": [{"text": " so there it is", "timestamp": [0, 1]}]},
    ],
)
def test_sentences_do_not_pass_for_words(tmp_path, document):
    with pytest.raises(sp.InputError, match="none for words"):
        sp.read_corpus(corpus_of(tmp_path, {"a.json": document}))


def gentle_word(start, end, word):
    own = [{"phone": f"{p}_I", "duration": e - s} for s, e, p in PHONES if start <= s < end]
    return {"word": word, "start": start, "duration": end - start, "phones": own}


BOTH = {"words": WORDS, "phones": PHONES}
CTM = "a 1 {0} {3:.2f} {2}"
WITH_PHONES = {
    "mfa json": {
        "a.json": {"tiers": {k: {"type": "interval", "entries": v} for k, v in BOTH.items()}}
    },
    "older mfa json": {"a.json": {"tiers": [{"name": k, "entries": v} for k, v in BOTH.items()]}},
    "mfa csv": {
        "a.csv": "Begin,End,Label,Type,Speaker\n"
        + "".join(lines('{},{},"{}",' + kind + ",a", rows) for kind, rows in BOTH.items())
    },
    "older gentle": {"a.json": {"words": [gentle_word(*word) for word in WORDS]}},
    "ctm": {"1.ctm": lines(CTM + " ;; note", WORDS), "2.ctm": lines(CTM + "_I", PHONES)},
    "ctm folders": {
        "phones/a.ctm": lines(CTM, PHONES),
        "segments/a.ctm": "a 1 0.1 0.8 So,<space>there's\n",
        "words/a.ctm": lines(CTM + " NA lex NA", WORDS),
        "a.csv": "time,f0\n0.1,120\n",
    },
    "timit": {
        f"a.{s}": lines("{:.0f} {:.0f} {}", r, 16000)
        for s, r in zip(("wrd", "phn"), BOTH.values(), strict=True)
    },
    "buckeye": {
        "a.words": "#\n0.1 1 <SIL>\n0.4 1 So,\n0.5 1 <SIL>\n0.9 1 there's\n",
        "a.phones": "#\n"
        + lines("{1} 1 {2}", sorted([*PHONES, (0, 0.1, "SIL"), (0.4, 0.5, "SIL")])),
    },
}


@pytest.mark.parametrize("layout", WITH_PHONES)
def test_phones_equal_those_of_the_clean_twin(tmp_path, layout):
    sp.write_textgrid(tmp_path / "clean/a.TextGrid", BOTH, 1)
    clean = sp.load_corpus(corpus_of(tmp_path / "clean", {}))
    other = sp.load_corpus(corpus_of(tmp_path / "other", WITH_PHONES[layout]))
    for ours, twin in ((other.tokens, clean.tokens), (other.phones, clean.phones)):
        columns = twin.columns.drop("audio")
        pd.testing.assert_frame_equal(ours[columns], twin[columns])


def test_ctm_sides_in_a_file_each_with_alternatives(tmp_path):
    alternatives = ["* * <ALT_BEGIN>", "0.5 0.2 UM", "* * <ALT>", "0.5 0.2 UH", "* * <ALT_END>"]
    files = {
        "a-A.ctm": "a A 0.1 0.2 YES -6.7\n",
        "a-B.ctm": "\n".join(f"a B {x}" for x in alternatives),
    }
    tokens = sp.read_corpus(corpus_of(tmp_path, files, channels=2))
    assert tokens[["word", "speaker", "channel"]].values.tolist() == [
        ["yes", "a-A", 1],
        ["um", "a-B", 2],
    ]


def test_a_ctm_of_phones_is_told_from_one_of_words(tmp_path):
    files = {
        "phones.ctm": lines(CTM, PHONES),
        "phone_call.ctm": lines(CTM, WORDS),
        "phn.ctm": "a 1 0 1 57",
    }
    corpus_of(tmp_path, files)
    assert len(sp.read_alignment(tmp_path / "phones.ctm").phones) == len(PHONES)
    assert len(sp.read_alignment(tmp_path / "phone_call.ctm").words) == len(WORDS)
    with pytest.raises(sp.InputError, match="int2sym"):
        sp.read_alignment(tmp_path / "phn.ctm")
