"""Saying why work is computed again."""

from collections.abc import Collection, Iterator

from simstudy.core.binding import name_of
from simstudy.core.fingerprints.fingerprint import NAMED_PIECES, OWN_CODE
from simstudy.core.phrases import joined
from simstudy.runner.planning.codes import Code
from simstudy.runner.planning.plan import Plan
from simstudy.store.manifest import Manifest


def changes(plan: Plan, last: Manifest, methods: Collection[str]) -> Iterator[str]:
    """A sentence for the seed, each process and each of these methods, if it has changed."""
    if last.ingredients.get("seed", plan.ingredients["seed"]) != plan.ingredients["seed"]:
        yield "The seed changed."
    for code in plan.all_codes:
        if code.role == "method" and code.name not in methods:
            continue
        then = last.ingredients.get(code.entry)
        if then is None:
            yield from _renamed(code, plan, last)
        elif OWN_CODE not in then:
            yield f"For the {code.entry}, the stored results come from an earlier simstudy."
        elif then[""] != code.digest:
            yield f"For the {code.entry}, {joined(_changed_pieces(code, then))} changed."


def _changed_pieces(code: Code, then: dict[str, str]) -> list[str]:
    pieces = [piece for piece, now in code.ingredients.items() if then.get(piece, now) != now]
    if any(piece.startswith(NAMED_PIECES) for piece in pieces):
        return [piece for piece in pieces if piece != OWN_CODE]  # they say more exactly what it is
    return pieces or [OWN_CODE]


def _renamed(code: Code, plan: Plan, last: Manifest) -> Iterator[str]:
    is_process = code.role == "process"
    before = last.processes if is_process else last.methods
    gone = [name for name in before if f"{code.role} {name}" not in plan.ingredients]
    own = code.ingredients[OWN_CODE]
    alike = [n for n in gone if last.ingredients.get(f"{code.role} {n}", {}).get(OWN_CODE) == own]
    if is_process and (alike or gone):
        old = (alike or gone)[0]
        yield (
            f"The process {old} {'is now called' if alike else 'was replaced by'} {code.name}. "
            "Random numbers follow a process's name, so every replicate changes. To keep them, "
            f"keep the name: dgp={{{old!r}: {name_of(code.function)}}}."
        )
    elif alike:
        yield (
            f"The method {alike[0]} is now called {code.name}. Its own random numbers follow "
            "its name, so it is computed again. The data stay the same."
        )
