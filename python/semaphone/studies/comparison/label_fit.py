"""A study's check of its own tokens' alignment."""

import warnings

import numpy as np
import pandas as pd

from semaphone.corpus import Corpus
from semaphone.errors import InputError, SemaphoneWarning
from semaphone.form.form import TRACKS, Form
from semaphone.inference.form_tests import form_test
from semaphone.review.check import check_alignment
from semaphone.studies.comparison.record import Record

# A smaller slip is within what aligners do to single words.
_PLAIN_SLIP_MS = 80
_DRAWS, _MOST_NAMED = 999, 3


def well_aligned(corpus: Corpus, tokens: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Return the tokens that lie in no plainly misaligned stretch of a recording.

    The record gets the tables ``misaligned`` and ``alignment_verdicts``, and ``label_scores``.
    """
    check = check_alignment(corpus, near=tokens)
    plain = check.misaligned[~(check.misaligned["slip_ms"].abs() < _PLAIN_SLIP_MS)]
    found = check.tokens.set_index("token_id").reindex(tokens["token_id"])
    kept = ~found["stretch"].isin(plain["stretch"]).to_numpy()
    if len(plain):
        named = [f"{row.audio} ({row.verdict})" for row in plain.head(_MOST_NAMED).itertuples()]
        which = f"{'Among them' if len(plain) > _MOST_NAMED else 'They are'}: {', '.join(named)}."
        said = (
            f"{np.sum(~kept):,} of the {len(tokens):,} tokens are in recordings whose labels "
            "plainly do not fit their sound"
        )
        if kept.mean() < 0.5:
            raise InputError(
                f"{said}. {which} Look at them with 'semaphone review'. To use them as they are, "
                "turn off the option check_alignment (--no-check-alignment)."
            )
        record.warn(f"{said}, and were left out. 'semaphone review' shows them.", which)
    record.tables["misaligned"] = plain.drop(columns="stretch").reset_index(drop=True)
    verdicts = found["verdict"][kept].value_counts().reset_index(name="tokens")
    record.tables["alignment_verdicts"] = verdicts.assign(unit=check.unit)
    # Some labels are easier to recognize than others, which says nothing of a group's alignment.
    segments = check.segments
    relative = segments["score"] - segments.groupby("label")["score"].transform("mean")
    record.label_scores = relative.groupby(segments["token_id"]).mean().dropna()
    return record.keep(tokens, kept, "misaligned recording")


def compare_scores(scored: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return each ``level``'s mean ``score``, with the ``p_value`` of their difference."""
    means = scored.groupby("level", observed=True)["score"].agg(tokens="size", score="mean")
    values = scored["score"].to_numpy()[:, None, None]
    form = Form(values, TRACKS, pd.DataFrame({"label": ["score"]}))
    try:
        with warnings.catch_warnings(action="ignore", category=SemaphoneWarning):
            test = form_test(form, scored, "level", covariates=[], n_draws=_DRAWS, seed=seed)
        p_value = test.terms["p_value"].iloc[0]
    except InputError:  # Too few tokens have a score.
        p_value = np.nan
    return means.rename(index=str).reset_index().assign(p_value=p_value)
