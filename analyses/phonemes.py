"""The analyses of Gwilliams et al. (2022), with the variants of its supplement.

Usage: python analyses/phonemes.py CORPUS OUT [BIDS_FOLDER]
"""

import sys
from pathlib import Path

import pandas as pd

import semaphone as sp
from semaphone.decoding.sound import analysis_rate, sound_epochs

corpus, output, *recordings = map(Path, sys.argv[1:])
with sp.show_progress():
    study = sp.phoneme_study(
        corpus, output / "main", recordings=next(iter(recordings), None), noise_levels=[1, 4]
    )
    linear = sp.phoneme_study(corpus, output / "linear-bands", n_bands=50, spacing="linear")
for result in (study, linear):
    print(result.decoding.query("analysis in ['group', 'shifted']").to_string(index=False))
print(study.overlap.groupby(["signal", "noise"])["overlap"].mean())

# The speaker who says most: classic AUC, and phoneme categories in place of features.
phones = sp.read_corpus(corpus, unit="phone")
described = sp.phoneme_features(phones[phones["speaker"] == phones["speaker"].mode()[0]])
rate = analysis_rate(described.phonemes["audio"].unique().tolist())
epochs = sound_epochs(described.phonemes, rate, step_ms=20)
categories = pd.get_dummies(described.phonemes["phone"].map(sp.bare_phone))
for labels in (described.values, categories):
    model = sp.BackToBack(n_splits=10).fit(epochs, labels)
    peaks = {"score": model.scores_.max(axis=0), "auc": model.auc(epochs, labels).max(axis=0)}
    print(pd.DataFrame(peaks, labels.columns).round(2).to_string())
