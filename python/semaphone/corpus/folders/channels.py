"""Which channel of a recording each speaker is on."""

from collections.abc import Mapping

from semaphone.errors import InputError

ChannelChoice = int | str | Mapping[str, int] | None

BY_SPEAKER = "speaker"


def parse_channel(choice: ChannelChoice) -> ChannelChoice:
    """Check a choice: a number, "speaker", or speakers' numbers as a mapping or "Ann=1,Bob=2"."""
    if choice is None or choice == BY_SPEAKER:
        return choice
    if isinstance(choice, Mapping):
        return {str(speaker): _number(number) for speaker, number in choice.items()}
    if isinstance(choice, str) and "=" in choice:
        pairs = (pair.rpartition("=") for pair in choice.split(","))
        return {speaker.strip(): _number(number) for speaker, _, number in pairs}
    return _number(choice)


def _number(written: object) -> int:
    text = str(written).strip().lower().removesuffix(".0")
    text = {"left": "1", "right": "2"}.get(text, text)
    if not text.isdecimal() or int(text) < 1:
        raise InputError(
            f"{written!r} is no channel. Give a number from 1, 'speaker' for a channel for each "
            "speaker in the order of their tiers, or a list such as Ann=1,Bob=2."
        )
    return int(text)


def choose_channel(
    choice: ChannelChoice, audio: str, channels: int, speaker: str, speakers: list[str]
) -> int:
    """Return the channel of one of a recording's speakers, or 0 for the mean of all."""
    if choice is None:
        return 0
    if channels == 1 and not isinstance(choice, int):
        return 1
    if isinstance(choice, Mapping):
        if speaker not in choice:
            raise InputError(f"{audio} has the speaker {speaker!r}. Add them to --channel.")
        channel = choice[speaker]
    elif isinstance(choice, str):
        if len(speakers) != channels:
            raise InputError(
                f"{audio} has {channels} channels and {len(speakers)} speaker(s). "
                f"Give each speaker's channel, as in --channel '{speaker}=1'."
            )
        channel = speakers.index(speaker) + 1
    else:
        channel = choice
    if channel > channels:
        raise InputError(
            f"{audio} has {channels} channel(s), so there is no channel {channel}. "
            "Choose another with --channel."
        )
    return channel
