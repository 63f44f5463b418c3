"""The section on a study's tokens: their lengths, an example, and what was left out."""

from functools import partial

from semaphone.corpus.exclusions import count_reasons
from semaphone.report.comparison.surfaces import example_cells, plot_example_token
from semaphone.report.drawing import Drawing, excerpt
from semaphone.report.page import Block, Figure, Section, Table
from semaphone.results.study import Study

_HEADINGS = {
    "durations": ["Measure (ms)", "Mean", "SD", "Lower quartile", "Median", "Upper quartile"],
    "components": ["Space", "Components", "Share of variance"],
}
_CAPTIONS = {"durations": "The tokens' lengths.", "components": "Principal components."}


def data_section(study: Study, audio: bool, *blocks: Block) -> Section:
    """Return the folded section, which starts with any blocks given."""
    parts = [*blocks, *([_example(study)] if audio and "example" in study.tables else [])]
    for name in filter(study.tables.__contains__, _HEADINGS):
        parts.append(Table(study.tables[name].set_axis(_HEADINGS[name], axis=1), _CAPTIONS[name]))
    counts = count_reasons(study.excluded)
    caption = "Tokens or files left out of the whole corpus; see excluded.csv."
    parts.append(Table(counts.rename_axis("Reason").reset_index(name="Count"), caption))
    gist = f"{len(study.tokens):,} tokens were used, and {counts.sum():,} left out."
    return Section("The data", parts, folded=True, gist=gist)


def _example(study: Study) -> Figure:
    described = ("form_about", "form_channels", "form_steps", "example_spectrogram")
    part = excerpt(study, *described, settings=["margin_ms"], example=study.example.assign(row=0))
    part.arrays["form"] = study.form[study.example["row"].to_numpy()]
    panels = [partial(plot_example_token, part, normalized=x) for x in (False, True)]
    caption = (
        "One token before (A) and after (B) time normalization. Brighter is louder. The table has "
        "the normalized token."
    )
    caption += " Dashed lines mark its edges." if study.settings.get("margin_ms") else ""
    data = example_cells(part).table[["frequency_hz", "step", "level_db"]]
    return Figure("example-speech", Drawing(panels, 2.8), caption, data, speech=True)
