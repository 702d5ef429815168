"""The files and variables that a command such as `Rscript fit.R` names, or its scripts do."""

import functools
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.core import sources
from simstudy.runner.provenance.settings import WORKER_VARIABLES

_SCRIPTS = (
    *(".r", ".py", ".jl", ".m", ".do", ".gp", ".inp", ".ox", ".stan", ".js", ".pl"),
    *(".sh", ".bat", ".cmd", ".ps1"),
)
_LARGEST_SCRIPT = 1_000_000
_QUOTED = re.compile(r"""(?="([^"\n]+)"|'([^'\n]+)')""")
_WORD = re.compile(r"""[^\s"'`;|&<>()=,]+""")
_CHANGE_OF_FOLDER = re.compile(r"""\bcd +(?:/[dD] +)?("[^"]+"|'[^']+'|\S+?) *(?:&&|;)""")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*")
_EXPANDED = re.compile(r"[$%]\{?(\w+)")
_LOOKED_UP = re.compile(r"""(?:getenv|environ|environ\.get|ENV)[(\[]["'](\w+)""")
_OF_THE_SHELL = {"PWD", "OLDPWD", "PATH", "HOME", "USER", "SHLVL", "TMPDIR", *WORKER_VARIABLES}
_LONGEST_PATH = 1000


def is_variable(word: str) -> bool:
    """Whether it looks like an environment variable, other than those that every shell sets."""
    return bool(_VARIABLE.fullmatch(word)) and word not in _OF_THE_SHELL


def named_by(command: Any, folder: Any) -> tuple[list[str], list[str]]:
    """Every path and variable that a list of words, or a line for the shell, may mean."""
    parts = [*map(os.fsdecode, command if isinstance(command, list | tuple) else [command])]
    here = Path(os.fsdecode(folder or ""))
    words = {*parts, *(word for part in parts for word in _words(part))}
    words = {word for word in words if len(word) < _LONGEST_PATH}
    if moved := _CHANGE_OF_FOLDER.search(" ".join(parts)):
        here /= moved[1].strip("'\"")
    named = {here / word for word in words}
    if any("python" in word for word in words):  # as after -m or -c
        named |= {path for word in words for path in _modules(word, here) if _is_file(path)}
    if program := shutil.which(next(iter(parts[0].split()), "")):
        named.add(Path(program))
    variables = set(_EXPANDED.findall(" ".join(parts)))
    waiting = [path for path in named if _is_file(path)]
    while waiting:
        script = waiting.pop()
        status = script.stat()
        if status.st_size < _LARGEST_SCRIPT:
            paths, own_variables = _mentioned(script, here, status.st_mtime_ns)
            found = set(filter(_is_file, paths))
            variables |= own_variables
            waiting += found - named
            named |= found
    files = sorted(str(path) for path in named if not os.path.isdir(path))  # noqa: PTH112
    return files, sorted(filter(is_variable, variables))


@functools.lru_cache(maxsize=256)
def _mentioned(script: Path, here: Path, modified: int) -> tuple[set[Path], set[str]]:
    source = script.read_bytes()
    if script.suffix.lower() not in _SCRIPTS and not source.startswith(b"#!"):
        return set(), set()
    text = source.decode(errors="replace")
    words = [w for w in _words(text) if len(w) < _LONGEST_PATH]
    paths = [word for word in words if any(mark in word for mark in (".", "/", os.sep))]
    found = {folder / path for path in paths for folder in (script.parent, here)}
    if script.suffix == ".py":
        with suppress(SyntaxError, ValueError):
            for name in sources.outline(source).imports:
                found.update(_modules(name, script.parent), _modules(name, here))
    return found, {*_EXPANDED.findall(text), *_LOOKED_UP.findall(text)}


def _words(text: str) -> set[str]:
    return {*_WORD.findall(text), *("".join(quoted) for quoted in _QUOTED.findall(text))}


def _modules(name: str, folder: Path) -> Iterator[Path]:
    """The files that Python may run to import this from the folder."""
    for step in name.split(".") if re.fullmatch(r"\w+(\.\w+)*", name) else ():
        folder /= step
        yield from (folder.with_suffix(".py"), folder / "__init__.py", folder / "__main__.py")


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (unlike Path, it takes any text)
