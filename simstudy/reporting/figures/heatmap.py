"""Drawing heatmaps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PatchCollection
from matplotlib.colors import ListedColormap, Normalize, TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from simstudy.analysis.facets import Facets, left_out_note
from simstudy.analysis.indexed import Indexed
from simstudy.analysis.levels import is_number
from simstudy.analysis.source import Source
from simstudy.analysis.wording import with_errors
from simstudy.reporting.figures import lettering, style
from simstudy.reporting.figures.canvas import Canvas
from simstudy.reporting.figures.ticks import round_numbers
from simstudy.reporting.plots.estimates import Heatmap, Scale

_MANY_FAILURES = 0.05
_HATCH: dict[str, Any] = {"hatch": "/////", "facecolor": "none", "linewidth": 0}


def heatmap(plot: Heatmap, source: Source, gathered: None) -> Figure:
    rows, scale = plot.estimates(source), plot.scale(source)
    if len({tuple(plot.scale(source, name).references) for name in plot.measure_names}) > 1:
        scale = replace(scale, references=[])  # one measure's centre is not another's
    of_shares = all(map(source.is_share, plot.measure_names))
    if plot.difference:
        label = f"{scale.label}: {' less '.join(map(plot.naming, plot.difference))}"
        scale = replace(scale, label=label, references=[plot.centre or 0.0])
    elif of_shares and "category" not in plot.dimensions and not plot.baseline:
        return _categories(plot, plot.facets(source, _most_frequent(rows), plot.shown), scale)
    elif scale.percent and not scale.references and not scale.limits:
        scale = replace(scale, limits=(0, 1))
    return _numbers(plot, plot.facets(source, rows, plot.shown), scale)


def _numbers(plot: Heatmap, facets: Facets, scale: Scale) -> Figure:
    values = facets.rows["estimate"]
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
    is_rate = bool(facets.rows["rate"].all())
    colours = _colours(low, high, scale, is_rate)
    bottom, top = colours.get_clim()
    if plot.black_and_white:  # greys have no two sides
        colours = ScalarMappable(Normalize(bottom, top), "Greys")
    # Clipped, since matplotlib would leave an infinite estimate blank, as if it were missing.
    canvas = _draw(plot, facets, colours, lambda r: r["estimate"].clip(bottom, top), scale.percent)
    under, over = int((values < bottom).any()), int((values > top).any())
    beyond = [["neither", "max"], ["min", "both"]][under][over]
    canvas.colour_bar(colours, _marks(bottom, top, scale.references), scale.percent, beyond)
    return _finish(canvas, plot, scale)


def _categories(plot: Heatmap, facets: Facets, scale: Scale) -> Figure:
    rows = facets.rows.take(~np.isnan(facets.rows["estimate"]))
    names = dict(zip(rows["order"], rows["category"], strict=True))
    codes, counts = np.unique(rows["order"], return_counts=True)
    named = np.sort(codes[np.argsort(-counts, kind="stable")[: style.MOST_FILLS - 1]]).tolist()
    labels = [facets.naming(names[code]) for code in named]
    labels += ["others"] if len(codes) > len(named) else []
    fills = style.fills(max(len(labels), 1))
    if plot.black_and_white:
        fills = [f"{shade:.3f}" for shade in np.linspace(0.85, 0.1, len(fills))]
    colours = ScalarMappable(Normalize(-0.5, len(fills) - 0.5), ListedColormap(fills))

    def position(own: Indexed) -> np.ndarray:
        places = [named.index(code) if code in named else len(named) for code in own["order"]]
        return np.where(np.isnan(own["estimate"]), np.nan, places)

    canvas = _draw(plot, facets, colours, position, percent=True)
    canvas.notes.insert(0, "The most frequent category")
    canvas.legend([Patch(facecolor=fill) for fill in fills[: len(labels)]], labels)
    return _finish(canvas, plot, scale)


def _colours(low: float, high: float, scale: Scale, is_rate: bool) -> ScalarMappable:
    low, high = scale.limits or (low, high)
    if not scale.references:
        spare = 0 if low < high else 0.5
        return ScalarMappable(Normalize(low - spare, high + spare), "viridis")
    centre = scale.references[0]
    if scale.limits and low < centre < high:
        return ScalarMappable(TwoSlopeNorm(centre, low, high), "RdBu_r")
    # Equal distances from the centre get equally deep colours, on as much as a rate can reach.
    reach = max(high - centre, centre - low, 0.05 if is_rate else 0) or 1
    if not scale.limits:
        low, high = centre - reach, centre + reach
        low, high = (max(low, 0), min(high, 1)) if is_rate else (low, high)
    shades = 0.5 + (np.linspace(low, high, 256) - centre) / (2 * reach)
    return ScalarMappable(Normalize(low, high), ListedColormap(mpl.colormaps["RdBu_r"](shades)))


def _marks(low: float, high: float, centre: list[float]) -> list[float]:
    """Round numbers for a colour bar, and the centre in place of any that would crowd it."""
    spare, centre = 1e-9 * (high - low), [c for c in centre if low <= c <= high]
    marks = [m for m in round_numbers(5).tick_values(low, high) if low - spare <= m <= high + spare]
    return sorted(
        [*centre, *(m for m in marks if all(abs(m - c) > (high - low) / 9 for c in centre))]
    )


def _draw(
    plot: Heatmap,
    facets: Facets,
    colours: ScalarMappable,
    shade: Callable[[Indexed], np.ndarray],
    percent: bool,
) -> Canvas:
    rows = facets.rows
    xs, ys = rows.used(plot.x), rows.used(plot.y)
    numeric = [all(is_number(rows.levels[n][c]) for c in rows.used(n)) for n in plot.shown]
    ys = ys if numeric[1] else ys[::-1]  # names read from the top down
    few = len(xs) * len(ys) <= 80 and len(xs) * facets.shape[1] <= 36 and len(rows) <= 600
    annotate = few if plot.annotate is None else plot.annotate
    texts = _texts(rows, percent, rows) if annotate else []
    widest = max((lettering.width(text, style.SMALL) for text in texts), default=0)
    canvas = Canvas(plot, facets, _panel_size(facets, len(xs), len(ys), numeric, widest))
    mesh: dict[str, Any] = {"norm": colours.norm, "cmap": colours.cmap}
    mesh["rasterized"] = len(rows) > 20_000
    # Edges in the cells' own colours close the seams that PDF viewers would show.
    mesh |= {"edgecolors": "white", "lw": 0.6} if annotate else {"edgecolors": "face", "lw": 0.2}
    for axes, panel in canvas:
        own = panel.rows
        x, y = (
            pd.Index(codes).get_indexer(own.code(n)) for codes, n in ((xs, plot.x), (ys, plot.y))
        )
        grid = np.full((len(ys), len(xs)), np.nan)
        grid[y, x] = shades = shade(own)
        axes.pcolormesh(np.arange(len(xs) + 1) - 0.5, np.arange(len(ys) + 1) - 0.5, grid, **mesh)
        axes.set_facecolor(style.PAPER)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        fills = colours.to_rgba(shades)
        for i, text in enumerate(_texts(own, percent, rows) if annotate else ()):
            axes.text(x[i], y[i], text, color=style.ink_on(fills[i]), **style.IN_CELL)
        if len(failing := np.flatnonzero(_many_failed(own))):
            boxes = [Rectangle((x[i] - 0.5, y[i] - 0.5), 1, 1) for i in failing]
            hatches = [mpl.colors.to_rgba(style.ink_on(fills[i]), 0.4) for i in failing]
            axes.add_collection(PatchCollection(boxes, edgecolor=hatches, **_HATCH))
    if _many_failed(rows).any():
        canvas.notes.extend(left_out_note(rows, facets.naming))
        label = f"over {_MANY_FAILURES:.0%} of replicates failed or were left out"
        canvas.legend([Patch(edgecolor=style.MUTED, **_HATCH)], [label])
    canvas.label_levels("x", plot.x, xs)
    canvas.label_levels("y", plot.y, ys)
    return canvas


def _many_failed(rows: Indexed) -> np.ndarray:
    return rows["failed"] > _MANY_FAILURES * (rows["failed"] + rows["replicates"])


def _panel_size(
    facets: Facets, across: int, down: int, numeric: list[bool], annotation: float
) -> tuple[float, float]:
    """Near square, but with room in each cell for its annotation and for a name's label."""
    side = min(4.2, max(9.0 / max(facets.shape), 1.3))
    for_x, for_y = (
        0 if own or count > 60 else 0.135
        for own, count in zip(numeric, (across, down), strict=True)
    )
    cell_width = max(min(side / across, 0.8), for_x, annotation and annotation + 0.1)
    cell_height = min(side / down, 0.45, cell_width if annotation else np.inf)
    cell_height = max(cell_height, for_y, annotation and 0.22)
    return max(across * cell_width, 0.7 * side), max(down * cell_height, 0.35 * side, 0.9)


def _texts(rows: Indexed, percent: bool, whole: Indexed) -> list[str]:
    """Whole percentages, unless all those of the figure are small and precise."""
    if percent:
        coarse = (abs(whole["estimate"]) >= 0.2).any() or (whole["mcse"] > 0.01).any()
        found = with_errors(rows, 100, digits=0 if coarse else 1)
    else:
        found = with_errors(rows, brief=True)
    return [style.minus(value) for value, _ in found]


def _finish(canvas: Canvas, plot: Heatmap, scale: Scale) -> Figure:
    naming = plot.naming
    if plot.title and (plot.difference or plot.baseline):
        canvas.notes.insert(0, scale.label)
    return canvas.finish(scale.label, naming(plot.x), naming(plot.y))


def _most_frequent(rows: Indexed) -> Indexed:
    """For each cell the largest share, whose category moves among the values."""
    rows = rows.with_values(category=rows.texts("category"), order=rows.code("category"))
    rows = rows.take(np.argsort(-rows["estimate"], kind="stable")).without("category")
    return rows.first_of_each(list(rows.levels))
