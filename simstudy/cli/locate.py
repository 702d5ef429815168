"""Finding a study by its path or name, and loading it."""

import ast
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

from simstudy import shipped
from simstudy.cli import values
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
    if Path(name).is_dir():
        raise StudyError(
            f"{name} is a folder, and this command takes a study's file. For a replication "
            "package, go into it and run the command in its README.md."
        )
    raise StudyError(
        f"There is no study or file called {name!r}. {suggest(Path(name).stem, known)}"
    )


def default_folder(name: str) -> Path:
    """results/<the file's name>. If that is another study's, the file's folders tell them apart."""
    from simstudy.store.folder import origin_of, other_owner, read_manifest

    file = find(name).resolve()
    steps = [*file.parent.parts[1:], file.stem]
    folders = [Path("results", "-".join(steps[-count:])) for count in range(1, len(steps) + 1)]
    own = [f for f in folders if (found := read_manifest(f)) and origin_of(f, found) == file]
    return (own or [folder for folder in folders if not other_owner(folder, file)] or folders)[0]


def load(name: str, axes: list[str] | None = None, seed: int | None = None) -> "Study":
    """The study, with what was given to `--set` and `--seed` in place of its own."""
    from simstudy.api import variants
    from simstudy.api.loading import study_in

    file = find(name)
    try:
        study = study_in(file)
    except (Exception, SystemExit) as error:
        raise StudyError(_explain(error, file)) from error
    if study is None:
        raise StudyError(f"{file} must define `study = Study(...)`.")
    object.__setattr__(study, "file", name)
    if not axes and seed is None:
        return study
    typed = dict(sorted(values.pairs("--set", axes).items()))
    for own in {"method", "replicates", "seed"} & typed.keys() - {*study.design.parameters}:
        raise StudyError(f"{own} is not an axis of the grid. Use --{own}.")
    settings = [f"--set={axis}={text}" for axis, text in typed.items()]
    settings += [] if seed is None else [f"--seed={seed}"]
    given = {axis: values.axis(axis, text, study.design.cells) for axis, text in typed.items()}
    return variants.varied(study, given, seed, settings)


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
