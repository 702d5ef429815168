"""From a plot's description to its figure."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from simstudy.analysis.source import Source
from simstudy.reporting.figures import (
    curves,
    heatmap,
    lollipop,
    pvalues,
    replicates,
    sample_series,
    style,
)
from simstudy.reporting.plots.base import Plot
from simstudy.reporting.plots.estimates import Curves, Heatmap, Lollipop, NestedLoop, Shares
from simstudy.reporting.plots.pvalues import LevelPlot
from simstudy.reporting.plots.replicates import Distribution, Scatter, Zip
from simstudy.reporting.plots.sample_series import ACF, SamplePaths

_DRAWINGS: dict[type, Callable[..., Figure]] = {
    Curves: curves.curves,
    Shares: curves.shares,
    NestedLoop: curves.nested_loop,
    Heatmap: heatmap.heatmap,
    Lollipop: lollipop.lollipop,
    Distribution: replicates.histograms,
    Zip: replicates.zips,
    Scatter: replicates.scatter,
    LevelPlot: pvalues.rates_by_level,
    SamplePaths: sample_series.paths,
    ACF: sample_series.correlograms,
}


@style.styled()
def draw(plot: Plot, source: Source, gathered: Any) -> Figure:
    """`gathered` is what `plot.gather` gave."""
    drawing = next(found for kind, found in _DRAWINGS.items() if isinstance(plot, kind))
    return drawing(plot, source, gathered)
