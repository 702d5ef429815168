"""One process's or method's own copy of the user's modules, as the study file left them."""

import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import packages, patches
from simstudy.core.fingerprints.home import Home
from simstudy.runner.provenance import watching
from simstudy.runner.provenance.inputs import Inputs
from simstudy.runner.provenance.settings import recording_warnings
from simstudy.runner.provenance.shipping import Shipment


class Copy:
    """Its modules, settings and environment variables are in force only while it is `active`."""

    def __init__(self, title: str, shipment: Shipment, home: Home, *, watch: bool = True) -> None:
        self.shipment = shipment
        self.inputs = Inputs(home, shipment.variables)
        self._watch = watch and shipment.is_users
        self._modules: dict[str, ModuleType] = {}
        settings = shipment.settings
        self._variables: Mapping[str, str | None] = settings.variables if settings else {}
        try:
            with self._own_modules(), self._own_surroundings(), self._watching():
                self.function, self.processes, self._patches, self.generators = shipment.unpack()
        except Exception as error:
            raise StudyError(
                f"The {title} cannot be rebuilt in a worker: {type(error).__name__}: {error}. "
                "Make whatever object is at fault inside the function."
            ) from error

    @contextmanager
    def active(self) -> Iterator[list[warnings.WarningMessage]]:
        """Gives a list, to which warnings are added."""
        with ExitStack() as stack:
            log = stack.enter_context(recording_warnings())
            if settings := self.shipment.settings:
                stack.enter_context(self._own_modules())
                stack.enter_context(self._own_surroundings())
                stack.enter_context(settings.applied())
                stack.enter_context(patches.applied(self._patches))
                stack.enter_context(self._watching())
            yield log

    def _watching(self) -> AbstractContextManager[None]:
        return watching.reporting_to(self.inputs if self._watch else None)

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        """A module of the user's that it imports as it runs becomes its own too."""
        own = {*self.shipment.modules, *self._modules}
        hidden = {name: sys.modules[name] for name in own if name in sys.modules}
        others = sys.modules.keys() - own
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            for name in sys.modules.keys() - others:
                if name in own or packages.is_users(sys.modules[name]):
                    self._modules[name] = sys.modules.pop(name)
            sys.modules.update(hidden)

    @contextmanager
    def _own_surroundings(self) -> Iterator[None]:
        before, folder = dict(os.environ), Path.cwd()
        _set_variables(self._variables)
        try:
            yield
        finally:
            changed = {name for name, _ in os.environ.items() ^ before.items()}
            self._variables = {name: os.environ.get(name) for name in changed}
            _set_variables({name: before.get(name) for name in changed})
            os.chdir(folder)


def _set_variables(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
