"""Whether an alignment can be that of its recording, by the length that it states."""

from semaphone.corpus.exclusions import LONGER_SILENCE, OTHER_LENGTH
from semaphone.corpus.formats.tiers import Voice
from semaphone.corpus.labels import Kind, describe_label
from semaphone.io.audio import VIDEO_SUFFIXES, AudioInfo

# Lossy codecs pad a recording, and aligners drop its last frames.
TOLERANCE_S = 0.25


def length_misfit(voices: list[Voice], audio: str, info: AudioInfo) -> tuple[str, str] | None:
    """Return the reason and the detail, if the alignment states another length than the audio's.

    The reason is `LONGER_SILENCE` where the audio still holds the start of every word.
    """
    if (span := voices[0].words.span) is None:
        return None
    # An alignment that starts late is an excerpt which has kept its times.
    if span[0] <= 0 and span[1] < info.duration - TOLERANCE_S:
        reason = OTHER_LENGTH
    # A video's picture may outlast its sound.
    elif span[1] > info.duration + TOLERANCE_S and not audio.lower().endswith(VIDEO_SUFFIXES):
        overruns = any(
            start > info.duration and describe_label(label).kind == Kind.WORD
            for voice in voices
            for start, label in zip(voice.words.starts, voice.words.labels, strict=True)
        )
        reason = OTHER_LENGTH if overruns else LONGER_SILENCE
    else:
        return None
    return reason, (
        f"The alignment lasts {span[1]:.2f} s and the audio {info.duration:.2f} s. Check that they "
        "belong together and are whole; if so, give the option ignore_lengths (--ignore-lengths)."
    )
