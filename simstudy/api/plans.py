"""A plan that tells edited constants from those that differ by machine, or at every load."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from simstudy.api.definition import Definition
from simstudy.core import machines, sources
from simstudy.core.fingerprints import packages
from simstudy.core.fingerprints.fingerprint import NAMED_PIECES, OWN_CODE, digest
from simstudy.numerics.compiled import verdicts
from simstudy.runner.planning.codes import Code
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.plan import Plan
from simstudy.store.manifest import Manifest

_SOURCE, _MACHINE, _ROUGHLY = "source", "machine", "roughly"
_ASK_AGAIN = (
    "import sys; from simstudy.api import loading; loading.write_ingredients(*sys.argv[1:])"
)


def plan_for(study: Definition, design: Design, last: Manifest | None) -> Plan:
    """A plan that keeps the last run's work if a constant has changed without an edit.

    One that is computed may round differently on another kind of machine. A time, an address or the
    like differs again when the unedited file is loaded once more. Whether either affects the
    results is left to the audit of the stored replicates.
    """
    for key, differences in last.in_python.items() if last else ():
        if not verdicts.difference(key):  # as on another machine
            verdicts.remember_difference(key, json.dumps(differences))
    plan, earlier = Plan(design), last.ingredients if last else {}
    file = study.source if study.file and plan.has_user_code else None
    source = _source_digest() if file else ""
    changed = {
        code: pieces
        for code in plan.all_codes
        if (then := earlier.get(code.entry)) and then[""] != code.digest
        if all(map(_is_value, pieces := _differing(code, then)))
    }
    kept = [code for code in changed if _only_rounds_differently(code, earlier[code.entry])]
    unedited = [c for c in changed if c not in kept and earlier[c.entry].get(_SOURCE) == source]
    if file and unedited and (again := _ingredients_elsewhere(file)):
        found = (code for code in unedited if code.entry in again)
        kept += [code for code in found if changed[code] <= _differing(code, again[code.entry])]
    if kept:
        plan.adopt({code: earlier[code.entry][""] for code in kept})
    for code in plan.all_codes:
        circumstances = {_SOURCE: source, _MACHINE: machines.kind(), _ROUGHLY: code.rough_digest}
        plan.ingredients[code.entry] |= circumstances
    return plan


def was_edited(code: Code, last: Manifest) -> bool:
    """Whether the user's part of a code that `plan_for` gave is known to differ from the run's.

    Another Python compiles the same text differently, and an earlier simstudy kept no such digest.
    """
    then, python = last.ingredients.get(code.entry, {}), "the version of python"
    if _ROUGHLY not in then or then[""] == code.digest or then[python] != code.ingredients[python]:
        return False
    files = (piece for piece in _differing(code, then) if piece.startswith("the file"))
    return then[_ROUGHLY] != code.rough_digest or any(files)


def _only_rounds_differently(code: Code, then: dict[str, str]) -> bool:
    """The second case is a later run on the machine that took the work over."""
    moved = then.get(_MACHINE) != machines.kind() or not _differing(code, then)
    return moved and then.get(_ROUGHLY) == code.rough_digest


def _ingredients_elsewhere(file: Path) -> dict[str, dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "ingredients.json")
        command = [sys.executable, "-c", _ASK_AGAIN, str(file), str(answer)]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        return json.loads(answer.read_text()) if answer.exists() else {}


def _differing(code: Code, then: dict[str, str]) -> set[str]:
    pieces = (code.ingredients.keys() | then.keys()) - {"", _SOURCE, _MACHINE, _ROUGHLY}
    return {piece for piece in pieces if code.ingredients.get(piece) != then.get(piece)}


def _is_value(piece: str) -> bool:
    """A function's piece covers its default arguments."""
    return piece == OWN_CODE or piece.startswith(NAMED_PIECES)


def _source_digest() -> str:
    files = filter(None, (vars(module).get("__file__") for module in packages.users_modules()))
    return digest(sorted(sources.outline(Path(file).read_bytes()).digest for file in files))
