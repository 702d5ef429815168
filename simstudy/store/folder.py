"""Who may use a results folder: it must be ours, of a format that we know, and not in use."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import Timeout

from simstudy.core import locks
from simstudy.core.errors import StoreError
from simstudy.store.manifest import FORMAT, Manifest
from simstudy.store.store import REPLICATES
from simstudy.store.writing import UNFINISHED

MANIFEST = "manifest.json"
_LOCK = ".simstudy.lock"
VARIANTS = "variants"
"""Holds a results folder for each run with `--set` or `--seed`, which may come first."""
_HARMLESS = {_LOCK, VARIANTS, ".DS_Store", ".gitkeep", ".gitignore", "Thumbs.db"}


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if it has no readable one of ours."""
    try:
        entries = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(entries, dict) or entries.get("format") != FORMAT:
        return None
    try:
        return Manifest.from_json(entries)
    except (TypeError, KeyError, AttributeError):
        return None


def require_manifest(folder: Path) -> Manifest:
    if manifest := read_manifest(folder):
        return manifest
    if _holds_parts(folder):
        raise StoreError(
            f"{folder / MANIFEST} is damaged. Run the study again: it reuses the stored replicates."
        )
    raise StoreError(f"There are no simstudy results in {folder}.")


def origin_of(folder: Path, manifest: Manifest) -> Path:
    """Where the study file behind these results would be. Format 1 has it only as typed."""
    return Path(folder / manifest.origin if manifest.origin else manifest.study_file).resolve()


def other_owner(folder: Path, file: Path | None) -> Path | None:
    """The study file whose results the folder holds, if that still exists and is not this one."""
    manifest = read_manifest(folder) if file else None
    owner = manifest and origin_of(folder, manifest)
    return owner if owner and file and owner.is_file() and owner != file.resolve() else None


@contextmanager
def claim(folder: Path) -> Iterator[Manifest | None]:
    """Hold the folder for writing, and give its manifest. The lock dies with its process."""
    held = ExitStack()
    try:
        if folder.exists() and not (
            read_manifest(folder) or _holds_parts(folder) or _empty(folder)
        ):
            raise StoreError(
                f"{folder} is not empty and does not hold simstudy results, so nothing was "
                "written there. Choose another folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        held.enter_context(locks.holding(locks.lock_on(folder / _LOCK, wait=False)))
    except Timeout:
        raise StoreError(
            f"Another run is using {folder}. Wait for it to end, or choose another folder."
        ) from None
    except OSError as error:
        raise StoreError(f"Cannot use {folder} for results: {error.strerror}.") from error
    with held:
        yield read_manifest(folder)


def _holds_parts(folder: Path) -> bool:
    digest = "[0-9a-f]"
    return any(folder.glob(f"{REPLICATES}/{digest * 16}/{digest * 24}.parquet"))


def _empty(folder: Path) -> bool:
    return all(p.name in _HARMLESS or p.name.endswith(UNFINISHED) for p in folder.iterdir())
