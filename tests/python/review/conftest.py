import shutil

import numpy as np
import pytest
import soundfile


def delay(path, seconds):
    """Move a recording's sound against its labels, and keep its length."""
    samples, rate = soundfile.read(path)
    soundfile.write(path, np.roll(samples, round(seconds * rate)), rate)


@pytest.fixture(scope="session")
def faulty(corpus, tmp_path_factory):
    """The demo's corpus with two recordings slipped, and two swapped."""
    folder = shutil.copytree(corpus, tmp_path_factory.mktemp("faulty") / "corpus")
    (folder / "speaker01").rename(folder / "=<b>\"ann'")
    delay(folder / "=<b>\"ann'/utterance1.wav", 0.1)
    delay(folder / "speaker02/utterance2.wav", -0.15)
    one, other = folder / "speaker03/utterance3.wav", folder / "speaker04/utterance4.wav"
    sounds = [soundfile.read(path)[0] for path in (one, other)]
    for path, own, theirs in zip((one, other), sounds, sounds[::-1], strict=True):
        soundfile.write(path, np.resize(theirs, len(own)), 16000)
    return folder
