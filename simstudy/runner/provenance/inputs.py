"""The files that a process or method reads while it runs, with a digest of each."""

import functools
import hashlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from simstudy.core import code_cache
from simstudy.runner.provenance import packages

_NOT_DATA = ("/dev/", "/proc/", "/sys/", "/etc/", "/usr/share/")
_EVENTS = ("open", "subprocess.Popen", "tempfile.mkdtemp")
_SCRIPTS = (".r", ".py", ".jl", ".m", ".do", ".sh")
_SHOW_SOURCE = ("linecache", "tokenize")  # they read the study file to print a traceback


def file_digest(path: str | Path) -> str | None:
    """A digest of a file, or of all the files in a folder; None if there is neither."""
    path = Path(path)
    try:
        if path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            listing = [(file.relative_to(path).as_posix(), file_digest(file)) for file in files]
            return hashlib.sha256(repr(listing).encode()).hexdigest()[:16]
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None


class Inputs:
    """While it is entered, notes each file that is opened to be read and was not written first."""

    _active: "Inputs | None" = None

    def __init__(self, *, watch: bool) -> None:
        self.digests: dict[str, str | None] = {}
        self.written: set[str] = set()
        self.changed: set[str] = set()
        """Files that someone else edited between two of our reads."""
        self.scratch: set[str] = set()
        """Temporary folders that it made, where another program may write for it."""
        self._seen: dict[str, tuple[int, int] | None] = {}
        if watch:
            _listen()

    def __enter__(self) -> None:
        Inputs._active = self

    def __exit__(self, *error: object) -> None:
        Inputs._active = None

    def opened(self, path: str, flags: int) -> None:
        if self.scratch and not self.scratch.isdisjoint(map(str, Path(path).parents)):
            return
        if flags & (os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_CREAT):
            self.written.add(path)
        elif path not in self.written and _may_be_data(path):
            status = Path(path).stat() if Path(path).is_file() else None
            version = status and (status.st_mtime_ns, status.st_size)
            if (status or not Path(path).exists()) and self._seen.get(path, ()) != version:
                self._seen[path] = version
                found = file_digest(path)
                if self.digests.setdefault(path, found) != found:
                    self.changed.add(path)


def _may_be_data(path: str) -> bool:
    ours = path.startswith((*_NOT_DATA, str(code_cache.folder())))
    return not ours and not packages.is_installed(path)


@functools.cache
def _listen() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (inputs := Inputs._active) is None:
        return
    if sys._getframe(1).f_globals.get("__name__", "") in _SHOW_SOURCE:
        return
    Inputs._active = None  # our own reading is no input
    try:
        if event == "tempfile.mkdtemp":
            inputs.scratch.add(os.fsdecode(arguments[0]))
        elif event == "subprocess.Popen":
            for script in _scripts(*arguments[1:3]):
                inputs.opened(script, os.O_RDONLY)
        elif not isinstance(arguments[0], int):
            inputs.opened(_source_of(os.fsdecode(arguments[0])), arguments[2])
    except (OSError, ValueError):
        pass  # the call itself is about to fail, with a better message
    finally:
        Inputs._active = inputs


def _source_of(path: str) -> str:
    compiled = path.endswith(".pyc") and "__pycache__" in path
    return importlib.util.source_from_cache(path) if compiled else path


def _scripts(command: Any, folder: Any) -> list[str]:
    """The scripts in a command such as `Rscript fit.R`, which may be a list or a shell's line."""
    parts = [*map(os.fsdecode, command if isinstance(command, list | tuple) else [command])]
    words = {*parts, *" ".join(parts).split()}
    paths = [Path(os.fsdecode(folder or ""), word) for word in sorted(words)]
    return [str(path) for path in paths if path.suffix.lower() in _SCRIPTS and path.is_file()]
