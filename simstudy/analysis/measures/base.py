"""What all measures share."""

import dataclasses
import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.descriptions import Described, LostFunction, NotStoredError, function_name
from simstudy.analysis.groups import Estimate, Groups
from simstudy.analysis.levels import is_number, names, text
from simstudy.analysis.measures import calibration
from simstudy.analysis.measures.conditions import Condition, holds, outputs_in
from simstudy.analysis.measures.view import Remarks, View, label_names, labels_of
from simstudy.core import options
from simstudy.core.arrays import Booleans, Floats
from simstudy.core.errors import OptionError
from simstudy.core.protocol import Param
from simstudy.store.block import Block, Layout

Output = str | Sequence[str] | Mapping[str, str]
Labelled = Iterator[tuple[dict[str, Any], Estimate]]
"""Estimates, each with the labels that tell it from the others, such as `{"quantile": 0.05}`."""
Labels = tuple[tuple[str, Any], ...]
"""The same labels, as a key."""
Influence = tuple[Groups, Floats]

_JACKKNIFE_GROUPS = 50


@dataclass(frozen=True)
class Measure(Described):
    """The base of every measure, and the options that they all take.

    To add a measure, subclass `Average`, or subclass this and write `estimate(view, output)`.

    Parameters
    ----------
    output : str, list of str or dict
        The output to measure. Where methods name it differently, give a list, from which each
        method uses the first that it has, or a dict from method to output.
    methods : str or list of str, optional
        The methods to measure. By default, all that give what the measure needs.
    where : str, callable or dict, optional
        A boolean output, or a function of one replicate's outputs such as `lambda se: se < 100`.
        It may also ask for truths, parameters and labels. Only the replicates where it holds are
        used, and the rest count as `failed`. A method that lacks those outputs keeps all its
        replicates. A dict gives a condition for each method.
    common : bool, default False
        Use only the replicates on which every method measured gave a value.

    Returns
    -------
    In `Results.summary`, a row for each cell, method and label, with the `estimate`, its Monte
    Carlo error `mcse` and a 95% interval.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ml", "replicate": range(3), "b": [1, 2, 90], "ok": [True, True, False]}
    >>> results = from_table(table, measures={"b": measures.Mean("b", where="ok")})
    >>> results.summary()[["estimate", "replicates", "failed"]]
       estimate  replicates  failed
    0       1.5           2       1
    """

    output: Output
    _: KW_ONLY
    methods: str | Sequence[str] | None = None
    where: Condition | Mapping[str, Condition] | None = None
    common: bool = False

    is_rate: ClassVar[bool] = False
    """Whether estimates are binomial proportions."""

    def __post_init__(self) -> None:
        named = isinstance(self.output, str | Sequence | Mapping) and self.output_names
        if not (isinstance(self.output, Measure) and self.baselines) and not (
            named and all(isinstance(name, str) for name in named)
        ):
            raise OptionError(
                f"The first argument of {type(self).__name__} names an output, "
                f"and cannot be {self.output!r}."
            )
        if not all(isinstance(name, str) for name in (*self.conditions, *self.other_outputs)):
            raise OptionError(
                f'{type(self).__name__} takes further outputs by name, as in where="converged".'
            )
        for condition in self._conditions:
            if not (outputs_in(condition) or isinstance(condition, LostFunction | None)):
                raise OptionError("A function for where= asks for outputs, as `lambda se: se < 9`.")
        options.one_of("common", self.common, (False, True))
        require_truths(type(self).__name__, self.truths)

    @property
    def output_names(self) -> list[str]:
        given = self.output.values() if isinstance(self.output, Mapping) else names(self.output)
        return list(dict.fromkeys(given))

    @property
    def other_outputs(self) -> list[str]:
        """Outputs that are needed besides `output`."""
        return []

    @property
    def conditions(self) -> list[str]:
        """The outputs, truths, parameters and labels that `where` names."""
        return [name for condition in self._conditions for name in outputs_in(condition)]

    @property
    def _conditions(self) -> list[Condition | None]:
        return list(self.where.values()) if isinstance(self.where, Mapping) else [self.where]

    @property
    def truths(self) -> list[Any]:
        """Every option that is looked up as `truth=` is."""
        return []

    @property
    def named_methods(self) -> list[str]:
        return [*names(self.methods), *methods_in(self.output, self.where)]

    @property
    def own_labels(self) -> Sequence[str]:
        """The names of the labels that tell its estimates apart."""
        return []

    @property
    def in_percent(self) -> bool:
        return self.is_rate

    @property
    def neutral(self) -> float | None:
        """The value that means "no effect", about which plots are centred."""
        return None

    @property
    def null_values(self) -> Mapping[str, Any]:
        """The parameter values of the null hypothesis, if it takes critical values from there."""
        return {}

    @property
    def baselines(self) -> list[str]:
        """The methods that it sets the others beside."""
        return []

    def null_cells(self, layout: Layout) -> dict[int, int]:
        """For each cell whose estimate needs another cell's replicates, that other cell."""
        return {}

    def allows(self, method: str) -> bool:
        if isinstance(self.output, Mapping) and method not in self.output:
            return False
        return self.methods is None or method in names(self.methods)

    def output_of(self, block: Block, method: str) -> str | None:
        """The output to measure, if the method gave it."""
        given = block.methods[method].outputs
        return next((n for n in names(of_method(self.output, method)) if n in given), None)

    def lacks(self, block: Block, method: str) -> str:
        """What keeps the method from being measured, if anything does."""
        if self.subclass:
            raise NotStoredError(f"It needs the study's class {self.subclass}.")
        given = block.methods[method].outputs
        needed = list(self.other_outputs)
        if not self.output_of(block, method):
            needed.insert(0, [*names(of_method(self.output, method)), *self.output_names][0])
        if isinstance(self.where, Mapping):  # which asks it of this very method
            needed += Measure.lacks_for_where(self, block, method)
        for name in needed:
            if name not in given:
                near = [other for other in given if _alike(other, name)]
                return f"the output {name!r}" + (f" (there is {near[0]!r})" if near else "")
        return ""

    def lacks_for_where(self, block: Block, method: str) -> list[str]:
        """The outputs for lack of which `where` passes the method over, and keeps all of it."""
        if not (asked := outputs_in(of_method(self.where, method))):
            return []
        rows, output = block.methods[method], self.output_of(block, method)
        labels = label_names(rows.outputs.get(output)) if output else []
        known = {*rows.outputs, *rows.truths, *block.layout.names, *labels}
        return [name for name in asked if name not in known]

    def views(self, block: Block, method: str) -> Iterator[tuple[View, str]]:
        """A view of the replicates to use, with the output's name, for each of its labels."""
        if self.lacks(block, method):
            return
        block, output = self.narrowed(block, method), str(self.output_of(block, method))
        rows = block.methods[method]
        whole = View(block, method, Groups.of(rows.cell), measured=output)
        for label in labels_of(rows.outputs.get(output)) if len(rows.cell) else ():
            yield self.chosen(replace(whole, label=label, remarks=Remarks())), output

    def narrowed(self, block: Block, method: str) -> Block:
        """The block less the method's replicates that a method it is set beside was never given.
        These are not failures."""
        rows = block.methods[method]
        for other in (block.methods[name] for name in self._peers(block, method)):
            rows = rows.take((rows.positions_in(other) >= 0) | ~np.isin(rows.cell, other.cell))
        return replace(block, methods=block.methods | {method: rows})

    def chosen(self, view: View) -> View:
        """The view with only the replicates that `where` and `common` keep."""
        view = self._where(view)
        for name in self._peers(view.block, view.method):
            rows, output = view.block.methods[name], self.output_of(view.block, name)
            usable = np.zeros(len(rows.cell), dtype=bool)
            if output and len(usable):
                other = View(view.block, name, Groups.of(rows.cell), view.label, measured=output)
                usable = self.usable(self._where(other), output)
            view = view.only(np.append(usable, True)[view.rows.positions_in(rows)])
        return view

    def usable(self, view: View, output: str) -> Booleans:
        """Which replicates go into the estimate."""
        return np.all([view.output(n).notna() for n in (output, *self.other_outputs)], axis=0)

    def estimate(self, view: View, output: str) -> Labelled:
        raise NotImplementedError

    def singles(self, view: View, output: str) -> dict[Labels, "Measure"]:
        """The simpler measures that this one stands for, by their labels."""
        return {(): self}

    def influence(self, view: View, output: str, labels: dict[str, Any]) -> Influence:
        """For each cell, values whose mean errs in proportion to the estimate with these labels.

        Two methods' values on the same replicates give the correlation of their errors. A measure
        that knows its influence function gives that; this is a jackknife over groups of replicates.
        """
        cells, group = view.groups.cells, view.rows.replicate % _JACKKNIFE_GROUPS
        found = np.full((len(cells), _JACKKNIFE_GROUPS), np.nan)
        for omitted in range(_JACKKNIFE_GROUPS):
            for own, estimate in self.estimate(view.subsample(group != omitted), output):
                if own == labels:
                    found[:, omitted] = estimate.estimate
        return Groups.joining(cells, list(found))

    def shared_variance(self, view: View, output: str) -> Floats:
        """The part of each estimate's variance that is common to all replicates."""
        return np.zeros(len(view.groups.cells))

    def _where(self, view: View) -> View:
        condition = of_method(self.where, view.method)
        if not condition or Measure.lacks_for_where(self, view.block, view.method):
            return view
        return view.only(holds(condition, view))

    def _peers(self, block: Block, method: str) -> list[str]:
        """With `common`, the other methods that are measured, or would be had they ever worked."""
        return [
            name
            for name, rows in block.methods.items()
            if self.common and name != method and self.allows(name)
            if not (rows.outputs and self.lacks(block, name))
        ]

    @property
    def options_given(self) -> dict[str, str]:
        """The options that differ from their defaults, as they would be written."""
        shown = {o: _shown(getattr(self, o.name)) for o in dataclasses.fields(self)[1:]}
        return {o.name: written for o, written in shown.items() if written != _shown(o.default)}

    def __str__(self) -> str:
        required = dataclasses.fields(self)[0].default is dataclasses.MISSING
        parts = [_shown(self.output)] if required else []
        parts += [f"{option}={written}" for option, written in self.options_given.items()]
        return f"{self.subclass or type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True)
class Average(Measure):
    """The base of a measure that is the mean of one term for each replicate.

    A subclass writes `terms(view, output)`, which returns an array with NaN for a replicate to
    leave out. `view.numbers(name)` gives an output, and `view.truth(name)` a parameter or truth.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.

    Returns
    -------
    The mean term, with Student's interval, or Wilson's if the class sets `is_rate = True`.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> class MeanAbsolute(measures.Average):
    ...     def terms(self, view, output):
    ...         return abs(view.numbers(output))
    >>> table = {"method": "ols", "replicate": range(3), "error": [-1, 2, -3]}
    >>> from_table(table, measures={"size": MeanAbsolute("error")}).summary()["estimate"].item()
    2.0
    """

    def terms(self, view: View, output: str) -> Floats:
        """NaN marks a replicate to leave out."""
        raise NotImplementedError

    def is_binary(self, view: View, output: str) -> bool:
        """Whether every term is 0 or 1."""
        return self.is_rate

    def usable(self, view: View, output: str) -> Booleans:
        return ~np.isnan(self.terms(view, output))

    def estimate(self, view: View, output: str) -> Labelled:
        terms = self.terms(view, output)
        if self.is_binary(view, output):
            found = groups.rate(view.groups, terms)
            yield {}, groups.widened(found, self.shared_variance(view, output))
        else:
            yield {}, groups.mean(view.groups, terms)

    def influence(self, view: View, output: str, labels: dict[str, Any]) -> Influence:
        return view.groups, self.terms(view, output)

    def shared_variance(self, view: View, output: str) -> Floats:
        if calibration.applies(view, output) and self.is_binary(view, output):
            return calibration.variance(view, output, lambda moved: self.terms(moved, output))
        return super().shared_variance(view, output)


def of_method(option: Any, method: str) -> Any:
    """An option's value for one method, where it may be a dict by method."""
    return option.get(method) if isinstance(option, Mapping) else option


def methods_in(*given: Any) -> list[str]:
    return [method for option in given if isinstance(option, Mapping) for method in option]


def require_truths(owner: str, truths: Sequence[Any]) -> None:
    for truth in truths:
        if not (isinstance(truth, str | Param | bool) or is_number(truth) or callable(truth)):
            raise OptionError(
                f"{owner} cannot use {truth!r}. "
                "Give the name of a parameter or truth, a number or a function."
            )


def _alike(first: str, second: str) -> bool:
    return difflib.SequenceMatcher(None, first.lower(), second.lower()).ratio() > 0.85


def _shown(value: Any) -> str:
    if isinstance(value, Measure):
        return str(value)
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{name!r}: {_shown(part)}' for name, part in value.items())}}}"
    if callable(value):
        return function_name(value).replace("<lambda>", "a function")
    return repr(value) if isinstance(value, str) else text(value)
