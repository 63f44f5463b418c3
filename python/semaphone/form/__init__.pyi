from .cues import cue_matrix as cue_matrix
from .cues import unseen_cues as unseen_cues
from .pitch import pitch_contours as pitch_contours
from .pitch import pitch_track as pitch_track
from .spectrogram import band_frequencies as band_frequencies
from .spectrogram import plain_spectrogram as plain_spectrogram
from .spectrogram import step_sizes_ms as step_sizes_ms
from .spectrogram import time_normalized_spectrograms as time_normalized_spectrograms
