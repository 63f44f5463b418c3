"""The pseudowords of Schmitz et al., as singulars and plurals, in a lexicon of English.

    ./run python analyses/pseudowords.py english_8000.csv pseudowords.csv -o out/pseudowords

The first table has `word` and `form`, the second `Word` and `DISC`, in the same symbols. The
paper's semantic vectors are not public, so meanings are simulated unless a source is given.
"""

import argparse

import pandas as pd

import semaphone as sp

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("words")
parser.add_argument("pseudowords")
parser.add_argument("-o", "--output", default="out/pseudowords")
parser.add_argument("--sentences", help="learn meanings from this text, as the paper does")
parser.add_argument("--vectors", help="take meanings from this file of word vectors")
parser.add_argument("--dimensions", type=int)
parser.add_argument("--durations", help="a table of /s/ durations, for the measures to explain")
options = vars(parser.parse_args())

real = sp.read_table(options.pop("words"), required=["word", "form"], text=["word", "form"])
form_of = dict(zip(real["word"], real["form"], strict=True))


def base_of(word: str) -> str:
    """Return the word that this one is the regular -s form of, in spelling and in sound."""
    for ending, restored in (("s", ""), ("es", ""), ("ies", "y")):
        base = word.removesuffix(ending) + restored
        if word.endswith(ending) and len(base) > 2 and base in form_of:
            suffix = form_of[word].removeprefix(form_of[base])
            if suffix in ("s", "z") or (len(suffix) == 2 and suffix.endswith("z")):
                return base
    return ""


# Without parts of speech, a verb's -s counts as a plural too.
real["base"] = real["word"].map(base_of)
real["affix"] = real["base"].map(lambda base: "PL" if base else "NM")

invented = sp.read_table(
    options.pop("pseudowords"), required=["word", "disc"], text=["word", "disc"]
)
invented = invented[["word"]].assign(form=invented["disc"], pseudoword=True)
words = pd.concat(
    [
        real[["word", "form", "base", "affix"]].assign(pseudoword=False),
        invented.assign(affix="NM"),
        invented.assign(affix="PL"),
    ]
)

options["simulate"] = not (options["sentences"] or options["vectors"])
with sp.show_progress():
    study = sp.lexicon_study(words, add=["alien", "creature"], **options)
page = sp.lexicon_page(study)
print(*page.findings, *page.alerts, sep="\n")
print(study.groups.query("measure == 'nnc'").to_string(index=False))
