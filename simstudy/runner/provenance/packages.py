"""Telling the user's modules from installed packages, and the versions of the latter."""

import functools
import hashlib
import importlib.machinery
import os
import platform
import site
import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from types import ModuleType

import simstudy
from simstudy.core import sources
from simstudy.core.errors import StudyError

_DISTRIBUTIONS = {"sklearn": "scikit-learn"}  # saves a slow search for a common case


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), *simstudy.__path__]
    return tuple(os.path.realpath(folder) + os.sep for folder in folders)


@functools.cache
def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, an installed package or simstudy."""
    real = Path(path).resolve()
    return str(real).startswith(_installed_folders()) or "site-packages" in real.parts


def is_users(module: ModuleType | None) -> bool:
    """Whether this is the user's own Python code, which may change without a new version."""
    members = getattr(module, "__dict__", {})
    if members.get("__name__") == "__main__":
        return True
    if file := members.get("__file__"):
        return isinstance(file, str) and file.endswith(".py") and not is_installed(file)
    folders = getattr(members.get("__spec__"), "submodule_search_locations", None) or ()
    return any(Path(folder).is_dir() and not is_installed(folder) for folder in folders)


def users_modules() -> list[ModuleType]:
    loaded = list(sys.modules.items())
    return [m for name, m in loaded if is_users(m) and m.__name__ == name != "__main__"]


def keep_from_numba() -> None:
    """Numba imports `coverage` if it can, and would take a study of that name for the package."""
    path = sys.path[:]
    sys.path[:] = [folder for folder in path if not Path(folder, "coverage.py").is_file()]
    try:
        if sys.path != path:
            import numba  # noqa: F401
    finally:
        sys.path[:] = path


def is_simstudy(module: str) -> bool:
    return module.partition(".")[0] == "simstudy"


@functools.cache
def version(name: str) -> str:
    """The version of "python" or of a top-level package, or the digest of a simstudy module."""
    if name == "python":
        return ".".join(platform.python_version_tuple()[:2])
    if is_simstudy(name):
        return sources.digest_with_data(name)
    try:
        found = [metadata.distribution(_DISTRIBUTIONS.get(name, name))]
    except metadata.PackageNotFoundError:
        names = sorted(metadata.packages_distributions().get(name, ()))
        found = [metadata.distribution(each) for each in names]
    return ", ".join(_release(each, name) for each in found) or _built_here(name)


def _release(distribution: metadata.Distribution, name: str) -> str:
    """A package that was installed from a folder or from git may change and keep its number."""
    origin = distribution.read_text("direct_url.json") or ""
    if '"dir_info"' not in origin and '"vcs_info"' not in origin:
        return distribution.version
    record = (distribution.read_text("RECORD") or "").splitlines()
    code = sorted(line for line in record if line.startswith(name) and ".py," in line)
    return f"{distribution.version}+{hashlib.sha256(repr(code).encode()).hexdigest()[:8]}"


def _built_here(name: str) -> str:
    """An extension module that belongs to no distribution counts by its bytes."""
    spec = importlib.machinery.PathFinder.find_spec(name)
    if spec and spec.origin:
        return hashlib.sha256(Path(spec.origin).read_bytes()).hexdigest()[:16]
    return "not installed"


def require(versions: dict[str, str]) -> None:
    for name, wanted in versions.items():
        if (found := version(name)) != wanted:
            raise StudyError(
                f"A worker has another version of {name} ({found}) than this run ({wanted}). "
                "Install the same versions everywhere, and restart Python."
            )
