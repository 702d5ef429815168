"""The bootstrap, around any method."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.binding import name_of
from simstudy.core.errors import InvalidSchemeError, OptionError
from simstudy.dgp.resampling.base import Purpose, Scheme, UsersOwn, World
from simstudy.methods.base import Method
from simstudy.methods.failures import or_later, worked
from simstudy.methods.shapes import Batch
from simstudy.methods.simulated import validity
from simstudy.methods.simulated.base import (
    VALUES_AT_A_TIME,
    Simulated,
    built_ins,
    in_form_of,
    pvalues,
)
from simstudy.methods.simulated.estimates import Estimates
from simstudy.methods.simulated.intervals import Ranked
from simstudy.methods.simulated.sampler import LONG_VALUES, Sampler, width_of
from simstudy.methods.wrapping import apply, generator_of

_INTERVALS = ("auto", "studentized", "bias-corrected", "percentile", "basic")
_ORDERS = {"AR": "order", "VAR": "lags", "LocalProjection": "lags"}
_FEWEST_FOR_A_SPREAD = 20  # at warp speed too, finding the world's value needs the draws' spread


@dataclass(frozen=True, repr=False)
class Bootstrap(Simulated):
    """A bootstrap test or interval from any method: built in, compiled or plain.

    An output that has a tail is a test statistic, and the scheme must impose its null hypothesis.
    Any other output, and any with a `null_value`, is an estimate. Its errors are measured from the
    true value in the bootstrap's world, which is found by applying the method to long draws.

    Parameters
    ----------
    method : method or function
        It gets parameters from the grid, and `rng`, as it would by itself.
    scheme : scheme or function
        One of `simstudy.resampling`, or a function `f(rng, y)` that gives one draw.
    draws : int
        With 1, a warp-speed study: `measures.WarpSpeed` pools the draws of all replicates.
    output : str or list of str
        The output to bootstrap: a number or a labelled vector. Several share the same draws.
    tail : {"lower", "upper", "both"}, optional
        Which values reject. A built-in test knows its own. `"both"` has equal tails.
    level : float, optional
        A test's level, by default that of `method`, or 0.05. An interval covers 1 - level.
    null_value : float, optional
        For an estimate, a value to test. The alternative is two-sided unless `tail` is given.
    interval : {"auto", "studentized", "bias-corrected", "percentile", "basic"}
        `"studentized"` is percentile-t, from the method's `<output>_se`. `"bias-corrected"` is
        Kilian's bootstrap after bootstrap, for a scheme that fits an autoregression. `"auto"` is
        studentized where the method gives standard errors, but for a `VAR`'s responses. Otherwise
        it is Efron's percentile interval, with its ranks adjusted for bias.
    joint : bool
        Widen the intervals into a band that holds all the labels and outputs at once.
    strict : bool
        A pair of method and scheme that is invalid at any length is refused, which stops a study.
        With False it runs, for a study of that very fault.

    Returns
    -------
    statistic, pvalue, reject
        For a test, with the method's other outputs. The p-value is (1 + the draws that are as
        extreme) / (1 + the draws), and it rejects at or below the level.
    <output>, <output>_se, <output>_lower, <output>_upper
        For an estimate, with `pvalue` and `reject` if there is a `null_value`.
    failed_draws : int
        How many draws the method failed on. They are left out; if most are, the replicate fails.
    statistic, bootstrap_statistic, bootstrap_level
        In their place when `draws` is 1.
    <output>, <output>_pvalue, <output>_reject, ...
        With a list of outputs, each of those names starts with that of its output.

    References
    ----------
    Davison, A. C. and Hinkley, D. V. (1997). Bootstrap Methods and their Application. Cambridge
    University Press.

    Efron, B. (1987). Better bootstrap confidence intervals. Journal of the American Statistical
    Association 82, 171-185.

    Giacomini, R., Politis, D. N. and White, H. (2013). A warp-speed method for conducting Monte
    Carlo experiments involving bootstrap estimators. Econometric Theory 29, 567-589.

    Kilian, L. (1998). Small-sample confidence intervals for impulse response functions. Review of
    Economics and Statistics 80, 218-230.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods, resampling
    >>> test = methods.Bootstrap(methods.ADF(lags=0), resampling.Wild(d=1))
    >>> found = test(dgp.ar(np.random.default_rng(1), n=200, phi=0.5), rng=1)
    >>> found["pvalue"], found["reject"]
    (0.0025, True)
    """

    scheme: Any
    draws: int = 399
    _: KW_ONLY
    output: Any = "statistic"
    null_value: float | None = None
    interval: str = "auto"
    joint: bool = False
    strict: bool = True

    random = True

    def check_output(self) -> None:
        names = self._names
        if not names or not all(isinstance(name, str) for name in names):
            raise OptionError(f"output is a name or a list of names, not {self.output!r}.")
        if len({name.removesuffix("_se") for name in names}) < len(names):
            raise OptionError(f"output must name each once, and not its _se too: {self.output!r}.")

    def check_options(self) -> None:
        super().check_options()
        options.one_of("interval", self.interval, _INTERVALS)
        options.one_of("joint", self.joint, (True, False))
        options.one_of("strict", self.strict, (True, False))
        if isinstance(self.scheme, type) or not (
            isinstance(self.scheme, Scheme) or callable(self.scheme)
        ):
            raise OptionError(
                "Bootstrap takes a scheme second, such as resampling.Sieve(d=1) or a function "
                f"f(rng, y), not {self.scheme!r}."
            )
        if self.is_test:
            self._check_test()
        else:
            self._check_estimate()
        if self.draws != 1:
            self.require_draws(self.draws, self.tail if self.is_test else "both")
        elif self.tail is None:
            raise OptionError("One draw gives no interval. For warp speed, give null_value= too.")

    @property
    def is_test(self) -> bool:
        tested = (name == "statistic" or self.tail_of(name) for name in self._names)
        return self.null_value is None and any(tested)

    def known_tail(self) -> str | None:
        tails = set(map(self.tail_of, self._names))
        return tails.pop() if len(tails) == 1 else None

    def _check_test(self) -> None:
        self.settle_tail()
        if self.joint or self.interval in ("studentized", "bias-corrected"):
            raise OptionError(
                f"{self.output!r} is a test statistic, which has no interval or band. Name an "
                "estimate with output=."
            )
        if self.strict:
            self._require_null_imposed()

    def _check_estimate(self) -> None:
        if self.null_value is not None:
            options.number("null_value", self.null_value)
            self.settle_tail("both")
        if self.size > 0.5:
            raise OptionError(
                f"level is the chance that an interval misses. For one that covers "
                f"{self.size:.0%}, give level={1 - self.size:g}."
            )
        if self.interval == "bias-corrected" and not self._scheme.fits_autoregression:
            raise OptionError(
                "A bias-corrected interval needs a scheme that fits an autoregression: Sieve, "
                f"SieveWild, ResidualBlocks or Parametric(methods.VAR(...)), not {self.scheme!r}."
            )
        if self.draws == 1 and (self.joint or self.interval == "bias-corrected"):
            raise OptionError("A joint or bias-corrected interval needs more than one draw.")
        if self.joint and self.tail not in (None, "both"):
            raise OptionError("A joint band is two-sided: leave out tail=.")
        self._require_valid()

    def _require_null_imposed(self) -> None:
        name, scheme = name_of(self.method), self._scheme
        if isinstance(self.method, Method) and self.method.tail is None and self.scheme is scheme:
            raise OptionError(
                f"{name} is no test, so no scheme imposes a null hypothesis for its "
                f"{self.output!r}. Give output= alone for an interval, or null_value= to test it."
            )
        needed = self.null_differences
        if needed is not None and scheme.d not in (None, needed):
            null = "a unit root" if needed else "stationary"
            raise OptionError(
                f"{name}'s null hypothesis is {null}, which {scheme!r} does not impose. "
                f"Use a scheme with d={needed}."
            )
        if (restricted := self.null_restricts) in scheme.keeps:
            other = {"autocorrelation": "Wild", "variance": "Sieve"}.get(
                str(restricted), "Parametric"
            )
            raise OptionError(
                f"{name} tests the {restricted} of the data, which {scheme!r} keeps, so it would "
                f"hardly ever reject. Use resampling.{other}, or a function that imposes the null. "
                "Or name an estimate with output=, and test it with null_value=."
            )

    @property
    def _scheme(self) -> Scheme:
        return self.scheme if isinstance(self.scheme, Scheme) else UsersOwn(self.scheme)

    def _require_valid(self, batch: Batch = ()) -> None:
        for name in self._names if self.strict else ():
            self._refuse(validity.declared_fault(self.method, name, self._scheme, batch), name)

    def _refuse(self, fault: str | None, output: Any) -> None:
        if fault:
            raise InvalidSchemeError(
                f"{self.scheme!r} is invalid for {name_of(self.method)}'s {output!r}: {fault}. To "
                "study this very fault, give strict=False."
            )

    @property
    def _names(self) -> list[str]:
        return list(self.output) if isinstance(self.output, list | tuple) else [self.output]

    def compute(self, *batch: Floats, rngs: Sequence[Any], **named: Any) -> Outputs:
        if not self.is_test:
            self._require_valid(batch)
        observed = apply(self.method, batch, rngs, named)
        values, failure = [self.numbers(observed, n) for n in self._names], observed["failure"]
        if not len(usable := np.flatnonzero(worked(failure))):
            return {"failure": failure}
        errors = [f"{name}_se" for name in self._names if self._studentizes(name, observed)]
        values += [np.asarray(observed[name], float).reshape(len(failure), -1) for name in errors]
        table, size = np.hstack(values), sum(part[0].size for part in batch)
        wanted = {name: observed[name] for name in (*self._names, *errors)}
        sampler = Sampler(self.method, named, wanted, batch[0].shape[1], size)

        worlds, causes = self._scheme.fit(tuple(x[usable] for x in batch), self._purpose(batch))
        failure[usable] = or_later(failure[usable], causes, "the scheme failed: ")
        each = size * int(self.draws if self.is_test else max(self.draws, LONG_VALUES))
        # A method that draws could take its numbers in another order in a larger batch.
        step = 1 if generator_of(self.method) else VALUES_AT_A_TIME // each or 1
        fitted = np.flatnonzero(worked(causes))
        work = self._test if self.is_test else self._estimate
        results: dict[str, Floats] = {}
        for first in range(0, len(fitted), step):
            some = fitted[first : first + step]
            rows = usable[some]
            own = [rngs[row] for row in rows.tolist()]
            found, failure[rows] = work(sampler, worlds.take(some), own, table[rows])
            for name, part in found.items():
                if name not in results:
                    results[name] = np.full((len(table), part.shape[1]), np.nan)
                results[name][rows] = np.where(worked(failure[rows])[:, None], part, np.nan)
        return self._outputs(results, observed) if worked(failure).any() else {"failure": failure}

    def _studentizes(self, name: str, observed: Outputs) -> bool:
        if self.is_test or self.interval not in ("auto", "studentized"):
            return False
        if self.interval == "auto":
            # Delta-method errors shrink with the responses, which makes their t ratios wild.
            is_var = any(type(each).__name__ == "VAR" for each in built_ins(self.method))
            return f"{name}_se" in observed and not (is_var and name.endswith("irf"))
        if f"{name}_se" not in observed:
            raise InvalidSchemeError(
                f"A studentized interval needs the output {name}_se, which {name_of(self.method)} "
                "does not give. Return that too, or leave out interval=."
            )
        return True

    def _purpose(self, batch: Batch) -> Purpose:
        """An autoregression gets a world that holds its own model, and other estimates a line."""
        own = getattr(self.method, "trend", None)
        if self.is_test:
            return Purpose(own if own in ("n", "ct") else "c")
        if (option := _ORDERS.get(type(self.method).__name__)) is None:
            return Purpose("ct" if len(batch) == 1 else "c", estimate=True)
        order = getattr(self.method, option)
        lags = 0 if isinstance(order, str) else int(order)
        return Purpose("ct" if own == "ct" else "c", estimate=True, lags=lags)

    def _test(
        self, sampler: Sampler, world: World, rngs: Sequence[Any], statistic: Floats
    ) -> tuple[dict[str, Floats], Causes]:
        drawn, failure = sampler.draws(world, rngs, int(self.draws))
        if self.draws == 1:
            return {"statistic": statistic, "bootstrap_statistic": drawn[:, :, 0]}, failure
        at_most, at_least = Ranked(drawn).sides(statistic)
        count = np.where(np.isnan(statistic), 0, (~np.isnan(drawn)).sum(axis=2))
        pvalue = pvalues(at_most, at_least, count, self.tail)
        return {"statistic": statistic, "pvalue": pvalue, "failed_draws": _failed(drawn)}, failure

    def _estimate(
        self, sampler: Sampler, world: Any, rngs: Sequence[Any], values: Floats
    ) -> tuple[dict[str, Floats], Causes]:
        count = _FEWEST_FOR_A_SPREAD if self.draws == 1 else int(self.draws)
        source, causes = world, np.full(len(rngs), None)
        if self.interval == "bias-corrected":
            source, causes = world.without_bias(rngs, count)
        drawn, failure = sampler.draws(source, rngs, count)
        failure = or_later(failure, causes, "the scheme failed: ")
        drawn[~worked(failure)] = np.nan
        alone = sampler.only(self._names)
        by_t = [f"{name}_se" in sampler.observed for name in self._names]
        studentized = np.repeat(by_t, [*map(width_of, alone.observed.values())])
        with np.errstate(invalid="ignore", divide="ignore"):  # labels that are fixed or missing
            estimates = Estimates.of(self.interval, studentized, values, drawn)
            centre, found = estimates.centre(alone, world, rngs), {"estimate": estimates.values}
            if self.strict:
                fault = validity.shown_fault(estimates, alone, self._scheme, world, rngs)
                self._refuse(fault, self.output)
            if self.draws == 1:
                return found | estimates.at_warp_speed(centre, self.null_value or 0), failure
            confidence = estimates.confidence(centre, world, self.size, self.joint)
            found["se"], (found["lower"], found["upper"]) = estimates.spread, confidence.ends()
            if self.null_value is not None:
                found["pvalue"] = confidence.pvalue(self.null_value, self.tail)
        missing = np.isnan(estimates.values)
        found = {name: np.where(missing, np.nan, each) for name, each in found.items()}
        return found | {"failed_draws": _failed(drawn)}, failure

    def _outputs(self, results: dict[str, Any], observed: Outputs) -> Outputs:
        """The results, which hold the labels of all outputs end to end, under their own names."""
        if self.draws == 1:
            last = {"bootstrap_level": np.full(len(observed["failure"]), self.size)}
        else:
            last = {"failed_draws": np.nan_to_num(results.pop("failed_draws")[:, 0]).astype(int)}
        if "pvalue" in results:
            results["reject"] = results["pvalue"] <= self.size
        outputs, first, several = {}, 0, not isinstance(self.output, str)
        for output in self._names:
            labels = slice(first, first := first + width_of(observed[output]))
            for part, values in results.items():
                if part == "estimate" or (several and self.is_test and part == "statistic"):
                    name = output
                elif several or part in ("se", "lower", "upper"):
                    name = f"{output}_{part}"
                else:
                    name = part
                outputs[name] = in_form_of(observed[output], values[:, labels])
        others = self.others(observed) if self.is_test else {}
        outputs |= {name: values for name, values in others.items() if name not in outputs}
        return outputs | last | {"failure": observed["failure"]}


def _failed(drawn: Floats) -> Any:
    return np.isnan(drawn).all(axis=1).sum(axis=1, keepdims=True)
