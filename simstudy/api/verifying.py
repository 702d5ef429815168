"""Computing stored results afresh, to see whether they come out the same."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from simstudy.api.definition import Definition
from simstudy.api.moved_estimates import MOST_MOVED, Estimates
from simstudy.api.plans import plan_for, was_edited
from simstudy.core import options
from simstudy.core.errors import OptionError, StudyError
from simstudy.core.grid import describe
from simstudy.core.phrases import counted, joined
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.plan import Plan
from simstudy.runner.provenance import inputs
from simstudy.runner.scheduling.auditing import batched_keys
from simstudy.runner.scheduling.discrepancies import PVALUES_ELSEWHERE, Comparison
from simstudy.runner.scheduling.execution import Execution, Resources, again_after_a_difference
from simstudy.runner.scheduling.progress import Progress
from simstudy.runner.scheduling.stock import Stock
from simstudy.store.manifest import Manifest
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Verification:
    """`verdict` is "identical", "equal to rounding", "the same estimates" or "different"."""

    verdict: str
    fits: int
    stored: int
    places: list[str]
    """What makes it "different"."""
    differing: int
    """How many of the fits differ by more than rounding."""
    moved: float
    """The largest move of an estimate, in its Monte Carlo errors."""
    notes: list[str]
    not_compared: list[str]

    def __bool__(self) -> bool:
        return self.verdict != "different"

    def __str__(self) -> str:
        lines = [f"Computed {self.fits:,} of {counted(self.stored, 'fit')} again: {self.verdict}."]
        lines += [f"  {place}" for place in self.places[:_MOST_SHOWN]]
        if (more := len(self.places) - _MOST_SHOWN) > 0:
            lines.append(f"  and {more:,} more")
        return "\n".join([*lines, *self.notes, f"Not compared: {'; '.join(self.not_compared)}."])


@again_after_a_difference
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
    plan = plan_for(study, _design_of(manifest, study), manifest)
    stock = Stock(old, plan.design.home)
    other_inputs = {method: _other_inputs(stock, old, method) for method in manifest.methods}
    edited = _edited(plan, manifest, other_inputs)
    plan.keys = manifest.keys  # the code need not be the same, so long as its results are
    everything = sum(span.work for span in plan.missing(Store(None), manifest.replicates))
    # Only the run can excuse a method: a declaration that was added since proves nothing.
    plan.keys = {m: keys for m, keys in manifest.keys.items() if m not in manifest.unrepeatable}
    if not plan.keys:
        raise StudyError("Every method is declared unrepeatable, so there is nothing to verify.")
    counts = [math.ceil(share * count) for count in manifest.replicates]
    progress = Progress(study.name, quiet=quiet)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Execution(plan, new := Store(Path(scratch)), resources, progress) as execution,
    ):
        progress.expect(sum(span.work for span in plan.missing(new, counts)))
        progress.show_bar()
        execution.fill(counts)
        versions = _other_versions(plan, manifest)
        comparisons = {
            method: _compared(plan, method, old, new, edited=method in edited, moved=bool(versions))
            for method in plan.keys
        }
        total = sum((comparison.counts for comparison in comparisons.values()), Counter[str]())
        estimates = Estimates(stored, study.analysis)
        unlike = [method for method, each in comparisons.items() if each.counts["differing"]]
        moves = estimates.moves(new, unlike)
    places = [place for m, each in comparisons.items() for place in _places(plan, m, each)]
    places += [str(move) for move in moves if move.errors > MOST_MOVED] + estimates.misreported()
    differing = int(total["differing"])
    notes = [
        f"Fits that differ by more than rounding: {differing:,}.",
        *([f"The estimate that moves most is {moves[0]}."] if moves else []),
        *(f"An estimate without a Monte Carlo error moves: {m}." for m in estimates.unjudged[:1]),
        *([] if moves or estimates.unjudged else ["No estimate moves."]),
    ]
    if any(comparison.travelled for comparison in comparisons.values()) and not versions:
        notes.append("The stored results come from another kind of machine.")
    if not places and any(comparison.pvalues_round for comparison in comparisons.values()):
        notes.append(f"P-values that agree to a relative {PVALUES_ELSEWHERE:g} count as equal.")
    notes += [f"These packages have other versions here: {joined(versions)}."] if versions else []
    notes += [f"The code or data of {joined(edited)} changed after the run."] if edited else []
    notes += [stock.sentence(m, other_inputs[m]) for m in unlike if other_inputs[m]]
    fits = execution.fits.total()
    return Verification(
        *(_verdict(places, total), fits, everything, places, differing),
        *(moves[0].errors if moves else 0.0, notes),
        [
            *_not_compared(manifest, comparisons, fits - total["compared"], share),
            *estimates.left_out,
        ],
    )


def _verdict(places: list[str], total: Counter[str]) -> str:
    if places:
        return "different"
    if total["differing"]:
        return "the same estimates"
    return "equal to rounding" if total["unequal"] else "identical"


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


def _other_inputs(stock: Stock, old: Store, method: str) -> list[str]:
    """The files, environment variables and the like that are not as the method found them."""
    footers = (footer for footer in old.footers.values() if footer.method == method)
    return sorted({label for footer in footers for label in stock.edited(footer)})


def _edited(plan: Plan, manifest: Manifest, other_inputs: dict[str, list[str]]) -> list[str]:
    """The methods whose code, process or data files are not those of the run."""
    codes = [code for code in plan.all_codes if was_edited(code, manifest)]
    found = {code.name for code in codes if code.role == "method"}
    found |= {m for m, labels in other_inputs.items() if any(map(inputs.is_contents, labels))}
    everywhere = any(code.role == "process" for code in codes)
    return [method for method in manifest.methods if everywhere or method in found]


def _other_versions(plan: Plan, manifest: Manifest) -> list[str]:
    label = "the version of "
    return sorted(
        {
            piece.removeprefix(label) if piece.startswith(label) else "simstudy"
            for code in plan.all_codes
            for piece, then in manifest.ingredients.get(code.entry, {}).items()
            if piece.startswith((label, "the simstudy code"))
            if code.ingredients.get(piece, then) != then
        }
    )


def _compared(
    plan: Plan, method: str, old: Store, new: Store, *, edited: bool, moved: bool
) -> Comparison:
    """Other versions of packages round as another machine does. Nothing excuses edited code."""
    if edited:
        comparison = Comparison(old, elsewhere=False)
    else:
        comparison = Comparison(old, batched_keys(plan, method), elsewhere=moved or None)
    return comparison.add(new.read(name) for name, f in new.footers.items() if f.method == method)


def _places(plan: Plan, method: str, comparison: Comparison) -> Iterator[str]:
    """The first difference in each cell that rounding does not explain."""
    if comparison.accident:  # what could not be computed has not been verified
        yield f"{method} could not be computed here: {comparison.accident}"
    cells = dict(zip(plan.keys[method], plan.design.cells, strict=True))
    for found in comparison.changes():
        where = [method, describe(cells[found.key]), f"replicate {found.replicate}"]
        yield f"{', '.join(filter(None, where))}: {found}"


def _not_compared(
    manifest: Manifest, comparisons: dict[str, Comparison], accidents: int, share: float
) -> Iterator[str]:
    if share < 1:
        yield "the other replicates of each cell, which enter the estimates as they are stored"
    for method in manifest.unrepeatable:
        yield f"the method {method}, which is declared unrepeatable"
    if timings := sorted(set().union(*(each.timings for each in comparisons.values()))):
        yield f"timings ({', '.join(timings)})"
    if accidents:
        yield f"{counted(accidents, 'fit')} that a machine failed to compute"
    yield "the figures and the report"
