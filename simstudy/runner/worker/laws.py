"""The simulated laws that a worker has been given, and asking the run for the others."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from simstudy.core import machines
from simstudy.core.code_cache import clock
from simstudy.core.laws import PROVIDER, Law, Simulation
from simstudy.runner.provenance.shipping import Shipment
from simstudy.runner.tasks import StoredLaw
from simstudy.store.parts import LAW

_MOST_KEPT = 256
_SECONDS_TO_CHECK = 0.2
_ROUNDING = 1e-5  # matrix products round by the size of the batch
# On another kind of machine a search may end elsewhere, so one near miss in three is enough.
_ROUNDING_ELSEWHERE, _TRIES_ELSEWHERE = 1e-3, 3


class Postponed(BaseException):
    """The call needs a law that has yet to be simulated. It is made again afterwards."""


class Laws:
    """Those of one method. Every copy of the method in a worker shares them."""

    def __init__(self, shipment: Shipment) -> None:
        self.used: dict[str, StoredLaw] = {}
        """By their keys, those that served the method since it began `serving`."""
        self.awaited: tuple[str, Simulation, str] | None = None
        """What postponed the last call: a key, its simulation, and the version that it refuted."""
        self._shipment = shipment
        self._given: dict[str, StoredLaw | None] = {}
        self._confirmed: set[str] = set()

    def receive(self, laws: Mapping[str, StoredLaw | None]) -> None:
        for key, law in laws.items():
            held = self._given.pop(key, None)
            self._given[key] = held if held and law and held.version == law.version else law
        for key in list(self._given)[: -max(_MOST_KEPT, len(laws))]:
            del self._given[key]

    def forget(self, key: str) -> None:
        self._given.pop(key, None)

    @contextmanager
    def serving(self) -> Iterator[None]:
        self.used, self.awaited = {}, None
        token = PROVIDER.set(self._provide)
        try:
            yield
        finally:
            PROVIDER.reset(token)

    def watching(self, call: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """The call, postponed even if a bare `except` in it swallows that."""

        def watched(rows: Any) -> Any:
            self.awaited = None
            try:
                return call(rows)
            finally:
                if self.awaited:
                    raise Postponed

        return watched

    def _provide(self, simulation: Simulation) -> Law | None:
        text = f"{self._shipment.key} {simulation.name}"
        key, refuted = LAW + hashlib.sha256(text.encode()).hexdigest()[:20], ""
        if key in self._given:
            if (stored := self._given[key]) is None:
                return None
            if self._shipment.unrepeatable or self._holds(stored, simulation):
                self._confirmed.add(stored.version)
                self.used[key] = stored
                return stored.law
            if stored.version in self._confirmed:  # this call has another law of the same name
                return None
            refuted = stored.version
            self.forget(key)
        self.awaited = self.awaited or (key, simulation, refuted)
        raise Postponed

    def _holds(self, stored: StoredLaw, simulation: Simulation) -> bool:
        law, numbers = stored.law, stored.law.telling_draws
        if numbers and stored.machines != {machines.kind()}:
            tried = numbers[:_TRIES_ELSEWHERE]
            return any(law.repeats(simulation, each, _ROUNDING_ELSEWHERE) for each in tried)
        deadline = clock() + _SECONDS_TO_CHECK
        for number in numbers:
            if not law.repeats(simulation, number, _ROUNDING):
                return False
            if stored.version in self._confirmed or clock() > deadline:
                break
        return True
