"""Which stored parts still hold, going by their inputs and by earlier audits."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from simstudy.core.errors import StoreError, StudyError
from simstudy.core.fingerprints.home import Home
from simstudy.runner.provenance import inputs
from simstudy.store.parts import Footer
from simstudy.store.set_aside import Group, SetAside, Witness
from simstudy.store.store import Store

_MOST_NAMED = 4
_MOST_WITNESSES = 2
"""Of each method. Every run computes them again, to see whether a change has been undone."""


class Stock:
    """Parts that no longer hold stay where they are, but out of the store's index.

    `unrepeatable` has the fingerprints of the methods that are declared so.
    """

    def __init__(self, store: Store, home: Home, unrepeatable: Collection[str] = ()) -> None:
        self.outdated: list[str] = []
        """The parts whose inputs have changed."""
        self.rewritten: set[str] = set()
        """The inputs that the study itself writes."""
        self.times_set_aside = 0
        self._store, self._home, self._unrepeatable = store, home, unrepeatable
        self._now = functools.cache(lambda label: inputs.observe(label, home))
        self._aside = functools.cache(lambda fingerprint: SetAside.read(store, fingerprint))
        self._refused = functools.cache(lambda fingerprint: self._aside(fingerprint).refused)
        self._waiting: dict[str, Footer] = {}
        """The parts that are set aside, but whose inputs are unchanged."""

    def take(self, fingerprints: Iterable[str], say: Callable[[str], None]) -> dict[str, str]:
        """Index the parts that hold. For each method with others, give a sentence on why."""
        store = self._store
        edited: dict[str, dict[str, None]] = defaultdict(dict)
        for name in store.names(list(fingerprints)):
            try:
                footer = store.footer(name)
            except StoreError:
                say(f"{store.path(name)} is damaged, and will be recomputed.")
                store.mark_damaged(name)
                continue
            if labels := self.edited(footer):
                self.outdated.append(name)
            elif self.is_set_aside(name):
                self._waiting[name] = footer
            else:
                store.include(name, footer)
                continue
            edited[footer.method].update(dict.fromkeys(labels))
        return {method: self.sentence(method, [*labels]) for method, labels in edited.items()}

    def holds(self, name: str, footer: Footer) -> bool:
        return not (self.is_set_aside(name) or self.edited(footer))

    def is_set_aside(self, name: str) -> bool:
        aside = self._aside(fingerprint := _fingerprint_of(name))
        taken_back = fingerprint in self._unrepeatable and name in self._refused(fingerprint)
        return name in aside.parts and not taken_back

    def edited(self, footer: Footer) -> list[str]:
        return [label for label, then in footer.inputs.items() if self._now(label) != then]

    def sentence(self, method: str, labels: list[str]) -> str:
        if not labels:
            return f"For the method {method}, stored replicates did not repeat in an earlier run."
        named = [inputs.describe(label, self._home) for label in labels[:_MOST_NAMED]]
        more = [f"{len(labels) - len(named)} more inputs"] if len(labels) > len(named) else []
        return f"For the method {method}, {' and '.join(named + more)} changed."

    def set_aside(
        self, names: Collection[str], witness: Witness | None = None, *, refused: bool = False
    ) -> None:
        self._store.exclude(names)
        self.times_set_aside += 1
        for fingerprint, own in _by_fingerprint(names).items():
            aside = self._aside(fingerprint)
            aside.parts.update(own)
            aside.groups.append(Group(own, witness, refused))
            aside.write(self._store, fingerprint)

    def earlier_work(self, fingerprints: Iterable[str]) -> Iterator[tuple[Witness, Store]]:
        """Each recent witness, with an index of the parts that were set aside on its evidence."""
        found: dict[tuple[Any, int], list[str]] = defaultdict(list)
        for fingerprint in fingerprints:
            groups = [group for group in self._aside(fingerprint).groups if group.witness]
            for number, group in enumerate(reversed(groups[-_MOST_WITNESSES:])):
                found[group.witness, number] += group.parts
        for (witness, _), names in found.items():
            index = Store(self._store.folder, self._store.memory)
            for name in names:
                if footer := self._waiting.get(name) or self._store.footers.get(name):
                    index.include(name, footer)
            yield witness, index

    def take_back(self, witness: Witness, index: Store) -> None:
        """Use these parts again, in place of those that were computed after them."""
        returning = _by_fingerprint(index.footers)
        later = [name for name in self._store.footers if _fingerprint_of(name) in returning]
        # Those can come back in their turn only if they differ at this witness.
        located = self._store.locate(witness.key, witness.replicate + 1)
        differs = any(n not in index.footers and s.stop > witness.replicate for n, s in located)
        self.set_aside(later, witness if differs else None)
        for fingerprint, names in returning.items():
            aside = self._aside(fingerprint)
            aside.parts.difference_update(names)
            aside.groups[:] = [g for g in aside.groups if not aside.parts.isdisjoint(g.parts)]
            aside.write(self._store, fingerprint)
        for name, footer in index.footers.items():
            self._store.include(name, footer)

    def confirm(self, name: str) -> None:
        """This part has just been computed, even if the same bytes were once set aside."""
        aside = self._aside(fingerprint := _fingerprint_of(name))
        if name in aside.parts:
            aside.parts.remove(name)
            aside.write(self._store, fingerprint)

    def require_same_inputs(self, footer: Footer) -> None:
        """For a part from another machine. Data that only that machine has cannot be compared."""
        for label in set(self.edited(footer)) - self.rewritten:
            here, there = inputs.observe(label, self._home), footer.inputs[label]
            elsewhere_only = here is None and not label.startswith("variable:")
            missing_there = there is None and inputs.is_contents(label) and footer.failed
            if here != there and not (elsewhere_only or missing_there):
                raise StudyError(
                    f"For the method {footer.method}, {inputs.describe(label, self._home)} is not "
                    "the same on a worker of the cluster as it is here. Make them the same, or "
                    "read it at the top of the study file, so that its value is sent."
                )

    def require_steady_inputs(self, parts: list[str]) -> None:
        digests: inputs.Digests = {}
        for part in parts:
            footer = self._store.footers[part]
            for label, found in footer.inputs.items():
                compared = found and inputs.is_contents(label) and label not in self.rewritten
                if compared and digests.setdefault(label, found) != found:
                    what = inputs.describe(label, self._home)
                    raise StudyError(f"During the run, {what} changed. Run again.")


def _fingerprint_of(name: str) -> str:
    return name.partition("/")[0]


def _by_fingerprint(names: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in sorted(names):
        found[_fingerprint_of(name)].append(name)
    return found
