"""Reruns, failures, clusters and file formats, on three small listeners."""

import shutil

import mne
import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.decoding import scratch
from semaphone.decoding.recordings import find_recordings, read_listener
from semaphone.errors import InputError, SemaphoneWarning
from semaphone.studies.phonemes import brain as phonemes_brain
from semaphone.studies.phonemes import sound as phonemes_sound
from semaphone.studies.phonemes.events import heard_phonemes

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("undrawn")]
QUICK = {"step_ms": 50, "n_splits": 2, "n_bands": 4, "n_permutations": 20, "jobs": 1}
STRETCHES = {f"stretch {number}" for number in range(1, 7)}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    root = tmp_path_factory.mktemp("resume") / "bids"
    return sp.simulate_recordings(root, n_listeners=3, n_channels=4, rate=40)


@pytest.fixture
def root(simulated, tmp_path):
    return shutil.copytree(simulated, tmp_path / "bids")


@pytest.fixture
def run(root, tmp_path, monkeypatch):
    """Run the study, and return it with the names of the units that were decoded."""
    decoded, decode = set(), phonemes_brain.decode_unit

    def counted(unit, *arguments):
        decoded.add(unit.name)
        return decode(unit, *arguments)

    for module in (phonemes_brain, phonemes_sound):
        monkeypatch.setattr(module, "decode_unit", counted)

    def study(output="out", **options):
        decoded.clear()
        found = sp.phoneme_study(None, tmp_path / output, recordings=root, **QUICK | options)
        return found, set(decoded)

    return study


def file_of(root, listener, end):
    return root / listener / "meg" / f"{listener}_task-0_{end}"


def copy_listener(root, old, new):
    for file in shutil.copytree(root / old, root / new).glob("meg/*"):
        file.rename(file.with_name(file.name.replace(old, new)))


def assert_same(a, b):
    assert (a.tables.keys(), a.arrays.keys()) == (b.tables.keys(), b.arrays.keys())
    for name, table in a.tables.items():
        pd.testing.assert_frame_equal(table, b.tables[name], rtol=1e-4, atol=1e-5)
    for name, array in a.arrays.items():
        np.testing.assert_allclose(array, b.arrays[name], rtol=1e-3, atol=1e-5, err_msg=name)


def test_only_what_depends_on_a_change_is_decoded_again(root, run, tmp_path):
    # This listener hears words that the lexicon lacks, which must not reach the others' cohorts.
    events = file_of(root, "sub-01", "events.tsv")
    events.write_text(events.read_text().replace("\tthe\t", "\tzzyx\t"))
    (root / "sub-01").rename(tmp_path / "later")
    two, decoded = run()
    assert decoded == {"sub-02", "sub-03", *STRETCHES}
    again, decoded = run(jobs=2, device="cpu")
    assert not decoded
    assert_same(two, again)
    other, decoded = run(margin=0.5, n_permutations=30)
    assert not decoded
    assert other.settings["floors"]["sound"] > two.settings["floors"]["sound"]
    (tmp_path / "later").rename(root / "sub-01")
    three, decoded = run()
    assert decoded - STRETCHES == {"sub-01"}
    # Manner and place are scored against references that all listeners choose together.
    own = ~two.features["group"].isin(["manner", "place"])
    np.testing.assert_array_equal(three.brain_scores[1:, :, own], two.brain_scores[..., own])
    copy_listener(root, "sub-03", "sub-04")
    assert run()[1] == {"sub-04"}


def test_an_edited_file_is_never_stale(root, run):
    recording = file_of(root, "sub-01", "meg.fif")
    raw = mne.io.read_raw(recording, preload=True, verbose="error")
    recording.unlink()
    raw.save(recording, split_size=2**20 + 2**16, split_naming="bids", verbose="error")
    before, _ = run()

    *_, last = sorted(recording.parent.glob("*split-0[2-9]_meg.fif"))
    content = bytearray(last.read_bytes())
    content[content.index(raw.get_data()[:, -100].astype(">f4").tobytes())] ^= 1
    last.write_bytes(content)
    file_of(root, "sub-02", "channels.tsv").write_text("name\ttype\tstatus\nMEG 001\tMEGMAG\tbad\n")
    after, decoded = run()
    assert decoded == {"sub-01", "sub-02"}
    changed = (after.brain_scores != before.brain_scores)[..., 0].any(axis=1)
    assert changed.tolist() == [True, True, False]

    events = file_of(root, "sub-03", "events.tsv")
    events.write_text(events.read_text().replace("\tT\t", "\tD\t"))
    assert run()[1] == {"sub-03"}
    sound = root / "stimuli" / "story-0.wav"
    sound.write_bytes(sound.read_bytes()[:-4000] + b"\x7f" * 4000)
    assert run()[1] == {"sub-01", "sub-02", "sub-03", *STRETCHES}


def test_a_listener_that_fails_is_reported_and_the_others_stand(root, run, tmp_path):
    shutil.rmtree(root / "stimuli")
    copy_listener(root, "sub-03", "sub-04")
    file_of(root, "sub-01", "meg.fif").write_bytes(b"no recording")
    events = file_of(root, "sub-02", "events.tsv")
    good = events.read_text()
    events.write_text("no events")
    with pytest.warns(SemaphoneWarning, match="is left out of the brain's tests"):
        study, _ = run()
    assert study.units["unit"].tolist() == ["sub-03", "sub-04"]
    reasons = pd.read_csv(tmp_path / "out" / "failures.csv").set_index("unit")["reason"]
    assert "cannot be read as MEG" in reasons["sub-01"]
    assert "no column 'onset'" in reasons["sub-02"]
    shutil.rmtree(root / "sub-04")
    with pytest.raises(InputError, match="cannot be read as MEG"):
        run()
    events.write_text(good)
    with pytest.warns(SemaphoneWarning, match="sub-01"):
        assert run()[1] == {"sub-02"}


@pytest.mark.usefixtures("two_threads")
def test_cores_disk_and_a_cluster_give_the_same_study(run, scheduler, monkeypatch):
    here, _ = run("here")
    there, decoded = run("there", scheduler=scheduler)
    assert not decoded
    assert_same(here, there)
    monkeypatch.setattr(scratch, "IN_MEMORY_BYTES", 2**12)
    assert_same(here, run("on disk", jobs=2)[0])


def test_the_order_of_a_corpus_does_not_matter(corpus, tmp_path):
    phones = sp.read_corpus(corpus, unit="phone")
    reverse = phones.sort_values("audio", ascending=False, kind="stable")
    options = QUICK | {"noise_levels": [1]}
    a = sp.phoneme_study(phones, tmp_path / "a", **options)
    assert a.overlap["noise"].unique().tolist() == [0, 1]
    assert_same(a, sp.phoneme_study(reverse, tmp_path / "b", **options))


def test_brainvision_gives_the_epochs_of_fif(root):
    fif = find_recordings(root)[0]
    heard = heard_phonemes(fif, pd.DataFrame())
    header = root / "sub-01" / "eeg" / "sub-01_task-0_eeg.vhdr"
    header.parent.mkdir()
    data = mne.io.read_raw(fif.path, verbose="error").get_data()
    (data.T * 1e13).astype("<f4").tofile(header.with_suffix(".eeg"))
    header.write_text(
        "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\n"
        f"DataFile={header.stem}.eeg\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED\n"
        "NumberOfChannels=4\nSamplingInterval=25000\n[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n"
        "[Channel Infos]\n" + "".join(f"Ch{n}=E{n},,1,uV\n" for n in range(1, 5))
    )
    assert find_recordings(root, datatype="eeg")[0].path == header
    with pytest.raises(InputError, match="holds eeg and meg"):
        find_recordings(root)
    expected = read_listener(heard, {}, 50).epochs.signal * 1e13
    signal = read_listener(heard.assign(recording=str(header)), {}, 50).epochs.signal * 1e6
    np.testing.assert_allclose(signal, expected, atol=1e-4)
