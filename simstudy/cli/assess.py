"""The command that says whether a user's series has a trend."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from simstudy.cli.file_options import (
    By,
    Out,
    Source,
    described,
    print_account,
    print_paragraph,
    takes_source,
)
from simstudy.cli.studies import Jobs
from simstudy.core import options
from simstudy.core.errors import OptionError

_REPLICATES, _FALSE_DISCOVERIES = 500, 0.05


@takes_source
def assess(
    source: Source,
    out: Out = None,
    drift: Annotated[
        list[float] | None, described("X", "Also simulate this drift; may be repeated.")
    ] = None,
    log: Annotated[bool, Option("--log", help="Assess the logarithm of the series.")] = False,
    replicates: Annotated[int, described("N", "Series for each drift and length.")] = _REPLICATES,
    every: Annotated[bool, Option("--all", help="Test every series of the file.")] = False,
    by: By = None,
    fdr: Annotated[
        float, described("RATE", "With --all, the false discovery rate.")
    ] = _FALSE_DISCOVERIES,
    jobs: Jobs = None,
) -> None:
    """Say whether a series has a trend, and how far to trust each method on it."""
    from simstudy.apps.destination import Folder

    options.whole_number("--replicates", replicates, 10, 1_000_000)
    options.probability("--fdr", fdr)
    drifts = [options.number("--drift", value) for value in drift or ()]
    if every and (drifts or replicates != _REPLICATES):
        raise OptionError("--all simulates nothing, so it takes neither --drift nor --replicates.")
    if not every and (by or fdr != _FALSE_DISCOVERIES):
        raise OptionError("--by and --fdr go with --all. To pick one series, use --where.")
    name = source.name(*(word for word, chosen in {"all": every, "log": log}.items() if chosen))
    folder, file = Folder(out or Path("results", f"assess_{name}"), "assess"), source.file.name
    if every:
        from simstudy.apps.discoveries import run_discoveries

        print_account(run_discoveries(source.read_all(by), file, folder, fdr, log), folder)
        return
    y = source.read()

    from simstudy.apps.assess_answer import logged, opening, read

    reading = read(logged(y) if log else y)
    print_paragraph(opening(reading))

    from simstudy.apps import assessment
    from simstudy.apps.assess_report import run_assessment

    try:
        found = assessment.assess(reading.y, drifts, reading)
        account = run_assessment(found, file, folder, name, replicates, jobs)
    except KeyboardInterrupt:
        typer.echo("\nStopped. Finished work is kept; the same command carries on.", err=True)
        raise typer.Exit(130) from None
    print_account(account, folder)
