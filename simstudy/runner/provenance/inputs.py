"""What a process or method took from outside while it ran, with a digest of each.

An input has a label such as "file:data.csv" or "variable:SCALE". `observe` gives its digest now.
"""

import glob
import hashlib
import os
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from simstudy.core import sources
from simstudy.core.fingerprints.home import Home
from simstudy.core.fingerprints.releases import file_digest

Digests = dict[str, str | None]

_WORDING = {
    "file": "the file {}",
    "code": "the module {}",
    "exists": "the existence of {}",
    "size": "the size of {}",
    "date": "the date of {}",
    "listing": "the listing of the folder {}",
    "pattern": "the list of files that match {}",
    "variable": "the environment variable {}",
}


def observe(label: str, home: Home) -> str | None:
    """None stands for something that is absent."""
    kind, name = split(label, home)
    try:
        if kind == "variable":
            return _hash(home.portable(os.environ[name]))
        if kind == "exists":
            return "folder" if Path(name).is_dir() else "file" if Path(name).exists() else None
        if kind == "size":
            return str(Path(name).stat().st_size)
        if kind == "date":
            return str(Path(name).stat().st_mtime_ns)
        if kind == "listing":
            return _hash(sorted({path.name for path in Path(name).iterdir()} - {"__pycache__"}))
        if kind == "pattern":
            return _hash(sorted(map(home.portable_path, glob.glob(name, recursive=True))))  # noqa: PTH207
        if kind == "code":
            with suppress(SyntaxError):
                return sources.outline(Path(name).read_bytes()).digest
    except (OSError, KeyError, ValueError):
        return None
    return file_digest(name)


def describe(label: str, home: Home) -> str:
    kind, name = split(label, home)
    return _WORDING[kind].format(name)


def is_contents(label: str) -> bool:
    return label.startswith(("file:", "code:"))


class Inputs:
    """The record of one copy of the user's code. `watching` reports to it.

    What the code itself made is no input, except a file that it looked for first: that one is
    made only if it is absent, and the user may replace it.
    """

    def __init__(self, home: Home, variables: Collection[str] = ()) -> None:
        self.home = home
        self.variables = variables
        """The words in the code that look like environment variables."""
        self.changed: set[str] = set()
        """The labels of files that someone else edited between two of our reads."""
        self._digests: Digests = {}
        self._made: Counter[str] = Counter()
        self._scratch: set[str] = set()
        self._read: set[str] = set()
        self._kept: set[str] = set()
        self._versions: dict[str, tuple[int, int] | None] = {}
        self._handed: dict[str, tuple[int, int] | None] = {}

    @property
    def rewritten(self) -> set[str]:
        """The labels of inputs that the code itself writes."""
        return {self._label("file", path) for path in self._kept}

    def settled(self) -> Digests:
        """Every input so far. It must be asked for while nothing is being watched."""
        for path in list(self._handed):
            self._was_output(path)
        self._handed = {path: version for path, version in self._handed.items() if version}
        for path in self._kept:
            if self._versions.get(path, ()) != (version := _version(path)):
                self._versions[path] = version
                self._digests[self._label("file", path)] = file_digest(path)
        return self._digests

    def looked(self, kind: str, name: str) -> None:
        if (label := self._label(kind, name)) not in self._digests and not self._is_own(name):
            self._digests[label] = observe(label, self.home)

    def read(self, path: str, kind: str = "file") -> None:
        if self._was_output(path) or self._is_own(path):
            return
        if self._versions.get(path, ()) != (version := _version(path)):
            self._versions[path], label = version, self._label(kind, path)
            found = observe(label, self.home)
            if self._digests.setdefault(label, found) != found:
                self.changed.add(label)
        if version and path not in self._handed:
            self._read.add(path)

    def handed(self, path: str) -> None:
        """A path went to native code or another program, which may read it or write it."""
        if not (self._was_output(path) or self._is_own(path)):
            self._handed[path] = _version(path)
            if self._handed[path]:
                self.read(path)

    def wrote(self, path: str, *, appending: bool = False) -> None:
        self._made[path] += 1
        tested = self._digests.get(self._label("exists", path), "") is None
        missed = self._digests.get(self._label("file", path), "") is None
        self._forget(path)
        if path in self._read or ((tested or missed) and self._made[path] == 1 and not appending):
            self._kept.add(path)

    def made(self, name: str) -> None:
        """It made a folder, set a variable or removed a file, so that is not the user's doing."""
        self._made[name] += 1
        self._forget(name)

    def made_scratch(self, folder: str) -> None:
        self._scratch.add(folder)

    def _was_output(self, path: str) -> bool:
        if written := path in self._handed and self._handed[path] != _version(path):
            del self._handed[path]
            self.wrote(path)
        return written

    def _forget(self, path: str) -> None:
        self._kept.discard(path)
        self._versions.pop(path, None)
        for kind in ("file", "exists", "size", "date"):
            self._digests.pop(self._label(kind, path), None)

    def _is_own(self, name: str) -> bool:
        if name in self._made or name in self._scratch:
            return True
        return bool(self._scratch) and not self._scratch.isdisjoint(map(str, Path(name).parents))

    def _label(self, kind: str, name: str) -> str:
        return f"{kind}:{self.home.portable_path(name)}"


def split(label: str, home: Home) -> tuple[str, str]:
    """An input's kind, and its name on this machine."""
    kind, _, name = label.partition(":")
    return (kind, home.local(name)) if kind in _WORDING else ("file", label)


def _version(path: str) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
