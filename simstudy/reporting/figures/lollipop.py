"""Drawing lollipop plots."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.path import Path

from simstudy.analysis.levels import names
from simstudy.analysis.source import Source
from simstudy.core.phrases import counted
from simstudy.reporting.figures import style
from simstudy.reporting.figures.canvas import Canvas, usual_size
from simstudy.reporting.figures.colouring import Colouring
from simstudy.reporting.figures.ticks import padded
from simstudy.reporting.plots.estimates import Lollipop

_BOW = [Path.MOVETO, Path.CURVE3, Path.CURVE3]
BRACKETS = {
    "lower": Path([(0.3, -1), (-0.3, 0), (0.3, 1)], _BOW),
    "upper": Path([(-0.3, -1), (0.3, 0), (-0.3, 1)], _BOW),
}
_STEM = 0.24
"""The inches that each stem takes: a line of text, and space."""


def lollipop(plot: Lollipop, source: Source, gathered: None) -> Figure:
    estimates, scale = plot.estimates(source), plot.scale(source)
    apart = plot.scales_apart(source, [plot.y])
    if apart and "measure" not in plot.placed:
        plot = replace(plot, row=["measure", *names(plot.row)])
    facets = plot.facets(source, estimates, [plot.y])
    rows, colouring = facets.rows, Colouring(plot, facets, [plot.y])
    codes = rows.used(plot.y)[::-1]  # names read from the top down
    size = usual_size(facets)[0], max(_STEM * min(len(codes), 60), 0.7)
    canvas = Canvas(plot, facets, size, share_x=not apart)
    for axes, panel in canvas:
        measure = panel.rows.record(0)["measure"] if apart else ""
        own, alike = apart.get(measure, scale), rows.where({"measure": measure} if apart else {})
        start = [*own.references, 0][0]
        for number, stem in colouring.split(panel.rows):
            y, colour = codes.index(stem.code(plot.y)[0]), colouring.pens[number].color
            axes.hlines(y, start, stem["estimate"], color=colour, linewidth=1.2)
            axes.plot(stem["estimate"], y, "o", color=colour, markersize=5)
            for end, bracket in BRACKETS.items():
                axes.plot(stem[end], y, marker=bracket, mec=style.INK, mfc="none", ms=9, mew=0.8)
        axes.axvline(start, **style.REFERENCE)
        values = np.concatenate([alike["estimate"], alike["lower"], alike["upper"], [start]])
        axes.set(xlim=own.limits or padded(values, False), ylim=(-0.6, len(codes) - 0.4))
        axes.xaxis.set_major_formatter(style.number_format(own.percent))
        axes.grid(axis="x")
    canvas.label_levels("y", plot.y, codes)
    if infinite := int(np.isinf(rows["estimate"]).sum()):
        canvas.notes.append(f"Not drawn, being infinite: {counted(infinite, 'estimate')}")
    canvas.notes.append("Brackets are 95% Monte Carlo intervals")
    y_label = "" if plot.y == "method" else plot.naming(plot.y)
    return canvas.finish(
        f"{scale.label} by {plot.naming(plot.y)}", "" if apart else scale.label, y_label
    )
