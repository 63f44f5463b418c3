"""``semaphone doctor``."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from semaphone.cli.comparison_options import Model
from semaphone.cli.options import Device


def doctor(
    model: Model = None,
    device: Device = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the findings to this CSV file.")
    ] = None,
) -> None:
    """Say what is installed, what is missing, and how to fix it.

    The exit status is 1 if anything that the demo uses is missing, and 0 otherwise.
    """
    from semaphone.errors import require_choice
    from semaphone.execution.progress import step
    from semaphone.installation.checks import check_installation
    from semaphone.io.table_writing import write_csv

    if output:
        require_choice(output.suffix.lower(), [".csv"], f"The suffix of {output}")
    with step("Trying each part"):
        checks = check_installation(model, device)
    width = checks["component"].str.len().max()
    for row in checks.itertuples():
        status = "ok" if row.ok else "optional" if row.optional else "MISSING"
        detail = row.detail if row.ok else f"needed for {row.needed_for}"
        print(f"{status:8}  {row.component:{width}}  {detail}")
    lacking = checks[~checks["ok"]]
    for fix, components in lacking.groupby("detail", sort=False)["component"]:
        print(f"\n{', '.join(components)}: {fix}")
    if output:
        write_csv(checks, output)
    if not lacking["optional"].all():
        print("\nWhatever needs none of the missing parts still works.")
        raise Exit(1)
    print("\nSemaphone is ready.")
