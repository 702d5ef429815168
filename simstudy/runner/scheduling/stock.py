"""Which stored parts still hold, going by their inputs and by earlier audits."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

from simstudy.core.errors import StoreError, StudyError
from simstudy.core.fingerprints.home import Home
from simstudy.runner.provenance import inputs
from simstudy.store.derived import Derived
from simstudy.store.parts import Footer
from simstudy.store.store import Store

_DISPROVED = "disproved.json"
_MOST_NAMED = 4


class Stock:
    """Parts that no longer hold stay where they are, but out of the store's index."""

    def __init__(self, store: Store, home: Home) -> None:
        self.outdated: list[str] = []
        self.rewritten: set[str] = set()
        """The inputs that the study itself writes."""
        self._store, self._home = store, home
        self._now = functools.cache(lambda label: inputs.observe(label, home))
        self._derived = Derived(store.folder)
        self._disproved: set[str] = set()
        with suppress(ValueError, TypeError):
            self._disproved = set(json.loads(self._derived.read(_DISPROVED) or "[]"))

    def take(self, fingerprints: Iterable[str], say: Callable[[str], None]) -> dict[str, str]:
        """Index the parts that hold. For each method with others, give a sentence on why."""
        store = self._store
        edited: dict[str, dict[str, None]] = defaultdict(dict)
        for name in store.names(list(fingerprints)):
            try:
                footer = store.footer(name)
            except StoreError:
                say(f"{store.path(name)} is damaged, and will be recomputed.")
                store.set_aside(name)
                continue
            if self.holds(name, footer):
                store.include(name, footer)
            else:
                self.outdated.append(name)
                edited[footer.method].update(dict.fromkeys(self.edited(footer)))
        return {method: self.sentence(method, [*labels]) for method, labels in edited.items()}

    def holds(self, name: str, footer: Footer) -> bool:
        return name not in self._disproved and not self.edited(footer)

    def edited(self, footer: Footer) -> list[str]:
        return [label for label, then in footer.inputs.items() if self._now(label) != then]

    def sentence(self, method: str, labels: list[str]) -> str:
        if not labels:
            return f"For the method {method}, stored replicates did not repeat in an earlier run."
        named = [inputs.describe(label, self._home) for label in labels[:_MOST_NAMED]]
        more = [f"{len(labels) - len(named)} more inputs"] if len(labels) > len(named) else []
        return f"For the method {method}, {' and '.join(named + more)} changed."

    def disprove(self, names: list[str]) -> None:
        """Never use these parts again."""
        self._store.exclude(names)
        self.outdated += names
        self._disproved.update(names)
        self._save()

    def confirm(self, name: str) -> None:
        """This part has just been computed, even if the same bytes were once set aside."""
        if name in self._disproved:
            self._disproved.remove(name)
            self.outdated[:] = [other for other in self.outdated if other != name]
            self._save()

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

    def _save(self) -> None:
        self._derived.write(_DISPROVED, json.dumps(sorted(self._disproved)).encode())
