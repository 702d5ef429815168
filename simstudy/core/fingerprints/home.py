"""Paths as seen from the study's file, so that moving or renaming the project changes nothing.

They are spelt with forward slashes, so that it may move to or from Windows too.
"""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePath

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
        if not self.folders or _with_slashes(self.folders[-1]) not in _with_slashes(text):
            return text
        return self._paths.sub(self._from_the_study, text)

    def portable_path(self, path: str | PurePath) -> str:
        """The same for what is known to be one path, which may be relative."""
        return _with_slashes(self.portable(str(path)))

    def local(self, path: str) -> str:
        """The reverse, for one path."""
        if not (self.folders and path.startswith(_STUDY)):
            return path
        return os.path.normpath(self.folders[0] + path.removeprefix(_STUDY))

    def _from_the_study(self, found: re.Match[str]) -> str:
        steps_up = self.folders.index(found[1].replace("/", os.sep))
        return _STUDY + "/.." * steps_up + _with_slashes(found[2])

    @functools.cached_property
    def _paths(self) -> re.Pattern[str]:
        """A folder of the project in either spelling, and the rest of the path."""
        spellings = (each for folder in self.folders for each in (folder, _with_slashes(folder)))
        folder = "|".join(map(re.escape, spellings))
        return re.compile(rf"""(?<![\w.])({folder})(?![^/\\'"])((?:(?!{folder})[^'"\n])*)""")


def _with_slashes(text: str) -> str:
    return text.replace(os.sep, "/")
