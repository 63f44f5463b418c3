"""What a study shows of its measuring: the measure's own tables, single tokens, and label fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from semaphone.corpus.exclusions import UNREADABLE
from semaphone.execution.stages import forget_stage, run_once, run_stage
from semaphone.form.form import SURFACE
from semaphone.form.token_pictures import token_pictures
from semaphone.stats.permutation import false_discovery_rate
from semaphone.studies.comparison.chosen import Chosen
from semaphone.studies.comparison.label_fit import compare_scores
from semaphone.studies.comparison.method import Method
from semaphone.studies.comparison.pairs import Pair, Tables, gather
from semaphone.studies.comparison.record import Record
from semaphone.studies.comparison.sample import Sample

_MOST_PICTURES = 12
_PICTURES = "Pictures of tokens"


def summary_tables(
    chosen: Chosen, sample: Sample, groupings: Sequence[Pair], method: Method
) -> Tables:
    """Return tables for each grouping of the tokens, which is named in the column ``pair``."""
    record = chosen.record
    tables: Tables = {}
    if len(record.label_scores):
        tables |= _label_fit(sample, groupings, record, method)
    if record.unmeasured is None or not groupings:  # The values came from a table.
        return tables
    whole, by_grouping = _with_unmeasured(sample, record.unmeasured), {}
    for grouping in groupings:
        part = whole.take(grouping.rows(whole.tokens))
        levels, alpha = part.tokens[grouping.by], method.verdicts.alpha
        own = method.measure.summarize(part.form, part.tokens, levels, alpha)
        by_grouping[grouping.name] = {x: table.assign(term=grouping.by) for x, table in own.items()}
    tables |= gather(by_grouping)
    if not method.run.audio:
        forget_stage(_PICTURES)
    elif sample.form.kind != SURFACE:  # A surface is its own picture.
        tables |= _pictures(chosen, sample, groupings, method)
    return tables


def _with_unmeasured(sample: Sample, unmeasured: pd.DataFrame) -> Sample:
    if unmeasured.empty:
        return sample
    form, tokens = sample.form, pd.concat([sample.tokens, unmeasured], ignore_index=True)
    values = np.pad(form.values, ((0, len(unmeasured)), (0, 0), (0, 0)), constant_values=np.nan)
    details = form.details.reindex(tokens.index)
    return Sample(tokens, replace(form, values=values, details=details, ids=pd.DataFrame()))


def _label_fit(sample: Sample, groupings: Sequence[Pair], record: Record, method: Method) -> Tables:
    by_letters = (record.tables["alignment_verdicts"]["unit"] == "letters").any()
    scores = sample.tokens["token_id"].map(record.label_scores)
    compared, tasks = [], []
    for grouping in groupings:
        rows = grouping.rows(sample.tokens)
        columns = {"level": sample.tokens[grouping.by], "score": scores}
        own = sample.tokens[["speaker", "word"]].assign(**columns).iloc[rows].dropna()
        words = own.groupby("level", observed=True)["word"].nunique()
        # Two words' letters fit differently by their spelling alone.
        by_spelling = by_letters and words.min() == 1 < own["word"].nunique()
        if len(words) > 1 and not by_spelling:
            compared.append(grouping)
            tasks.append(own.reset_index(drop=True))
    compare = partial(compare_scores, seed=method.verdicts.seed)
    found = run_stage(compare, tasks, label="Comparing the groups' alignment")
    q_values = false_discovery_rate([table["p_value"].max() for table in found])
    named = zip(compared, found, q_values, strict=True)
    return gather({x.name: {"label_fit": own.assign(term=x.by, q_value=q)} for x, own, q in named})


def _pictures(chosen: Chosen, sample: Sample, groupings: Sequence[Pair], method: Method) -> Tables:
    """Picture the most typical token of each group, and the least, where errors would show."""
    picks: list[tuple[str, str, str, int]] = []
    for grouping in groupings:
        rows = grouping.rows(sample.tokens)
        levels = sample.tokens[grouping.by].iloc[rows]
        for level, own in levels.groupby(levels, observed=True).indices.items():
            if len(picks) < _MOST_PICTURES:
                order = rows[own][np.argsort(_oddness(sample.form.values[rows[own]]))]
                ends = {"most typical": order[0], "least typical": order[-1]}
                picks += [(grouping.by, str(level), which, row) for which, row in ends.items()]
    about = pd.DataFrame(picks, columns=["term", "level", "which", "row"])
    some = sample.tokens.iloc[about["row"]].reset_index(drop=True)
    reference, excluded = chosen.reference, pd.concat(chosen.record.excluded)
    if reference is not None:
        damaged = excluded.loc[excluded["reason"] == UNREADABLE, "audio"]
        reference = reference[~reference["audio"].isin(damaged)]
    tables = run_once(
        token_pictures,
        some,
        method.measure,
        reference=reference,
        device=method.run.device,
        label=_PICTURES,
        files=some["audio"].unique(),
        depends_on=sample.form.values[about["row"]],
    )
    return tables | {"token_pictures": tables["token_pictures"].join(about)}


def _oddness(values: np.ndarray) -> np.ndarray:
    """Return each token's mean distance from the cells' medians, in their median distances."""
    cells = pd.DataFrame(values.reshape(len(values), -1))
    apart = (cells - cells.median()).abs()
    scaled = apart / apart.median().replace(0, np.nan)
    # A token with few values is neither typical nor plainly odd.
    return scaled.where(cells.notna(), 1.5).mean(axis=1).fillna(0).to_numpy()
