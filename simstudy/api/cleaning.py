"""Finding the stored files that nothing uses any more."""

from pathlib import Path
from typing import NamedTuple

from simstudy.core.errors import StoreError
from simstudy.core.fingerprints.home import Home
from simstudy.runner.planning.plan import Plan
from simstudy.runner.scheduling.stock import Stock
from simstudy.store import set_aside
from simstudy.store.folder import origin_of
from simstudy.store.manifest import Manifest
from simstudy.store.store import REPLICATES, Store
from simstudy.store.writing import UNFINISHED


class Leftover(NamedTuple):
    path: Path
    why: str


def leftovers(folder: Path, manifest: Manifest, plan: Plan | None) -> list[Leftover]:
    """What neither the last run nor, given its plan, the study as it is now would read."""
    store = Store(folder)
    home = plan.design.home if plan else Home.of(origin_of(folder, manifest).parent)
    declared = {manifest.fingerprints[method] for method in manifest.unrepeatable}
    declared |= {plan.fingerprints[method] for method in plan.unrepeatable} if plan else set()
    stock = Stock(store, home, declared)
    current = {*manifest.fingerprints.values(), *(plan.fingerprints.values() if plan else ())}
    wanted_keys = {key for keys in manifest.keys.values() for key in keys}
    wanted_keys |= {key for keys in plan.keys.values() for key in keys} if plan else set()
    # Without the study, a method that the last run merely left out is taken to be current.
    others = {
        found[""] for title, found in manifest.ingredients.items() if title.startswith("method ")
    }
    others = set() if plan else others - set(manifest.fingerprints.values())
    found = [Leftover(path, "unfinished writes") for path in folder.rglob(f".*{UNFINISHED}")]
    found += [Leftover(path, "damaged parts") for path in folder.glob(f"{REPLICATES}/*/*.damaged")]
    for name in store.names([path.name for path in folder.glob(f"{REPLICATES}/*/")]):
        if name in manifest.parts or name.partition("/")[0] in others:
            continue
        try:
            footer = store.footer(name)
        except StoreError:
            found.append(Leftover(store.path(name), "damaged parts"))
            continue
        keys = {segment.key for segment in footer.segments}
        wanted = name.partition("/")[0] in current if footer.is_law else keys & wanted_keys
        if not wanted or stock.edited(footer):
            found.append(Leftover(store.path(name), f"earlier results of {footer.method}"))
        elif stock.is_set_aside(name):
            found.append(
                Leftover(store.path(name), f"results of {footer.method} that are set aside")
            )
    return found


def remove(unused: list[Leftover]) -> None:
    for leftover in unused:
        leftover.path.unlink(missing_ok=True)
    for folder in {leftover.path.parent for leftover in unused}:
        if folder.parent.name == REPLICATES and {*folder.iterdir()} <= {folder / set_aside.FILE}:
            (folder / set_aside.FILE).unlink(missing_ok=True)
            folder.rmdir()
