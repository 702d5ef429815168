"""Commands that take a study."""

import functools
import re
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simstudy.cli import locate, show, values
from simstudy.core.errors import StudyError
from simstudy.core.terminal import printable

StudyName = Annotated[
    str, Argument(metavar="STUDY", help="A path, a name under ./studies, or a shipped study.")
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The results folder. [default: results/STUDY]")
]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes. [default: every core]")]
At = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="A parameter's value; give one for each.")
]
Set = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUES",
        help="Replace an axis of the grid, as in n=60,120; may be repeated.",
    ),
]
Seed = Annotated[int | None, Option(metavar="N", help="Replace the study's seed.")]


def list_studies() -> None:
    """List the shipped studies, and those under ./studies."""
    studies = sorted(locate.known_studies().items())
    show.table(["Study", "Question"], [(name, locate.question_of(file)) for name, file in studies])


def new(name: Annotated[str, Argument(metavar="NAME")]) -> None:
    """Write a small working study to studies/NAME.py, to edit."""
    name = name.removesuffix(".py")
    if not re.fullmatch(r"[^\W_][\w-]{0,99}", name):
        raise StudyError(f"{name!r} cannot name a study: use letters, digits, _ and -.")
    file = locate.LOCAL / f"{name}.py"
    try:
        file.parent.mkdir(exist_ok=True)
        with file.open("xb") as written:
            written.write(resources.files("simstudy.cli").joinpath("new_study.txt").read_bytes())
    except OSError as error:
        raise StudyError(f"Did not write {file}: {error.strerror}.") from None
    print(f"Wrote {file}. Run it with: simstudy run {name}")


def check(study: StudyName, axes: Set = None, seed: Seed = None, jobs: Jobs = None) -> None:
    """Try a few replicates, estimate time and disk, and look for mistakes."""
    checkup = locate.load(study, axes, seed).check(jobs=jobs)
    show.say(checkup)
    raise typer.Exit(1 if checkup.problems else 0)


def run(
    study: StudyName,
    method: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this method; may be repeated.")
    ] = None,
    replicates: Annotated[int | None, Option(metavar="N", help="Replicates in each cell.")] = None,
    axes: Set = None,
    seed: Seed = None,
    jobs: Jobs = None,
    out: Out = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="End a replicate that takes longer.")
    ] = None,
) -> None:
    """Compute what is missing, and write the summary, figures and report.

    A run with --set or --seed writes to a folder of its own, under results/STUDY/variants.
    """
    from simstudy.api import variants

    loaded, own = locate.load(study, axes, seed), locate.default_folder(study)
    folder = variants.folder_for(loaded, own, out and out.expanduser())
    try:
        variants.borrow(loaded, folder, [out or own, own] if loaded.settings else [folder])
        results = loaded.run(
            folder,
            jobs=jobs,
            replicates=replicates,
            methods=method,
            scheduler=scheduler,
            time_limit=time_limit,
        )
    except KeyboardInterrupt:
        typer.echo(
            f"\nStopped. Finished work is in {folder}; the same command carries on.", err=True
        )
        raise typer.Exit(130) from None
    show.results(results, [folder / name for name in results.stored.manifest.written])


def replay(
    study: StudyName,
    method: Annotated[str, Option(metavar="NAME", help="The method to call.")],
    replicate: Annotated[int, Option(metavar="R", help="The replicate's number, from 0.")] = 0,
    at: At = None,
    axes: Set = None,
    seed: Seed = None,
    pdb: Annotated[
        bool, Option("--pdb", help="Open the debugger where it fails, or else at its first line.")
    ] = False,
) -> None:
    """Rebuild one replicate's data, and call one method in the foreground."""
    from simstudy.api import replaying
    from simstudy.runner.worker.notes import users_traceback

    loaded, cell = locate.load(study, axes, seed), values.one_each(at)
    call = functools.partial(replaying.replay, loaded.design, method, replicate, cell)
    try:
        if pdb:
            from simstudy.cli import debugging

            outputs = debugging.debug(call)
        else:
            outputs = call()
    except StudyError:
        raise
    except Exception as error:
        if not pdb:
            typer.echo(printable(users_traceback(error)), err=True)
        raise typer.Exit(1) from None
    show.table(["Output", "Value"], [(name, str(value)) for name, value in outputs.items()])


def solve(
    study: StudyName,
    measure: Annotated[str, Option(metavar="NAME", help="One of the study's measures.")],
    target: Annotated[float, Option(metavar="VALUE", help="The value that it should reach.")],
    parameter: Annotated[str, Option(metavar="NAME", help="The parameter to solve for.")],
    between: Annotated[
        tuple[str, str] | None, Option(metavar="LOW HIGH", help="[default: its range in the grid]")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="Needed if there are several.")
    ] = None,
    at: At = None,
    replicates: Annotated[int, Option(metavar="N", help="At each value that is tried.")] = 2000,
    jobs: Jobs = None,
) -> None:
    """Find the value of a parameter at which a measure reaches a target."""
    ends = between and (values.literal(between[0]), values.literal(between[1]))
    solution = locate.load(study).solve(
        measure,
        target,
        parameter,
        ends,
        method=method,
        at=values.one_each(at),
        replicates=replicates,
        jobs=jobs,
    )
    show.say(f"{measure} reaches {target:g} at {solution}")


def pack(
    study: StudyName,
    to: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    out: Out = None,
) -> None:
    """Write a replication package: the study, its files, requirements and results.

    It holds a wheel of simstudy. Its report shows the source of your processes and methods.
    """
    from simstudy.api import packing
    from simstudy.core.fingerprints.home import Home
    from simstudy.runner.provenance import watching
    from simstudy.runner.provenance.inputs import Inputs

    read = Inputs(Home.of(locate.find(study).resolve().parent))
    watching.prepare(["pyarrow", "h5py"])
    with watching.reporting_to(read):
        loaded = locate.load(study)
    packing.pack(loaded, read.settled(), out or locate.default_folder(study), to)
    show.say(f"Wrote {to}. Its README.md has the command that verifies it.")


def verify(
    study: StudyName,
    share: Annotated[
        float, Option(metavar="FRACTION", help="How much of each cell to compute.")
    ] = 1,
    axes: Set = None,
    seed: Seed = None,
    jobs: Jobs = None,
    out: Out = None,
) -> None:
    """Compute stored replicates afresh and compare them. Nothing stored is changed."""
    from simstudy.api import variants

    loaded = locate.load(study, axes, seed)
    folder = variants.folder_for(loaded, locate.default_folder(study), out)
    found = loaded.verify(folder, share=share, jobs=jobs)
    show.say(found)
    raise typer.Exit(0 if found else 1)
