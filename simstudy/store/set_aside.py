"""A method's parts that must not be used for now, and what would bring them back."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from simstudy.store.store import Store

FILE = "set_aside.json"


class Witness(NamedTuple):
    """A replicate that came out otherwise than it is stored."""

    key: str
    replicate: int


class Group(NamedTuple):
    """Parts that were set aside together."""

    parts: list[str]
    witness: Witness | None
    """Should it come out as stored again, the change has been undone."""
    refused: bool
    """Whether the method did not repeat itself. Declaring it unrepeatable takes them back."""


@dataclass
class SetAside:
    parts: set[str] = field(default_factory=set)
    """A part that has since been computed again, byte for byte, is only in its group."""
    groups: list[Group] = field(default_factory=list)

    @classmethod
    def read(cls, store: Store, fingerprint: str) -> "SetAside":
        with suppress(ValueError, TypeError, KeyError):
            entries = json.loads(store.read_record(f"{fingerprint}/{FILE}"))
            groups = [Group(p, w and Witness(*w), refused) for p, w, refused in entries["groups"]]
            return cls(set(entries["parts"]), groups)
        return cls()

    def write(self, store: Store, fingerprint: str) -> None:
        text = json.dumps({"parts": sorted(self.parts), "groups": self.groups})
        store.write_record(f"{fingerprint}/{FILE}", text.encode())

    @property
    def refused(self) -> set[str]:
        return {name for group in self.groups if group.refused for name in group.parts} & self.parts
