"""The commands. Each imports what it needs when it runs, so that help answers at once."""

import gc
import io
import sys

import typer

from simstudy import __version__
from simstudy.cli import assess, race, results, studies
from simstudy.core.code_cache import CompilerFault
from simstudy.core.errors import SimstudyError
from simstudy.core.interrupts import insisting_on_ctrl_c
from simstudy.core.terminal import printable

app = typer.Typer(
    help="Monte Carlo studies of time-series methods.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(studies.list_studies)
for command in (
    *(studies.new, studies.check, studies.run, studies.replay, studies.solve),
    *(studies.pack, studies.verify),
    *(results.report, results.clean, assess.assess, race.race),
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    if version:
        print(__version__)
        raise typer.Exit


@insisting_on_ctrl_c()
def main() -> None:
    # Searching the libraries' objects for cycles, as they load and at exit, is slow and futile.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's encoding may lack a study's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="simstudy")
    except (SimstudyError, CompilerFault) as error:
        sys.exit(printable(f"Error: {error}"))
    finally:
        gc.freeze()
