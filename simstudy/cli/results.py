"""Commands that take stored results."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simstudy.cli import locate, show
from simstudy.cli.studies import Jobs, Out
from simstudy.core import options
from simstudy.core.errors import StudyError

Where = Annotated[str, Argument(metavar="STUDY", help="A study, or a results folder.")]
_CHANGED = "The study has changed since these replicates were made, so run it again."


def report(study: Where, out: Out = None, jobs: Jobs = None) -> None:
    """Apply the study file's present measures and plots to the stored replicates."""
    from joblib import cpu_count

    from simstudy.api.edits import edits_since
    from simstudy.api.results import Results
    from simstudy.store.folder import MANIFEST, claim, other_owner, require_manifest
    from simstudy.store.stored import StoredRun
    from simstudy.store.writing import changing, write_atomically

    processes = cpu_count() if jobs is None else options.whole_number("jobs", jobs, 1)
    require_manifest(folder := _folder(study, out))
    current = locate.load(study) if _has_file(study) else None
    if current and (owner := other_owner(folder, locate.find(study))):
        raise StudyError(f"{folder} holds the results of another study, {owner}.")
    with claim(folder):
        stored = StoredRun.open(folder)
        if current is None:
            print("No study file was given or found, so this uses the stored measures and plots.")
            results = Results(stored)
        else:
            edits = edits_since(current, stored)
            notes = [" ".join([_CHANGED, *edits])] if edits else []
            results = Results.revised(stored, current.analysis, notes)
        with changing(folder):
            written = results.write(jobs=processes)
        if current:
            stored.manifest.written = [path.relative_to(folder).as_posix() for path in written]
            write_atomically(folder / MANIFEST, stored.manifest.to_json())
        show.results(results, written)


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


def _has_file(name: str) -> bool:
    with suppress(StudyError):
        return not _is_results(name) and bool(locate.find(name))
    return False


def _folder(name: str, out: Path | None) -> Path:
    if _is_results(name):
        return Path(name)
    if out or _has_file(name):
        return out or locate.default_folder(name)
    # The results may have outlived their study file.
    found = (path for path in (Path(name), Path("results") / Path(name).stem) if path.is_dir())
    return next(found, None) or locate.default_folder(name)
