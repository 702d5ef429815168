"""Computing stored results afresh, to see whether they come out the same."""

import math
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from simstudy.api.definition import Definition
from simstudy.core import options
from simstudy.core.errors import OptionError, StudyError
from simstudy.core.grid import describe
from simstudy.core.phrases import counted
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.plan import Plan
from simstudy.runner.scheduling.discrepancies import differences
from simstudy.runner.scheduling.execution import Execution, Resources
from simstudy.runner.scheduling.progress import Progress
from simstudy.runner.tasks import Span
from simstudy.store.manifest import Manifest
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun

_ROUNDING = 1e-8
_MOST_SHOWN = 10


@dataclass(frozen=True)
class Verification:
    """`verdict` is "identical", "equal to rounding" or "different"; `places` say where."""

    verdict: str
    fits: int
    stored: int
    places: list[str]

    def __bool__(self) -> bool:
        return self.verdict != "different"

    def __str__(self) -> str:
        lines = [f"Computed {self.fits:,} of {counted(self.stored, 'fit')} again: {self.verdict}."]
        lines += [f"  {place}" for place in self.places[:_MOST_SHOWN]]
        if (more := len(self.places) - _MOST_SHOWN) > 0:
            lines.append(f"  and {more:,} more")
        return "\n".join(lines)


def verify(
    study: Definition, folder: Path, share: float, resources: Resources, *, quiet: bool
) -> Verification:
    if not options.number("share", share, 0, 1):
        raise OptionError("share must be above 0.")
    stored = StoredRun.open(folder)
    manifest = stored.manifest
    if stored.unfinished:
        raise StudyError(f"{stored.unfinished} Finish it before verifying it.")
    old = next(iter(stored.readers.values())).store
    plan = Plan(_design_of(manifest, study))
    plan.keys = manifest.keys  # the code need not be the same, so long as its results are
    counts = [math.ceil(share * count) for count in manifest.replicates]
    progress = Progress(study.name, quiet=quiet)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Execution(plan, new := Store(Path(scratch)), resources, progress) as execution,
    ):
        progress.expect(sum(span.work for span in plan.missing(new, counts)))
        progress.show_bar()
        execution.fill(counts)
        places = _accidents(new) or _places(execution, old, 0)
        verdict = "different" if places else "identical"
        if places and not (places := _accidents(new) or _places(execution, old, _ROUNDING)):
            verdict = "equal to rounding"
    everything = sum(span.work for span in plan.missing(Store(None), manifest.replicates))
    return Verification(verdict, execution.fits.total(), everything, places)


def _design_of(manifest: Manifest, study: Definition) -> Design:
    """The study's code, on the cells and methods of the stored run."""
    limits = manifest.limits.items()
    design = replace(
        study.design.only(list(manifest.methods)),
        cells=manifest.cells,
        where={name: frozenset(n for n, most in enumerate(own) if most) for name, own in limits},
        most={name: max(own) for name, own in limits},
    )
    design.check(manifest.parameters)
    return design


def _accidents(store: Store) -> list[str]:
    """What could not be computed has not been verified."""
    troubled = (f for f in store.footers.values() if any(s.accident for s in f.segments))
    causes = {
        f.method: f.traceback.rpartition("\n")[2] or "a worker died or overran" for f in troubled
    }
    return [f"{method} could not be computed here: {cause}" for method, cause in causes.items()]


def _places(execution: Execution, old: Store, tolerance: float) -> list[str]:
    """The first difference of each method in each cell."""
    plan, new = execution.plan, execution.store
    owners = {
        key: (method, cell)
        for method, keys in plan.keys.items()
        for key, cell in zip(keys, plan.design.cells, strict=True)
    }
    places: dict[str, str] = {}
    for found in differences(old, map(new.read, new.footers), tolerance):
        method, cell = owners[found.key]
        span = Span(cell, {method: found.key}, found.replicate, found.replicate + 1)
        if found.key not in places and not execution.auditor.is_timing(span, found):
            where = ", ".join(
                filter(None, [method, describe(cell), f"replicate {found.replicate}"])
            )
            places[found.key] = f"{where}: {found}"
    return list(places.values())
