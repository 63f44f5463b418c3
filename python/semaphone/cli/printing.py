"""What the commands of studies print when they finish."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from semaphone.results.study import Study


def print_verdicts(study: "Study") -> None:
    """Print each pair's or term's verdict, what was left out, and where the report is."""
    from semaphone.report.comparison.findings import meaning_findings, strict_lead
    from semaphone.report.comparison.methods import designs_used, sample_phrase

    if study.layout == "effects":
        table, columns = study.terms, ["term", "df", "effect_size", "unit", "p_value", "q_value"]
    else:
        table, columns = study.pairs, ["pair", "n_a", "n_b", "p_value", "q_value", "p_unadjusted"]
    varies = "verdict_strict" in table and (table["verdict_strict"] != table["verdict"]).any()
    columns += ["verdict", *(["verdict_strict"] if varies and study.kind != "homophones" else [])]
    columns += ["holds_for"] if (table["holds_for"] != "").any() else []
    print(table[columns].to_string(index=False, float_format="{:.4f}".format))
    strict = [] if study.layout == "effects" else strict_lead(study)
    meaning = meaning_findings(study) if "meaning_tests" in study.tables else []
    for sentence in (*strict, *meaning):
        print(sentence)
    print(f"From {sample_phrase(study)}.")
    for advice in dict.fromkeys(study.tables.get("suggestions", {}).get("advice", ())):
        print(advice)
    print(f"Design: {designs_used(study)}.")
    print_exclusions(study.excluded)
    print_report(study)


def print_report(
    study: "Study",
    audio: bool = True,
    embed_audio: bool | None = None,
    apart: Path | None = None,
) -> None:
    """Print where the report is, in the results or ``apart``, and which files may be shared."""
    from semaphone.report.sharing import shows_speech, speech_held, speech_saved

    folder = apart or study.folder
    if folder is None or not (report := folder / "report.html").exists():
        return
    print(f"Report: {report}")
    held = speech_held(study, audio)
    if held and (study.settings.get("embed_audio") if embed_audio is None else embed_audio):
        print(f"It holds {held}. Speakers have neutral codes.")
    elif held:
        print(
            f"It holds no speech or names, and shows {held} from clips/ beside it. Share "
            "report.html alone; --embed-audio puts the speech in it."
        )
    elif not shows_speech(study, audio):
        print("It holds no recordings or transcripts, nor does figures/.")
        if not apart and (saved := speech_saved(study)):
            print(f"Share only those two: the rest of the folder holds {saved}.")
    elif study.layout in ("homophones", "contrast"):
        print("It holds no recordings, as the results have none. A new run of the study adds them.")


def print_exclusions(excluded: "pd.DataFrame") -> None:
    """Print the count of what was left out, by reason."""
    from semaphone.corpus.exclusions import count_reasons

    if len(excluded):
        counts = count_reasons(excluded)
        print("Left out: " + "; ".join(f"{n:,} {reason}" for reason, n in counts.items()))
