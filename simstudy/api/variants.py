"""Runs that differ from the study as written by `--set` or `--seed`.

Each has a whole results folder of its own, inside the study's. The folders share their part files.
"""

import copy
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from simstudy.api.plans import plan_for
from simstudy.api.specification import Analysis
from simstudy.api.study import Study, cells_by_method, with_processes
from simstudy.core import options
from simstudy.core.errors import StoreError, StudyError, suggest
from simstudy.core.grid import Grid
from simstudy.runner.scheduling.stock import Stock
from simstudy.store.folder import VARIANTS, claim, other_owner, read_manifest
from simstudy.store.store import Store
from simstudy.store.writing import write_atomically

_LONGEST_NAME = 60
"""Windows allows a whole path 260 characters, and a part's takes 60 more."""


def varied(
    study: Study, axes: Mapping[str, list[Any]], seed: int | None, settings: Sequence[str]
) -> Study:
    """The study with other values on these axes, or another seed. `settings` are the options."""
    changed, design, axes = copy.copy(study), study.design, dict(axes)
    # Processes take different parameters, so one cannot be put in another's cells.
    processes = axes.pop("dgp", None) if "dgp" in design.parameters else None
    grid = (study.grid or Grid()).with_axes(axes) if axes else study.grid
    grid = with_processes(grid, dict(design.processes), named=isinstance(study.dgp, Mapping))
    if grid and processes:
        for name in (name for name in processes if name not in design.processes):
            raise StudyError(
                f"The study has no process {name!r}. {suggest(name, design.processes)}"
            )
        grid = grid.where(lambda dgp: dgp in processes)
    design = replace(
        design,
        cells=grid.cells if grid else [{}],
        parameters=grid.parameters if grid else [],
        seed=design.seed if seed is None else options.whole_number("seed", seed),
        where=cells_by_method(study.where, grid, design.methods),
    )
    design.check(study.analysis.parameters_used())
    # A plot or finding about values that are gone is skipped with a note, and stops nothing.
    Analysis(study.measures).check(design.cells, design.parameters, design.methods)
    vars(changed).update(grid=grid, seed=design.seed, design=design, settings=tuple(settings))
    return changed


def folder_for(study: Study, own: Path, out: Path | None) -> Path:
    """Where to write: in `out` if it is given, unless that would replace the study's own report."""
    folder = out or own
    if not study.settings:
        return folder
    held = read_manifest(folder)
    if folder.resolve() != own.resolve() and (held is None or held.settings):
        return folder
    name = "_".join(word.removeprefix("--").removeprefix("set=") for word in study.settings)
    plain = re.sub(r"[^a-z0-9=,._-]+", "-", name.lower())[:_LONGEST_NAME].rstrip(".")
    # The digest keeps apart names that differ in what a file system cannot hold, or in case.
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return folder / VARIANTS / (plain if plain == name else f"{plain}-{digest}")


def borrow(study: Study, folder: Path, roots: Iterable[Path]) -> None:
    """Link into `folder` the parts that the study needs, from these folders and their variants."""
    related = {each.resolve() for root in roots for each in (root, *root.glob(f"{VARIANTS}/*/"))}
    lenders = sorted(filter(read_manifest, related - {folder.resolve()}))
    if not lenders or other_owner(folder, study.source):
        return
    with claim(folder) as last:
        plan, ours = plan_for(study, study.design, last), Store(folder)
        keys = {key for own in plan.keys.values() for key in own}
        fingerprints = plan.fingerprints.values()
        for store in map(Store, lenders):
            stock = Stock(store, study.design.home)
            for name in {*store.names(fingerprints)} - {*ours.names(fingerprints)}:
                with suppress(StoreError):  # a damaged part is computed again
                    footer = store.footer(name)
                    wanted = footer.is_law or any(own.key in keys for own in footer.segments)
                    if wanted and stock.holds(name, footer):
                        _link(store.path(name), ours.path(name))


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # another drive, or one without links
        write_atomically(target, source.read_bytes())
