"""The Buckeye corpus's .words and .phones files, in which a line gives only an end time."""

from pathlib import Path

from semaphone.corpus.formats.fields import beside, number, numbered_lines
from semaphone.corpus.formats.tiers import MalformedError, Tier


def read_buckeye(path: str) -> list[Tier]:
    """Return the words, with pronunciations and part of speech, and the phones beside them."""
    words = []
    for start, end, (label, *more) in _entries(path):
        # A few lines lack one or both pronunciations, and still end in the part of speech.
        citation, realized = [*more[:-1], None, None][:2]
        words.append((start, end, label, citation, realized, more[-1] if more else None))
    extras = ["citation_pronunciation", "realized_pronunciation", "part_of_speech"]
    tiers = [Tier.of_rows("words", words, extras)]
    if phones := beside(path, ".phones"):
        rows = [
            (start, end, label.replace("+1", "")) for start, end, (label, *_) in _entries(phones)
        ]
        tiers.append(Tier.of_rows("phones", rows))
    return tiers


def _entries(path: str | Path) -> list[tuple[float, float, list[str]]]:
    lines, suffix = list(numbered_lines(path)), Path(path).suffix
    header = next((at for at, (_, line) in enumerate(lines) if line == "#"), None)
    if header is None:
        raise MalformedError(f"the {suffix} file has no line '#' to end its header")
    entries, start = [], 0.0
    for at, line in lines[header + 1 :]:
        time, *rest = line.split(None, 2)
        if not rest:
            raise MalformedError(f"line {at} of the {suffix} file is cut short")
        end = number(time, f"line {at} of the {suffix} file")
        entries.append((start, end, [part.strip() for part in "".join(rest[1:]).split(";")]))
        start = end
    return entries
