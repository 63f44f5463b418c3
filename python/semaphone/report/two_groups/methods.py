"""The methods paragraph of a comparison, from the settings and counts that it really had."""

from typing import Any

import numpy as np

from semaphone.corpus.exclusions import count_reasons
from semaphone.report.references import software_sentence
from semaphone.results.study import Study
from semaphone.stats.verdicts import join_words


def methods_paragraph(study: Study) -> str:
    """Return a description of the analysis, ready to adapt for a manuscript."""
    settings, versions, tokens = study.settings, study.versions, study.tokens
    sentences = [
        f"We compared {len(study.pairs):,} {'pair' if len(study.pairs) == 1 else 'pairs'} of "
        f"{'homophones' if study.kind == 'homophones' else 'groups'} in {len(tokens):,} tokens "
        f"from {tokens['speaker'].nunique():,} speakers, following Tseng et al."
    ]
    if study.kind == "homophones":
        sentences.append(
            f"A word needed {settings['min_tokens']} tokens with distinct ten-word contexts, and "
            f"at most {settings['max_tokens']} were sampled, spread over speakers."
        )
    else:
        sentences.append(_selection(settings))
    if failed := failed_pairs(study):
        sentences.append(f"No analysis was possible for {join_words(list(failed))}.")
    if len(study.excluded):
        counts = count_reasons(study.excluded)
        reasons = [f"{reason}, {count:,}" for reason, count in counts.items()]
        sentences.append(f"Exclusions, by reason, were: {'; '.join(reasons)}.")
    if settings["form"] == "pitch":
        given = settings["pitch_range"]
        limits = f"from {given[0]:g} to {given[1]:g} Hz" if given else "in each speaker's range"
        sentences.append(
            f"Pitch was tracked by autocorrelation (Boersma, 1993) {limits}, at "
            f"{settings['steps']} even steps per token, converted to semitones, and interpolated "
            "over unvoiced stretches."
        )
        basis = f"{settings['basis'][-1]} cosines"
    else:
        sentences.append(
            f"Each token became a spectrogram of {settings['steps']} time steps and "
            f"{settings['bands']} mel bands (16 kHz, pre-emphasis 0.97, 10 ms Hann window)."
        )
        basis = f"{settings['basis'][0]} by {settings['basis'][-1]} cosines"
    covariates = [name.replace("_", " ") for name in study.balance["covariate"].unique()]
    adjusted = f", adjusted for {join_words(covariates)} in a mixed model," if covariates else ""
    sentences.append(
        f"Forms were projected on {basis}{adjusted} and compared by a randomization test with up "
        f"to {settings['draws']:,} draws. The design was: "
        f"{designs_used(study)}. The false discovery rate over pairs was "
        f"held at {settings['alpha']:g} (Benjamini and Hochberg, 1995)."
    )
    responses = study.responses["response"].unique().tolist()
    sentences.append(f"The same test was applied to {join_words(responses)}.")
    if "mgcv" in versions:
        sentences.append(
            "Descriptive difference surfaces came from generalized additive models (Wood, 2017) "
            f"with a basis of {settings['gam_basis']} along each axis."
        )
    if "meaning" in study.arrays:
        layer = "the last layer" if settings["layer"] == -1 else f"layer {settings['layer']}"
        source = " (Radford et al., 2019)" * (settings["model"] == "openai-community/gpt2")
        sentences.append(
            f"Embeddings were {layer} of {settings['model']}{source} for a window of "
            f"{settings['window']} words that ends in the token."
        )
    sentences.append(
        f"Accuracies are balanced and cross-validated in up to ten folds, on at most "
        f"{settings['components']} principal components."
    )
    packages = ["scikit-learn", *(["torch", "transformers"] * ("meaning" in study.arrays))]
    return " ".join([*sentences, software_sentence(study, *packages, "R", "mgcv")])


def failed_pairs(study: Study) -> dict[str, str]:
    """Return why pairs were not analysed, by the names of those that share a reason."""
    parts = (note.partition(": not analysed. ") for note in study.notes)
    return {names: reason for names, found, reason in parts if found}


def designs_used(study: Study) -> str:
    """Return the designs of a study's comparisons, as one phrase."""
    return "; or ".join(study.pairs["design"].unique())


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
    if settings["within"]:
        parts.append(f"compared for each value of {settings['within']}")
    return ", ".join(parts) + "."
