"""The figures of an assessment."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simstudy.apps.assessment import Assessment
from simstudy.apps.misfit import dated_residuals, residual_size
from simstudy.apps.pictures import titled_figure
from simstudy.apps.prose import amount, each
from simstudy.apps.trust import TARGET, Verdict
from simstudy.reporting.figures import style

_LOOKALIKES = 5


@style.styled()
def series(found: Assessment) -> Figure:
    figure, y = titled_figure(3.2, "Your series"), found.y
    axes, (width, averages) = figure.add_subplot(), found.averages
    axes.plot(y.index, y.to_numpy(), color=style.INK, lw=0.9)
    line = found.line(np.arange(len(y)))
    axes.plot(y.index, line, "--", color=style.COLOURS[0], label="The line that fits best")
    if width > 1:
        for end, dates in ((0, y.index[[0, width - 1]]), (-1, y.index[[-width, -1]])):
            name = "The average at each end" if end else None
            axes.plot(dates, [averages.iloc[end]] * 2, color=style.COLOURS[1], lw=2.5, label=name)
    _over_time(axes, y)
    figure.legend(loc="outside lower center", ncols=2)
    return figure


@style.styled()
def detection(found: Assessment, verdicts: list[Verdict]) -> Figure:
    figure = titled_figure(4.1, "How often each method finds a trend in series like yours")
    panels = figure.subplots(1, 1 + (len(found.lengths) > 1), sharey=True, squeeze=False)[0]
    for axes, x, own in zip(panels, ("drift", "n"), (found.drift, len(found.y)), strict=False):
        for verdict, pen in zip(verdicts, style.pens(len(verdicts)), strict=True):
            rates = verdict.by_drift if x == "drift" else verdict.by_length
            if verdict.method in found.slow:  # too few points for a curve
                alone = pen._asdict() | {"linestyle": "none"}
                axes.plot(rates[x], rates["rate"], label=verdict.name, zorder=3, **alone)
            elif verdict.tests_trend:
                axes.plot(rates[x], rates["rate"], label=verdict.name, zorder=3, **pen._asdict())
                axes.fill_between(
                    rates[x], rates["lower"], rates["upper"], color=pen.color, alpha=0.15, lw=0
                )
            else:
                name = f"{verdict.name}: not stationary"
                axes.plot(rates[x], rates["rate"], "--", color=pen.color, lw=1.1, label=name)
        axes.axhline(TARGET, color=style.MUTED, lw=0.7, linestyle=":")
        axes.axvline(own, color=style.INK, lw=1)
        axes.text(own, 1.01, "your series", transform=axes.get_xaxis_transform(), ha="center")
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(style.number_format(percent=True))
    per_step = each(found.y.attrs["unit"])
    panels[0].set_xlabel(f"True drift (average change {per_step}), at your length")
    panels[0].xaxis.set(major_locator=MaxNLocator(5), major_formatter=style.number_format())
    for axes in panels[1:]:
        axes.set(xscale="log", xlabel=f"Length in {found.y.attrs['unit']}s, at your drift")
        axes.set_xticks(found.lengths, [f"{n:,}" for n in found.lengths])
        axes.minorticks_off()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


@style.styled()
def lookalikes(found: Assessment) -> Figure:
    figure = titled_figure(3.5, "Your series, among simulated ones")
    titles = {"With no drift": 0.0, f"With a drift of {amount(found.drift)}": found.drift}
    for axes, (title, drift) in zip(
        figure.subplots(1, 2, sharey=True), titles.items(), strict=True
    ):
        paths = found.process([np.random.default_rng(k) for k in range(_LOOKALIKES)], drift=drift)
        others = axes.plot(found.y.index, paths.T, color=style.COLOURS[5], lw=0.6, alpha=0.7)
        (own,) = axes.plot(found.y.index, found.y.to_numpy(), color=style.INK, lw=1.1)
        axes.set_title(title)
        _over_time(axes, found.y)
    figure.legend([own, others[0]], ["Yours", "Simulated"], loc="outside lower center", ncols=2)
    return figure


@style.styled()
def surprises(found: Assessment) -> Figure:
    figure = titled_figure(2.7, "The residuals: what the model did not foresee at each step")
    axes, residuals = figure.add_subplot(), dated_residuals(found.y, found.process)
    band = 3 * residual_size(found.process)
    axes.axhspan(-band, band, color=style.FAINT)
    axes.plot(found.y.index, residuals.reindex(found.y.index).to_numpy(), lw=0.8)
    _over_time(axes, found.y)
    return figure


def _over_time(axes: Axes, y: pd.Series) -> None:
    axes.yaxis.set_major_formatter(style.number_format())
    if isinstance(y.index, pd.DatetimeIndex):
        locator = AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
