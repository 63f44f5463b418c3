from .back_to_back import BackToBack as BackToBack
from .epochs import Windows as Windows
from .halves import stimulus_blocks as stimulus_blocks
from .trf import TRF as TRF
