"""Paths as seen from the study's file, so that moving or renaming the project changes nothing."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

_STUDY = "<study>"
_PROJECT_MARKS = (".git", "pyproject.toml")


@dataclass(frozen=True)
class Home:
    """`folders` run from the study's own up to the top of its project."""

    folders: tuple[str, ...] = ()

    @classmethod
    def of(cls, folder: Path) -> "Home":
        above = [folder, *folder.parents][:-1]
        marked = (n for n, f in enumerate(above) if any((f / m).exists() for m in _PROJECT_MARKS))
        return cls(tuple(map(str, above[: max(next(marked, 0), 1) + 1])))

    def portable(self, text: str) -> str:
        """The text, with each path into the project starting from `<study>`."""
        if not self.folders or self.folders[-1] not in text:
            return text
        return self._paths.sub(lambda path: _STUDY + "/.." * self.folders.index(path[0]), text)

    def local(self, path: str) -> str:
        """The reverse, for one path."""
        if not (self.folders and path.startswith(_STUDY)):
            return path
        return os.path.normpath(self.folders[0] + path.removeprefix(_STUDY))

    @functools.cached_property
    def _paths(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, self.folders))})(?![^/\\'\"])")
