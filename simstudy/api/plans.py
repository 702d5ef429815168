"""A plan that tells a study's constants that differ at every load from edited ones."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from simstudy.api.definition import Definition
from simstudy.core import sources
from simstudy.core.fingerprints import packages
from simstudy.core.fingerprints.fingerprint import NAMED_PIECES, OWN_CODE, digest
from simstudy.runner.planning.codes import Code
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.plan import Plan
from simstudy.store.manifest import Manifest

_SOURCE = "source"
_ASK_AGAIN = (
    "import sys; from simstudy.api import loading; loading.write_ingredients(*sys.argv[1:])"
)


def plan_for(study: Definition, design: Design, last: Manifest | None) -> Plan:
    """A plan that keeps the last run's work if only a time, an address or the like has changed.

    Such a constant is known by differing again when the unedited file is loaded once more. Whether
    it affects the results is then left to the audit of the stored replicates.
    """
    plan = Plan(design)
    if not (study.file and study.source and plan.has_user_code):
        return plan
    source = _source_digest()
    earlier = last.ingredients if last else {}
    changed = {
        code: _differing(code, then)
        for code in plan.all_codes
        if (then := earlier.get(code.entry, {})).get(_SOURCE) == source and then[""] != code.digest
    }
    changed = {code: pieces for code, pieces in changed.items() if all(map(_is_value, pieces))}
    if changed and (again := _ingredients_elsewhere(study.source)):
        plan.adopt(
            {
                code: earlier[code.entry][""]
                for code, pieces in changed.items()
                if code.entry in again and pieces <= _differing(code, again[code.entry])
            }
        )
    for code in plan.all_codes:
        plan.ingredients[code.entry][_SOURCE] = source
    return plan


def _ingredients_elsewhere(file: Path) -> dict[str, dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "ingredients.json")
        command = [sys.executable, "-c", _ASK_AGAIN, str(file), str(answer)]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        return json.loads(answer.read_text()) if answer.exists() else {}


def _differing(code: Code, then: dict[str, str]) -> set[str]:
    pieces = (code.ingredients.keys() | then.keys()) - {"", _SOURCE}
    return {piece for piece in pieces if code.ingredients.get(piece) != then.get(piece)}


def _is_value(piece: str) -> bool:
    """A function's piece covers its default arguments."""
    return piece == OWN_CODE or piece.startswith(NAMED_PIECES)


def _source_digest() -> str:
    files = filter(None, (vars(module).get("__file__") for module in packages.users_modules()))
    return digest(sorted(sources.outline(Path(file).read_bytes()).digest for file in files))
