"""What an installed package counts by: its version, and its files if it may change without one."""

import functools
import hashlib
import importlib.machinery
import platform
import re
from importlib import metadata
from pathlib import Path

from simstudy.core import sources
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints.packages import is_simstudy

_DISTRIBUTIONS = {"sklearn": "scikit-learn"}  # saves a slow search for a common case
_CODE = (".py", ".so", ".pyd")
_PUBLIC_PLATFORM = re.compile(r"^Tag: \S+-(manylinux|musllinux|macosx|win)", re.MULTILINE)


@functools.cache
def version(name: str) -> str:
    """The version of "python" or of a top-level package, or the digest of a simstudy module."""
    if name == "python":
        return ".".join(platform.python_version_tuple()[:2])
    if is_simstudy(name):
        return sources.digest_with_data(name)
    found = _distributions(name)
    numbers = ", ".join(each.version for each in found)
    if found and all(map(_is_public_build, found)):
        return numbers
    files = _files_digest(name, found)
    return "+".join(filter(None, [numbers, files])) or "not installed"


def require(versions: dict[str, str]) -> None:
    for name, wanted in versions.items():
        if (found := version(name)) != wanted:
            raise StudyError(
                f"A worker has another version of {name} ({found}) than this run ({wanted}). "
                "Install the same versions everywhere, and restart Python."
            )


def file_digest(path: str | Path) -> str | None:
    """A digest of a file, or of all the files in a folder; None if there is neither."""
    path = Path(path)
    try:
        if path.is_dir():
            files = {file.relative_to(path).as_posix(): file for file in path.rglob("*")}
            return _hash([(n, file_digest(files[n])) for n in sorted(files) if files[n].is_file()])
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None


def _distributions(name: str) -> list[metadata.Distribution]:
    try:
        return [metadata.distribution(_DISTRIBUTIONS.get(name, name))]
    except metadata.PackageNotFoundError:
        return [metadata.distribution(each) for each in sorted(_owners().get(name, ()))]


_owners = functools.cache(metadata.packages_distributions)


def _is_public_build(distribution: metadata.Distribution) -> bool:
    """Whether it is an index's build for one platform, like NumPy's.

    Such a release never changes, and its files differ by platform, so only its number can count.
    Any other package may be the user's own, edited and installed again under the same number.
    """
    wheel = distribution.read_text("WHEEL") or ""
    if (distribution.read_text("INSTALLER") or "").strip() == "conda":
        return "-none-any" not in wheel
    return bool(_PUBLIC_PLATFORM.search(wheel)) and not distribution.read_text("direct_url.json")


def _files_digest(name: str, distributions: list[metadata.Distribution]) -> str:
    """Its code as it is on disk, and its other files, which may be large, as they were recorded."""
    code: dict[str, Path] = {}
    if spec := importlib.machinery.PathFinder.find_spec(name):
        for folder in map(Path, spec.submodule_search_locations or ()):
            files = (file for file in folder.rglob("*") if file.suffix in _CODE)
            code |= {file.relative_to(folder).as_posix(): file for file in files}
        if spec.origin and not code:
            code[name] = Path(spec.origin)
    records = (line for d in distributions for line in (d.read_text("RECORD") or "").splitlines())
    recorded = sorted(line for line in records if line.startswith(f"{name}/") and "=" in line)
    recorded = [line for line in recorded if "__pycache__" not in line]
    contents = [(file, file_digest(code[file])) for file in sorted(code)]
    return _hash([contents, recorded])[:8] if contents or recorded else ""


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
