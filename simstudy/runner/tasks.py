"""What passes between a run and its workers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from simstudy.core.arrays import Floats
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints.home import Home
from simstudy.core.grid import Cell
from simstudy.core.laws import Law
from simstudy.runner.provenance.shipping import Shipment

LONGEST_BUDGET = 1.5


class Span(NamedTuple):
    """Replicates `start` to `stop` of a cell. `keys` has the storage key of each method."""

    cell: Cell
    keys: dict[str, str]
    start: int
    stop: int

    @property
    def work(self) -> int:
        return (self.stop - self.start) * len(self.keys)


class Need(NamedTuple):
    """A law for which the one replicate and method of `span` waits."""

    span: Span
    key: str
    draws: int
    refuted: str
    """The version of it that the worker had, if its own draws differ from that."""

    @property
    def method(self) -> str:
        return next(iter(self.span.keys))


class StoredLaw(NamedTuple):
    law: Law
    version: str
    machines: set[str]
    inputs: dict[str, str | None]
    """What was read for its draws, on which every replicate that it judges depends."""


class Surroundings(NamedTuple):
    """What a worker on the same machine takes over from the run, as it may have served another."""

    folder: str
    path: list[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class Job:
    """All that a worker needs for any task of one run."""

    name: str
    seed: int
    common_random_numbers: bool
    processes: dict[str, Shipment]
    methods: dict[str, Shipment]
    versions: dict[str, str]
    watched_libraries: set[str]
    """Those that the user's code names."""
    home: Home
    time_limit: float
    in_python: frozenset[str] = frozenset()
    """The places of the `@compiled` functions that must run as plain Python."""
    surroundings: Surroundings | None = None

    @property
    def budget(self) -> float:
        """Seconds after which a task starts no more calls, and hands back the rest."""
        return min(LONGEST_BUDGET, self.time_limit)


@dataclass(frozen=True)
class Task:
    spans: list[Span]
    suspect: bool = False
    """Part of a task that killed its worker or overran."""
    afresh: float | None = None
    """For an audit, about how many seconds to spend. Each span has one method."""
    needed_by: Need | None = None
    """If it is given, the spans are draws of that law."""
    laws: dict[str, dict[str, StoredLaw | None]] = field(default_factory=dict)
    """By method and key. None leaves a simulation to the method itself."""

    @property
    def work(self) -> int:
        return sum(span.work for span in self.spans)


@dataclass
class Outcome:
    parts: dict[str, bytes] = field(default_factory=dict)
    """A part file for each method."""
    left: list[Span] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    """The time that each method took, and under "" the process."""
    examples: list[Floats] = field(default_factory=list)
    """For a task without methods, each span's series."""
    swollen: bool = False
    """Whether compiling has left the worker so large that a new one should load the result."""
    notes: set[str] = field(default_factory=set)
    """On what could not be compiled."""
    seeded_globally: set[str] = field(default_factory=set)
    rewritten: set[str] = field(default_factory=set)
    """The inputs that the study itself writes."""
    again: list[bytes] = field(default_factory=list)
    """For an audit, part files to compare with those that are stored."""
    needs: list[Need] = field(default_factory=list)
    """The laws for which some of what is `left` waits."""
    kept_draws: bool = False
    """Whether the first replicate took other random numbers after other replicates than alone."""


class DiffersError(StudyError):
    """Machine code gave other numbers than plain Python: the function's place, and a sentence."""


@dataclass(frozen=True)
class Accident:
    cause: str
