"""Whether an alignment can be that of its recording, by the length that it states."""

from semaphone.corpus.formats.tiers import Voice
from semaphone.corpus.labels import Kind, describe_label
from semaphone.io.audio import VIDEO_SUFFIXES, AudioInfo

# Lossy codecs pad a recording, and aligners drop its last frames.
SHORTFALL_S = 0.25
OVERRUN_S = 0.5


def length_misfit(voices: list[Voice], audio: str, info: AudioInfo) -> str:
    """Say how the lengths disagree, or return "" if they agree or the alignment states none."""
    if (span := voices[0].words.span) is None:
        return ""
    # An alignment that starts late is an excerpt which has kept its times.
    too_short = span[0] <= 0 and span[1] < info.duration - SHORTFALL_S
    # A longer one is wrong only if it has speech there. A video's picture may outlast its sound.
    limit = info.duration + OVERRUN_S
    too_long = (
        span[1] > limit
        and not audio.lower().endswith(VIDEO_SUFFIXES)
        and any(
            start > limit and describe_label(label).kind == Kind.WORD
            for voice in voices
            for start, label in zip(voice.words.starts, voice.words.labels, strict=True)
        )
    )
    if not (too_short or too_long):
        return ""
    return (
        f"The alignment lasts {span[1]:.2f} s and the audio {info.duration:.2f} s. Check that they "
        "belong together and are whole; if so, give the option ignore_lengths (--ignore-lengths)."
    )
