"""Drawing p-value and size-power plots."""

import numpy as np
from matplotlib.figure import Figure

from simstudy.analysis.groups import Z
from simstudy.analysis.source import Source
from simstudy.reporting.figures import style
from simstudy.reporting.figures.canvas import Canvas
from simstudy.reporting.figures.colouring import Colouring
from simstudy.reporting.figures.ticks import padded
from simstudy.reporting.plots.pvalues import LevelPlot, PValues
from simstudy.reporting.plots.replicates import Digest


def rates_by_level(plot: LevelPlot, source: Source, gathered: Digest) -> Figure:
    facets, digests = plot.gathered_facets(source, gathered), gathered["digests"]
    canvas, colouring = Canvas(plot, facets), Colouring(plot, facets, plot.shown)
    levels, nominal = plot.levels, isinstance(plot, PValues)
    discrepancy = isinstance(plot, PValues) and plot.discrepancy
    less = levels if discrepancy else np.zeros(len(levels))
    for axes, panel in canvas:
        for number, rows in colouring.split(panel.rows):
            pen = colouring.pens[number]._replace(marker="")._asdict()
            rates = digests[rows["place"][0]]["rates"]
            axes.plot(levels, rates - less, **pen, label=colouring.labels[number])
        axes.plot(levels, levels - less, **style.REFERENCE)
        if nominal:
            fewest = min(digests[place]["replicates"] for place in panel.rows["place"])
            error = Z * np.sqrt(levels * (1 - levels) / fewest)
            ends = levels - less - error, levels - less + error
            axes.fill_between(levels, *ends, color=style.FAINT, linewidth=0, zorder=0)
    low, high = padded(np.concatenate([axes.dataLim.intervaly for axes in canvas.axes]))
    for axes in canvas.axes:
        axes.set(xlim=(0, plot.up_to), ylim=(low if discrepancy else 0, high))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(style.number_format(percent=True))
    colouring.add_legend(canvas, markers=False)
    if not nominal:
        return canvas.finish("Power against true size", *map(plot.naming, ("true size", "power")))
    canvas.notes.append("The band holds 95% of the rates of a test of the right size")
    rate = "rejection rate less level" if discrepancy else "rejection rate"
    return canvas.finish("Rejections at each level", *map(plot.naming, ("nominal level", rate)))
