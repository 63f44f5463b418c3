"""The methods paragraph of a comparison, from the settings and counts that it really had."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import numpy as np

from semaphone.report.references import exclusion_sentences, software_sentence
from semaphone.results.study import Study
from semaphone.wording import join_words


def methods_paragraph(study: Study) -> str:
    """Return a description of the analysis, ready to adapt for a manuscript."""
    packages = ["scikit-learn", *(["torch", "transformers"] * ("meaning" in study.arrays))]
    sentences = [*_sample(study), _form(study), *_tests(study), *_descriptions(study)]
    return " ".join([*sentences, software_sentence(study, *packages, "R", "mgcv")])


def kept_apart(study: Study) -> str:
    """Return what the folds of the adjusted accuracies keep apart, in the plural."""
    wholes = [re.match(r"between levels of (.+) \(permuted", x) for x in study.pairs["design"]]
    columns = dict.fromkeys(whole[1] if whole else "speaker" for whole in wholes)
    return " or ".join(f"{x}s" if x in ("speaker", "word") else f"values of {x}" for x in columns)


def alignment_allows_for(study: Study) -> str:
    """Return what the test of token alignment held constant."""
    speakers = "speakers_removed" in study.alignment and study.alignment["speakers_removed"].any()
    return (
        "word, previous phone and speaker" if speakers else "word and previous phone, not speaker"
    )


def _sample(study: Study) -> list[str]:
    settings, tokens, count = study.settings, study.tokens, len(study.pairs)
    voices = tokens[["speaker", "audio"]].drop_duplicates().astype(str)
    # Where a corpus names no speakers, each recording stands in for one.
    unnamed = voices["speaker"].eq(voices["audio"].map(lambda path: PurePath(path).stem)).all()
    speakers = voices["speaker"].nunique()
    source = ("recording" if unnamed else "speaker") + "s" * (speakers > 1)
    sentences = [
        f"We compared {count:,} {'pair' if count == 1 else 'pairs'} of "
        f"{'homophones' if study.kind == 'homophones' else 'groups'} in {len(tokens):,} tokens "
        f"from {speakers:,} {source}{', each taken as one speaker' * int(unnamed and speakers > 1)}"
        ", adapting the method of Tseng et al."
    ]
    if study.kind == "homophones":
        sentences.append(
            f"A word needed {settings['min_tokens']} tokens after repeats of a context of four to "
            f"ten words were dropped, and at most {settings['max_tokens']} were sampled, spread "
            "over speakers."
        )
    else:
        sentences.append(_selection(settings))
    if failed := failed_pairs(study):
        sentences.append(f"No analysis was possible for {join_words(list(failed))}.")
    return sentences + exclusion_sentences(study)


def _form(study: Study) -> str:
    settings = study.settings
    if settings["form"] == "pitch":
        given = settings["pitch_range"]
        limits = f"from {given[0]:g} to {given[1]:g} Hz" if given else "in each speaker's range"
        return (
            f"Pitch was tracked by autocorrelation (Boersma, 1993) {limits}, at "
            f"{settings['steps']} even steps per token, converted to semitones, and interpolated "
            "over unvoiced stretches."
        )
    fewest = study.surfaces.groupby("pair")["band"].nunique().min()
    low = f", of which low sample rates left as few as {fewest}" * int(fewest < settings["bands"])
    return (
        f"Each token became a spectrogram of {settings['steps']} time steps and "
        f"{settings['bands']} mel bands (16 kHz, pre-emphasis 0.97, 10 ms Hann window){low}."
    )


def _tests(study: Study) -> list[str]:
    settings = study.settings
    basis = str(min(settings["basis"][-1], settings["steps"]))
    if settings["form"] != "pitch":
        basis = f"{min(settings['basis'][0], study.surfaces['band'].nunique())} by {basis}"
    covariates = _in_words(study.balance["covariate"])
    adjusted = f", adjusted for {join_words(covariates)} in a mixed model," if covariates else ""
    responses = study.responses["response"].unique().tolist()
    return [
        f"For the verdicts, which are Semaphone's addition, forms were projected on {basis} "
        f"cosines{adjusted} and compared by a randomization test with up to "
        f"{settings['draws']:,} draws. The design was: {designs_used(study)}.",
        f"The same test was applied to {join_words(responses)}, with the other covariates.",
        f"For each test, the false discovery rate over pairs was held at {settings['alpha']:g} "
        "(Benjamini and Hochberg, 1995).",
    ]


def _descriptions(study: Study) -> list[str]:
    settings, sentences = study.settings, []
    if "mgcv" in study.versions:
        tested_only = {"speaker", "previous_phone", "next_phone"} - set(settings["covariates"])
        controls = _in_words(x for x in study.balance["covariate"] if x not in tested_only)
        sentences.append(
            "Descriptive difference surfaces came from generalized additive models (Wood, 2017) "
            f"with a basis of {settings['gam_basis']} along each axis, and controlled for "
            f"{f'only {join_words(controls)}' if controls else 'nothing'}."
        )
    if "meaning" in study.arrays:
        layer = "the last layer" if settings["layer"] == -1 else f"layer {settings['layer']}"
        source = " (Radford et al., 2019)" * (settings["model"] == "openai-community/gpt2")
        rounded = ", computed in bfloat16," * (settings.get("precision") == "bfloat16")
        sentences.append(
            f"Embeddings were {layer} of {settings['model']}{source}{rounded} for a window of "
            f"{settings['window']} words that ends in the token."
        )
    if "accuracies" in study.tables:
        rows = study.accuracies
        mappings = " and of linear mappings between form and embedding" * (
            rows["method"].nunique() > 1
        )
        used = rows.groupby("pair")["tokens"].max()
        fewer = (used < study.pairs.set_index("pair").eval("n_a + n_b")[used.index]).any()
        sentences.append(
            f"Accuracies of linear discriminant analysis{mappings} are balanced and "
            f"cross-validated in up to ten folds, on at most {rows['components'].max()} principal "
            f"components{f' and a sample of at most {used.max():,} tokens a pair' * int(fewer)}."
        )
    if "alignment" in study.tables and study.alignment["p_value"].notna().any():
        sentences.append(
            "Whether tokens follow their own embeddings was tested by permuting embeddings, "
            f"allowing for {alignment_allows_for(study)}."
        )
    return sentences


def failed_pairs(study: Study) -> dict[str, str]:
    """Return why pairs were not analysed, by the names of those that share a reason."""
    parts = (note.partition(": not analysed. ") for note in study.notes)
    return {names: reason for names, found, reason in parts if found}


def designs_used(study: Study) -> str:
    """Return the designs of a study's comparisons, as one phrase."""
    return "; or ".join(study.pairs["design"].unique())


def _in_words(columns: Iterable[str]) -> list[str]:
    return [name.replace("_", " ") for name in dict.fromkeys(columns)]


def _selection(settings: dict[str, Any]) -> str:
    position = "" if settings["position"] == "any" else f"words' {settings['position']} "
    on_phones = position or settings["phones"] or settings["unit"] == "phone"
    parts = [f"The groups were two values of {settings['by']}"]
    if on_phones:
        which = f" ({join_words(list(settings['phones']))})" if settings["phones"] else ""
        parts.append(f"among {position}phones{which}")
    if settings["margin_ms"]:
        parts.append(f"each with {settings['margin_ms']:g} ms of sound on either side")
    for column, values in settings["where"].items():
        parts.append(f"where {column} was {' or '.join(map(str, np.ravel(values)))}")
    if settings["pair_by"]:
        parts.append(f"in minimal pairs by {settings['pair_by']}")
    if settings["within"]:
        parts.append(f"compared for each value of {settings['within']}")
    return ", ".join(parts) + "."
