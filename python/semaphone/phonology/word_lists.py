"""What is known of words from outside a corpus: their frequencies, and English function words."""

from collections.abc import Collection, Iterable

import numpy as np

from semaphone.errors import InputError

ENGLISH = "en"
_UNLISTED_ZIPF, _COMMON_ZIPF, _ENGLISH_SHARE = 1.0, 2.5, 0.6
_CLOSED_CLASSES = {
    "determiners": "a an the this that these those each every either neither some any no all both "
    "another such much many more most few fewer less least several enough",
    "pronouns": "i me my mine myself you your yours yourself yourselves he him his himself she her "
    "hers herself it its itself we us our ours ourselves they them their theirs themselves thou "
    "thee thy 'em who whom whose which what whoever whatever whichever someone somebody something "
    "anyone anybody anything everyone everybody everything nobody nothing none there",
    "prepositions": "about above across after against along amid among around as at before behind "
    "below beneath beside besides between beyond by despite down during except for from in inside "
    "into of off on onto out outside over per since through throughout till to toward towards "
    "under until unto up upon via with within without",
    "conjunctions": "and or but nor so yet if because although though unless whereas whether while "
    "than when whenever where wherever why how",
    "auxiliaries": "am is are was were be been being have has had having do does did can cannot "
    "could may might must ought shall should will would not ain't can't shan't won't",
}
_FUNCTION_WORDS = frozenset(" ".join(_CLOSED_CLASSES.values()).split())


def zipf_frequencies(words: Iterable[str], language: str) -> np.ndarray:
    """Return log10 of each word's occurrences in a billion words, or 1 for an unlisted word."""
    import wordfreq

    if language not in (known := wordfreq.available_languages()):
        raise InputError(
            f"There are no word frequencies for the language {language!r}. They exist for "
            f"{', '.join(sorted(known))}. Add a column of your own."
        )
    listed = wordfreq.get_frequency_dict(language)
    shares = [listed.get(word.casefold()) or 10 ** (_UNLISTED_ZIPF - 9) for word in words]
    return np.log10(shares) + 9


def language_of(vocabulary: Collection[str], named: str | None) -> str:
    """Return the language that was named or, if none was and the words are English, English."""
    if named:
        return named.lower()
    if (zipf_frequencies(vocabulary, ENGLISH) >= _COMMON_ZIPF).mean() < _ENGLISH_SHARE:
        raise InputError(
            "The words do not look English. Name their language by its code, such as de, with the "
            "option language (--language)."
        )
    return ENGLISH


def word_classes(words: Iterable[str], language: str) -> list[str]:
    """Return "function" or "content" for each word, by its spelling and not by its use."""
    if language != ENGLISH:
        raise InputError(
            f"Function words are listed for English only, and not for {language!r}. Add a column "
            "word_class of your own, for example with the option metadata (--metadata)."
        )

    def is_function_word(word: str) -> bool:
        return not _FUNCTION_WORDS.isdisjoint(
            [word, word.removesuffix("n't"), word.partition("'")[0]]
        )

    return ["function" if is_function_word(word) else "content" for word in words]
