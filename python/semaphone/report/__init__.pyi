from .lexicon import lexicon_page as lexicon_page
from .phonemes import phonemes_page as phonemes_page
