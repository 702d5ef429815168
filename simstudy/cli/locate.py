"""Finding a study by its path or name, and loading it."""

import ast
import runpy
import sys
import traceback
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING

from simstudy import shipped
from simstudy.core.errors import SimstudyError, StudyError, suggest

if TYPE_CHECKING:
    from simstudy.api.study import Study

LOCAL = Path("studies")


def known_studies() -> dict[str, Path]:
    """By name. One under ./studies hides a shipped one."""
    files = [
        file for folder in (shipped.STUDIES, LOCAL) for file in sorted(folder.glob("[!_.]*.py"))
    ]
    return {file.stem: file for file in files}


def question_of(file: Path) -> str:
    """The first paragraph of the docstring, read without running the file."""
    try:
        docstring = ast.get_docstring(ast.parse(file.read_bytes())) or ""
    except (SyntaxError, ValueError):
        return "(this file has a syntax error)"
    return " ".join(docstring.split("\n\n")[0].split())


def find(name: str) -> Path:
    known = known_studies()
    for path in (Path(name), Path(f"{name}.py"), known.get(name.removesuffix(".py"))):
        if path and path.is_file():
            return path
    raise StudyError(
        f"There is no study or file called {name!r}. {suggest(Path(name).stem, known)}"
    )


def default_folder(name: str) -> Path:
    return Path("results") / find(name).stem


def load(name: str) -> "Study":
    from simstudy.api.study import Study

    file = find(name)
    _make_importable(file.resolve().parent)
    # Python trusts a .pyc by its size and second, so a quick edit of a helper could be missed.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        members = runpy.run_path(str(file.resolve()), run_name="__study__")
    except (Exception, SystemExit) as error:
        raise StudyError(_explain(error, file)) from error
    finally:
        sys.dont_write_bytecode = before
    studies = [value for value in members.values() if isinstance(value, Study)]
    study = members.get("study", studies[0] if len(studies) == 1 else None)
    if not isinstance(study, Study):
        raise StudyError(f"{file} must define `study = Study(...)`.")
    object.__setattr__(study, "file", name)
    return study


def _make_importable(folder: Path) -> None:
    """First on the path, unless a study such as `statistics.py` would then hide a library."""
    from simstudy.runner.provenance import packages

    specs = [PathFinder.find_spec(file.stem) for file in folder.glob("*.py")]
    hides = any(spec and spec.origin and packages.is_installed(spec.origin) for spec in specs)
    sys.path.insert(len(sys.path) if hides else 0, str(folder))
    packages.keep_from_numba()


def _explain(error: BaseException, file: Path) -> str:
    """The cause, and the last line of the user's own that led to it."""
    if isinstance(error, SyntaxError):
        line = (error.text or "").strip()
        return f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}\n    {line}"
    cause = str(error) if isinstance(error, SimstudyError) else f"{type(error).__name__}: {error}"
    if isinstance(error, AttributeError) and (names := getattr(error.obj, "__all__", None)):
        cause += f". {suggest(error.name, names)}"
    folder = file.resolve().parent
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == folder]
    if not own:
        return f"{file}: {cause}"
    where = f"{file.with_name(Path(own[-1].filename).name)}, line {own[-1].lineno}: {cause}"
    return where if isinstance(error, SimstudyError) else f"{where}\n    {own[-1].line}"
