"""What the top of a study file has set in Python and its libraries, to be set again in workers."""

import decimal
import functools
import importlib
import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.adapters import for_pandas, for_sklearn

_THREADED = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
WORKER_VARIABLES = {f"{library}_NUM_THREADS": "1" for library in _THREADED} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "MPLBACKEND": "Agg",
    "PYTHONHASHSEED": "0",  # so that a set of strings has one order in every worker
}
"""The environment variables that every worker has, whatever the run's are."""

_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


class _Filter(NamedTuple):
    """A warning filter. Its category goes by name, so that a worker need not import it."""

    action: str
    message: str
    category: tuple[str, str]
    module: str
    line: int


@dataclass(frozen=True)
class Settings:
    numpy_errors: dict[str, Any]
    numpy_printing: dict[str, Any]
    filters: list[_Filter]
    decimals: decimal.Context
    recursion_limit: int
    libraries: dict[str, dict[str, Any]]
    """The options that differ from their defaults, in the libraries that the code uses."""
    variables: dict[str, str]
    """For workers on other machines: those that the study has set or that its code names."""

    @classmethod
    def capture(cls, libraries: Collection[str], texts: Collection[str]) -> "Settings":
        import psutil

        at_start = psutil.Process().environ()
        return cls(
            dict(np.geterr()),
            {name: v for name, v in np.get_printoptions().items() if name != "formatter"},
            [_filter(*each) for each in warnings.filters],
            decimal.getcontext().copy(),
            sys.getrecursionlimit(),
            {name: _changed_options(name) for name in _LIBRARIES if name in libraries},
            {
                name: value
                for name, value in os.environ.items()
                if (name in texts or at_start.get(name) != value) and name not in WORKER_VARIABLES
            },
        )

    def deciding(self) -> dict[str, Any]:
        """Those that can change an output or a failure, by the name that a run gives them."""
        # Libraries and notebooks add filters of their own, which must not count.
        filters = [f for f in self.filters if f.action == "error" or f.category[0] == "builtins"]
        filters = [each for each in filters if not each.category[0].startswith("IPython")]
        errors = [number for number, each in enumerate(filters) if each.action == "error"]
        return {
            "np.seterr": sorted(name for name, way in self.numpy_errors.items() if way == "raise"),
            "the warning filters": errors and [filters[: errors[-1] + 1], self.numpy_errors],
            "the decimal context": (self.decimals.prec, self.decimals.rounding),
            "the options of a library": {name: own for name, own in self.libraries.items() if own},
        }

    @contextmanager
    def applied(self) -> Iterator[None]:
        """For use inside `warnings.catch_warnings`. The variables are left to the caller."""
        sys.setrecursionlimit(max(self.recursion_limit, sys.getrecursionlimit()))
        for action, message, category, module, line in reversed(self.filters):
            warnings.filterwarnings(action, message, _category(category), module, line)  # type: ignore[arg-type]
        with ExitStack() as stack:
            stack.enter_context(np.errstate(**self.numpy_errors))
            stack.enter_context(np.printoptions(**self.numpy_printing))
            stack.enter_context(decimal.localcontext(self.decimals))
            for name, options in self.libraries.items():
                stack.callback(_set_options, name, _changed_options(name))
                _set_options(name, options)
            yield


@contextmanager
def recording_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """Record every warning that is meant for users. `np.seterr` is undone at the end."""
    with warnings.catch_warnings(record=True, action="always") as log, np.errstate():
        for category in _FOR_DEVELOPERS:
            warnings.simplefilter("ignore", category)
        yield log


def _filter(action: str, message: Any, category: Any, module: Any, line: int) -> _Filter:
    if action not in ("error", "ignore"):  # shown once in Python, but counted for each replicate
        action = "ignore" if issubclass(category, _FOR_DEVELOPERS) else "always"
    message, module = (getattr(text, "pattern", text) or "" for text in (message, module))
    return _Filter(action, message, (category.__module__, category.__qualname__), module, line)


class _ByName(type):
    name: tuple[str, str]

    def __subclasscheck__(cls, other: type) -> bool:
        return any((base.__module__, base.__qualname__) == cls.name for base in other.__mro__)


@functools.cache
def _category(name: tuple[str, str]) -> type:
    return _ByName(name[1], (Warning,), {"name": name})


class _Options(NamedTuple):
    """How to get at the global options of a library."""

    defaults: Callable[[Any], dict[str, Any]]
    get: Callable[[Any, str], Any]
    set: Callable[[Any, str, Any], None]


def _pandas_defaults(pandas: Any) -> dict[str, Any]:
    registered = for_pandas.default_options(pandas).items()
    return {n: usual for n, usual in registered if n.startswith(("mode", "future", "compute"))}


_LIBRARIES = {
    "pandas": _Options(
        _pandas_defaults,
        lambda pandas, name: pandas.get_option(name),
        lambda pandas, name, value: pandas.set_option(name, value),
    ),
    "sklearn": _Options(
        for_sklearn.default_options,
        lambda sklearn, name: sklearn.get_config()[name],
        lambda sklearn, name, value: sklearn.set_config(**{name: value}),
    ),
}


def _changed_options(library: str) -> dict[str, Any]:
    module, options = sys.modules.get(library), _LIBRARIES[library]
    with warnings.catch_warnings(action="ignore"):  # some are deprecated
        defaults = options.defaults(module).items() if module else ()
        return {n: value for n, usual in defaults if (value := options.get(module, n)) != usual}


def _set_options(library: str, wanted: dict[str, Any]) -> None:
    """Set these, and put every other back to its default."""
    if (now := _changed_options(library)) != wanted:
        module, options = importlib.import_module(library), _LIBRARIES[library]
        with warnings.catch_warnings(action="ignore"):
            for name in now | wanted:
                options.set(module, name, wanted.get(name, options.defaults(module)[name]))
