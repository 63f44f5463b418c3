from .comparison.contrast import contrast_study as contrast_study
from .comparison.demo import demo_study as demo_study
from .comparison.homophones import homophone_study as homophone_study
from .comparison.method import Method as Method
from .lexicon.pipeline import lexicon_study as lexicon_study
from .phonemes.pipeline import phoneme_study as phoneme_study
