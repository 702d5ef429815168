"""A study's figures. `results.plot(description)` draws one and returns the matplotlib figure."""

from simstudy.reporting.plots.base import Plot
from simstudy.reporting.plots.estimates import Curves, Heatmap, Lollipop, NestedLoop, Shares
from simstudy.reporting.plots.pvalues import PValues, SizePower
from simstudy.reporting.plots.replicates import Distribution, Scatter, Zip
from simstudy.reporting.plots.sample_series import ACF, PACF, SamplePaths

__all__ = [
    "ACF",
    "PACF",
    "Curves",
    "Distribution",
    "Heatmap",
    "Lollipop",
    "NestedLoop",
    "PValues",
    "Plot",
    "SamplePaths",
    "Scatter",
    "Shares",
    "SizePower",
    "Zip",
]
