"""The command that says whether a user's series has a trend."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from simstudy.cli.series import Out, Source, described, print_account, takes_source
from simstudy.cli.studies import Jobs
from simstudy.core import options


@takes_source
def assess(
    source: Source,
    out: Out = None,
    drift: Annotated[
        list[float] | None, described("X", "Also simulate this drift; may be repeated.")
    ] = None,
    log: Annotated[bool, Option("--log", help="Assess the logarithm of the series.")] = False,
    replicates: Annotated[int, described("N", "Series for each drift and length.")] = 500,
    jobs: Jobs = None,
) -> None:
    """Say whether a series has a trend, and how far to trust each method on it."""
    from simstudy.apps.destination import Folder

    options.whole_number("--replicates", replicates, 10, 1_000_000)
    drifts = [options.number("--drift", value) for value in drift or ()]
    name = source.name("log" * log)
    folder, y = Folder(out or Path("results", f"assess_{name}"), "assess"), source.read()

    from simstudy.apps import assessment
    from simstudy.apps.assess_report import run_assessment

    found = assessment.assess(assessment.logged(y) if log else y, drifts)
    try:
        account = run_assessment(found, source.file.name, folder, name, replicates, jobs)
    except KeyboardInterrupt:
        typer.echo("\nStopped. Finished work is kept; the same command carries on.", err=True)
        raise typer.Exit(130) from None
    print_account(account, folder)
