"""Redo the tables and figures of Tseng et al. on a corpus.

./run python analyses/homophones.py CORPUS OUTPUT
"""

import sys

import semaphone as sp

# In the paper's order. report.html draws each of them.
TABLES = {
    "durations": "Section 5.1: durations and step sizes",
    "components": "Sections 5.2 and 5.5: principal components",
    "classification": "Experiments 1 and 2: pairs and words",
    "pause_correlations": "Experiment 2: pauses and accuracy",
    "alignment": "Experiment 4.2: R_L2",
    "centroids": "Experiment 4.3: centroids",
}
MEANS_OVER_PAIRS = {
    "accuracies": ("Figures 2, 5 and 9", ["method", "input"], ["accuracy", "baseline"]),
    "duration_regressions": ("Figure 8", ["predictors"], ["r2"]),
    "decomposition": ("Appendices B and C", ["part", "component"], ["share", "duration_r2"]),
}


def main(corpus: str, output: str) -> None:
    """Run the study, and print its tables."""
    with sp.show_progress():
        study = sp.homophone_study(corpus, output)
    print("Experiment 3, and the verdicts")
    print(study.pairs[["pair", "delta_aic", "p_value", "q_value", "verdict"]].round(4), end="\n\n")
    for name, title in TABLES.items():
        print(title, study.tables[name].round(3).to_string(index=False), sep="\n", end="\n\n")
    for name, (title, groups, values) in MEANS_OVER_PAIRS.items():
        means = study.tables[name].groupby(groups, sort=False)[values].mean()
        print(f"{title}: means over pairs", means.round(3), sep="\n", end="\n\n")
    print(f"Figures: {study.folder / 'report.html'}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
