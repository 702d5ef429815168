"""What the methods say of a series' trend, and the study that shows how far to trust them."""

import dataclasses
import math
import textwrap
from dataclasses import dataclass
from importlib import resources
from string import Template
from typing import Any

import numpy as np
import pandas as pd
import scipy

from simstudy.apps.likeness import Like, like
from simstudy.apps.misfit import Check, check_fit, is_normal
from simstudy.core.arrays import Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.base import Method
from simstudy.methods.forecasting.arima.model import ARIMA
from simstudy.methods.forecasting.ets.model import ETS
from simstudy.methods.hypothesis.diagnostics import DriftTest
from simstudy.methods.hypothesis.unit_root.dickey_fuller import ADF
from simstudy.methods.hypothesis.unit_root.kpss import KPSS

MIN_POINTS, MAX_POINTS = 12, 100_000
_LONGEST, _LONGEST_SEASONAL = 4000, 1000  # of the lengths that are tried beyond the series' own


@dataclass(frozen=True)
class Assessment:
    """`outputs` are each method's on `y`. `methods` are what the study runs: the same, but held to
    the seasonal form that they chose there. `drifts` and `lengths` are the study's cells."""

    y: pd.Series
    process: Like
    checks: list[Check]
    outputs: dict[str, Outputs]
    methods: dict[str, Method]
    drift: float
    margin: float
    """Half the width of the drift's 95% interval."""
    drifts: list[float]
    lengths: list[int]


def assess(y: pd.Series, other_drifts: list[float]) -> Assessment:
    n, period = len(y), y.attrs["period"]
    if n < MIN_POINTS:
        raise UnusableSeriesError(f"too few points: assess needs {MIN_POINTS}, and there are {n}.")
    if n > MAX_POINTS:
        raise UnusableSeriesError(
            f"assess takes up to {MAX_POINTS:,} points, and there are {n:,}. Keep a stretch of "
            "them with --start or --end."
        )
    process = like(y)
    if not is_normal(process.residuals):
        resampled = process.estimates | {"innovations": "resampled"}
        process = dataclasses.replace(process, estimates=resampled)
    methods: dict[str, Method] = {
        "ets": ETS(period),
        "arima": ARIMA(period=period),
        "drift_test": DriftTest(),
        "adf": ADF(),
        "kpss": KPSS(),
    }
    outputs = {name: method(y) for name, method in methods.items()}
    ets, arima = outputs["ets"], outputs["arima"]
    # Zeros rule out relative errors, which simulated values just above zero would let back in.
    error_form = "A" if y.min() == 0 else "Z"
    methods["ets"] = ETS(period, model=f"{error_form}Z{'Z' if ets['seasonal'] else 'N'}")
    if period > 1:
        methods["arima"] = ARIMA(period=period, D=arima["D"], max_P=arima["P"], max_Q=arima["Q"])
    seasonal = ets["seasonal"] or any(arima[order] for order in "PDQ")
    shortest, longest = (3 * period, _LONGEST_SEASONAL) if seasonal else (0, _LONGEST)
    lengths = [n // part for part in (4, 2) if n // part >= max(shortest, MIN_POINTS)]
    lengths += [n, *(n * times for times in (2, 4, 8, 16, 32) if n * times <= longest)]
    # A method that judges by the steps needs this much, however well the line is known.
    blatant = 2 * process.estimates["sigma"] / math.sqrt(n)
    drift, error = _rounded(process.estimates["drift"], 3), _drift_error(process.estimates)
    return Assessment(
        *(y, process, check_fit(y, process), outputs, methods, drift),
        margin=error * scipy.special.stdtrit(n - 2, 0.975),
        drifts=sorted({*_drifts(drift, error, blatant), *other_drifts}),
        lengths=lengths,
    )


def logged(y: pd.Series) -> pd.Series:
    if y.min() <= 0:
        raise UnusableSeriesError(f"--log needs values above zero, and the least is {y.min():g}.")
    return np.log(y).rename(f"log {y.name}")


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}") + 0.0


def _drift_error(estimates: dict[str, Any]) -> float:
    """The standard error of the drift, from the long-run variance of the noise."""
    n, sigma = estimates["n"], estimates["sigma"]
    gain: float = math.prod(1 + sum(estimates[name]) for name in ("theta", "seasonal_theta"))
    gain /= math.prod(1 - sum(estimates[name]) for name in ("phi", "seasonal_phi"))
    of_a_slope = math.sqrt(12 / n**3)
    if estimates["d"] == 0:
        return sigma * abs(gain) * of_a_slope
    return sigma * math.hypot(gain / math.sqrt(n - 1), of_a_slope)


def _drifts(drift: float, error: float, blatant: float) -> list[float]:
    """None, the estimate, and others from where a test is blind to where it can hardly miss."""
    size, chosen = abs(drift), [0.0, abs(drift)]
    candidates = [1.5 * size, size / 2, *np.geomspace(error, max(5 * error, blatant), 5)]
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
    return Template(template).substitute(
        question=repr(question),
        model=found.process.model,
        period=y.attrs["period"],
        innovations=found.process.estimates["innovations"],
        drift=found.drift,
        drifts=found.drifts,
        lengths=found.lengths,
        replicates=replicates,
        methods="\n".join(
            f'            "{name}": methods.{_call(method)},'
            for name, method in found.methods.items()
        ),
        values=textwrap.fill(values, 100, initial_indent=" " * 4, subsequent_indent=" " * 4),
    )


def _call(method: Any) -> str:
    chosen = {f.name: getattr(method, f.name) for f in dataclasses.fields(method)}
    own = {name: value for name, value in chosen.items() if value != getattr(type(method), name)}
    return f"{type(method).__name__}({', '.join(f'{n}={v!r}' for n, v in own.items())})"
