"""Commands that take stored results."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simstudy.cli import locate, show
from simstudy.cli.studies import Out

Where = Annotated[str, Argument(metavar="STUDY", help="A study, or a results folder.")]


def report(study: Where, out: Out = None) -> None:
    """Rebuild the summary, figures and report from stored results."""
    from simstudy.api.results import load
    from simstudy.store.folder import claim

    results = load(folder := _folder(study, out))
    with claim(folder):
        show.results(results, results.write())


def clean(
    study: Where,
    out: Out = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Remove stored replicates that neither the last run nor the study now uses."""
    from simstudy.api import cleaning
    from simstudy.runner.planning.plan import Plan
    from simstudy.store.folder import claim, require_manifest

    require_manifest(folder := _folder(study, out))
    plan = None if _is_results(study) else Plan(locate.load(study).design)
    with claim(folder):
        unused = cleaning.leftovers(folder, require_manifest(folder), plan)
        if not unused:
            print(f"Nothing to remove in {folder}.")
            return
        sizes = defaultdict(list)
        for leftover in unused:
            sizes[leftover.why].append(leftover.path.stat().st_size)
        print(f"To remove from {folder}:")
        rows = [(why, f"{len(each):,}", f"{sum(each) / 1e3:,.0f}") for why, each in sizes.items()]
        show.table(["What", "Files", "kB"], rows)
        if yes or typer.confirm("Remove them?", abort=True):
            cleaning.remove(unused)
            print(f"Removed {len(unused):,} files.")


def _is_results(name: str) -> bool:
    return (Path(name) / "manifest.json").is_file()


def _folder(name: str, out: Path | None) -> Path:
    if _is_results(name) or (
        not out and Path(name).is_dir() and name not in locate.known_studies()
    ):
        return Path(name)
    usual = Path("results") / Path(name).stem
    return out or (usual if usual.is_dir() else locate.default_folder(name))
