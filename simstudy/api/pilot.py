"""The mistakes in an analysis that a few trial replicates show."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simstudy.analysis.levels import key, names
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.measures.custom import Custom
from simstudy.analysis.measures.view import arguments, label_names, names_in
from simstudy.analysis.published import Published
from simstudy.analysis.reader import Reader
from simstudy.analysis.summary import read_labels, write_labels
from simstudy.core.errors import StudyError, suggest
from simstudy.reporting.plots.replicates import Distribution
from simstudy.store.block import Block

Cells = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Pilot:
    """A block of trial replicates, which need not cover the study."""

    block: Block
    cells: Cells
    methods: list[str]

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(name for cell in self.cells for name in cell))

    def check_measure(self, measure: Measure) -> None:
        methods = [method for method in self.methods if measure.allows(method)]
        compared = [*methods, *measure.baselines]
        given = {n for m in compared if self._worked(m) for n in self.block.methods[m].outputs}
        further = [*measure.other_outputs, *(n for n in measure.conditions if n not in self._known)]
        if all(map(self._worked, methods)):
            for wanted in (measure.output_names, *([name] for name in further)):
                if wanted and not given.intersection(wanted) and self._is_sure(wanted[0], given):
                    advice = suggest(wanted[0], sorted(given))
                    raise StudyError(f"No method that it applies to gives {wanted[0]!r}. {advice}")
        for method in filter(self._worked, names(measure.methods)):
            own = self.block.methods[method].outputs
            missing = measure.allows(method) and not measure.output_of(self.block, method)
            if missing and self._is_sure(wanted_name := measure.output_names[0], own):
                advice = suggest(wanted_name, own)
                raise StudyError(f"{method} does not give {wanted_name!r}. {advice}")
        if any(map(self._worked, methods)):
            for truth in measure.truths:
                outputs = given - {*measure.output_names} if isinstance(truth, str) else set()
                self._check_names(names_in(truth), outputs)
        if isinstance(measure, Custom) and all(map(self._worked, methods)):
            asked = {n: r for n, r in measure.asks_for.items() if self._is_sure(n, given)}
            self._check_names(asked, [*given, "truth"] if measure.truths else given)

    def check_distribution(self, plot: Distribution, measure: Measure) -> None:
        self.check_measure(measure)
        if all(self._worked(m) for m in self.methods if measure.allows(m)):
            for truth in (plot.minus, plot.times):
                self._check_names(names_in(truth))
            if callable(plot.density):
                self._check_names(arguments(plot.density, skip=1), ["method"])

    def check_dimensions(self, reader: Reader, measures: Mapping[str, Measure]) -> None:
        labels = [name for measure in measures.values() for name in measure.own_labels]
        named = write_labels(dict.fromkeys([*self._labels, *labels]))
        known = [*self.parameters, "method", "measure", *read_labels([named], self.parameters)[0]]
        sure = all(map(self._worked, self.methods))  # another may give a vector with a new label
        for name in (name for name in reader.dimensions if name not in known):
            if name == reader.dimension_or_measure and name in measures:
                continue
            if sure or difflib.get_close_matches(name, known):
                raise StudyError(f"{name!r} is not a parameter or label. {suggest(name, known)}")
        if isinstance(reader, Published) and sure and self._covers("dgp"):
            reader.check_keys([*known, *self._defaults])

    @property
    def _labels(self) -> list[str]:
        outputs = (v for rows in self.block.methods.values() for v in rows.outputs.values())
        return [name for values in outputs for name in label_names(values)]

    @property
    def _defaults(self) -> set[str]:
        return set().union(*self.block.defaults.values())

    @property
    def _known(self) -> set[str]:
        """Every parameter, default, label and truth."""
        truths = (rows.truths for rows in self.block.methods.values())
        return {*self.parameters, *self._defaults, *self._labels}.union(*truths)

    def _check_names(self, wanted: Mapping[str, bool], others: Iterable[str] = ()) -> None:
        """Refuse a required name that nothing fills. A process that was not tried might."""
        known = self._known.union(others)
        for name, required in wanted.items() if self._covers("dgp") else ():
            if required and name not in known:
                advice = suggest(name, sorted(known))
                if not difflib.get_close_matches(name, known):
                    advice += " A truth that is an array reaches only scorers."
                raise StudyError(f"{name!r} is neither a parameter nor a truth. {advice}")

    def _worked(self, method: str) -> bool:
        return method in self.block.methods and not self.block.methods[method].failed.all()

    def _covers(self, parameter: str) -> bool:
        tried = {key(cell.get(parameter)) for cell in self.block.cells.values()}
        return all(key(cell.get(parameter)) in tried for cell in self.cells)

    def _is_sure(self, name: str, given: Iterable[str]) -> bool:
        """Whether an output that the pilot lacks is a mistake. A cell that was not tried may give
        `ar2` where these gave `ar1`, or something new for each value of a text parameter."""
        stem = name.rstrip("0123456789")
        if stem != name and any(other.rstrip("0123456789") == stem for other in given):
            return False
        kinds = {
            n for cell in self.cells for n, v in cell.items() if not isinstance(v, int | float)
        }
        return all(map(self._covers, kinds)) or bool(difflib.get_close_matches(name, given, 1, 0.8))
