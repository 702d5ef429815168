"""What the last run asked for. Analysis reads exactly this, whatever else the folder holds."""

import json
from dataclasses import dataclass, field
from typing import Any

from simstudy.core.errors import StoreError

FORMAT = "simstudy results"
FORMAT_VERSION = 3


@dataclass
class Manifest:
    name: str
    question: str
    """The study file's docstring."""
    seed: int
    common_random_numbers: bool
    processes: dict[str, str]
    """Each process's name, and a description for people."""
    methods: dict[str, str]
    """Likewise for the methods that the run asked for, in the study's order."""
    parameters: list[str]
    cells: list[dict[str, Any]]
    """Each cell's parameters, leaving out absent ones. A cell's number is its position."""
    defaults: dict[str, dict[str, Any]]
    """Each process's default arguments."""
    replicates: list[int]
    """How many each cell asked for."""
    analysis: dict[str, Any] = field(default_factory=dict)
    """The descriptions of the measures, plots and published values."""
    process_parameters: dict[str, list[str]] = field(default_factory=dict)
    """The parameters that key each process's data. Cells that differ only in others share data."""
    versions: dict[str, str] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    """Seconds that each method, and the whole run ("total"), took."""
    command: str = ""
    """The command that reproduces the run."""
    complete: bool = False
    """Whether every replicate that was asked for is stored."""
    study_file: str = ""
    """How the command line names the study; empty when it was run from Python."""
    keys: dict[str, list[str]] = field(default_factory=dict)
    """For each method and cell, the key under which its replicates are stored."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Each method's fingerprint, which names the folder of its part files."""
    ingredients: dict[str, dict[str, str]] = field(default_factory=dict)
    """What went into each fingerprint, kept to say why work is redone."""
    parts: list[str] = field(default_factory=list)
    """The part files that a complete run reads."""
    outdated: list[str] = field(default_factory=list)
    """Part files that an incomplete run must pass over, as a data file has since changed."""
    stamp: str = ""
    """A digest of all that the summary, figures and report depend on."""
    written: list[str] = field(default_factory=list)
    """The files that were made from the replicates."""
    limits: dict[str, list[int]] = field(default_factory=dict)
    """For a method that runs on fewer than `replicates`, the most in each cell; 0 leaves it out."""
    tails: dict[str, list[str | None]] = field(default_factory=dict)
    """For each method that declares it, the tail of `statistic` that rejects, in each cell."""
    origin: str = ""
    """The study's file, relative to the results folder; empty for a notebook."""
    settings: list[str] = field(default_factory=list)
    """The `--set` and `--seed` options by which the run differs from the study as written."""
    listings: dict[str, str] = field(default_factory=dict)
    """The source of the user's own processes and methods, and of their helpers, by name."""
    unrepeatable: list[str] = field(default_factory=list)
    """The methods that are declared not to repeat themselves, and so are not audited."""
    in_python: dict[str, dict[str, str]] = field(default_factory=dict)
    """By a process's or method's digest, how its `@compiled` functions differed from Python."""

    def replicates_of(self, method: str) -> list[int]:
        """How many replicates each cell asked of this method."""
        return list(map(min, self.replicates, self.limits.get(method, self.replicates)))

    def to_json(self) -> bytes:
        """One entry a line, so that the short ones can be read above the long ones."""
        entries = {"format": FORMAT, "format_version": FORMAT_VERSION, **vars(self)}
        lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
        return ("{\n" + ",\n".join(lines) + "\n}\n").encode()

    @classmethod
    def from_json(cls, entries: dict[str, Any]) -> "Manifest":
        if (version := entries["format_version"]) > FORMAT_VERSION:
            raise StoreError(
                f"These results are in format version {version}, and this simstudy reads up to "
                f"version {FORMAT_VERSION}. Upgrade simstudy to use them."
            )
        manifest = cls(**{k: v for k, v in entries.items() if not k.startswith("format")})
        for values in (*manifest.cells, *manifest.defaults.values()):
            values.update({name: _with_tuples(value) for name, value in values.items()})
        return manifest


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
