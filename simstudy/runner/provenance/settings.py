"""What the top of a study file has set in Python and its libraries, to be set again in workers."""

import decimal
import functools
import os
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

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
        loaded = [name for name in _LIBRARIES if name in libraries and name in sys.modules]
        return cls(
            dict(np.geterr()),
            {name: v for name, v in np.get_printoptions().items() if name != "formatter"},
            [_filter(*each) for each in warnings.filters],
            decimal.getcontext().copy(),
            sys.getrecursionlimit(),
            {name: options for name in loaded if (options := _LIBRARIES[name][0]())},
            {
                name: value
                for name, value in os.environ.items()
                if (name in texts or at_start.get(name) != value) and name not in WORKER_VARIABLES
            },
        )

    def deciding(self) -> dict[str, Any]:
        """Those that can change an output or a failure, by the name that a run gives them."""
        # Libraries add filters of their own as they are imported, which must not count.
        filters = [f for f in self.filters if f.action == "error" or f.category[0] == "builtins"]
        errors = [number for number, each in enumerate(filters) if each.action == "error"]
        return {
            "np.seterr": sorted(name for name, way in self.numpy_errors.items() if way == "raise"),
            "the warning filters": errors and [filters[: errors[-1] + 1], self.numpy_errors],
            "the decimal context": (self.decimals.prec, self.decimals.rounding),
            "the options of a library": self.libraries,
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
                stack.enter_context(_LIBRARIES[name][1](options))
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


def _pandas_options() -> dict[str, Any]:
    import pandas as pd

    registered = pd._config.config._registered_options.items()
    defaults = {n: o.defval for n, o in registered if n.startswith(("mode", "future", "compute"))}
    with warnings.catch_warnings(action="ignore"):
        return {n: v for n, default in defaults.items() if (v := pd.get_option(n)) != default}


def _pandas_context(options: dict[str, Any]) -> Any:
    import pandas as pd

    return pd.option_context(*(part for option in options.items() for part in option))


def _sklearn_options() -> dict[str, Any]:
    import sklearn

    defaults = sklearn._config._global_config
    return {name: v for name, v in sklearn.get_config().items() if v != defaults[name]}


def _sklearn_context(options: dict[str, Any]) -> Any:
    import sklearn

    return sklearn.config_context(**options)


_LIBRARIES = {
    "pandas": (_pandas_options, _pandas_context),
    "sklearn": (_sklearn_options, _sklearn_context),
}
