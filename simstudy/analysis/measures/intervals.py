"""How well a method's intervals do."""

from dataclasses import KW_ONLY, dataclass, field
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.levels import names
from simstudy.analysis.measures.base import Average, Influence, Labelled
from simstudy.analysis.measures.view import Truth, View
from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, StudyError


@dataclass(frozen=True)
class OfIntervals(Average):
    """A measure of intervals, given by their two ends or by an estimate and its standard error."""

    upper: str | None = None
    _: KW_ONLY
    se: str | None = None
    level: float = 0.95
    df: Truth | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        options.probability("level", self.level)
        if (self.upper is None) == (self.se is None):
            name = type(self).__name__
            raise OptionError(
                f'{name} needs the two ends, as in {name}("lower", "upper"), or an estimate and '
                f'its standard error, as in {name}("slope", se="slope_se").'
            )
        if self.df is not None and self.se is None:
            raise OptionError("df= is for an interval that is made from se=.")

    @property
    def truths(self) -> list[Any]:
        return [] if self.df is None else [self.df]

    @property
    def other_outputs(self) -> list[str]:
        return [name for name in (self.upper, self.se) if name is not None]

    def ends(self, view: View, output: str) -> tuple[Floats, Floats]:
        lower, upper = view.numbers(output), view.numbers(self.other_outputs[0])
        if self.se is not None:
            margin = self._critical_value(view) * upper
            lower, upper = lower - margin, lower + margin
        if (lower > upper).any():
            raise StudyError(
                f"Some of {view.method}'s intervals from {output!r} and "
                f"{self.other_outputs[0]!r} have their lower end above their upper end."
            )
        return lower, upper

    def _critical_value(self, view: View) -> Floats | float:
        from scipy.special import stdtrit

        if self.df is None:
            return NormalDist().inv_cdf((1 + self.level) / 2)
        distinct, position = np.unique(view.truth(self.df), return_inverse=True)
        if distinct[0] <= 0:
            raise StudyError(f"df must be above 0, and is {distinct[0]:g} for {view.method}.")
        return stdtrit(distinct, (1 + self.level) / 2)[position]


@dataclass(frozen=True)
class Coverage(OfIntervals):
    """How often an interval holds the true value, its ends included.

    Name the two ends, `Coverage("lower", "upper", truth="phi")`, or an estimate and its standard
    error, `Coverage("ar1", se="ar1_se", truth="phi")`.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.
    upper : str, optional
        The interval's upper end, if `output` is its lower end.
    se : str, optional
        The standard error, if `output` is an estimate at the interval's centre.
    level : float, default 0.95
        The nominal level.
    df : str, float or callable, optional
        With `se`, the degrees of freedom of a t interval, given as a truth is. Without it the
        interval is normal.
    truth : str, float or callable
        As for `Bias`.

    Returns
    -------
    The share of intervals that cover, with Wilson's interval.

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4)}
    >>> table |= {"b": [0.9, 1.0, 1.4, 1.1], "se": [0.2, 0.1, 0.1, 0.2]}
    >>> measure = measures.Coverage("b", se="se", df=10, truth=1)
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate", "mcse"]].round(3)
       estimate   mcse
    0      0.75  0.217
    """

    truth: Truth = field(kw_only=True)

    is_rate: ClassVar[bool] = True

    @property
    def truths(self) -> list[Any]:
        return [self.truth, *super().truths]

    def terms(self, view: View, output: str) -> Floats:
        return _holds(*self.ends(view, output), view.truth(self.truth))


@dataclass(frozen=True)
class BiasEliminatedCoverage(OfIntervals):
    """How often an interval holds the mean of the estimates.

    Where `Coverage` is low and this is not, bias is the cause, and not the interval's width.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.
    upper, se, level, df
        As for `Coverage`.
    centre : str, optional
        The output that is the estimate, if the interval is given by its ends. By default it is
        the interval's midpoint.
    truth : str, float or callable, optional
        As for `EmpiricalSE`.

    Returns
    -------
    The share of intervals that cover. Its error includes that of the mean.

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4)}
    >>> table |= {"b": [0.9, 1.0, 1.4, 1.1], "se": [0.2, 0.1, 0.1, 0.2]}
    >>> measure = measures.BiasEliminatedCoverage("b", se="se")
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate"]].round(3)
       estimate
    0      0.75
    """

    _: KW_ONLY
    centre: str | None = None
    truth: Truth = 0.0

    is_rate: ClassVar[bool] = True

    @property
    def truths(self) -> list[Any]:
        return [self.truth, *super().truths]

    @property
    def other_outputs(self) -> list[str]:
        return [*super().other_outputs, *names(self.centre)]

    def terms(self, view: View, output: str) -> Floats:
        lower, upper, _ = self._about_mean(view, output)
        return _holds(lower, upper, 0)

    def estimate(self, view: View, output: str) -> Labelled:
        found = groups.rate(view.groups, self.terms(view, output))
        n, whole = found.replicates, groups.mean(*self.influence(view, output, {})).mcse
        yield {}, groups.widened(found, np.nan_to_num(whole**2 * (n - 1) / n - found.mcse**2))

    def influence(self, view: View, output: str, labels: dict[str, Any]) -> Influence:
        cells, (lower, upper, estimate) = view.groups, self._about_mean(view, output)
        # How fast coverage changes with the mean, over a step that shrinks as replicates grow.
        n = cells.keep(~np.isnan(estimate)).sizes
        step = cells.repeat(cells.means(abs(estimate)) * n**-0.2)
        change = cells.repeat(cells.means(_holds(lower, upper, step) - _holds(lower, upper, -step)))
        slope = np.where(step > 0, change / (2 * step), 0)
        return cells, _holds(lower, upper, 0) + slope * estimate

    def _about_mean(self, view: View, output: str) -> Floats:
        """The two ends and the estimate, each less the cell's mean estimate."""
        lower, upper = self.ends(view, output)
        estimate = view.numbers(self.centre) if self.centre else (lower + upper) / 2
        values = np.array([lower, upper, estimate]) - view.truth(self.truth)
        values[:, np.isnan(values).any(axis=0)] = np.nan
        return values - view.groups.repeat(view.groups.means(values[2]))


@dataclass(frozen=True)
class Width(OfIntervals):
    """The mean width of an interval.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.
    upper, se, level, df
        As for `Coverage`.

    Returns
    -------
    The mean width, with Student's interval.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4)}
    >>> table |= {"b": [0.9, 1.0, 1.4, 1.1], "se": [0.2, 0.1, 0.1, 0.2]}
    >>> measure = measures.Width("b", se="se")
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate", "mcse"]].round(3)
       estimate   mcse
    0     0.588  0.113
    """

    def terms(self, view: View, output: str) -> Floats:
        lower, upper = self.ends(view, output)
        return upper - lower


def _holds(lower: Floats, upper: Floats, value: Floats | float) -> Floats:
    missing = np.isnan(lower) | np.isnan(upper) | np.isnan(value)
    return np.where(missing, np.nan, (lower <= value) & (value <= upper))
