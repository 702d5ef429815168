"""The plots of a study that names none."""

from simstudy.analysis.indexed import ABSENT
from simstudy.analysis.levels import is_number
from simstudy.analysis.source import Source
from simstudy.reporting.plots.base import Plot
from simstudy.reporting.plots.estimates import Curves, Heatmap, NestedLoop, Shares

_MOST_PLOTS = 6


def default_plots(source: Source) -> list[Plot]:
    """A plot for each of the first few measures, rates first if the measures were not chosen."""
    measures = list(source.made)
    if not source.stored.manifest.analysis.get("measures"):
        measures.sort(key=lambda name: not source.measure(name).is_rate)
    return [default_plot(name, source) for name in measures[:_MOST_PLOTS]]


def default_plot(measure: str, source: Source) -> Plot:
    rows, is_share = source.select(measure), source.is_share(measure)
    varying = [n for n in rows.varying() if n != "method" and not (is_share and n == "category")]
    everywhere = [name for name in varying if ABSENT not in rows.used(name)]

    def merit(name: str) -> tuple[bool, bool, int]:
        is_label = name not in source.cells.levels
        return all(map(is_number, rows.levels[name])), is_label, len(rows.used(name))

    axes = sorted(everywhere, key=merit, reverse=True)
    if len(axes) > 1 and min(len(rows.used(name)) for name in axes[:2]) >= (9 if is_share else 5):
        return Heatmap(measure, x=axes[0], y=axes[1])
    if is_share:
        return Shares(measure, x=axes[0] if axes else "method")
    if varying != everywhere and not (axes and merit(axes[0])[0]):
        return NestedLoop(measure, loops=everywhere)
    return Curves(measure, x=axes[0] if axes else "method")
