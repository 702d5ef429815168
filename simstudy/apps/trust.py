"""How far to trust each method's verdict, from how it fared on simulated series."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from simstudy.apps.assessment import Assessment
from simstudy.apps.prose import p_equals, percent, span
from simstudy.core.arrays import Floats

TARGET = 0.8
FITTED = "fitted"
LITTLE, UNUSUAL = "says little", "an unusual miss"
_EVIDENCE = {"good evidence": 5, "some evidence": 2}  # the usual words for these likelihood ratios
_UNSURE = 0.01  # added to both rates, since a simulated rate of 0 is not certain
_CLEAR_GAIN = 0.1  # in a rate; a smaller one may be Monte Carlo error
NAMES = {
    "trend_test": "Trend test",
    "ets": "ETS",
    "arima": "ARIMA",
    "drift_test": "Drift test",
    "adf": "ADF",
    "kpss": "KPSS",
}
_STATIONARITY = {
    "adf": (
        "finds the series stationary, rejecting a unit root",
        "cannot rule out a unit root, that is, a series that wanders",
    ),
    "kpss": ("cannot rule out that the series is stationary", "finds the series not stationary"),
}


@dataclass(frozen=True)
class Verdict:
    """One method's verdict. ADF and KPSS count as finding a trend when they say "not stationary".

    `rates` has the columns `dgp` (the noise), `drift`, `n`, `rate`, `mcse`, `lower` and `upper`.
    """

    method: str
    found: Assessment
    rates: pd.DataFrame

    @property
    def name(self) -> str:
        return NAMES[self.method]

    @property
    def tests_trend(self) -> bool:
        return self.method not in _STATIONARITY

    @property
    def finds(self) -> bool:
        outputs = self.found.outputs[self.method]
        return bool(outputs.get("trend", outputs.get("reject"))) != (self.method == "adf")

    @property
    def conclusion(self) -> str:
        if not self.tests_trend:
            return _STATIONARITY[self.method][self.finds]
        return "finds a trend" if self.finds else "finds no trend"

    @property
    def short_conclusion(self) -> str:
        words = ("no trend", "trend") if self.tests_trend else ("stationary", "not stationary")
        return words[self.finds]

    @property
    def detail(self) -> str:
        outputs = self.found.outputs[self.method]
        if outputs.get("trend") and outputs.get("drift") is False:
            return f"{outputs['model']}, whose two differences carry any recent slope on"
        if "model" in outputs:
            return outputs["model"]
        return p_equals(outputs["pvalue"])

    @cached_property
    def by_drift(self) -> pd.DataFrame:
        rates = self.rates[self.rates["dgp"] == FITTED]
        return rates[rates["n"] == len(self.found.y)].sort_values("drift")

    @cached_property
    def by_length(self) -> pd.DataFrame:
        rates = self.rates[self.rates["dgp"] == FITTED]
        own = np.isclose(rates["drift"], self.found.drift, rtol=1e-9, atol=0)
        return rates[own].sort_values("n")

    @cached_property
    def by_noise(self) -> pd.DataFrame:
        without_drift = (self.rates["drift"] == 0) & (self.rates["n"] == len(self.found.y))
        return self.rates[without_drift].set_index("dgp")

    @property
    def without_drift(self) -> pd.Series:
        """Under the least favourable noise."""
        return self.by_noise.sort_values("rate", na_position="first").iloc[-1]

    @property
    def with_drift(self) -> pd.Series:
        return self.by_length[self.by_length["n"] == len(self.found.y)].iloc[0]

    @property
    def false_alarms(self) -> str:
        return percent(self.without_drift["rate"], self.without_drift["mcse"])

    @property
    def misses(self) -> str:
        return percent(1 - self.with_drift["rate"], self.with_drift["mcse"])

    @property
    def weight(self) -> str:
        """By how much likelier a trend is to be found if it is there than if it is not.

        To find none is never evidence against the drift that the data themselves suggest. If that
        drift is seldom missed, something in the series that the model lacks has misled the method.
        """
        false, hits = self.without_drift["rate"], self.with_drift["rate"]
        if not self.finds:
            return UNUSUAL if hits >= TARGET else LITTLE
        ratio = (hits + _UNSURE) / (false + _UNSURE)
        return next((words for words, least in _EVIDENCE.items() if ratio >= least), LITTLE)

    @property
    def visible_drift(self) -> float | None:
        """The size of drift that it finds with a chance of `TARGET`, if that was simulated."""
        return _crossing(*self._by_size)

    @property
    def _by_size(self) -> tuple[Floats, Floats]:
        """The sizes of the drifts in the series' own direction, and the rates at them."""
        curve = self.by_drift[self.by_drift["drift"] * np.sign(self.found.drift or 1) >= 0]
        curve = curve.sort_values("drift", key=abs)
        return curve["drift"].abs().to_numpy(), curve["rate"].to_numpy()

    @property
    def length_needed(self) -> str:
        """For a chance of `TARGET` of finding the estimated drift."""
        found, curve = self.found, self.by_length
        if self.without_drift["rate"] > 0.5:
            return "no length makes it reliable"
        enough = self.with_drift["rate"] >= TARGET
        if self.method in found.slow:
            return "you have enough" if enough else "more than you have"
        curve = curve[curve["n"] <= len(found.y)] if enough else curve[curve["n"] >= len(found.y)]
        logarithm = _crossing(np.log(curve["n"].to_numpy(float)), curve["rate"].to_numpy())
        about = logarithm and f"about {span(math.exp(logarithm), found.y)}"
        if enough:
            return f"{about.partition(' (')[0]}: you have enough" if about else "you have enough"
        longest = found.lengths[-1]
        if about or (guess := self._extrapolated_length()) <= longest:
            return about or f"more than {span(longest, found.y, exact=True)}"
        if guess > 100 * len(found.y):
            return "over 100 times yours, by extrapolation"
        return f"roughly {span(guess, found.y)}, by extrapolation"

    def _extrapolated_length(self) -> float:
        """In a wandering series, the drift that can be found shrinks as the root of the length.

        It shrinks faster if the series hardly wanders, which the longest simulated length shows.
        """
        found = self.found
        if not (self.tests_trend and found.drift and found.process.estimates.get("d")):
            return 0
        if not (visible := self.visible_drift):
            return 0
        length = len(found.y) * (visible / found.drift) ** 2
        longest = self.by_length.iloc[-1]
        gains = longest["rate"] > self.with_drift["rate"] + _CLEAR_GAIN
        if gains and (as_visible := _crossing(*self._by_size, longest["rate"])):
            return min(length, longest["n"] * (visible / as_visible) ** 2)
        return length


def unrated(found: Assessment) -> list[Verdict]:
    """The methods' verdicts, for a series of which no simulation can be trusted."""
    return [Verdict(method, found, pd.DataFrame()) for method in NAMES]


def verdicts(found: Assessment, summary: pd.DataFrame) -> list[Verdict]:
    """`summary` may repeat a cell, as studies that share it give it the same replicates."""
    rates = summary.rename(columns={"estimate": "rate"}).astype({"drift": float, "n": int})
    rates = rates.drop_duplicates(["dgp", "drift", "n", "method"], ignore_index=True)
    # A rate of 0 or 1 is not certain, though its standard error is 0.
    rates["mcse"] = rates["mcse"].where(rates["mcse"] > 0, (rates["upper"] - rates["lower"]) / 4)
    adf = rates["method"] == "adf"
    flipped = 1 - rates.loc[adf, ["rate", "upper", "lower"]].to_numpy()
    rates.loc[adf, ["rate", "lower", "upper"]] = flipped
    return [Verdict(method, found, rates[rates["method"] == method]) for method in NAMES]


def _crossing(x: Floats, rate: Floats, target: float = TARGET) -> float | None:
    """Where the line through the points first rises to `target`."""
    at = int((rate >= target).argmax())
    return float(np.interp(target, rate[at - 1 : at + 1], x[at - 1 : at + 1])) if at else None
