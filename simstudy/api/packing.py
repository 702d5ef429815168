"""A replication package: a study, all that it needs and its results, in a folder of their own."""

import glob
import json
import math
import os
import platform
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from importlib import metadata, resources
from pathlib import Path

import pyarrow as pa

import simstudy
from simstudy import shipped
from simstudy.api import wheels
from simstudy.api.definition import Definition
from simstudy.api.edits import edits_since
from simstudy.api.results import Results
from simstudy.core import sources
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import packages
from simstudy.core.terminal import command_line, quoted
from simstudy.runner.provenance import inputs
from simstudy.store import parts
from simstudy.store.folder import MANIFEST
from simstudy.store.manifest import Manifest
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun


def pack(study: Definition, read_on_loading: Iterable[str], folder: Path, to: Path) -> None:
    """`read_on_loading` are the labels of the inputs that the study's file took as it ran."""
    stored = StoredRun.open(folder)
    if problems := [stored.unfinished] if stored.unfinished else edits_since(study, stored):
        raise StudyError(f"{' '.join(problems)} Run the study, and then pack it.")
    if to.exists() and (to.is_file() or any(to.iterdir())):
        raise StudyError(f"{to} is not empty, so nothing was written there. Choose another folder.")
    store = next(iter(stored.readers.values())).store
    labels = {*read_on_loading, *(n for footer in store.footers.values() for n in footer.inputs)}
    package = _Package(study, labels)
    to.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=to.parent) as scratch:
        draft = Path(scratch, "package")
        package.copy_files(draft)
        package.copy_results(stored, store, draft)
        lines = [_requirement(each, draft) for each in _packages(package.files)]
        (draft / "requirements.txt").write_text("".join(lines), encoding="utf-8")
        (draft / "README.md").write_text(package.readme(stored.manifest), encoding="utf-8")
        if to.exists():
            to.rmdir()
        draft.replace(to)


class _Package:
    """It keeps the layout of the project, so that relative paths still lead to their files."""

    def __init__(self, study: Definition, labels: set[str]) -> None:
        assert study.source is not None
        self.study, home, here = study, study.design.home, Path.cwd()
        named = [inputs.split(label, home) for label in sorted(labels)]
        self.variables = [name for kind, name in named if kind == "variable"]
        modules = [vars(module).get("__file__") for module in packages.users_modules()]
        listed = [path for paths in study.design.depends_on.values() for path in paths]
        given = [*filter(None, modules), *listed, *(p for pair in named for p in _paths(*pair))]
        self.files = sorted({Path(os.path.abspath(p)) for p in given if Path(p).exists()})  # noqa: PTH100
        for file in self.files[:]:
            if any(file.is_relative_to(folder) for folder in (str(here), *home.folders)):
                continue
            self.files.remove(file)
            if not file.is_relative_to(shipped.STUDIES):  # which comes with simstudy
                raise StudyError(
                    f"The study uses {file}, which is outside its project. Move it inside, and "
                    "name it by a relative path."
                )
        # The working folder matters only if paths start from it.
        relative = any(not Path(path).is_absolute() for path in given)
        here = here if relative or study.source.is_relative_to(here) else study.source.parent
        self.root = Path(os.path.commonpath([here, *(file.parent for file in self.files)]))
        self.start = here.relative_to(self.root)
        self.file = Path(os.path.relpath(study.source, here)).as_posix()
        self.results = self.start / "results" / study.source.stem
        places: dict[Path | str, str] = {
            self.root: ".",
            sys.prefix: "<python>",
            sys.base_prefix: "<python>",
        }
        places |= {Path(simstudy.__file__).parent: "simstudy", Path.home(): "~"}
        self._places = {
            spelling: short
            for place, short in places.items()
            if len(Path(place).parts) > 1
            for spelling in _spellings(Path(place))
        }

    def copy_files(self, to: Path) -> None:
        for file in self.files:
            target = to / file.relative_to(self.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            if file.is_dir():
                shutil.copytree(file, target, dirs_exist_ok=True)
            elif file.suffix == ".py" and self._names_its_root(file):
                raise StudyError(
                    f"{file} names {self.root}, which no other machine has. Start the path from "
                    "Path(__file__).parent."
                )
            else:
                shutil.copy(file, target)

    def _names_its_root(self, file: Path) -> bool:
        source = file.read_text("utf-8", errors="replace")
        return any(spelling in source for spelling in _spellings(self.root))

    def copy_results(self, stored: StoredRun, old: Store, to: Path) -> None:
        folder = to / self.results
        store, last = Store(folder), stored.manifest
        names = [store.add(n.partition("/")[0], self._cleaned(old, n)) for n in last.parts]
        manifest = Manifest.from_json(json.loads(self._without_places(last.to_json().decode())))
        manifest = replace(
            manifest,
            parts=names,
            study_file=self.file,
            command=self._command(last),
            origin=Path(os.path.relpath(to / self.start / self.file, folder)).as_posix(),
        )
        copy = StoredRun(manifest, folder, store)
        copy.save_examples(stored.examples())
        written = Results.of_run(copy, self.study.analysis).write()
        manifest.written = [path.relative_to(folder).as_posix() for path in written]
        (folder / MANIFEST).write_bytes(manifest.to_json())

    def _command(self, last: Manifest) -> str:
        """The last run's command, with the package's copy of the study file."""
        if not last.study_file:
            return last.command
        words = shlex.split(last.command)
        return command_line(self.file if word == last.study_file else word for word in words)

    def readme(self, manifest: Manifest) -> str:
        import jinja2

        template = resources.files("simstudy.api").joinpath("package_readme.txt").read_text("utf-8")
        seconds = [manifest.timings.get(method, 0) for method in manifest.methods]
        return jinja2.Template(template, trim_blocks=True, keep_trailing_newline=True).render(
            manifest=manifest,
            python=platform.python_version(),
            start=quoted(self.start.as_posix()) if self.start.parts else "",
            file=quoted(self.file),
            results=self.results.as_posix(),
            took=timedelta(seconds=math.ceil(manifest.timings.get("total", sum(seconds)))),
            variables=self.variables,
        )

    def _cleaned(self, store: Store, name: str) -> bytes:
        """A part without this machine's paths, and without digests of its variables."""
        footer = store.footers[name]
        fields = [field for field, _, _ in footer.columns]
        table = parts.read_rows(store.read(name), ["failure", "warning", *fields])
        failure, warning = (
            pa.array([text and self._without_places(text) for text in texts], pa.string())
            for texts in (table["failure"].to_pylist(), table["warning"].to_pylist())
        )
        cleaned = replace(
            footer,
            columns=[],
            traceback=self._without_places(footer.traceback),
            inputs={
                self._without_places(label): "withheld" if label.startswith("variable:") else found
                for label, found in footer.inputs.items()
            },
        )
        values = [(column, table[field].combine_chunks()) for field, column, _ in footer.columns]
        return parts.encode(cleaned, failure, warning, values)

    def _without_places(self, text: str) -> str:
        longest_first = sorted(self._places, key=len, reverse=True)
        pattern = rf"(?<![\w.>])(?:{'|'.join(map(re.escape, longest_first))})(?![\w-])"
        return re.sub(pattern, lambda place: self._places[place[0]], text)


def _spellings(path: Path) -> set[str]:
    """JSON and Python's literals double the backslashes of Windows, and may escape letters."""
    escaped = (repr(str(path))[1:-1], json.dumps(str(path))[1:-1])
    return {str(path), path.as_posix(), *escaped, *(json.dumps(each)[1:-1] for each in escaped)}


def _paths(kind: str, name: str) -> list[str]:
    """The files that a package needs, for an input to be the same there."""
    if kind == "pattern":
        return glob.glob(name, recursive=True)  # noqa: PTH207
    if kind == "listing" and Path(name).is_dir():
        return [str(path) for path in Path(name).iterdir() if path.is_file()]
    return [] if kind == "variable" or (kind == "exists" and Path(name).is_dir()) else [name]


def _requirement(package: metadata.Distribution, to: Path) -> str:
    """Its line of requirements.txt. One that no index has goes into the folder as a wheel."""
    if not wheels.is_private(package):
        return f"{package.name}=={package.version}\n"
    return f"./wheels/{wheels.write_wheel(package, to / 'wheels').name}\n"


def _packages(files: list[Path]) -> list[metadata.Distribution]:
    """simstudy, the packages that these files import, and all that those need, as installed."""
    from packaging.requirements import Requirement

    code = (file.read_bytes() for file in files if file.suffix == ".py")
    imported = {name.partition(".")[0] for text in code for name in sources.outline(text).imports}
    imported -= {module.__name__ for module in packages.users_modules()}  # these are copied
    owners = metadata.packages_distributions()
    waiting = ["simstudy", *(name for module in imported for name in owners.get(module, ()))]
    found: dict[str, metadata.Distribution] = {}
    while waiting:
        package = metadata.distribution(waiting.pop())
        if package.name not in found:
            found[package.name] = package
            needs = map(Requirement, package.requires or ())
            waiting += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return [found[name] for name in sorted(found, key=str.lower)]
