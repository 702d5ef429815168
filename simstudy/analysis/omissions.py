"""Sentences on the methods and cells that a measure leaves out, so that none goes in silence."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from simstudy.core.grid import describe
from simstudy.core.phrases import counted, joined

_KEEPS_ALL = "so where= keeps all its replicates in"


def keeps_all(notes: Collection[str], method: str, measure: str) -> bool:
    """Whether the notes, which are all that is stored, say that `where` passed the method over."""
    own = (note for note in notes if note.startswith(f"{method} does not give "))
    return any(repr(measure) in note.partition(_KEEPS_ALL)[2] for note in own)


class Omissions:
    def __init__(self) -> None:
        self.lacking: dict[tuple[str, str], str] = {}
        """By measure and method, what the method lacks."""
        self.withheld: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(dict)
        """By measure and reason, each method's cells that have no figure."""
        self.unfiltered: dict[str, dict[str, list[str]]] = defaultdict(dict)
        """By method and measure, the outputs that it lacks for the measure's `where`."""
        self.texts: dict[tuple[str, str], str] = {}
        """By method and output, why an output that is text has no default measure."""

    def withhold(self, measure: str, method: str, cell: int, reason: str) -> None:
        self.withheld[measure, reason].setdefault(method, set()).add(cell)

    def notes(
        self, measured: Collection[tuple[str, str]], cells: Mapping[int, dict[str, Any]]
    ) -> list[str]:
        """`measured` holds each measure and method that has rows."""
        notes = self._on_methods(measured)
        for (measure, reason), by_method in self.withheld.items():
            numbers = sorted(set().union(*by_method.values()))
            place = describe(cells[numbers[0]]) or "the only cell"
            if len(numbers) > 1:
                place = f"{counted(len(numbers), 'cell')}, such as {place}"
            methods = joined(list(by_method))
            notes.append(
                f"The measure {measure!r} has no figure for {methods} at {place}: {reason}."
            )
        for method, lacking in self.unfiltered.items():
            outputs = dict.fromkeys(repr(name) for own in lacking.values() for name in own)
            notes.append(
                f"{method} does not give {joined(list(outputs))}, {_KEEPS_ALL} "
                f"{joined(list(map(repr, lacking)))}."
            )
        for (method, output), reason in self.texts.items():
            notes.append(f"{method}'s output {output!r} has no default measure: it {reason}")
        return notes

    def _on_methods(self, measured: Collection[tuple[str, str]]) -> list[str]:
        """A sentence for each set of methods that some measures pass over."""
        made = {measure for measure, _ in measured}
        by_measure: dict[str, dict[str, str]] = defaultdict(dict)
        for (measure, method), lacking in self.lacking.items():
            if measure in made and (measure, method) not in measured:
                by_measure[measure][method] = lacking
        by_methods: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for measure, methods in by_measure.items():
            by_methods[tuple(methods)].append(measure)
        notes = []
        for passed_over, measures in by_methods.items():
            lacks = dict.fromkeys(lack for name in measures for lack in by_measure[name].values())
            notes.append(
                f"Left {joined(passed_over)} out of {joined(list(map(repr, measures)))}, for lack "
                f"of {joined(list(lacks))}. If that is meant, give the measure its methods=."
            )
        return notes
