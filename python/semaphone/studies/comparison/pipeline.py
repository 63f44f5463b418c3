"""From chosen tokens and pairs to a saved study."""

import numpy as np
import pandas as pd

from semaphone.execution.stages import run_once
from semaphone.form.form import SURFACE
from semaphone.form.spectrogram import plain_spectrogram
from semaphone.inference.descriptives import duration_summary
from semaphone.results.folder import ResultsFolder
from semaphone.results.study import Study
from semaphone.studies.comparison.across_pairs import classify_words, map_meanings
from semaphone.studies.comparison.chosen import Chosen, publish
from semaphone.studies.comparison.examples import typical_tokens
from semaphone.studies.comparison.experiments import judge_experiments, run_experiments
from semaphone.studies.comparison.explaining import explain_pairs, meaning_in_pairs
from semaphone.studies.comparison.gams import fit_gams, start_r_early
from semaphone.studies.comparison.landmarks import edges_of, landmark_tables
from semaphone.studies.comparison.method import Method
from semaphone.studies.comparison.pairs import Pair, Tables, gather
from semaphone.studies.comparison.sample import embed, measure_sample
from semaphone.studies.comparison.spaces import Spaces, find_spaces, without_gaps
from semaphone.studies.comparison.summaries import summary_tables
from semaphone.studies.comparison.verdicts import judge_pairs, verdict_tables

_ACCURACIES = ["lda_accuracy", "comprehension_accuracy", "production_accuracy"]
# These come first in ``pairs``, and are there even where the stage that gives them is not.
_PAIR_COLUMNS = [
    *("word_a", "word_b", "n_a", "n_b", "p_value", "q_value", "p_unadjusted", "delta_aic"),
    *(*_ACCURACIES, "verdict", "effect_size", "effect_low", "effect_high", "unit", "region_share"),
    *(f"{name}_adjusted" for name in _ACCURACIES),
]


def compare_pairs(
    folder: ResultsFolder, chosen: Chosen, pairs: list[Pair], method: Method
) -> Study:
    """Measure the tokens, analyse each pair and all together, and stage the results."""
    record, seed = chosen.record, method.verdicts.seed
    sample = measure_sample(chosen.tokens, chosen.reference, chosen.phones, method, record)
    tokens = sample.tokens
    start_r_early(pairs, sample)
    meaning = embed(tokens, method.language, method.run.device)
    spaces = find_spaces(sample.form, meaning, method.experiments.components, record)

    tests = judge_pairs(pairs, sample, method.verdicts, record)
    pairs = [pair for pair in pairs if pair.name in tests]
    verdicts = {pair.name: verdict_tables(pair, tests[pair.name]) for pair in pairs}
    gams, versions = fit_gams(pairs, sample, tests, method, folder.staging, record)
    experiments = run_experiments(pairs, sample, spaces, tests, gams, seed, record)

    tables = _whole(gather(verdicts, gams, experiments))
    options, homophones = method.verdicts, chosen.kind == "homophones"
    tables |= explain_pairs(pairs, sample, tables["pairs"], options, record, homophones=homophones)
    p_values: dict[str, float] = {}
    if meaning is not None and spaces.meaning:
        tested, p_values = meaning_in_pairs(pairs, sample, meaning, options, record)
        tables |= tested
    tables |= judge_experiments(tables, p_values, options.alpha)
    tables |= _across_pairs(chosen.kind, pairs, tokens, spaces, seed)
    tables |= landmark_tables(pairs, sample, chosen.phones, chosen.margin_ms, method.measure)
    tables |= summary_tables(chosen, sample, pairs, method)
    if not method.run.audio:
        transcribed = tables["balance"]["covariate"] == "context"
        tables["balance"].loc[transcribed, ["commonest_a", "commonest_b"]] = None
    tables["typical_tokens"] = typical_tokens(
        tokens,
        without_gaps(sample.form)[0],
        pairs,
        margin_ms=chosen.margin_ms,
        audio=method.run.audio,
    )
    tables["components"] = spaces.table()
    arrays = {} if meaning is None else {"meaning": meaning}
    durations = duration_summary(tokens, max(2, sample.form.shape[2]))
    tables["durations"] = durations.head(1)
    if sample.form.kind == SURFACE:
        tables["durations"] = durations
        tables["example"], arrays["example_spectrogram"] = _example(chosen, tokens, method)

    study = Study(chosen.kind, tables, arrays, chosen.settings | method.settings(), [], versions)
    return publish(folder, study, sample, record, method.run)


def _whole(tables: Tables) -> Tables:
    """Give the main tables their columns, whichever stages ran."""
    pairs, surfaces = tables["pairs"], tables["surfaces"]
    order = [*pairs.columns.intersection(["within"]), *_PAIR_COLUMNS]
    order += [*pairs.columns.difference([*order, "pair", "model"], sort=False), "pair", "model"]
    pairs = pairs.reindex(columns=order)
    pairs["model"] = pairs["model"].astype("str").fillna("")
    absent = {x: np.nan for x in ("gam_difference", "gam_standard_error") if x not in surfaces}
    return tables | {"pairs": pairs, "surfaces": surfaces.assign(**absent)}


def _across_pairs(
    kind: str, pairs: list[Pair], tokens: pd.DataFrame, spaces: Spaces, seed: int
) -> Tables:
    tables: Tables = {}
    if kind == "homophones":
        words = [tuple(pair.members["word"]) for pair in pairs]
        own = tokens["word"].isin({word for pair in words for word in pair}).to_numpy()
        tables |= classify_words(tokens[own], words, spaces.form.scores[own], seed)
    if spaces.meaning and spaces.meaning.scores.shape[1] > 1:
        labels, scores = tokens[pairs[0].by].astype(str), spaces.meaning.scores
        tables["embedding_map"] = run_once(
            map_meanings, labels, scores, seed, label="Map of meanings"
        )
    return tables


def _example(
    chosen: Chosen, tokens: pd.DataFrame, method: Method
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a long token, which shows what time normalization does, and its plain spectrogram."""
    lengths = tokens["end"] - tokens["start"]
    token = tokens.iloc[[int((lengths - lengths.quantile(0.9)).abs().argmin())]]
    table = token[["word", "start", "end"]].reset_index(names="row")
    if chosen.margin_ms:
        table = table.assign(**edges_of(token, chosen.margin_ms, method.measure))
    return table, plain_spectrogram(token)
