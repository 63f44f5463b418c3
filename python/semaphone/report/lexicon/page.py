"""The report of a lexicon study."""

from functools import partial

import pandas as pd

from semaphone.report.drawing import Drawing
from semaphone.report.lexicon.durations import duration_findings, duration_methods, duration_section
from semaphone.report.lexicon.figures import histograms, plot_measure
from semaphone.report.page import Figure, Page, Section, Table
from semaphone.report.references import by_reason, methods_section, software_sentence
from semaphone.results.study import Study

_MEANINGS = {
    "l1norm": "Sum of the absolute values of the predicted meaning",
    "l2norm": "Length of the predicted meaning",
    "density": "Its mean correlation with its eight nearest meanings",
    "alc": "Mean correlation with the lexicon's meanings",
    "ednn": "Distance from the predicted meaning to the nearest meaning",
    "nnc": "Highest correlation with the lexicon's meanings",
    "support": "Support that the meaning gives to the word's last cue",
    "path_counts": "Number of candidate forms",
    "path_sum": "Summed support of the winning form",
    "path_entropies": "Entropy over the candidates' summed supports",
    "aldc": "Mean edit distance from the word to its candidates",
}
_ACCURACY = {
    "words": "Words",
    "task": "Task",
    "n_words": "Number",
    "strict": "Strict",
    "same_form": "Same form",
    "top_k": "Among the best five",
    "token_weighted": "By tokens",
    "unseen_cues": "Unseen cues (count)",
}
_MOST_GROUPS_DRAWN = 12
_MOST_ERRORS = 100


def lexicon_page(study: Study) -> Page:
    """Lay out the report of a lexicon study.

    >>> study = sp.lexicon_study(pd.DataFrame({"word": ["cat", "cats", "cap"]}), "out")
    >>> sp.lexicon_page(study).title
    'Discriminative lexicon'
    """
    sections = [_measures(study.measures)]
    findings, methods = _findings(study), [_methods(study)]
    if "groups" in study.tables:
        sections.append(_groups(study))
        methods.append(_group_methods(study))
    if study.measures["pseudoword"].any():
        sections.append(_pseudowords(study))
    if "model_fit" in study.tables:
        findings += duration_findings(study)
        sections.append(duration_section(study))
        methods.append(duration_methods(study))
    if errors := _errors(study.measures):
        sections.append(errors)
    shown = [column for column in _ACCURACY if column in study.accuracy]
    summary = Table(
        study.accuracy[shown].rename(columns=_ACCURACY),
        "Shares of words that are right. Homophones share one predicted meaning, so at most one "
        "is strictly understood; under Same form, any of them counts.",
    )
    packages = ["torch", "transformers"] * (study.settings["meanings"] == "model")
    methods.append(software_sentence(study, *packages, "R", "lme4", "lmerTest"))
    return Page("Discriminative lexicon", findings, summary, [*sections, methods_section(methods)])


def _findings(study: Study) -> list[str]:
    findings, measures = [], study.measures
    for words, scores in study.accuracy.groupby("words", sort=False):
        heard, said = (
            scores[scores["task"] == task].iloc[0] for task in ("comprehension", "production")
        )
        seen = "" if words == "held-out words" else " that it was trained on"
        findings.append(
            f"Of {heard['n_words']:,} {words}{seen}, the model understands {heard['strict']:.1%} "
            f"({heard['same_form']:.1%} if homophones count) and produces {said['strict']:.1%}."
        )
    if study.settings["meanings"] == "simulated":
        findings.append(
            "The meanings are simulated: they carry the words' shared lexomes and nothing of what "
            "the words mean. Use real vectors before interpreting the semantic measures."
        )
    if study.settings["threshold_lowered"]:
        findings.append(
            f"The usual threshold left words without a candidate form, so a cue needs a support of "
            f"only {study.settings['threshold']:g}. Compare path measures only at one threshold."
        )
    if (pathless := (measures["path_counts"] == 0).mean()) > 0.1:
        findings.append(
            f"For {pathless:.0%} of words no chain of cues passes the threshold of "
            f"{study.settings['threshold']:g}, so they lack path measures. Meanings with more "
            "dimensions, or a lower threshold, give more."
        )
    if capped := int(measures["capped"].sum()):
        findings.append(f"The search for forms met its cap for {capped:,} of the words.")
    if "groups" in study.tables:
        tests = study.groups.drop_duplicates("measure")
        differing = ", ".join(tests.loc[tests["q_value"] < 0.05, "measure"])
        findings.append(
            f"By {study.settings['by']}, {'there is no evidence that ' * (not differing)}the "
            f"{tests['words'].iloc[0]} differ in {differing or 'any measure'} "
            "(false discovery rate 5%)."
        )
    return findings


def _measures(measures: pd.DataFrame) -> Section:
    values = measures[list(_MEANINGS)].astype(float)
    table = pd.DataFrame(
        {
            "Measure": list(_MEANINGS),
            "Meaning": list(_MEANINGS.values()),
            "Words": values.count().array,
            "Lowest": values.min().array,
            "Median": values.median().array,
            "Highest": values.max().array,
        }
    )
    caption = (
        "The eleven measures of Schmitz et al. (2021). A bar's height is the number of words with "
        "such a value; the table below says what each measure is. S is the matrix of meanings."
    )
    figure = Figure("measures", _all_measures(values, None), caption, histograms(values))
    return Section(
        "Measures", [figure, Table(table, "measures.csv has these and more for each word.")]
    )


def _groups(study: Study) -> Section:
    by, groups, measures = study.settings["by"], study.groups, study.measures
    words = groups["words"].iloc[0]
    if words != "words":
        measures = measures[measures["pseudoword"] == (words == "pseudowords")]
    sizes = groups.groupby("group")["n"].max().nlargest(_MOST_GROUPS_DRAWN).sort_index()
    measures = measures[measures[by].astype("str").isin(sizes.index)]
    medians = groups.pivot(index="measure", columns="group", values="median")[sizes.index]
    tests = groups.drop_duplicates("measure").set_index("measure")[["test", "p_value", "q_value"]]
    table = (
        medians.add_prefix("Median, ")
        .loc[tests.index]
        .join(tests.set_axis(["Test", "p", "q"], axis=1))
    )
    some = f" ({len(sizes)} largest groups)" if len(sizes) < groups["group"].nunique() else ""
    caption = (
        f"The {words} by {by}{some}. A box spans the middle half of a group, with a line at the "
        "median. Points are words, at most 150 of each group."
    )
    return Section(
        f"Measures by {by}",
        [
            Figure("groups", _all_measures(measures, by), caption, _boxes(measures, by)),
            Table(
                table.rename_axis("Measure").reset_index(),
                "A dash under p means that the measure does not vary between the groups' words.",
            ),
        ],
    )


def _pseudowords(study: Study) -> Section:
    columns = {"word": "Pseudoword", "form": "Form", "affix": "Affix", "nnc_word": "Nearest word"}
    columns |= {"nnc": "nnc", "alc": "alc", "produced": "Produced as"}
    columns |= {"real_homophone": "Real homophone", "unseen_cues": "Unseen cues"}
    rows = study.measures[study.measures["pseudoword"]].filter(list(columns))
    text = (
        f"A pseudoword's meaning comes from the cues that it shares with real words. "
        f"{(rows['unseen_cues'] > 0).sum():,} of the {len(rows):,} have cues that no real word has."
    )
    table = Table(rows.rename(columns=columns), "Each pseudoword and its nearest word", folded=True)
    return Section("Pseudowords", [text, table])


def _errors(measures: pd.DataFrame) -> Section | None:
    columns = {"word": "Word", "form": "Form", "understood_as": "Understood as", "rank": "Rank"}
    columns |= {"produced": "Produced as", "path_counts": "Candidates"}
    wrong = measures[~(measures["understood"] & measures["produced_correctly"])]
    if wrong.empty:
        return None
    shown = wrong.head(_MOST_ERRORS)[list(columns)].rename(columns=columns)
    some = f"first {len(shown)} of " if len(shown) < len(wrong) else ""
    caption = f"The {some}{len(wrong):,} words that are misunderstood or misspoken"
    return Section("Errors", [Table(shown, caption, folded=True)])


def _all_measures(measures: pd.DataFrame, by: str | None) -> Drawing:
    panels = [partial(plot_measure, measures.filter([name, by]), name, by) for name in _MEANINGS]
    return Drawing(panels, 2.2, columns=4)


def _boxes(measures: pd.DataFrame, by: str) -> pd.DataFrame:
    values = measures[list(_MEANINGS)].astype(float)
    summaries = values.groupby(measures[by].rename("group"), observed=True).describe()
    return summaries.stack(0).rename_axis(["group", "measure"]).reset_index()


def _methods(study: Study) -> str:
    s, invented = study.settings, int(study.measures["pseudoword"].sum())
    source = {
        "simulated": "simulated at random",
        "sentences": f"learned by the Rescorla-Wagner rule from {s['meanings_from']}",
        "vectors": f"taken from {s['meanings_from']}",
        "model": f"taken from the language model {s['meanings_from']} and standardized",
    }[s["meanings"]]
    if s["learning"] == "incremental":
        mappings = (
            f"learned by the Widrow-Hoff rule (rate {s['learning_rate']:g}, epochs {s['epochs']})"
        )
    else:
        mappings = (
            f"fitted with a ridge of {s['ridge']:g}"
            if s["ridge"]
            else "the minimum-norm least-squares solutions"
        )
    sentences = [
        "We fitted a discriminative lexicon (Baayen et al., 2019), following Schmitz et al. "
        "(2021). The forms of "
        f"{len(study.measures):,} words (column {s['form']}) were coded as {s['n_cues']:,} binary "
        f"{s['n']}-gram cues.",
        f"Meanings of {s['dimensions']:,} dimensions were "
        f"{'sums of lexome vectors' if s['summed'] else 'word vectors'} {source}.",
        f"The mappings were {mappings}{', informed by frequency' if s['use_frequency'] else ''}.",
    ]
    if s["lexomes"]:
        sentences.insert(2, f"A word's lexomes were its {', '.join(s['lexomes'])}.")
    if invented:
        added = ", ".join([*(s["add"] or ()), "their own inflectional lexomes"])
        sentences.append(
            f"The meanings of {invented:,} of the words, the pseudowords, were estimated through "
            f"the real words' comprehension mapping; after adding {added}, both mappings were "
            "refitted to all words."
        )
    search = "a graph search" if s["algorithm"] == "graph" else "positional learning (learn_paths)"
    sentences.append(
        f"Forms were produced by {search} with threshold {s['threshold']:g} and at most "
        f"{s['max_paths']:,} paths a word, followed by synthesis by analysis."
    )
    sentences.append(
        "ALC and NNC compare a word's meaning with those of the other real words."
        if s["reference"] == "real"
        else "ALC and NNC compare a word's predicted meaning with those of all words."
    )
    for table, rows in study.excluded.groupby("table", sort=False):
        sentences.append(f"Rows left out of the {table} were: {by_reason(rows)}.")
    if (study.accuracy["words"] == "held-out words").any():
        sentences.append(f"Held-out words came from a {s['split']} split, with a separate fit.")
    return " ".join(sentences)


def _group_methods(study: Study) -> str:
    return (
        f"Measures were compared between levels of {study.settings['by']} by the "
        f"{study.groups['test'].iloc[0]} test, each word counting once, with a control of the "
        "false discovery rate over the measures (Benjamini and Hochberg, 1995)."
    )
