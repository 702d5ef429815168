"""What a study is: processes, a grid, methods, and what to measure and draw."""

import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.api import checking, replaying, running, solving
from simstudy.api.specification import Analysis
from simstudy.core import options
from simstudy.core.binding import name_of
from simstudy.core.errors import StudyError, suggest
from simstudy.core.grid import Grid
from simstudy.core.protocol import Scored
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.precision import MAX_REPLICATES, Precision
from simstudy.runner.scheduling.execution import Resources

if TYPE_CHECKING:
    from simstudy.api.results import Results

Function = Callable[..., Any]
Paths = str | Path | Sequence[str | Path]

MAX_JOBS = 1024


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """A Monte Carlo study. Making one checks it; nothing is computed until `run`.

    - `dgp`: a process, or a dict of them, whose names are then the grid's column `dgp`.
    - `grid`: the cells. Without one there is a single cell.
    - `methods`: a dict from name to method. Each sees every replicate.
    - `replicates`: how many in each cell, or a `Precision`.
    - `measures`, `plots`, `published`: the analysis. Measures and plots have defaults.
    - `common_random_numbers`: give replicate r the same random numbers in every cell.
    - `depends_on`: data files that are opened where simstudy cannot see, as by native code. A dict
      gives them for each process or method by name.
    - `time_limit`: seconds after which a replicate is ended and recorded as failed.
    - `name`, `question`: for the report. They default to the file's name and docstring.
    """

    dgp: Function | Mapping[str, Function]
    grid: Grid | None = None
    methods: Mapping[str, Function | Scored] = field(default_factory=dict)
    replicates: int | Precision = 1000
    seed: int = 1
    measures: Mapping[str, Any] | None = None
    plots: Sequence[Any] | None = None
    published: Any = None
    common_random_numbers: bool = False
    depends_on: Paths | Mapping[str, Paths] = ()
    time_limit: float = 3600
    name: str = ""
    question: str = ""
    file: str = field(init=False, default="")
    """How the command line named this study, for the commands that are printed."""
    design: Design = field(init=False)
    analysis: Analysis = field(init=False)

    def __post_init__(self) -> None:
        author = sys._getframe(2).f_globals
        file = author.get("__file__")
        processes, methods = _named("process", self.dgp), _named("method", self.methods)
        grid = _with_processes(self.grid, processes, named=isinstance(self.dgp, Mapping))
        seed = options.whole_number("seed", self.seed)
        cells, parameters = (grid.cells, grid.parameters) if grid else ([{}], [])
        derived = {
            "name": self.name or (Path(file).stem if file else "study"),
            "question": self.question or inspect.cleandoc((file and author.get("__doc__")) or ""),
            "design": Design(
                *(cells, parameters, processes, methods, seed),
                bool(self.common_random_numbers),
                _files_by_user(self.depends_on or (), [*processes, *methods]),
            ),
            "analysis": Analysis(self.measures, self.plots, self.published),
        }
        vars(self).update(derived)
        self._resources(None, None, None)
        self._replicates(None)
        self.design.check(self.analysis.parameters_used())
        self.analysis.check(cells, parameters, list(methods))

    def run(
        self,
        out: str | Path | None = None,
        *,
        jobs: int | None = None,
        replicates: int | Precision | None = None,
        methods: str | Iterable[str] | None = None,
        scheduler: Any = None,
        time_limit: float | None = None,
        quiet: bool = False,
    ) -> "Results":
        """Compute what the folder `out` lacks, and write the summary, figures and report there.

        Without a folder the results are kept in memory, and a later run in the same Python process
        reuses them. `jobs` defaults to every usable core. `methods` picks some by name. `scheduler`
        is the address of a Dask scheduler, or a `Client`.
        """
        request = running.Request(
            self,
            self.design.only(methods),
            self._replicates(replicates),
            self._resources(jobs, scheduler, time_limit),
        )
        return running.run(request, None if out is None else Path(out).expanduser(), quiet=quiet)

    def replay(self, method: str, replicate: int = 0, /, **cell: Any) -> Any:
        """Rebuild one replicate's data and call one method here, letting any exception through.

        Name as many parameters as it takes to single out the cell.
        """
        return replaying.replay(self.design, method, replicate, cell)

    def sample(self, replicate: int = 0, /, **cell: Any) -> Any:
        """One replicate's data, just as the methods see them."""
        return replaying.sample(self.design, replicate, cell).data

    def check(self, *, jobs: int | None = None) -> "checking.Checkup":
        """Try a few replicates, estimate the time and disk of a run, and look for mistakes."""
        return checking.check(self, self._resources(jobs, None, None))

    def solve(
        self,
        measure: str,
        target: float,
        parameter: str,
        between: tuple[float, float] | None = None,
        *,
        method: str | None = None,
        at: Mapping[str, Any] | None = None,
        replicates: int = 2000,
        jobs: int | None = None,
        quiet: bool = False,
    ) -> "solving.Solution":
        """The value of `parameter` at which `measure` reaches `target`, with a 95% interval.

        `between` defaults to the parameter's range in the grid. `at` fixes each other parameter
        that varies, at any value. Each value that is tried gets `replicates` replicates. Raises
        `NoSolutionError` if the range does not hold a solution.
        """
        search = solving.Search(
            self.design.only(method), self.analysis, measure, parameter, dict(at or {})
        )
        count = options.whole_number("replicates", replicates, 10, MAX_REPLICATES)
        resources = self._resources(jobs, None, None)
        return search.solve(
            options.number("target", target), between, count, resources, quiet=quiet
        )

    def __repr__(self) -> str:
        cells, methods = len(self.design.cells), ", ".join(self.design.methods)
        return f"<Study {self.name!r}: {cells:,} cells, methods {methods}>"

    def _replicates(self, override: int | Precision | None) -> int | Precision:
        wanted = self.replicates if override is None else override
        if not isinstance(wanted, Precision):
            return options.whole_number("replicates", wanted, 1, MAX_REPLICATES)
        if self.measures and wanted.measure not in self.measures:
            raise StudyError(
                f"Precision names the measure {wanted.measure!r}, which the study lacks. "
                + suggest(wanted.measure, self.measures)
            )
        return wanted

    def _resources(self, jobs: int | None, scheduler: Any, time_limit: float | None) -> Resources:
        limit = options.number(
            "time_limit", self.time_limit if time_limit is None else time_limit, 0.01
        )
        count = None if jobs in (None, -1) else options.whole_number("jobs", jobs, 1, MAX_JOBS)
        return Resources(limit, count, scheduler)


def _named(role: str, given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) and role == "method" else [given]
        given = {name_of(function): function for function in listed}
        if len(given) < len(listed):
            raise StudyError("Two methods have the same name: give them as a dict, by name.")
    if not given:
        raise StudyError(f"The study has no {role}.")
    for name, function in given.items():
        if not isinstance(name, str) or not name:
            raise StudyError(f"The name of a {role} must be a string, not {name!r}.")
        if isinstance(function, type) and "__call__" in dir(function):
            raise StudyError(f"The {role} {name!r} is a class: write {function.__name__}().")
        if not (callable(function) or (role == "method" and isinstance(function, Scored))):
            raise StudyError(
                f"The {role} {name!r} must be a function, not a {type(function).__name__}. "
                "Give the function itself, without calling it."
            )
    return dict(given)


def _with_processes(grid: Grid | None, processes: dict[str, Any], *, named: bool) -> Grid | None:
    """The grid, in which a cell that names no process stands for a cell with each of them."""
    if grid is not None and not isinstance(grid, Grid):
        raise StudyError(
            f"grid must be a Grid, as in Grid(n=[50, 100]), not a {type(grid).__name__}."
        )
    if grid is not None and not grid.cells:
        raise StudyError("The grid is empty: it has no cells.")
    cells = grid.cells if grid else [{}]
    for name in {cell["dgp"] for cell in cells if "dgp" in cell} - processes.keys():
        raise StudyError(
            f"The grid names the process {name!r}, which dgp= lacks. {suggest(name, processes)}"
        )
    if not named:
        return grid
    return Grid.of(
        {"dgp": name, **cell}
        for cell in cells
        for name in ([cell["dgp"]] if "dgp" in cell else processes)
    )


def _files_by_user(depends_on: Any, users: list[str]) -> dict[str, list[Path]]:
    by_user = depends_on if isinstance(depends_on, Mapping) else dict.fromkeys(users, depends_on)
    for name in by_user.keys() - users:
        raise StudyError(
            f"depends_on names {name!r}, which is no process or method. {suggest(name, users)}"
        )
    return {
        name: [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        for name, paths in by_user.items()
    }
