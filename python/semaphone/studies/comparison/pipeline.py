"""From chosen tokens and pairs to a saved study."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from semaphone.execution.stages import run_once
from semaphone.form.spectrogram import plain_spectrogram
from semaphone.inference.descriptives import duration_summary, phone_profiles
from semaphone.meaning.language_model import unload_model
from semaphone.r.workers import stop_idle_r
from semaphone.report.writing import write_report
from semaphone.results.folder import ResultsFolder
from semaphone.results.study import Study
from semaphone.stats.components import principal_components
from semaphone.studies.comparison.across_pairs import classify_words, component_table, map_meanings
from semaphone.studies.comparison.examples import typical_tokens
from semaphone.studies.comparison.method import Method
from semaphone.studies.comparison.pair_experiments import Spaces
from semaphone.studies.comparison.pair_stages import analyse_pairs, start_r_early
from semaphone.studies.comparison.pair_tables import gather
from semaphone.studies.comparison.pair_tests import Pair
from semaphone.studies.comparison.sample import Record, Sample, measure

_MANY_TOKENS = 50_000
_AS_CSV = ("pairs", "responses", "accuracies", "balance", "excluded")


@dataclass(frozen=True)
class Comparison:
    """What a study chose from its corpus.

    Attributes:
        kind: The study's kind.
        pairs: The pairs of groups.
        tokens: Their tokens.
        phones: Those tokens' phones, where the tokens are whole words.
        voices: Tokens that give each speaker's pitch range, where that is needed.
        record: What was left out.
        settings: The options that made the choice.
    """

    kind: str
    pairs: list[Pair]
    tokens: pd.DataFrame
    phones: pd.DataFrame | None
    voices: pd.DataFrame | None
    record: Record
    settings: dict[str, Any]


def compare_pairs(
    folder: ResultsFolder,
    chosen: Comparison,
    method: Method,
    *,
    report: bool,
    audio: bool,
    embed_audio: bool,
    device: str | None,
) -> Study:
    """Measure the tokens, analyse each pair and all together, and stage the results."""
    record = chosen.record
    # A large study needs the memory more than the seconds that keeping R and the model saves.
    large = len(chosen.tokens) > _MANY_TOKENS
    if not large:
        start_r_early(len(chosen.pairs))
    skip_bad = chosen.settings.get("skip_bad", False)
    sample = measure(
        chosen.tokens, method, record, voices=chosen.voices, skip_bad=skip_bad, device=device
    )
    if large:
        unload_model()
    spaces = _spaces(sample, method, record)
    results, notes = analyse_pairs(chosen.pairs, sample, spaces, method, folder.staging)
    if large:
        stop_idle_r()
    pairs, tokens = [result.pair for result in results], sample.tokens

    tables = run_once(gather, results, method.alpha, label="Verdicts")
    tables |= _across_pairs(chosen, tokens, spaces, method)
    if not audio:
        transcribed = tables["balance"]["covariate"] == "context"
        tables["balance"].loc[transcribed, ["commonest_a", "commonest_b"]] = None
    if chosen.phones is not None and len(chosen.phones):
        tables["phone_profiles"] = run_once(
            _phone_profiles, pairs, tokens, chosen.phones, method.steps, label="Phone profiles"
        )
    margin_ms = chosen.settings.get("margin_ms", 0)
    tables |= {
        "typical_tokens": typical_tokens(
            tokens, sample.form[:, : sample.bands], pairs, margin_ms=margin_ms, audio=audio
        ),
        "components": component_table(spaces),
        "durations": duration_summary(tokens, method.steps).head(
            1 if method.form == "pitch" else 2
        ),
        "tokens": tokens,
        "excluded": pd.concat(record.excluded, ignore_index=True),
    }
    arrays = {"form": sample.form}
    if sample.meaning is not None:
        arrays["meaning"] = sample.meaning
    if method.form == "spectrogram":
        tables["example"], arrays["example_spectrogram"] = _example(tokens)

    settings = chosen.settings | asdict(method) | {"audio": audio, "embed_audio": embed_audio}
    versions = next((result.gam.versions for result in results if result.gam), {})
    study = Study(chosen.kind, tables, arrays, settings, record.notes + notes, versions)
    study = folder.save(study, csv=_AS_CSV)
    if report:
        write_report(study, folder.staging, audio=audio, embed_audio=embed_audio)
    return study


def _spaces(sample: Sample, method: Method, record: Record) -> Spaces:
    recorded, count = sample.form[:, : sample.bands], method.components
    form = run_once(principal_components, recorded, count, label="Components of forms")
    if sample.meaning is None:
        return Spaces(form, None)
    if not np.ptp(sample.meaning, axis=0).any():
        record.notes.append("All tokens have the same embedding, so meaning was not analysed.")
        return Spaces(form, None)
    meaning = run_once(principal_components, sample.meaning, count, label="Components of meanings")
    return Spaces(form, meaning)


def _across_pairs(
    chosen: Comparison, tokens: pd.DataFrame, spaces: Spaces, method: Method
) -> dict[str, pd.DataFrame]:
    tables: dict[str, pd.DataFrame] = {}
    if chosen.kind == "homophones":
        words = [tuple(pair.members["word"]) for pair in chosen.pairs]
        tables |= classify_words(tokens, words, spaces.form.scores, method.seed)
    if spaces.meaning and spaces.meaning.scores.shape[1] > 1:
        labels, scores = tokens[chosen.pairs[0].by].astype(str), spaces.meaning.scores
        tables["embedding_map"] = run_once(
            map_meanings, labels, scores, method.seed, label="Map of meanings"
        )
    return tables


def _phone_profiles(
    pairs: list[Pair], tokens: pd.DataFrame, phones: pd.DataFrame, steps: int
) -> pd.DataFrame:
    profiles = [
        phone_profiles(tokens.iloc[pair.rows(tokens)], phones, pair.by, steps=steps).assign(
            pair=pair.name
        )
        for pair in pairs
    ]
    return pd.concat(profiles, ignore_index=True)


def _example(tokens: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a long token, which shows what time normalization does, and its plain spectrogram."""
    lengths = tokens["end"] - tokens["start"]
    token = tokens.iloc[[int((lengths - lengths.quantile(0.9)).abs().argmin())]]
    return token[["word", "start", "end"]].reset_index(names="row"), plain_spectrogram(token)
