"""The source of the user's own processes and methods, for the report."""

import inspect

from simstudy.runner.planning.design import Design


def listings(design: Design) -> dict[str, str]:
    """The source of each of the user's functions, by its name."""
    found = {}
    for function in (*design.processes.values(), *design.methods.values()):
        if inspect.isfunction(function) and not function.__module__.startswith("simstudy."):
            try:
                found[function.__name__] = inspect.getsource(function)
            except OSError:  # typed at a prompt
                continue
    return found
