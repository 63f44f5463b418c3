"""What the commands of studies print when they finish."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from semaphone.results.study import Study


def print_verdicts(study: "Study") -> None:
    """Print each pair's verdict, what was left out, and where the report is."""
    from semaphone.report.two_groups.methods import designs_used

    columns = ["pair", "n_a", "n_b", "p_value", "q_value", "p_unadjusted", "verdict"]
    columns += ["holds_for"] if (study.pairs["holds_for"] != "").any() else []
    print(study.pairs[columns].to_string(index=False, float_format="{:.4f}".format))
    print(f"Design: {designs_used(study)}.")
    print_exclusions(study.excluded)
    print_report(study)


def print_report(study: "Study", audio: bool = True) -> None:
    """Print where the report is, and whether it holds any of the corpus's speech."""
    from semaphone.report.sharing import shows_speech, speech_held

    if study.folder is None or not (report := study.folder / "report.html").exists():
        return
    print(f"Report: {report}")
    if held := speech_held(study, audio):
        print(f"It holds {held}. If the corpus may not be shared, use --no-audio.")
    elif not shows_speech(study, audio):
        print("It holds no recordings or transcripts, nor does figures/. Other results can.")
    elif study.kind in ("homophones", "contrast"):
        print("It holds no recordings, as the results have none. A new run of the study adds them.")


def print_exclusions(excluded: "pd.DataFrame") -> None:
    """Print the count of what was left out, by reason."""
    from semaphone.corpus.exclusions import count_reasons

    if len(excluded):
        counts = count_reasons(excluded)
        print("Left out: " + "; ".join(f"{n:,} {reason}" for reason, n in counts.items()))
