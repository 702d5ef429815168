"""Every way in which simstudy refuses its input."""

import difflib
from collections.abc import Iterable


class SimstudyError(ValueError):
    """Bad input. The message names the cause; the command line prints it without a traceback.

    Examples
    --------
    >>> from simstudy import SimstudyError, methods
    >>> try:
    ...     methods.ADF(trend="cc")
    ... except SimstudyError as error:
    ...     print(str(error).split(".")[0])
    trend cannot be 'cc'
    """


class StudyError(SimstudyError):
    """A study's grid, processes, methods, measures or plots do not fit together."""


class NoSolutionError(StudyError):
    """A measure does not reach its target within the range that was searched."""


class CompileError(StudyError):
    """A `@compiled` function holds something that cannot be compiled. It stops a run."""


class OptionError(SimstudyError):
    """An option of a method, or a parameter of a process, has an impossible value."""


class InvalidSchemeError(OptionError):
    """A bootstrap's scheme cannot give a valid interval for its estimate. It stops a run."""


class UnusableSeriesError(SimstudyError):
    """A method cannot give an answer for this series."""


class StoreError(SimstudyError):
    """A results folder cannot be read or written."""


class DataFileError(SimstudyError):
    """A data file cannot be read with certainty."""


STOP_A_RUN = (CompileError, InvalidSchemeError)
"""No replicate could do better, so these are never stored as the failure of one."""


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that points a misspelt name to the nearest known one, or else lists them."""
    names = {str(candidate).lower(): str(candidate) for candidate in known}
    if nearest := difflib.get_close_matches(str(name).lower(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Choose from: {', '.join(names.values())}." if names else "There are none."
