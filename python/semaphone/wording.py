"""Numbers and lists as sentences print them."""


def format_p(value: float, name: str = "p") -> str:
    """Return a p-value as papers print it."""
    return f"{name} < 0.001" if value < 0.001 else f"{name} = {value:.3f}"


def join_words(words: list[str] | tuple[str, ...], last: str = "and") -> str:
    """Return 'a, b and c'."""
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: float, noun: str) -> str:
    """Return '1 word' or '1,200 words'."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"
