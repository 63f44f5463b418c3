"""The part of the report that each pair has to itself."""

import re
from collections.abc import Iterator
from functools import partial
from string import ascii_uppercase
from typing import Any

import pandas as pd

from semaphone.report.comparison import surfaces
from semaphone.report.comparison.methods import kept_apart
from semaphone.report.drawing import Drawing, excerpt
from semaphone.report.page import Block, Figure, Recording, Recordings, Section, Table
from semaphone.report.sharing import file_name, speech_held
from semaphone.results.study import Study

_DRAWN = ("surfaces", "centroids", "phone_profiles")
_OF_EACH_PAIR = ("pairs", *_DRAWN, "responses", "balance", "accuracies", "typical_tokens")
_INPUTS = {
    "original": "Accuracy",
    "deflated": "Without duration",
    "duration only": "Duration alone",
    "adjusted": "Adjusted",
}
_COVARIATES = {
    "duration": "duration (s)",
    "speaking_rate": "speaking rate (syllables/s)",
    "pause_before": "pause before (share)",
    "pause_after": "pause after (share)",
    "previous_phone": "previous phone",
    "next_phone": "next phone",
}


def pair_by_pair(study: Study, audio: bool) -> Section:
    """Return a section for each pair. The clearest differences have first claim on the page."""
    tables = {
        name: dict(iter(study.tables[name].groupby("pair")))
        for name in _OF_EACH_PAIR
        if name in study.tables
    }
    places = study.pairs["p_value"].rank(method="first", na_option="bottom") / len(study.pairs)
    blocks: list[Block] = [] if speech_held(study, audio) else [_why_silent(study, audio)]
    for number, (pair, place) in enumerate(zip(study.pairs["pair"], places, strict=True), 1):
        own = {name: parts[pair] for name, parts in tables.items() if pair in parts}
        stem = f"pair-{number:03d}-{re.sub('[^A-Za-z0-9]+', '-', pair)[:40]}".strip("-")
        blocks.append(Section(pair, list(_blocks(study, own, stem, 1 + place, audio))))
    return Section("Pair by pair", blocks)


def _why_silent(study: Study, audio: bool) -> str:
    if not audio or "typical_tokens" in study.tables:
        return "Recordings and transcripts are left out of this report."
    return "These results were saved without recordings. Run the study again to hear its tokens."


def _blocks(
    study: Study, own: dict[str, pd.DataFrame], stem: str, priority: float, audio: bool
) -> Iterator[Block]:
    row = next(own["pairs"].itertuples())
    yield " ".join([row.sentence, *own["responses"]["sentence"], f"Design: {row.design}."])
    yield _figure(study, own, row, stem, priority)
    if speech_held(study, audio):
        yield _recordings(study, own["typical_tokens"], row, stem, priority)
    if "accuracies" in own:
        yield _accuracies(own["accuracies"], kept_apart(excerpt(study, pairs=own["pairs"])))
    if "balance" in own:
        yield _balance(own["balance"], row)


def _figure(
    study: Study, own: dict[str, pd.DataFrame], row: Any, stem: str, priority: float
) -> Figure:
    # Neither q nor the pair's number is drawn, so other pairs do not change the figure.
    shown = own["pairs"].filter(["pair", "word_a", "word_b", "n_a", "n_b", "within"])
    drawn = {name: rows for name, rows in own.items() if name in _DRAWN}
    if study.settings.get("margin_ms"):
        drawn["tokens"] = study.tokens.filter(["start", "end", study.settings.get("within")])
    settings = ["form", "steps", "margin_ms", "within"]
    part = excerpt(study, settings=settings, pairs=shown.assign(model=bool(row.model)), **drawn)
    plots, sentences = _panels(study, own, row)
    panels = [partial(plot, part, row.pair, *arguments) for plot, *arguments in plots]
    columns = 2 if len(panels) in (2, 4) else 3
    drawing = Drawing(panels, 2.7, columns, fitted=False)
    data = own["surfaces"].drop(columns=["pair", "band", "step"]).dropna(axis=1, how="all")
    if "phone_profiles" in own:
        data = data.join(_phone_shares(own["phone_profiles"], own["surfaces"]["step"], row.word_b))
    return Figure(stem, drawing, " ".join(sentences), data, priority)


def _phone_shares(profiles: pd.DataFrame, steps: pd.Series, second: str) -> pd.DataFrame:
    """Return a column for each group and phone drawn, on the first of the rows of each step."""
    drawn = profiles[profiles["phone"].isin(surfaces.common_phones(profiles))]
    names = "share_" + drawn["phone"] + (drawn["level"] == second).map({False: "_a", True: "_b"})
    wide = drawn.assign(name=names).pivot(index="step", columns="name", values="share")
    first = steps.drop_duplicates()
    return wide.reindex(first).fillna(0).set_axis(first.index)


def _panels(study: Study, own: dict[str, pd.DataFrame], row: Any) -> tuple[list[Any], list[str]]:
    """Return the plots with their arguments, and the sentences of the caption."""
    level, pitch = f"{1 - study.settings['alpha']:.0%}", study.settings["form"] == "pitch"
    sentences = [f"‘{row.word_a}’ and ‘{row.word_b}’ over normalized time."]
    plots: list[Any] = []

    def add(sentence: str, *added: tuple) -> None:
        letters = ascii_uppercase[len(plots) : len(plots) + len(added)]
        sentences.append(f"{', '.join(letters)}: {sentence}")
        plots.extend(added)

    if pitch:
        add("the mean contours.", (surfaces.plot_mean_form,))
        add(
            f"their adjusted difference in its simultaneous {level} band, above zero where "
            f"‘{row.word_b}’ is higher, and thick where they differ.",
            (surfaces.plot_difference,),
        )
    else:
        means = [(surfaces.plot_mean_form, key) for key in "ab"]
        add("the mean spectrograms; brighter is louder.", *means)
        add(
            f"their adjusted difference, red where ‘{row.word_b}’ has more energy and blue where "
            f"it has less; an outline is the simultaneous {level} region in which they differ.",
            (surfaces.plot_difference,),
        )
    if row.model:
        bounds = "in a band of ±1 SE" if pitch else "with broken contours at ±1 SE"
        add(
            f"the GAM's difference {bounds}. By default it ignores speakers and neighbouring "
            "phones; it describes the sample and is no test.",
            (surfaces.plot_gam_difference,),
        )
    if "centroids" in own:
        add(
            f"the difference that the two mean embeddings predict{' (dashed)' * pitch}; r is its "
            f"correlation with {'the GAM’s lines' if row.model else 'that of the means'}, "
            "beside that for random word vectors. Only an r above that speaks of meaning.",
            (surfaces.plot_centroid_contrast,),
        )
    if "phone_profiles" in own:
        add("where the aligner put each phone.", (surfaces.plot_phone_profiles,))
    if not pitch and (row.model or "centroids" in own):
        sentences.append("Each difference has its own colour scale.")
    if margin_ms := study.settings.get("margin_ms"):
        sentences.append(
            "Dashed vertical lines are the edges of a token of median length; beyond them lie the "
            f"margins of {margin_ms:g} ms."
        )
    return plots, sentences


def _recordings(
    study: Study, typical: pd.DataFrame, row: Any, stem: str, priority: float
) -> Recordings:
    lists: dict[str, Any] = {row.word_a: [], row.word_b: []}
    margins_s = 2 * (study.settings.get("margin_ms") or 0) / 1000
    tokens = study.tokens.iloc[typical["row"]].to_dict("records")
    for one, token in zip(typical.itertuples(), tokens, strict=True):
        phone = f"phone {token['phone']}, " if "phone" in token else ""
        speaker = re.sub("(?i)^(?!speaker)", "speaker ", str(token["speaker"]))
        length_ms = 1000 * (token["end"] - token["start"] - margins_s)
        recording = Recording(
            name=f"{stem}-{'ab'[one.level == row.word_b]}{one.rank}",
            context="" if pd.isna(token.get("context")) else token["context"],
            word=token["word"],
            about=f"{speaker}, {phone}{length_ms:.0f} ms, at "
            f"{token['start'] + margins_s / 2:.2f} s in {token['audio']}",
            clip=one.clip,
            token_clip=one.token_clip,
            priority=priority + (one.rank if one.rank > 1 else 0),
        )
        lists[one.level].append(recording)
    caption = "Typical tokens: those nearest to the mean form, from different speakers if possible."
    return Recordings(lists, caption)


def _accuracies(rows: pd.DataFrame, apart: str) -> Table:
    by_method: dict[str, dict[tuple[str, str], Any]] = {}
    for row in rows.itertuples():
        cells = by_method.setdefault(row.method, {("", "Method"): row.method})
        cells[row.input, _INPUTS[row.input]] = row.accuracy
        if not pd.isna(row.baseline_low):
            cells[row.input, "Baseline"] = f"{row.baseline_low:.2f}–{row.baseline_high:.2f}"
            cells[row.input, "p"] = row.p_value
    table = pd.DataFrame(list(by_method.values()))
    caption = (
        "Accuracies. A baseline holds 95% of permutations; ‘Adjusted’ removes the covariates and "
        f"keeps {apart} apart."
    )
    table.columns = [heading for _, heading in table]
    return Table(table, caption, hundredths=list(_INPUTS.values()))


def _balance(rows: pd.DataFrame, pair: Any) -> Table:
    def usual(mean: float, commonest: str) -> str:
        if not pd.isna(mean):
            return f"{mean:.3g}"
        return file_name(commonest) if isinstance(commonest, str) else commonest

    cells = [
        (
            _COVARIATES.get(row.covariate, row.covariate),
            usual(row.mean_a, row.commonest_a),
            usual(row.mean_b, row.commonest_b),
            row.standardized_difference,
            row.explained,
        )
        for row in rows.itertuples()
    ]
    numbers = ["Difference (SD)", "Share explained"]
    headings = ["Covariate", f"‘{pair.word_a}’", f"‘{pair.word_b}’", *numbers]
    caption = (
        "Balance: each covariate's mean or commonest value, and how much of group membership it "
        "explains alone."
    )
    return Table(pd.DataFrame(cells, columns=headings), caption, hundredths=numbers)
