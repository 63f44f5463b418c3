import librosa
import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import uniform_filter1d

import semaphone as sp
from semaphone.decoding.events import aligned_phonemes, read_events
from semaphone.errors import InputError
from semaphone.phonology.articulation import phonetic_features


def spoken(**words):
    rows = [(word, word, phone) for word, phones in words.items() for phone in phones.split()]
    table = pd.DataFrame(rows, columns=["token_id", "word", "phone"])
    return table.assign(start=table.index / 10, end=(table.index + 1) / 10)


@pytest.mark.slow
def test_all_31_features_of_a_known_phrase():
    phones = spoken(unkindness="AH0 N K AY1 N D N AH0 S", extra="EH1 K S T R AH0")
    morphemes = pd.DataFrame({"Word": ["Unkindness"], "morphemes": ["AH N < K AY N D > N AH S"]})
    described = sp.phoneme_features(phones, morphemes=morphemes)
    assert described.features.groupby("family", sort=False).size().tolist() == [14, 3, 8, 6]
    where = {name: np.flatnonzero(column).tolist() for name, column in described.values.items()}
    assert where["syllable_onset"] == [0, 2, 6, 9, 11]
    assert (where["prefix_onset"], where["root_onset"], where["suffix_onset"]) == ([0], [2, 9], [6])
    assert where["morpheme_offset"] == [1, 5, 8, 14]
    assert described.values.iloc[-1, -6:].tolist() == [4, 6, 15, 2, 5, 2]
    assert "suffix_onset" in " ".join(sp.phoneme_features(phones).notes)


def test_ipa_and_arpabet_give_the_same_features():
    arpabet = sp.phoneme_features(spoken(chime="CH AY1 M", yes="Y EH1 S", thank="TH AE1 NG K"))
    ipa = sp.phoneme_features(spoken(chime="t͡ʃ aj m", yes="j ɛ s", thank="θ ˈæ ŋ kʰ"))
    pd.testing.assert_frame_equal(ipa.values, arpabet.values)


def test_cohorts_follow_the_formulas():
    lexicon = pd.DataFrame(
        {"word": ["ka", "ki", "ta"], "phones": ["k a", "k i", "t a"], "frequency": [1, 3, 4]}
    )
    values = sp.phoneme_features(spoken(ka="k a", ki="k i"), lexicon=lexicon).values
    np.testing.assert_allclose(values["surprisal"], [1, 2, 1, np.log2(4 / 3)])
    np.testing.assert_allclose(values["entropy"], [0.8113, 0, 0.8113, 0], atol=1e-4)
    np.testing.assert_allclose(10 ** values["sequence_frequency"], [4, 1, 4, 3])


def test_unknown_phones_are_counted_and_keep_their_place():
    described = sp.phoneme_features(spoken(cat="K spn T"))
    assert described.values["phoneme_in_word"].tolist() == [1, 3]
    assert "1 phones without features: spn" in described.notes[0]


def test_both_layouts_of_meg_masc_agree(shared):
    folder = shared / "data" / "meg-masc"
    columns = sp.read_phoneme_events(folder / "sub-01_ses-0_task-0_events.tsv.gz")
    packed = sp.read_phoneme_events(folder / "original-layout/sub-12_ses-0_task-0_events.tsv.gz")
    assert (len(columns), columns["token_id"].nunique()) == (2462, 668)
    same = ["token_id", "word", "phone", "sentence", "sound"]
    assert columns[same].values.tolist() == packed[same].values.tolist()
    theirs, _ = phonetic_features(columns["phone"].tolist(), folder / "phoneme_info.csv")
    assert theirs["manner_n"].equals(sp.phoneme_features(columns).values["nasal"])


def test_code_in_an_event_file_is_refused(tmp_path):
    (tmp_path / "e.tsv").write_text("onset\tduration\ttrial_type\n1\t1\t{'kind': str(1)}\n")
    with pytest.raises(InputError, match="no plain dictionary"):
        sp.read_phoneme_events(tmp_path / "e.tsv")


def test_a_corpus_supplies_the_phonemes_of_played_sounds(tmp_path):
    (tmp_path / "e.tsv").write_text("onset\tduration\tstim_file\n5\t1\ta.wav\n9\t1\ta.wav\n")
    phones = spoken(me="M IY").assign(audio="/corpus/a.flac")
    heard = aligned_phonemes(read_events(tmp_path / "e.tsv"), phones, "e.tsv")
    assert heard["start"].tolist() == [5, 5.1, 9, 9.1]
    assert heard["token_id"].nunique() == 2


def test_the_envelope_is_a_moving_root_mean_square():
    samples = np.random.default_rng(0).normal(size=20_001)
    expected = np.sqrt(uniform_filter1d(samples**2, 160))[::32]
    np.testing.assert_allclose(sp.envelope_and_pitch(samples, 8000)[:, 0], expected)


@pytest.mark.slow
def test_mel_bands_are_those_of_librosa():
    samples = np.random.default_rng(0).normal(size=8000).astype(np.float32)
    expected = librosa.feature.melspectrogram(
        y=samples, sr=16000, n_fft=2048, hop_length=64, window="hamming", n_mels=208, fmin=1
    )
    np.testing.assert_allclose(sp.continuous_spectrogram(samples, 16000), expected.T[:-1], 2e-3)
