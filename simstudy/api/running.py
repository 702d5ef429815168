"""A whole run: compute what is missing, then summarise it and write it up."""

import platform
import shlex
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import simstudy
from simstudy.analysis.summary import summarise
from simstudy.api.results import Results
from simstudy.api.views import all_failed, manifest_of, measure_named, stop_because_all_failed, view
from simstudy.core.errors import StudyError
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.plan import Plan
from simstudy.runner.planning.precision import Precision
from simstudy.runner.provenance import packages
from simstudy.runner.provenance.fingerprints import Fingerprint, digest
from simstudy.runner.scheduling.execution import Execution, Resources
from simstudy.runner.scheduling.progress import Progress, counted
from simstudy.runner.tasks import Span
from simstudy.store import memory
from simstudy.store.folder import MANIFEST, claim
from simstudy.store.manifest import Manifest
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun
from simstudy.store.writing import write_atomically

if TYPE_CHECKING:
    from simstudy.api.study import Study


@dataclass(frozen=True)
class Request:
    study: "Study"
    design: Design
    """The study's design, with only the methods that were asked for."""
    replicates: int | Precision
    resources: Resources

    def command(self) -> str:
        """How to run this again. It leaves out where and how fast, which change no result."""
        methods = [] if self.design.methods == self.study.design.methods else [*self.design.methods]
        count = None if self.replicates == self.study.replicates else self.replicates
        if self.study.file:
            options = [f"--method={m}" for m in methods] + [f"--replicates={count}"] * bool(count)
            return shlex.join(["simstudy", "run", self.study.file, *options])
        options = [f"methods={methods}"] * bool(methods) + [f"replicates={count}"] * bool(count)
        return f"study.run({', '.join(options)})"


def run(request: Request, folder: Path | None, *, quiet: bool) -> Results:
    plan = Plan(request.design)
    progress = Progress(request.study.name, quiet=quiet)
    with claim(folder) if folder else nullcontext(memory.last_manifest(request.study.name)) as last:
        store = Store(folder, None if folder else memory.parts())
        try:
            with Execution(plan, store, request.resources, progress) as execution:
                current = _Run(request, execution, last)
                current.compute()
                stored = current.finish()
            return current.write_up(stored)
        finally:
            if not folder:
                memory.keep(store.memory, plan.fingerprints.values())


class _Run:
    def __init__(self, request: Request, execution: Execution, last: Manifest | None) -> None:
        self.request, self.execution, self.last = request, execution, last
        self.study, self.folder = request.study, execution.store.folder
        self.began = time.perf_counter()
        plan, replicates = execution.plan, request.replicates
        count = replicates.first_round if isinstance(replicates, Precision) else replicates
        self.manifest = replace(
            manifest_of(plan, count),
            name=self.study.name,
            question=self.study.question,
            analysis=self.study.analysis.describe(),
            versions=_versions(plan),
            command=request.command(),
            study_file=self.study.file,
            ingredients=(last.ingredients if last else {}) | plan.ingredients,
            timings=dict(last.timings) if last and last.keys == plan.keys else {},
        )
        self.unchanged = False

    def compute(self) -> None:
        execution, counts = self.execution, self.manifest.replicates
        edits = execution.take_stock()
        self.manifest.outdated = execution.outdated
        missing = execution.plan.missing(execution.store, counts)
        self._announce(missing, edits)
        # A finished run stays readable until this one has shown that it works.
        if not (self.last and self.last.complete):
            self._save()
        self._pilot()
        if missing:
            self._save()
            execution.progress.show_bar()
        execution.fill(counts)
        if isinstance(self.request.replicates, Precision):
            self._meet(self.request.replicates)

    def finish(self) -> StoredRun:
        manifest, execution = self.manifest, self.execution
        stored = StoredRun(manifest, self.folder, execution.store)
        manifest.parts = [part for reader in stored.readers.values() for part in reader.parts]
        execution.require_steady_inputs(manifest.parts)
        manifest.complete, manifest.outdated = True, []
        analysis = Fingerprint((self.study.analysis, Results))
        manifest.stamp = digest(analysis.digest, replace(manifest, timings={}, ingredients={}))
        # The user's own measures may read files that nothing here watches.
        same = self.last and self.last.stamp == manifest.stamp and not analysis.has_user_code
        if self.last and same and self._outputs_exist(self.last, stored):
            self.unchanged, manifest.written = True, self.last.written
        else:
            stored.save_examples(execution.examples(self.study.analysis.examples(manifest.cells)))
        return stored

    def write_up(self, stored: StoredRun) -> Results:
        if self.unchanged:
            return Results(stored)
        manifest = self.manifest
        if spent := self.execution.seconds:
            for name, seconds in {**spent, "total": time.perf_counter() - self.began}.items():
                if name:
                    manifest.timings[name] = round(manifest.timings.get(name, 0) + seconds, 3)
        self._save()
        results = Results.analyse(stored, self.study.analysis)
        if self.folder:
            manifest.written = [
                path.relative_to(self.folder).as_posix() for path in results.write()
            ]
            self._save()
        return results

    def _announce(self, missing: list[Span], edits: dict[str, str]) -> None:
        progress, manifest = self.execution.progress, self.manifest
        work = sum(span.work for span in missing)
        progress.expect(work)
        if work:
            methods = {name for span in missing for name in span.keys}
            changes = self.execution.plan.changes(
                self.last.ingredients if self.last else {}, methods
            )
            for sentence in (*changes, *(edits[m] for m in edits if m in methods)):
                progress.say(sentence)
        replicates = sum(manifest.replicates)
        size = f"{counted(len(manifest.cells), 'cell')}, {counted(replicates, 'replicate')}"
        state = f"{counted(work, 'fit')} to compute" if work else "nothing to compute"
        if isinstance(self.request.replicates, Precision):
            size, state = f"{size} in the first round", f"{state} in it"
        progress.say(f"{manifest.name}: {size}, {state}.")

    def _pilot(self) -> None:
        """Find a study that cannot work on a few replicates, and not at its end."""
        for counts in self.execution.pilots(self.manifest.replicates):
            self.execution.fill(counts)
            pilot = view(self.manifest, self.execution.store, counts)
            block = pilot.block([cell for cell, count in enumerate(counts) if count])
            if not all_failed(block):
                design = self.study.design
                self.study.analysis.check_outputs(block, design.cells, list(design.methods))
                return
        stop_because_all_failed(pilot)

    def _meet(self, precision: Precision) -> None:
        manifest, execution = self.manifest, self.execution
        open_cells, measure = list(range(len(manifest.cells))), None
        while open_cells:
            counts = manifest.replicates
            stored = view(manifest, execution.store, counts, open_cells)
            measure = measure or self._target(precision, stored)
            blocks = stored.blocks(open_cells)
            summary = summarise({"": measure}, blocks, manifest.parameters, cell_numbers=True)
            manifest.replicates = precision.next_round(counts, summary, is_rate=measure.is_rate)
            open_cells = [c for c in open_cells if manifest.replicates[c] > counts[c]]
            if missing := execution.plan.missing(execution.store, manifest.replicates):
                self._save()
                execution.progress.expect(sum(span.work for span in missing))
                execution.fill(manifest.replicates)
        if capped := sum(count == precision.at_most for count in manifest.replicates):
            execution.progress.say(
                f"{counted(capped, 'cell')} stopped at {precision.at_most:,} replicates, and may "
                f"have an error above {precision.mcse:g}."
            )

    def _target(self, precision: Precision, stored: StoredRun) -> Any:
        measure = measure_named(precision.measure, self.study.analysis, stored)
        if measure.spans_cells:
            raise StudyError(f"Precision cannot aim at {measure}, which draws on other cells.")
        return measure

    def _outputs_exist(self, last: Manifest, stored: StoredRun) -> bool:
        folder = self.folder
        files = folder and last.written and all((folder / name).is_file() for name in last.written)
        return bool(files) and stored.summary() is not None

    def _save(self) -> None:
        if self.folder:
            write_atomically(self.folder / MANIFEST, self.manifest.to_json())
        else:
            memory.remember(self.manifest)


def _versions(plan: Plan) -> dict[str, str]:
    used = {name: found for name, found in plan.versions.items() if not packages.is_simstudy(name)}
    return {"simstudy": simstudy.__version__} | used | {"python": platform.python_version()}
