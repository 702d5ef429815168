"""A whole run: compute what is missing, then summarise it and write it up."""

import importlib
import math
import os
import platform
import time
import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import simstudy
from simstudy.analysis.summary import expected, summarise
from simstudy.api.definition import Definition
from simstudy.api.listings import listings
from simstudy.api.plans import plan_for
from simstudy.api.results import Results
from simstudy.api.views import all_failed, manifest_of, measure_named, stop_because_all_failed, view
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import packages
from simstudy.core.fingerprints.fingerprint import Fingerprint, digest
from simstudy.core.phrases import counted
from simstudy.core.terminal import command_line
from simstudy.runner.planning.changes import changes
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.plan import Plan
from simstudy.runner.planning.precision import Precision
from simstudy.runner.scheduling.execution import Execution, Resources, again_after_a_difference
from simstudy.runner.scheduling.progress import Progress
from simstudy.runner.tasks import Span
from simstudy.store import memory
from simstudy.store.folder import MANIFEST, claim, other_owner
from simstudy.store.manifest import Manifest
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun
from simstudy.store.writing import changing, write_atomically

_FOR_DRAWING = (
    "simstudy.reporting.html.files",
    "simstudy.reporting.figures.drawing",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "scipy.special",
)


@dataclass(frozen=True)
class Request:
    study: Definition
    design: Design
    """The study's design, with only the methods that were asked for."""
    replicates: int | Precision
    resources: Resources
    override: Any = None
    """The replicates as they were given to the run, in place of the study's own."""

    def command(self) -> str:
        """How to run this again. It leaves out where and how fast, which change no result."""
        methods = [] if self.design.methods == self.study.design.methods else [*self.design.methods]
        if self.study.file:
            words = ["simstudy", "run", self.study.file, *self.study.settings]
            words += [f"--method={method}" for method in methods]
            words += [f"--replicates={self.override}"] if self.override else []
            return command_line(words)
        given = {"methods": methods, "replicates": self.override}
        return f"study.run({', '.join(f'{name}={v}' for name, v in given.items() if v)})"


@again_after_a_difference
def run(request: Request, folder: Path | None, *, quiet: bool) -> Results:
    study = request.study
    progress = Progress(study.name, quiet=quiet)
    with claim(folder) if folder else nullcontext(memory.last_manifest(study.name)) as last:
        if folder and (owner := other_owner(folder, study.source)):
            warnings.warn(
                f"{folder} held the results of {owner}, and will now hold those of {study.source}. "
                "The replicates of both are kept until `simstudy clean`.",
                stacklevel=4,
            )
        plan = plan_for(study, request.design, last)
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
            settings=list(self.study.settings),
            listings=listings(request.design),
            origin=_relative(self.study.source, self.folder),
            ingredients=(last.ingredients if last else {}) | plan.ingredients,
            timings=dict(last.timings) if last else {},
            unrepeatable=plan.unrepeatable,
        )
        self.unchanged = False

    def compute(self) -> None:
        execution, counts = self.execution, self.manifest.replicates
        edits = execution.take_stock(self.last.timings if self.last else {})
        self.manifest.outdated = execution.stock.outdated
        missing = execution.plan.missing(execution.store, counts)
        self._announce(missing, edits)
        reused = {footer.method for footer in execution.store.footers.values()}
        for method in self.manifest.timings.keys() - {*reused, "total"}:
            self._forget_timing(method)
        if missing:
            self._set_outputs_aside()
        # A finished run stays readable until this one has shown that it works.
        readable = self.last and self.last.complete
        try:
            if not readable:
                self._save()
            if missing or not self._repeats_the_last_run():
                self._pilot()
            if missing:
                execution.audit_early(counts)
                readable = False
                self._save()
                execution.progress.show_bar()
            execution.fill(counts)
            if isinstance(self.request.replicates, Precision):
                self._meet(self.request.replicates)
            execution.audit_at_the_end()
        except StudyError:
            if not readable:
                self._save()  # with the parts that an audit has refused
            raise

    def finish(self) -> StoredRun:
        manifest, execution = self.manifest, self.execution
        stored = StoredRun(manifest, self.folder, execution.store)
        manifest.parts = [part for reader in stored.readers.values() for part in reader.parts]
        execution.stock.require_steady_inputs(manifest.parts)
        manifest.complete, manifest.outdated = True, []
        analysis = Fingerprint((self.study.analysis, Results), self.study.design.home)
        manifest.stamp = digest(analysis.digest, replace(manifest, timings={}, ingredients={}))
        # The user's own measures may read files that nothing here watches.
        same = self.last and self.last.stamp == manifest.stamp and not analysis.reach.has_code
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
        results = Results.of_run(stored, self.study.analysis)
        if self.folder:
            from simstudy.reporting.html import files

            with changing(self.folder):
                written = results.write(jobs=self.request.resources.workers)
            manifest.written = [path.relative_to(self.folder).as_posix() for path in written]
            self._save()
            with changing(self.folder):
                files.forget_outdated(self.folder)
        return results

    def _announce(self, missing: list[Span], edits: dict[str, str]) -> None:
        progress, manifest = self.execution.progress, self.manifest
        work = sum(span.work for span in missing)
        progress.expect(work)
        if work:
            methods = {name for span in missing for name in span.keys}
            changed = changes(self.execution.plan, self.last, methods) if self.last else ()
            for sentence in (*changed, *(edits[m] for m in edits if m in methods)):
                progress.say(sentence)
        replicates = sum(manifest.replicates)
        size = f"{counted(len(manifest.cells), 'cell')}, {counted(replicates, 'replicate')}"
        state = f"{counted(work, 'fit')} to compute" if work else "nothing to compute"
        if isinstance(self.request.replicates, Precision):
            size, state = f"{size} in the first round", f"{state} in it"
        progress.say(f"{manifest.name}: {size}, {state}.")

    def _repeats_the_last_run(self) -> bool:
        last, now = self.last, self.manifest
        return bool(
            last and last.complete and (last.keys, last.analysis) == (now.keys, now.analysis)
        )

    def _forget_timing(self, method: str) -> None:
        """So that the timings stay those of computing everything once."""
        timings = self.manifest.timings
        if "total" in timings:
            spent = sum(timings.values()) - timings["total"]
            timings["total"] *= 1 - timings.pop(method) / (spent or math.inf)

    def _set_outputs_aside(self) -> None:
        if self.folder and self.last:
            from simstudy.reporting.html import files

            with changing(self.folder):
                files.set_aside(self.folder)

    def _pilot(self) -> None:
        """Find a study that cannot work on a few replicates, and not at its end."""
        for counts in self.execution.pilots(self.manifest.replicates):
            self.execution.fill(counts, meanwhile=_import_drawing if self.folder else None)
            pilot = view(self.manifest, self.execution.store, counts)
            block = pilot.block([cell for cell, count in enumerate(counts) if count])
            if not all_failed(block):
                design = self.study.design
                self.study.analysis.check_outputs(block, design.cells, list(design.methods))
                return
        stop_because_all_failed(pilot)

    def _meet(self, precision: Precision) -> None:
        manifest, execution = self.manifest, self.execution
        open_cells, measure, summary = list(range(len(manifest.cells))), None, None
        nulls: dict[int, int] = {}
        while open_cells:
            counts = manifest.replicates
            stored = view(manifest, execution.store, counts, {*open_cells, *nulls.values()})
            if measure is None:
                measure = measure_named(precision.measure, self.study.analysis, stored)
                nulls = measure.null_cells(stored.layout)
            blocks = stored.blocks(open_cells, expected({"": measure}))
            earlier: Any = summary
            summary = summarise({"": measure}, blocks, manifest.parameters, cell_numbers=True)
            manifest.replicates = precision.next_round(
                counts, summary, is_rate=measure.is_rate, earlier=earlier
            )
            for cell, null in nulls.items():
                manifest.replicates[null] = max(
                    manifest.replicates[null], manifest.replicates[cell]
                )
            open_cells = [c for c, count in enumerate(counts) if manifest.replicates[c] > count]
            if missing := execution.plan.missing(execution.store, manifest.replicates):
                self._set_outputs_aside()
                self._save()
                execution.progress.expect(sum(span.work for span in missing))
                execution.fill(manifest.replicates)
        if capped := sum(count == precision.at_most for count in manifest.replicates):
            execution.progress.say(
                f"{counted(capped, 'cell')} stopped at {precision.at_most:,} replicates, and may "
                f"have an error above {precision.mcse:g}."
            )

    def _outputs_exist(self, last: Manifest, stored: StoredRun) -> bool:
        folder = self.folder
        files = folder and last.written and all((folder / name).is_file() for name in last.written)
        return bool(files) and stored.summary() is not None

    def _save(self) -> None:
        if self.folder:
            write_atomically(self.folder / MANIFEST, self.manifest.to_json())
        else:
            memory.remember(self.manifest)


def _import_drawing() -> None:
    """Half a second that would otherwise be spent after the workers end, with no help from them."""
    for module in _FOR_DRAWING:
        importlib.import_module(module)


def _relative(file: Path | None, folder: Path | None) -> str:
    if not (file and folder):
        return ""
    same_drive = file.drive == folder.resolve().drive
    return Path(os.path.relpath(file, folder.resolve()) if same_drive else file).as_posix()


def _versions(plan: Plan) -> dict[str, str]:
    used = {name: found for name, found in plan.versions.items() if not packages.is_simstudy(name)}
    return {"simstudy": simstudy.__version__} | used | {"python": platform.python_version()}
