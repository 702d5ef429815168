"""What a study is: processes, a grid, methods, and what to measure and draw."""

import dataclasses
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from simstudy.api import checking, replaying, running, solving, verifying
from simstudy.api.results import Results
from simstudy.api.specification import Analysis
from simstudy.core import options
from simstudy.core.binding import name_of
from simstudy.core.errors import StudyError, suggest
from simstudy.core.fingerprints.home import Home
from simstudy.core.grid import Grid, cell_identity
from simstudy.core.phrases import joined
from simstudy.core.protocol import Scored
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.precision import MAX_REPLICATES, Precision
from simstudy.runner.scheduling.execution import Resources

Function = Callable[..., Any]
Paths = str | Path | Sequence[str | Path]
Replicates = int | Precision | Mapping[str, int]

MAX_JOBS = 1024
_USUAL_REPLICATES = 1000


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """A Monte Carlo study. Making one checks it; nothing is computed until `run`.

    Parameters
    ----------
    dgp : function or dict
        The process that makes one replicate's data. Its arguments are filled by name from the
        cell, and `rng` is a NumPy generator. With a dict, the names are the grid's column `dgp`.
    grid : Grid, optional
        The cells. Without one there is a single cell.
    methods : dict, list or function
        The methods, by name. Each takes a replicate's data, and returns a value or a dict of them.
    replicates : int, dict or Precision, default 1000
        How many in each cell. A dict gives the number for each method by name, so that a slow one
        can have fewer: it sees the first replicates of the others. One that is not named gets the
        default. For `dgp.collection` that is the number of series.
    seed : int, default 1
    measures : dict, optional
        What to estimate, from `simstudy.measures`. By default each boolean output gets a rate and
        each number a mean.
    plots : list, optional
        Descriptions from `simstudy.plots`. By default each measure gets one.
    published : Published, Finding or list, optional
        Values and claims to compare with.
    common_random_numbers : bool, default False
        Give replicate r the same random numbers in every cell.
    depends_on : paths or dict, optional
        Files and folders whose contents count as part of the code, for those that native code
        opens unseen. A dict gives them for each process or method by name.
    time_limit : float, default 3600
        Seconds after which a replicate is ended and recorded as failed.
    name, question : str, optional
        For the report. They default to the file's name and docstring.
    where : dict, optional
        For a method by name, a function of the parameters that says in which cells it runs, as for
        `Grid.where`. Elsewhere it is left out, and does not count as failed.

    Examples
    --------
    >>> from simstudy import Grid, Study, measures
    >>> def noise(rng, n):
    ...     return rng.normal(size=n)
    >>> study = Study(
    ...     dgp=noise,
    ...     grid=Grid(n=[10, 1000]),
    ...     methods={"mean": lambda y: y.mean(), "range": lambda y: y.max() - y.min()},
    ...     replicates={"mean": 400, "range": 100},
    ...     where={"range": lambda n: n < 100},
    ...     measures={"average": measures.Mean("value")},
    ... )
    >>> study.run(jobs=1, quiet=True).summary()[["n", "method", "replicates"]]
          n method  replicates
    0    10   mean         400
    1    10  range         100
    2  1000   mean         400
    """

    dgp: Function | Mapping[str, Function]
    grid: Grid | None = None
    methods: Mapping[str, Function | Scored] = field(default_factory=dict)
    replicates: Replicates | None = None
    seed: int = 1
    measures: Mapping[str, Any] | None = None
    plots: Sequence[Any] | None = None
    published: Any = None
    common_random_numbers: bool = False
    depends_on: Paths | Mapping[str, Paths] = ()
    time_limit: float = 3600
    name: str = ""
    question: str = ""
    where: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    source: Path | None = field(init=False, default=None)
    """The file that defines it, if any."""
    file: str = field(init=False, default="")
    """How the command line named this study, for the commands that are printed."""
    settings: tuple[str, ...] = field(init=False, default=())
    """The command line's `--set` and `--seed`, if they made this study from the one in the file."""
    design: Design = field(init=False)
    analysis: Analysis = field(init=False)

    def __post_init__(self) -> None:
        callers = (frame.f_globals for frame, _ in traceback.walk_stack(sys._getframe(2)))
        author = next(each for each in callers if each is not vars(dataclasses))  # as by `replace`
        file = author.get("__file__")
        processes, methods = _named("process", self.dgp), _named("method", self.methods)
        grid = with_processes(self.grid, processes, named=isinstance(self.dgp, Mapping))
        seed = options.whole_number("seed", self.seed)
        cells, parameters = (grid.cells, grid.parameters) if grid else ([{}], [])
        derived = {
            "name": self.name or (Path(file).stem if file else "study"),
            "question": self.question or inspect.cleandoc((file and author.get("__doc__")) or ""),
            "design": Design(
                *(cells, parameters, processes, methods, seed),
                bool(self.common_random_numbers),
                _files_by_user(self.depends_on or (), [*processes, *methods]),
                where=cells_by_method(self.where, grid, methods),
            ),
            "analysis": Analysis(self.measures, self.plots, self.published),
        }
        vars(self).update(derived)
        for name in (name for name, own in self.design.where.items() if not own):
            raise StudyError(f"where leaves the method {name!r} out of every cell.")
        self._belongs_to(Path(file).resolve() if file else None)
        if self.replicates is None:
            vars(self)["replicates"] = self.design.most_replicates or _USUAL_REPLICATES
        self._request(None, None, self._resources(None, None, None))
        self.design.check(self.analysis.parameters_used())
        self.analysis.check(cells, parameters, list(methods))

    def run(
        self,
        out: str | Path | None = None,
        *,
        jobs: int | None = None,
        replicates: Replicates | None = None,
        methods: str | Iterable[str] | None = None,
        scheduler: Any = None,
        time_limit: float | None = None,
        quiet: bool = False,
    ) -> Results:
        """Compute what the folder `out` lacks, and write the summary, figures and report there.

        Parameters
        ----------
        out : path, optional
            Without a folder the results are kept in memory, and a later run in the same Python
            process reuses them.
        jobs : int, optional
            Worker processes; by default one for every usable core.
        replicates, time_limit : optional
            In place of the study's own.
        methods : str or list of str, optional
            Only these methods.
        scheduler : str or Client, optional
            A Dask scheduler to run on.
        quiet : bool, default False
            Print no progress.

        Returns
        -------
        Results
        """
        request = self._request(methods, replicates, self._resources(jobs, scheduler, time_limit))
        return running.run(request, None if out is None else Path(out).expanduser(), quiet=quiet)

    def replay(self, method: str, replicate: int = 0, /, **cell: Any) -> Any:
        """Rebuild one replicate's data and call one method here, letting any exception through.

        Parameters
        ----------
        method : str
        replicate : int, default 0
        **cell
            As many parameters as it takes to single out the cell.

        Returns
        -------
        dict
            The method's outputs, as a run would store them.

        Examples
        --------
        >>> from simstudy import Grid, Study, dgp
        >>> Study(dgp.random_walk, Grid(n=[10, 20]), {"length": len}).replay("length", 7, n=20)
        {'value': 20}
        """
        return replaying.replay(self.design, method, replicate, cell)

    def sample(self, replicate: int = 0, /, **cell: Any) -> Any:
        """One replicate's data, just as the methods see them.

        Parameters
        ----------
        replicate, cell
            As for `replay`.

        Examples
        --------
        >>> from simstudy import Grid, Study, dgp
        >>> Study(dgp.random_walk, Grid(n=[10, 20]), {"length": len}).sample(7, n=20).shape
        (20,)
        """
        return replaying.sample(self.design, replicate, cell).data

    def check(self, *, jobs: int | None = None) -> "checking.Checkup":
        """Try a few replicates, estimate the time and disk of a run, and look for mistakes.

        Parameters
        ----------
        jobs : int, optional
            As for `run`.

        Returns
        -------
        Checkup
            It prints as a report. `problems` and `notes` are lists of sentences, `seconds` and
            `bytes` are for a whole run, and `shares` has each method's share of the time.
        """
        return checking.check(self._request(None, None, self._resources(jobs, None, None)))

    def verify(
        self, out: str | Path, *, share: float = 1, jobs: int | None = None, quiet: bool = False
    ) -> "verifying.Verification":
        """Compute the replicates in the folder `out` afresh and compare them, changing nothing.

        Parameters
        ----------
        out : path
        share : float, default 1
            How much of each cell to compute.
        jobs, quiet
            As for `run`.

        Returns
        -------
        Verification
            Its `verdict` is "identical", "equal to rounding", "the same estimates" or "different",
            and it is true unless that is "different"; `places` then say where. `differing` counts
            the fits that differ by more than rounding, `moved` is the largest move of an estimate
            in its Monte Carlo errors, and `not_compared` lists what was left out.
        """
        resources = self._resources(jobs, None, None)
        return verifying.verify(self, Path(out).expanduser(), share, resources, quiet=quiet)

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

        Parameters
        ----------
        measure : str
            The name of one of the study's measures.
        target : float
        parameter : str
        between : (float, float), optional
            The range to search; by default the parameter's range in the grid.
        method : str, optional
            Needed if the measure applies to several.
        at : dict, optional
            Any value for each other parameter that varies.
        replicates : int, default 2000
            At each value that is tried.
        jobs, quiet
            As for `run`.

        Returns
        -------
        Solution
            The `value`, its `lower` and `upper` ends, and in `tried` each estimate on the way.

        Raises
        ------
        NoSolutionError
            If the range does not hold a solution.

        Examples
        --------
        >>> from simstudy import Grid, Study
        >>> study = Study(lambda rng, mu: rng.normal(mu, 1, 9), Grid(mu=[0, 5]), {"top": max})
        >>> found = study.solve("value", 3, "mu", replicates=500, jobs=1, quiet=True)
        >>> round(found.value, 1)
        1.5
        """
        named = (self.measures or {}).get(measure)
        design = self.design.only(method and [method, *(named.baselines if named else ())])
        search = solving.Search(design, self.analysis, measure, parameter, dict(at or {}))
        count = options.whole_number("replicates", replicates, 10, MAX_REPLICATES)
        resources = self._resources(jobs, None, None)
        return search.solve(
            options.number("target", target), between, count, resources, quiet=quiet
        )

    def __repr__(self) -> str:
        cells, methods = len(self.design.cells), ", ".join(self.design.methods)
        return f"<Study {self.name!r}: {cells:,} cells, methods {methods}>"

    def _belongs_to(self, file: Path | None) -> None:
        home = Home.of(file.parent if file else Path.cwd())
        vars(self).update(source=file, design=replace(self.design, home=home))

    def _request(
        self, methods: str | Iterable[str] | None, override: Replicates | None, resources: Resources
    ) -> running.Request:
        design = self.design.only(methods)
        # After `--set`, a method's `where` may hold in no cell.
        if not (
            running_somewhere := [name for name in design.methods if design.where.get(name, True)]
        ):
            raise StudyError(f"where leaves {joined(list(design.methods))} out of every cell.")
        design = design.only(running_somewhere)
        wanted: Any = self.replicates if override is None else override
        if isinstance(wanted, Precision):
            if self.measures and wanted.measure not in self.measures:
                raise StudyError(
                    f"Precision names the measure {wanted.measure!r}, which the study lacks. "
                    + suggest(wanted.measure, self.measures)
                )
            most = min(wanted.at_most, design.most_replicates or MAX_REPLICATES)
            wanted = replace(wanted, at_most=most)
        elif isinstance(wanted, Mapping):
            _require_methods("replicates", wanted, self.design.methods)
            usual = design.most_replicates or _USUAL_REPLICATES
            counts = {name: self._count(wanted.get(name, usual)) for name in design.methods}
            design, wanted = replace(design, most=counts), max(counts.values())
        else:
            wanted = self._count(wanted)
        same = override == self.replicates
        return running.Request(self, design, wanted, resources, None if same else override)

    def _count(self, replicates: Any) -> int:
        count = options.whole_number("replicates", replicates, 1, MAX_REPLICATES)
        if count > (most := self.design.most_replicates or count):
            raise StudyError(
                f"The collection has {most:,} series, too few for {count:,} replicates."
            )
        return count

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


def with_processes(grid: Grid | None, processes: dict[str, Any], *, named: bool) -> Grid | None:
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


def _require_methods(option: str, given: Any, methods: Collection[str]) -> None:
    if not isinstance(given, Mapping):
        raise StudyError(f"{option} must be a dict with an entry for a method by its name.")
    for name in (name for name in given if name not in methods):
        raise StudyError(f"{option} names {name!r}, which is no method. {suggest(name, methods)}")


def cells_by_method(
    where: Any, grid: Grid | None, methods: Collection[str]
) -> dict[str, frozenset[int]]:
    _require_methods("where", where, methods)
    found = {}
    for name, keep in where.items():
        if not (callable(keep) and grid):
            raise StudyError(
                f"where needs a grid, and for {name!r} a function such as `lambda n: n < 500`."
            )
        kept = set(map(cell_identity, grid.where(keep)))
        found[name] = frozenset(n for n, cell in enumerate(grid) if cell_identity(cell) in kept)
    return found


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
