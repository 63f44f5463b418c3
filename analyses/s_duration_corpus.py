"""Does a discriminative lexicon explain the duration of word-final /s/ in read English?

    ./run python analyses/s_duration_corpus.py CORPUS -o out/s-duration-corpus

The corpus needs ARPAbet phone tiers. The lexicon is its own vocabulary, each word in its commonest
pronunciation, with meanings from a language model. Affixes are told by rule: S stands for plurals
and verbs alike, and words with an apostrophe are not measured.
"""

import argparse

import semaphone as sp

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("corpus")
parser.add_argument("-o", "--output", default="out/s-duration-corpus")
parser.add_argument("--model", default="openai-community/gpt2")
options = parser.parse_args()

corpus = sp.load_corpus(options.corpus)
phones = corpus.phones.assign(phone=corpus.phones["phone"].map(sp.bare_phone))
spoken = phones.groupby("token_id").agg(word=("word", "first"), form=("phone", " ".join))
words = spoken.value_counts().reset_index().drop_duplicates("word")[["word", "form"]]
dictionary = sp.load_dictionary()


def base_of(word: str, form: str) -> str:
    """Return the word that this one is the regular -s form of, in spelling and in sound."""
    base = word.removesuffix("s")
    stem, _, last = form.rpartition(" ")
    sounds = {" ".join(map(sp.bare_phone, one)) for one in dictionary.get(base, ())}
    # After any other sound the suffix is /z/, so "this" and "bus" are not mistaken for it.
    suffixed = last == "Z" or (
        last == "S" and stem.split()[-1:] in (["P"], ["T"], ["K"], ["F"], ["TH"])
    )
    return base if base != word and len(base) > 2 and suffixed and stem in sounds else ""


words["base"] = list(map(base_of, words["word"], words["form"]))
words["affix"] = words["base"].map(lambda base: "S" if base else "NM")

segments = sp.final_segments(corpus, "S")
clitic = segments["word"].str.contains("'") | (segments["word"] == "its")
print(f"{clitic.sum()} of {len(segments)} tokens are clitics or possessives, and are left out.")

with sp.show_progress():
    study = sp.lexicon_study(
        words, options.output, model=options.model, durations=segments[~clitic]
    )
print(*sp.lexicon_page(study).findings, sep="\n")
