"""Drawing curves, stacked bars and nested-loop plots."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator

from simstudy.analysis.indexed import Indexed
from simstudy.analysis.levels import is_number, names
from simstudy.analysis.source import Source
from simstudy.core.arrays import Floats
from simstudy.core.phrases import counted
from simstudy.reporting.figures import lettering, style
from simstudy.reporting.figures.canvas import Canvas, usual_size
from simstudy.reporting.figures.colouring import Colouring
from simstudy.reporting.figures.style import REFERENCE
from simstudy.reporting.figures.ticks import padded, round_numbers, set_logarithmic
from simstudy.reporting.plots.estimates import Curves, NestedLoop, Scale, Shares


def curves(plot: Curves, source: Source, gathered: None) -> Figure:
    if plot.has_measure_on_x(source):
        return _against_a_measure(plot, source)
    estimates, scale = plot.estimates(source), plot.scale(source)
    colour = plot.colour_by(estimates, plot.colour, [plot.x])
    facets = plot.facets(source, estimates, [plot.x, *colour])
    rows, colouring = facets.rows, Colouring(plot, facets, colour)
    apart = plot.scales_apart(source, [plot.x, *colour])
    codes = rows.used(plot.x)
    levels = [rows.levels[plot.x][code] for code in codes]
    numeric = len(levels) > 1 and all(is_number(v) and np.isfinite(v) for v in levels)
    places = np.array(levels, dtype=float) if numeric else np.arange(len(levels), dtype=float)
    size = usual_size(facets, 0 if numeric else len(levels))
    canvas = Canvas(plot, facets, size, share_y=plot.share_y and not apart)
    count = len(colouring.pens)
    for axes, panel in canvas:
        for number, line in colouring.split(panel.rows):
            line = line.take(np.argsort(line.code(plot.x)))
            x, pen = places[np.searchsorted(codes, line.code(plot.x))], colouring.pens[number]
            y = np.where(_has_place(line, plot.log_y), line["estimate"], np.nan)
            ends = line["lower"], line["upper"]
            if numeric and len(line) > 1:
                # Without its marker, a point between two gaps would not be seen.
                bare = len(levels) > 16 and not np.isnan(y).any()
                pen = pen._replace(marker="") if bare else pen
                axes.plot(x, y, **pen._asdict(), label=colouring.labels[number])
                if plot.bands:
                    axes.fill_between(x, *ends, color=pen.color, alpha=0.16, lw=0)
            else:
                x = x if numeric else x + (number - (count - 1) / 2) * min(0.7 / count, 0.15)
                if plot.bands:
                    axes.vlines(x, *ends, color=pen.color, linewidth=1.2)
                point = pen._replace(linestyle="", markersize=5)._asdict()
                axes.plot(x, y, **point, label=colouring.labels[number])
        measure = panel.rows.record(0).get("measure", "")
        alike = rows.where({"measure": measure} if apart else {})
        _scale_y(axes, alike if plot.share_y else panel.rows, apart.get(measure, scale), plot.log_y)
        low, high = axes.get_ylim()
        for drawn in axes.lines:  # so that a marker on the edge is whole
            y = np.asarray(drawn.get_ydata())
            drawn.set_clip_on(bool(((y < low) | (y > high)).any()))
    if numeric:
        _scale_x(canvas, places, plot.log_x)
    else:
        _name_x(canvas, plot.x, codes)
    colouring.add_legend(canvas)
    _note_unplaced(canvas, plot.log_y)
    if plot.bands:
        canvas.notes.append(f"{'Bands' if numeric else 'Bars'} are 95% Monte Carlo intervals")
    title = f"{scale.label} by {plot.naming(plot.x)}"
    return canvas.finish(title, plot.naming(plot.x), "" if apart else scale.label)


def _against_a_measure(plot: Curves, source: Source) -> Figure:
    points, scale = plot.points(source), plot.scale(source)
    along = names(plot.along) or _longest_numeric(points, plot.placed)
    colour = plot.colour_by(points, plot.colour, along)
    facets = plot.facets(source, points, [*along, *colour])
    rows, colouring = facets.rows, Colouring(plot, facets, colour)
    apart, across = plot.scales_apart(source, colour), plot.scale(source, plot.x)
    canvas = Canvas(plot, facets, share_y=plot.share_y and not apart)
    for axes, panel in canvas:
        lines = list(colouring.split(panel.rows))
        for number, line in lines:
            line, pen = line.take(np.argsort(line.group_numbers(along))), colouring.pens[number]
            x, y = line["x"], np.where(_has_place(line, plot.log_y), line["estimate"], np.nan)
            axes.plot(x, y, **pen._asdict(), label=colouring.labels[number])
            if plot.bands:
                axes.vlines(x, line["lower"], line["upper"], color=pen.color, lw=0.8, alpha=0.6)
                axes.hlines(y, line["x_lower"], line["x_upper"], color=pen.color, lw=0.8, alpha=0.6)
            if along:  # a ring tells which way the line runs
                axes.plot(x[:1], y[:1], "o", color=pen.color, fillstyle="none", ms=10, mew=0.8)
        measure = panel.rows.record(0).get("measure", "")
        alike = rows.where({"measure": measure} if apart else {})
        _scale_y(axes, alike if plot.share_y else panel.rows, apart.get(measure, scale), plot.log_y)
        ends = np.concatenate([rows["x"], rows["x_lower"], rows["x_upper"]])
        axes.set(xscale="log" if plot.log_x else "linear", xlim=padded(ends, bool(plot.log_x)))
        axes.xaxis.set_major_formatter(style.number_format(across.percent))
    colouring.add_legend(canvas)
    _note_unplaced(canvas, plot.log_y)
    for name in along:
        levels = facets.naming.codes(rows, name, rows.used(name))
        canvas.notes.append(f"{plot.naming(name)} runs from {levels[0]} (ringed) to {levels[-1]}")
    if plot.bands:
        canvas.notes.append("Bars are 95% Monte Carlo intervals")
    x_label = across.label + (f" at {plot.naming.settings(plot.null)}" if plot.null else "")
    return canvas.finish(f"{scale.label} against {x_label}", x_label, "" if apart else scale.label)


def _longest_numeric(rows: Indexed, taken: list[str]) -> list[str]:
    free = [name for name in rows.varying() if name not in taken]
    numeric = [name for name in free if all(map(is_number, rows.levels[name]))]
    return sorted(numeric, key=lambda name: len(rows.used(name)))[-1:]


def shares(plot: Shares, source: Source, gathered: None) -> Figure:
    facets, scale = plot.facets(source, plot.estimates(source), plot.shown), plot.scale(source)
    rows, codes = facets.rows, facets.rows.used(plot.x)
    totals = np.bincount(rows.code("category"), np.nan_to_num(rows["estimate"]))
    common = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    named = np.sort(common if len(common) <= style.MOST_FILLS else common[: style.MOST_FILLS - 1])
    labels = facets.naming.codes(rows, "category", named.tolist())
    labels += ["others"] if len(common) > len(named) else []
    fills = style.areas(len(labels), plot.black_and_white)
    layer = np.full(len(totals), len(named))
    layer[named] = np.arange(len(named))
    named_bars = sum(not is_number(rows.levels[plot.x][code]) for code in codes)
    canvas = Canvas(plot, facets, usual_size(facets, named_bars and len(codes)))
    roomy = canvas.size[0] / len(codes) > 0.3
    for axes, panel in canvas:
        heights = np.zeros((len(named) + 1, len(codes)))
        place = layer[panel.rows.code("category")], np.searchsorted(codes, panel.rows.code(plot.x))
        np.add.at(heights, place, np.nan_to_num(panel.rows["estimate"]))
        for fill, tall, top in zip(fills, heights, heights.cumsum(axis=0), strict=False):
            x = np.flatnonzero(tall)
            axes.bar(x, tall[x], 0.84, (top - tall)[x], lw=0.4, **fill)
            for i in x[tall[x] * canvas.size[1] > 0.15] if roomy else ():
                text, ink = f"{100 * tall[i]:.0f}", style.ink_on(fill["facecolor"])
                axes.text(i, top[i] - tall[i] / 2, text, color=ink, **style.IN_CELL)
        axes.set_ylim(scale.limits or (0, 1))
        axes.yaxis.set_major_formatter(style.number_format(percent=True))
    _name_x(canvas, plot.x, codes)
    canvas.legend([Patch(lw=0.4, **fill) for fill in fills], labels)
    title = f"{scale.label} by {plot.naming(plot.x)}"
    return canvas.finish(title, plot.naming(plot.x), "share of replicates")


def nested_loop(plot: NestedLoop, source: Source, gathered: None) -> Figure:
    rows, scale = plot.estimates(source), plot.scale(source)
    rest = [n for n in rows.varying() if n not in (*plot.placed, "method", "measure")]
    loops = [*names(plot.loops), *sorted(rest, key=lambda name: len(rows.used(name)))]
    facets = plot.facets(source, rows, [*loops, *names(plot.colour)])
    colouring, cells = Colouring(plot, facets, names(plot.colour)), facets.rows.first_of_each(loops)
    order = {tuple(codes): i for i, codes in enumerate(cells.codes[loops].to_numpy())}
    across, strip = max(8.4 / facets.shape[1], 4), 0.42
    canvas = Canvas(plot, facets, (across, 3 + strip * len(loops)))
    edges = np.arange(len(cells) + 1)
    for axes, panel in canvas:
        for number, line in colouring.split(panel.rows):
            values = np.full(len(cells), np.nan)
            places = [order[tuple(codes)] for codes in line.codes[loops].to_numpy()]
            values[places] = line["estimate"]
            pen = colouring.pens[number]._replace(marker="", linewidth=1.2)._asdict()
            axes.plot(edges, np.r_[values, values[-1]], drawstyle="steps-post", **pen)
        _scale_y(axes, facets.rows, scale, log=False)
        low, high = axes.get_ylim()
        step = (high - low) * strip / 3
        axes.set_yticks([tick for tick in axes.get_yticks() if low <= tick <= high])
        axes.set(xlim=(0, len(cells)), ylim=(low - step * len(loops) - step / 8, high), xticks=[])
        for depth, name in enumerate(loops, start=1):
            used, floor = cells.used(name), low - step * depth
            rank = np.searchsorted(used, cells.code(name)) / max(len(used) - 1, 1)
            stairs = floor + 0.42 * step * np.r_[rank, rank[-1]]
            axes.plot(edges, stairs, drawstyle="steps-post", color=style.MUTED, linewidth=0.8)
            levels = lettering.one_line(facets.naming.codes(cells, name, used), 24)
            levels = levels if len(levels) <= 8 else [*levels[:3], "...", levels[-1]]
            text = f" {facets.naming(name)}: {', '.join(levels)}"
            key = axes.text(0, floor + 0.55 * step, "", size=style.SMALL, clip_on=True)
            lettering.write(key, text)
    colouring.add_legend(canvas, markers=False)
    _note_unplaced(canvas, log=False)
    title = f"{scale.label} in every cell"
    return canvas.finish(title, "", scale.label)


def _has_place(rows: Indexed, log: bool) -> np.ndarray:
    return np.isfinite(rows["estimate"]) & ((rows["estimate"] > 0) | (not log))


def _note_unplaced(canvas: Canvas, log: bool) -> None:
    rows = canvas.facets.rows
    if count := int((~_has_place(rows, log) & ~np.isnan(rows["estimate"])).sum()):
        reason = "infinite or not above zero" if log else "infinite"
        canvas.notes.append(f"Not drawn, being {reason}: {counted(count, 'estimate')}")


def _scale_y(axes: Axes, rows: Indexed, scale: Scale, log: bool) -> None:
    values = np.concatenate([rows["estimate"], rows["lower"], rows["upper"], scale.references])
    low, high = padded(values, log)
    if rows["rate"].all() and not log and high - low > 0.7:
        low, high = -0.03, 1.03
    low, high = scale.limits or (low, high)
    axes.set_ylim(low, high)
    if log:
        axes.set_yscale("log")
        set_logarithmic(axes.yaxis, high / low)
    axes.yaxis.set_major_formatter(style.number_format(scale.percent or all(rows["rate"])))
    axes.grid(axis="y")
    for reference in scale.references:
        axes.axhline(reference, **REFERENCE)


def _scale_x(canvas: Canvas, places: Floats, log: bool | None) -> None:
    positive = places[0] > 0
    if log is None and positive:  # whichever scale spaces the levels more evenly
        unevenness = [np.ptp(np.diff(x)) / np.ptp(x) for x in (np.log(places), places)]
        log = bool(places[-1] >= 8 * places[0] and unevenness[0] < unevenness[1])
    log = bool(log and positive)
    spaced = np.log(places) if log else places
    for axes in canvas.axes:
        axes.set_xscale("log" if log else "linear")
        axes.xaxis.set_major_formatter(style.number_format())
        axes.set_xlim(padded(places, log))

    def set_ticks() -> None:
        across = canvas.size[0]
        closest = np.diff(spaced).min() / np.ptp(spaced) * across / 1.08
        fits = closest > max(lettering.width(f"{x:.10g}", style.SMALL) for x in places) + 0.05
        for axis in (axes.xaxis for axes in canvas.axes):
            if log:
                set_logarithmic(axis, places[-1] / places[0] * (1 if across > 3 else 10))
            elif (places % 1 == 0).all():
                axis.set_major_locator(round_numbers(round(1.5 * across) + 1, whole=True))
            else:
                axis.set_major_locator(round_numbers(max(3, min(7, round(1.7 * across)))))
            if fits:
                axis.set_major_locator(FixedLocator(places.tolist()))

    canvas.on_layout.append(set_ticks)


def _name_x(canvas: Canvas, name: str, codes: list[int]) -> None:
    for axes in canvas.axes:
        axes.set_xlim(-0.55, len(codes) - 0.45)
    canvas.label_levels("x", name, codes)
