from .contrast import contrast_study as contrast_study
from .demo import demo_study as demo_study
from .homophones import homophone_study as homophone_study
from .lexicon import lexicon_study as lexicon_study
from .phonemes import phoneme_study as phoneme_study
from .two_groups.method import Method as Method
