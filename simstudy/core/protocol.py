"""What processes and methods share with the runner: `batched`, `Param`, `Sample` and `Scored`."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from simstudy.core.errors import StudyError

F = TypeVar("F", bound=Callable[..., Any])

if TYPE_CHECKING:
    _AnyOption = Any  # lets a Param stand in for an option of any type
else:
    _AnyOption = object


def batched(function: F) -> F:
    """Mark a process or method that handles many replicates in one call.

    Parameters
    ----------
    function : callable
        Its `rng` is a list of generators, one for each replicate. A process returns an array with
        a replicate in each row, a tuple of such arrays, a list, or a `Sample` of these. A method
        gets the data stacked in that way and returns a dict of arrays, with a value a row. A
        labelled output is a DataFrame whose columns are its labels, and an optional `failure`
        entry holds the cause for each row that failed and None for the rest.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import batched
    >>> @batched
    ... def average(y):
    ...     return {"mean": y.mean(axis=1)}
    >>> average(np.array([[1, 3], [2, 6]]))
    {'mean': array([2., 4.])}
    """
    function.batched = True  # type: ignore[attr-defined]
    return function


def unrepeatable(method: Any) -> Any:
    """Declare that a method may give other results on the same data.

    A solver with a time limit does, and so does an output such as peak memory. A run refuses such
    a method unless it is declared, since a warm start that leaks between replicates looks the
    same. Declaring it recomputes nothing, and takes back the work that a refusal had set aside.
    Its replicates are then never audited, so name in `depends_on` any file that it reads unseen.
    The report and `verify` say that it was not checked.

    Parameters
    ----------
    method : callable or Scored

    Returns
    -------
    callable or Scored
        It is called as `method` is.

    Examples
    --------
    >>> import time
    >>> from simstudy import Grid, Study, dgp, unrepeatable
    >>> @unrepeatable
    ... def hurried(y):
    ...     deadline, steps = time.perf_counter() + 0.001, 0
    ...     while time.perf_counter() < deadline:
    ...         steps += 1
    ...     return {"steps": steps}
    >>> study = Study(dgp.white_noise, Grid(n=5), hurried, replicates=10)
    >>> len(study.run(jobs=1, quiet=True).replicates())
    10
    """
    if isinstance(method, Scored):
        return dataclasses.replace(method, method=unrepeatable(method.method))
    if isinstance(method, type) or not callable(method):
        raise StudyError(f"unrepeatable takes a method, such as a function, not {method!r}.")
    if isinstance(method, functools.partial):
        declared = Unrepeatable(method.func, *method.args, **method.keywords)
        vars(declared).update(vars(method))
    else:
        declared = Unrepeatable(method)
    vars(declared).setdefault("method", method)
    return declared


class Unrepeatable(functools.partial[Any]):
    """A `partial`, since a study sees through those. Its fingerprint is that of `method`."""

    method: Any

    def __repr__(self) -> str:
        return repr(self.method)


def is_batched(function: Callable[..., Any]) -> bool:
    while isinstance(function, functools.partial) and not hasattr(function, "batched"):
        function = function.func
    return getattr(function, "batched", False) is True


def batch_form(function: Callable[..., Any], form: str = "") -> Callable[..., Any]:
    """What a study calls. Called directly, a built-in must tell a batch by its shape, so it
    offers `on_batch` or `on_replicate` for when the caller knows, or another `form`."""
    if isinstance(function, functools.partial):
        inner = batch_form(function.func, form)
        if inner is not function.func:
            return functools.partial(inner, *function.args, **function.keywords)
    usual = "on_batch" if is_batched(function) else "on_replicate"
    return getattr(function, form or usual, function)


@dataclass(frozen=True)
class Param(_AnyOption):
    """An option that takes its value from the grid.

    Parameters
    ----------
    name : str
        The grid's parameter.

    Examples
    --------
    >>> from simstudy import Param, methods
    >>> methods.ADF(lags=Param("lags")).lags
    Param(name='lags')
    """

    name: str


@dataclass(frozen=True)
class Sample:
    """A replicate's data, with truths that scorers and measures see but methods do not.

    Parameters
    ----------
    data
        What the methods get.
    truth : dict, optional
        Truths that are numbers, booleans, strings or labelled vectors are stored.

    Examples
    --------
    >>> from simstudy import Sample
    >>> def random_level(rng, n):
    ...     level = rng.normal()
    ...     return Sample(level + rng.normal(size=n), truth={"level": level})
    """

    data: Any
    truth: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.truth, dict | Mapping):
            raise StudyError('truth must be a dict, as in Sample(y, truth={"phi": phi})')


@dataclass(frozen=True)
class Scored:
    """A method whose result is judged against the truth, which the method itself never sees.

    Parameters
    ----------
    method : callable
        Where it reports a `failure`, the replicate has failed whatever the scorer says.
    scorer : callable
        Gets whatever `method` returned as its first argument, and returns the outputs. It may also
        ask by name for `truth` (a dict), `data`, `rng` and cell parameters. A batched scorer needs
        a batched method, and gets each truth stacked as the data are.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import Scored
    >>> scored = Scored(np.median, lambda estimate, truth: {"error": estimate - truth["level"]})
    """

    method: Callable[..., Any]
    scorer: Callable[..., Any]


class Checked:
    """A dataclass of options, checked when it is made or once the grid fills in each `Param`."""

    def __post_init__(self) -> None:
        if not params_in(self):
            self.check_options()

    def check_options(self) -> None:
        """Raise a `SimstudyError` for an impossible option."""


def params_in(options: Any) -> set[str]:
    """The names of the grid parameters that these options ask for, at any depth."""
    if isinstance(options, Param):
        return {options.name}
    return {name for part in _parts(options).values() for name in params_in(part)}


def resolve(options: Any, cell: Mapping[str, Any]) -> Any:
    """These options with each `Param` replaced by its value in the cell."""
    if isinstance(options, Param):
        return cell[options.name]
    if not params_in(options):
        return options
    parts = {key: resolve(part, cell) for key, part in _parts(options).items()}
    if isinstance(options, functools.partial):
        function, arguments = parts.pop(0), parts.pop(1)
        return functools.partial(function, *arguments, **parts)
    if isinstance(options, dict):
        return parts
    if isinstance(options, list | tuple):
        return getattr(options, "_make", type(options))(parts.values())
    return dataclasses.replace(options, **parts)


def _parts(options: Any) -> Mapping[Any, Any]:
    if isinstance(options, functools.partial):
        return {0: options.func, 1: options.args, **options.keywords}
    if isinstance(options, dict):
        return options
    if isinstance(options, list | tuple):
        return dict(enumerate(options))
    if dataclasses.is_dataclass(options) and not isinstance(options, type):
        return {f.name: getattr(options, f.name) for f in dataclasses.fields(options) if f.init}
    return {}
