"""Running a study's file."""

import json
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from simstudy.api.study import Study
from simstudy.core.fingerprints import packages
from simstudy.runner.planning.plan import Plan


def study_in(file: Path) -> Study | None:
    """Run the file as a module, with its folder importable, and give the study that it defines."""
    file = file.resolve()
    _make_importable(file.parent)
    module = sys.modules[packages.STUDY_MODULE] = ModuleType(packages.STUDY_MODULE)
    module.__file__ = str(file)
    with packages.without_bytecode():
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    studies = [value for value in vars(module).values() if isinstance(value, Study)]
    study: Any = vars(module).get("study", studies[0] if len(studies) == 1 else None)
    if not isinstance(study, Study):
        return None
    study._belongs_to(file)
    return study


def write_ingredients(file: str, to: str) -> None:
    if study := study_in(Path(file)):
        Path(to).write_text(json.dumps(Plan(study.design).ingredients))


def _make_importable(folder: Path) -> None:
    """First on the path, unless a study such as `statistics.py` would then hide a library."""
    specs = [PathFinder.find_spec(file.stem) for file in folder.glob("*.py")]
    hides = any(spec and spec.origin and packages.is_installed(spec.origin) for spec in specs)
    sys.path.insert(len(sys.path) if hides else 0, str(folder))
    packages.keep_from_numba()
