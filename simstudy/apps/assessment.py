"""What the methods say of a series' trend, and the study that shows how far to trust them."""

import dataclasses
import functools
import math
import textwrap
from dataclasses import dataclass
from importlib import resources
from string import Template
from typing import Any

import numpy as np
import pandas as pd

from simstudy.apps.assess_answer import MIN_POINTS, Reading, read, tested_period
from simstudy.apps.likeness import Like, like
from simstudy.apps.misfit import Check, check_fit, is_normal
from simstudy.apps.rivals import plausible_noises
from simstudy.core.arrays import Outputs
from simstudy.methods.base import Method
from simstudy.methods.forecasting.arima.model import ARIMA
from simstudy.methods.forecasting.ets.model import ETS
from simstudy.methods.hypothesis.trend.averaged import TrendTest
from simstudy.methods.hypothesis.trend.drift import DriftTest
from simstudy.methods.hypothesis.unit_root.dickey_fuller import ADF
from simstudy.methods.hypothesis.unit_root.kpss import KPSS
from simstudy.methods.transforms.deseasonalize import Deseasonalize
from simstudy.methods.transforms.fill import Fill

_LONGEST, _LONGEST_SEASONAL = 4000, 500  # of the lengths that are tried beyond the series' own
_COSTLY_PERIOD = 24  # above it, seasonal ETS takes as long as seasonal ARIMA


@dataclass(frozen=True)
class Assessment(Reading):
    """`outputs` are each method's on `y`. `methods` are what the study runs: the same, but spared
    the seasonal forms that the process lacks. `drifts` and `lengths` are the study's cells."""

    process: Like
    checks: list[Check]
    outputs: dict[str, Outputs]
    methods: dict[str, Method]
    slow: list[str]
    """The methods that are simulated only at the series' own length and drift, and with none."""
    drift: float
    drifts: list[float]
    lengths: list[int]
    noises: dict[str, dict[str, Any]]
    """Parameters of the process that the data leave plausible too."""


def assess(y: pd.Series, other_drifts: list[float], reading: Reading | None = None) -> Assessment:
    """`reading` is that of `y`, if it is already made."""
    reading = reading or read(y)
    process = like(y, periods=reading.periods)
    if not is_normal(process.residuals):
        resampled = process.estimates | {"innovations": "resampled"}
        process = dataclasses.replace(process, estimates=resampled)
    period = 1 if reading.periods else y.attrs["period"]  # long seasons are removed beforehand
    methods: dict[str, Method] = {
        # Simulated series are tested as this one was: point by point, or on the means of cycles.
        "trend_test": TrendTest()
        if reading.periods or tested_period(y) == 1
        else TrendTest(period=period, movement=round(reading.test["movement"], 6)),
        "ets": ETS(period),
        "arima": ARIMA(period=period),
        "drift_test": DriftTest(),
        "adf": ADF(),
        "kpss": KPSS(),
    }
    outputs = {
        name: functools.reduce(_then, _steps(reading, method))(y)
        for name, method in methods.items()
    }
    seasonal = period > 1 and len(process.estimates["seasons"]) > 1
    forecasters, slow = _quicker_forecasters(y, period, seasonal, outputs["arima"])
    # A method that judges by the steps needs this much, however well the line is known.
    blatant = 2 * process.noise / math.sqrt(len(y))
    drift = _rounded(reading.slope, 3)
    error = (reading.test["slope_upper"] - reading.test["slope_lower"]) / 4
    noises = []
    if process.form == "linear":
        noises = plausible_noises(np.where(y.isna(), np.nan, process.adjusted), process)
    return Assessment(
        y=y,
        periods=reading.periods,
        test=reading.test,
        process=process,
        checks=check_fit(y, process),
        outputs=outputs,
        methods=methods | forecasters,
        slow=slow,
        drift=drift,
        drifts=sorted({*_drifts(drift, error, blatant), *other_drifts}),
        lengths=_lengths(reading, _LONGEST_SEASONAL if seasonal else _LONGEST),
        noises={f"noise_{k}": noise for k, noise in enumerate(noises, 1)},
    )


def _steps(reading: Reading, method: Method) -> list[Any]:
    """The method, after the transforms that this series needs."""
    steps: list[Any] = [Deseasonalize(reading.periods)] if reading.periods else []
    if reading.y.hasnans and not method.takes_gaps:
        steps.append(Fill(1 if reading.periods else tested_period(reading.y)))
    return [*steps, method]


def _then(first: Any, second: Any) -> Any:
    return first.then(second)


def _quicker_forecasters(
    y: pd.Series, period: int, seasonal: bool, arima: Outputs
) -> tuple[dict[str, Method], list[str]]:
    """ETS and ARIMA without the forms that simulated series cannot need, and which are slow."""
    slow = ["ets"] if seasonal and period > _COSTLY_PERIOD else []
    # Zeros rule out relative errors, which simulated values just above zero would let back in.
    ets = ETS(model="AZN" if y.min() == 0 else "ZZN")
    if seasonal:
        ets = ETS(period, model="AZA")  # as the simulated pattern is additive
    if not (seasonal or arima["D"]):
        return {"ets": ets, "arima": ARIMA()}, slow
    # Fewer ordinary orders save time and find as many false trends. Fewer seasonal ones do not.
    p, q = (max(arima[order], 2) for order in "pq")
    quicker = ARIMA(period=period, D=arima["D"], max_p=p, max_q=q)
    return {"ets": ets, "arima": quicker}, [*slow, "arima"]


def _lengths(reading: Reading, longest: int) -> list[int]:
    """The series' own length, with shorter and longer ones at which every method can work."""
    y, n = reading.y, len(reading.y)
    needed = max(3 * y.attrs["period"], 2 * max(reading.periods, default=0), MIN_POINTS)
    shortest = max(needed * n / y.count(), 4 * _gap_length(y))
    lengths = [n // part for part in (4, 2) if n // part >= shortest]
    return [*lengths, n, *(n * times for times in (2, 4, 8, 16, 32) if n * times <= longest)]


def _gap_length(y: pd.Series) -> int:
    """The mean length of its gaps, or 0."""
    missing = y.isna().to_numpy()
    return round(missing.sum() / max((missing[1:] > missing[:-1]).sum(), 1))


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}") + 0.0


def _drifts(drift: float, error: float, blatant: float) -> list[float]:
    """None, the estimate, and others from where a test is blind to where it can hardly miss."""
    size, chosen = abs(drift), [0.0, abs(drift)]
    candidates = [1.5 * size, size / 2, *np.geomspace(error, max(4 * error, blatant), 4)]
    for candidate in candidates:
        if min(abs(candidate - other) for other in chosen) > max(0.4 * error, 0.2 * candidate):
            chosen.append(_rounded(candidate, 2))
    return [math.copysign(value, drift) + 0.0 for value in chosen]


def study_source(found: Assessment, file: str, replicates: int) -> str:
    """A study file that needs nothing beside it. Users' text enters it only through `repr`."""
    y = found.y
    question = f"How often is a trend found in series like {y.name} in {file}?"
    template = resources.files("simstudy.apps").joinpath("study.txt").read_text("utf-8")
    values = ", ".join(map(repr, np.asarray(y, float).tolist()))
    options = {"period": y.attrs["period"], "periods": found.periods}
    options["innovations"] = found.process.estimates["innovations"]
    process = f'dgp.like(y, "arima", {_keywords(options)})'
    if y.hasnans:
        process = f"dgp.with_gaps({process}, {y.isna().mean():.6g}, run={_gap_length(y)})"
    return Template(template).substitute(
        question=repr(question),
        model=found.process.model,
        imports="from math import nan\n" * y.hasnans,
        process=process,
        drift=found.drift,
        drifts=found.drifts,
        lengths=found.lengths,
        n=len(y),
        noises="\n".join(
            f'    "{name}": dict({_keywords(noise)}),' for name, noise in found.noises.items()
        ),
        replicates=replicates,
        methods="\n".join(
            f'            "{name}": {_chain(_steps(found, method))},'
            for name, method in found.methods.items()
        ),
        values=textwrap.fill(values, 100, initial_indent=" " * 4, subsequent_indent=" " * 4),
    )


def _chain(steps: list[Any]) -> str:
    return functools.reduce("{}.then({})".format, map(_call, steps))


def _call(method: Any) -> str:
    chosen = {f.name: getattr(method, f.name) for f in dataclasses.fields(method)}
    own = {
        name: value for name, value in chosen.items() if value != getattr(type(method), name, None)
    }
    return f"methods.{type(method).__name__}({_keywords(own)})"


def _keywords(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items())
