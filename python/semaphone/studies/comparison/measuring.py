"""Measuring a corpus's tokens for use elsewhere, with no test."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from semaphone.corpus.table_files import check_outputs, write_table
from semaphone.errors import require_choice
from semaphone.execution.executor import limit_cores
from semaphone.form.to_table import check_points, track_table
from semaphone.form.token_pictures import token_pictures
from semaphone.options import take_options
from semaphone.report.drawing import Drawing, draw
from semaphone.report.measure_plots import draw_token, token_titles
from semaphone.report.style import save_figure
from semaphone.studies.comparison.chosen import choose_tokens
from semaphone.studies.comparison.method import Method, given
from semaphone.studies.comparison.sample import Sample, measure_sample
from semaphone.studies.comparison.selection import TokenOptions

_PICTURES = 12


def write_tracks(
    source: Path,
    output: Path,
    *,
    at: Sequence[float] | None = None,
    pictures: Path | None = None,
    **options: Any,
) -> tuple[Sample, pd.DataFrame]:
    """Write the chosen tokens' `track_table`, and return them with what was left out.

    ``pictures`` is a figure's file, for tokens that are spread evenly through the table.
    """
    options = given(options)
    selection, method = take_options(TokenOptions, options), Method.of(options)
    tables = [method.reading.get("exclude"), *method.reading.get("metadata", [])]
    check_outputs([output], [source, *map(Path, filter(None, tables))])
    if at is not None:
        check_points(at)
    if pictures:
        require_choice(
            pictures.suffix.lower(), [".png", ".pdf", ".svg"], f"The ending of {pictures}"
        )
    with limit_cores(method.run.jobs):
        chosen = choose_tokens(source, "measure", selection, method, needed=[])
        sample = measure_sample(
            chosen.tokens, chosen.reference, chosen.phones, method, chosen.record
        )
        table = track_table(sample.form, sample.tokens, at=at)
        write_table(iter([table]), output, table)
        if pictures:
            rows = np.unique(np.linspace(0, len(sample.tokens) - 1, _PICTURES).astype(int))
            some = sample.tokens.iloc[rows]
            drawn, tracks = token_pictures(
                some, method.measure, reference=chosen.reference, device=method.run.device
            ).values()
            titled = drawn.assign(title=token_titles(some)).groupby("picture")
            panels = [partial(draw_token, x, tracks[tracks["picture"] == n]) for n, x in titled]
            save_figure(draw(Drawing(panels, 2.6, columns=3, width=11)), pictures)
    return sample, chosen.record.close()["excluded"]
