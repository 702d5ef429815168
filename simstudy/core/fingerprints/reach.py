"""What a process or method can reach of the user's code, and what that code may do."""

from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from simstudy.core.fingerprints import bytecode
from simstudy.core.fingerprints.packages import Namespace
from simstudy.core.fingerprints.patches import Patch

_ASSIGN_ANYTHING = {"setattr", "globals", "import_module"}
_NATIVE_SEEDING = {"manual_seed", "PRNGKey", "set_seed"}


@dataclass
class Reach:
    globals: dict[tuple[int, str], Namespace] = field(default_factory=dict)
    """By the id of its namespace and its name, each global after those that it needs."""
    names: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    changeable: dict[int, Any] = field(default_factory=dict)
    """The lists, arrays, classes and other objects in which a call could leave a trace."""
    libraries: set[str] = field(default_factory=set)
    patches: list[Patch] = field(default_factory=list)
    has_code: bool = False
    has_classes: bool = False
    has_kernels: bool = False
    has_floats: bool = False
    unrepeatable: bool = False
    uses_sets: bool = False

    def add_code(self, code: CodeType) -> None:
        self.has_code = True
        self.names |= bytecode.names(code)
        self.assigned |= bytecode.assigned(code)
        self.texts |= bytecode.texts(code)
        self.uses_sets |= bytecode.makes_sets(code) or bool(
            self.names & {"set", "frozenset", "hash"}
        )

    def add_global(self, namespace: Namespace, name: str) -> None:
        self.globals.setdefault((id(namespace), name), namespace)

    @property
    def may_keep_state(self) -> bool:
        return bool(self.changeable or self.assigned or self.names & _ASSIGN_ANYTHING)

    @property
    def seeds_natively(self) -> bool:
        """Whether it seeds a generator that belongs to neither NumPy nor Python."""
        return bool(self.names & _NATIVE_SEEDING) or (self.has_kernels and "seed" in self.names)

    def meets(self, method: "Reach") -> bool:
        """Whether this process and a method may pass anything but plain data between them."""
        if not ((self.has_code or self.has_classes) and method.has_code):
            return False
        return self.has_classes or bool(
            self.assigned & method.names
            or self.names & method.assigned
            or (self.names | method.names) & _ASSIGN_ANYTHING
            or self.changeable.keys() & method.changeable.keys()
        )
