from .audio import audio_info as audio_info
from .audio import read_audio as read_audio
from .audio import read_segments as read_segments
from .tables import read_table as read_table
