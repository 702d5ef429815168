"""Turning a page of Numba's errors into the user's line, its cause, and what to write instead."""

import linecache
import os
import re
from collections.abc import Collection
from types import FunctionType
from typing import NamedTuple

from simstudy.core.code_cache import CompilerFault
from simstudy.numerics.compiled.objects import OURS
from simstudy.numerics.compiled.verdicts import LeftOut

_LOCATION = re.compile(r'File "([^"\n]+)", line (\d+)|(?:\bat|from) ([^\n]+?) \((\d+)\)')
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
UNPACKS_WITH_STAR = "It unpacks with a star. Take each item by its index, as in f(x)[0]."
ARRAYS = "Only numbers, strings and arrays are compiled; `.to_numpy()` gives pandas' arrays."
_OTHERWISE = "Write it with a loop, simpler NumPy or simstudy.numerics."

# What Numba says, and what we say. The first that matches is used.
_CAUSES = {
    OURS + r"(.*)": "{0}",
    r"Untyped global name '(\w+)'": (
        "{0} is not a number, string, array, list, dict or plain function. Take what you need "
        "from it outside the function, or write this step with NumPy and simstudy.numerics."
    ),
    r"unsupported NumPy function 'numpy\.([\w.]+)'": f"np.{{0}} is not available. {_OTHERWISE}",
    r"Unknown attribute '(\w+)' of type Module\(<module 'constants": (
        "The attribute {0} does not exist, or is not a number, string, array, list, dict or "
        "plain function. Check its name, or take what you need from it outside the function."
    ),
    r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'": (
        f"{{1}}.{{0}} is not available. {_OTHERWISE}"
    ),
    r"Unknown attribute '(\w+)' of type (?:Generator|NumPyRandom)": (
        "rng.{0} is not available. Build the draw from rng.standard_normal, rng.random or "
        "rng.integers."
    ),
    r"Unknown attribute '(\w+)' of type (.*)": (
        "There is no .{0} on {1} in compiled code, where data are plain arrays. " + _OTHERWISE
    ),
    r"Cannot unify (.*) and (.*) for '([^\W\d]\w*)": (
        "The variable {2} holds both {0} and {1}. Give it one type from the start, or use two "
        "variables."
    ),
    r"Can't unify return type|Cannot unify": (
        "It gives values of different types in different branches. Give the same type in each, "
        "with np.nan for a number that is missing."
    ),
    r"Cannot infer the type of variable '(\w+)'": (
        "Nothing shows what {0} holds. Use an array, as in np.empty(n)."
    ),
    r"opcode \(IMPORT_": "That module could not be imported.",
    r"opcode \((?:STORE|DELETE)_GLOBAL": "It sets a global variable. Return the value instead.",
    r"format spec in f-strings": "An f-string cannot have !r here. Leave it out.",
    r"CALL_FUNCTION_EX|opcode \(DICT_MERGE": "It passes ** arguments. Name each argument.",
    r"context manager|'with'": "It has a with statement. Leave it out.",
    r"opcode \(UNPACK_EX": UNPACKS_WITH_STAR,
    r"The use of yield in a closure": "It has a generator expression. Put it in square brackets.",
    r">>> (?:setitem|i\w+)\(readonly array|readonly array of type": (
        "It writes to an array that was made outside the function. Work on a .copy() of it."
    ),
    r">>> getitem\(Tuple": (
        "It indexes a tuple of mixed types by a variable. Give its items one type."
    ),
    r">>> [gs]etitem\((?:readonly )?array\(.*?\), (?:float|array\(float)": (
        "An index is a float, perhaps as the variable holds one elsewhere. Wrap it in int()."
    ),
    r"Cannot bind .* due to \"TypeError: (.*)\"": "The arguments do not fit the function: {0}.",
    r">>> <?([\w. -]+)>?\((.*)\)": f"{{0}} cannot take ({{1}}) in compiled code. {_OTHERWISE}",
    r"Invalid use of .*?function (\w+).* with parameters \((.*)\)": (
        f"{{0}} cannot take ({{1}}) in compiled code. {_OTHERWISE}"
    ),
}
_TYPES = {
    r"(?:readonly )?array\((\w+?)\d*, (\d)d, \w\)": r"a \2-D \1 array",
    r"Literal\[(\w+)\]\([^()]*\)": r"\1",
    r"\b(float|int)\d+\b": r"\1",
    r"\bunicode_type\b": "str",
    r"\bnone\b": "None",
    r"<iv=.*?>": "",
}


class Refused(Exception):
    """A function cannot be compiled for these arguments. The message completes "because"."""


class Obstacle(NamedTuple):
    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        """It is kept with machine code, which outlives a line's number."""
        if not self.line:
            return f"the compiler could not follow it. {self.cause}"
        source = linecache.getline(self.file, self.line).strip()
        return f"of {f'`{source}`' if source else f'line {self.line}'}. {self.cause}"

    def exception(self) -> type:
        """What machine code raises in place of the line."""
        return type("LeftOut", (LeftOut,), {"reason": str(self), "__module__": __name__})


def obstacles(
    error: BaseException, function: FunctionType, files: Collection[str]
) -> list[Obstacle]:
    """The user's lines on the way to an error in compiling, from the innermost.

    A fault of the machine is raised as it is.
    """
    if isinstance(error, CompilerFault):
        if error.__cause__ is None or isinstance(error.__cause__, OSError | MemoryError):
            raise error
        error = error.__cause__
    text, code = _COLOUR.sub("", str(error)), function.__code__
    full = {os.path.realpath(file): file for file in files}
    places = [
        (file, int(found[2] or found[4]))
        for found in _LOCATION.finditer(text)
        if (file := full.get(os.path.realpath(found[1] or found[3])))
    ]
    cause = _cause(text)
    return [Obstacle(*place, cause) for place in places or [(code.co_filename, 0)]]


def _cause(text: str) -> str:
    # An error inside a NumPy function is about Numba's code, and the outer one about the user's.
    outer = text.partition("There are ")[0] if "candidate implementations" in text else text
    for pattern, sentence in _CAUSES.items():
        if found := re.search(pattern, text if pattern.startswith(OURS) else outer):
            return sentence.format(*map(_in_words, found.groups()))
    lines = (
        line for line in text.splitlines() if line.strip() and "Failed in nopython" not in line
    )
    said = _in_words(next(lines, ""))[:200].rstrip(".")
    return f"Numba says: {said}. {_OTHERWISE}" if said else _OTHERWISE


def _in_words(text: str) -> str:
    for pattern, words in _TYPES.items():
        text = re.sub(pattern, words, text)
    return text
