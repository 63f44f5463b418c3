"""A rough English pronunciation for a word that the dictionary lacks, good enough to align it."""

import re
import unicodedata
from collections.abc import Callable

_SOUNDS = {
    spelling: phones.replace("_", " ")
    for spelling, _, phones in (
        rule.partition(":")
        for rule in re.split(
            r"\s+",
            "tion:SH_AH_N tch:CH igh:AY ch:CH sh:SH th:TH ph:F ng:NG ck:K qu:K_W wh:W ee:IY ea:IY "
            "ie:IY oo:UW ou:AW ow:OW oa:OW oi:OY oy:OY ai:EY ay:EY au:AO aw:AO er:ER ir:ER ur:ER "
            "ar:AA_R or:AO_R a:AE b:B c:K d:D e:EH f:F g:G h:HH i:IH j:JH k:K l:L m:M n:N o:AA p:P "
            "q:K r:R s:S t:T u:AH v:V w:W x:K_S y:IY z:Z",
        )
    )
}
_SMALL = re.split(
    " ",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_UNITS = ((10**6, "million"), (1000, "thousand"), (100, "hundred"))
_SHORTEST_PIECE, _LONGEST_PIECE = 4, 20


def guess_pronunciation(word: str, look_up: Callable[[str], str | None]) -> str:
    """Return ARPAbet phones, from the known words inside a word and from its other letters."""
    plain = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
    phones = []
    for part in re.findall(r"[a-z']+|\d{1,9}", re.sub(r"(?<=\d),(?=\d{3})", "", plain)):
        for spoken in _number_words(int(part)) if part.isdigit() else [part]:
            phones.append(look_up(spoken) or _by_pieces(spoken.replace("'", ""), look_up))
    return " ".join(filter(None, phones)) or "AH"


def _by_pieces(word: str, look_up: Callable[[str], str | None]) -> str:
    phones: list[str] = []
    at = 0
    while at < len(word):
        for stop in range(min(len(word), at + _LONGEST_PIECE), at, -1):
            piece = word[at:stop]
            if found := _SOUNDS.get(piece) or (len(piece) >= _SHORTEST_PIECE and look_up(piece)):
                silent = at > 1 and word[at:] == "e"
                if not silent and phones[-1:] != [found]:
                    phones += found.split()
                break
        at = stop
    return " ".join(phones)


def _number_words(number: int) -> list[str]:
    if number < 20:
        return [_SMALL[number]]
    if 1100 <= number < 2100 and number % 100 >= 10:
        return _number_words(number // 100) + _number_words(number % 100)
    for size, name in _UNITS:
        if number >= size:
            rest = _number_words(number % size) if number % size else []
            return [*_number_words(number // size), name, *rest]
    return [_TENS[number // 10 - 2], *([_SMALL[number % 10]] if number % 10 else [])]
