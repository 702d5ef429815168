"""A grid of panels with its titles, legend and colour bar.

Margins are worked out in inches from the sizes of the texts, as matplotlib's layout engines take
seconds on a few dozen panels.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from simstudy.analysis.facets import Facets, Panel
from simstudy.analysis.levels import is_number
from simstudy.reporting.figures import style, ticks
from simstudy.reporting.figures.style import MUTED, SMALL, TITLE, height, width, wrapped

_EDGE, _GAP, _SPACE = 0.16, 0.16, 0.06
"""Inches around the figure, between panels, and between a text and what it labels."""
_BAR_WIDTH, _BAR_ROOM, _LEGEND_HANDLE, _LEGEND_LINE = 0.14, 0.85, 0.5, 0.185
_WIDEST = 15
"""The inches of panels in a row, beyond which they go on to the next."""
_BOLD = 1.14
"""How much wider bold text is."""
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "weight": "bold"}
_CORNER: dict[str, Any] = {"ha": "left", "va": "top"}
_LEGEND: dict[str, Any] = {"borderaxespad": 0, "columnspacing": 1.4, "handletextpad": 0.5}


class Canvas:
    """Draw on each panel's axes, set their scales, and call `finish`. Panels that share a scale
    must be given the same limits, and only the outer ones are labelled. `size` is a panel's."""

    def __init__(
        self,
        facets: Facets,
        size: tuple[float, float] | None = None,
        share_x: bool = True,
        share_y: bool = True,
    ) -> None:
        self.size = size or usual_size(facets)
        self.facets = facets = facets.wrapped(max(int(_WIDEST / self.size[0]), 1))
        self.notes = list(facets.notes)
        self.figure = Figure()
        grid = self.figure.add_gridspec(*facets.shape)
        self.axes = [self.figure.add_subplot(grid[p.row, p.column]) for p in facets.panels]
        self._shared = {"x": share_x, "y": share_y}
        self._handles: list[Artist] = []
        self._labels: list[str] = []
        self._bar: tuple[ScalarMappable, list[float], bool, str] | None = None
        for axes in self.axes:
            for axis, room in ((axes.xaxis, 1.7 * self.size[0]), (axes.yaxis, 3 * self.size[1])):
                axis.set_major_locator(ticks.round_numbers(max(3, min(7, round(room)))))
                axis.set_major_formatter(style.number_format())

    def __iter__(self) -> Iterator[tuple[Axes, Panel]]:
        return zip(self.axes, self.facets.panels, strict=True)

    def legend(self, handles: Sequence[Artist], labels: Sequence[str]) -> None:
        self._handles += handles
        self._labels += style.one_line(labels)

    def colour_bar(
        self, colours: ScalarMappable, marks: list[float], percent: bool, extend: str
    ) -> None:
        self._bar = colours, marks, percent, extend

    def label_levels(self, side: str, name: str, codes: Sequence[int]) -> None:
        """Label the places 0, 1, 2 and so on of the "x" or "y" axis with a dimension's levels."""
        rows = self.facets.rows
        numbers = all(is_number(rows.levels[name][code]) for code in codes)
        labels = style.one_line(self.facets.naming.codes(rows, name, codes))
        chosen = ticks.for_levels(labels, numbers, self.size[side == "y"], side == "x")
        for axes, panel in self:
            axis = axes.xaxis if side == "x" else axes.yaxis
            if self._has_ticks(panel, side):
                axis.set_ticks(chosen.places, chosen.labels, **chosen.options)
            else:
                axis.set_major_locator(NullLocator())

    def finish(self, title: str, x_label: str, y_label: str) -> Figure:
        (rows, columns), (across, down) = self.facets.shape, self.size
        x_label, y_label = wrapped(x_label, across + _GAP), wrapped(y_label, down + _GAP)
        strips = [wrapped(text, (down + _SPACE) / _BOLD) for text in self.facets.row_titles]
        below, beside, overhang = self._label_axes(x_label, y_label)
        top_titles, inner_titles = self._title_panels()

        gap_x = max(_GAP, 2 * overhang + _SPACE) if self._shared["y"] else beside + _GAP
        gap_y = _GAP + inner_titles + (0 if self._shared["x"] else below)
        grid_width = columns * across + (columns - 1) * gap_x
        grid_height = rows * down + (rows - 1) * gap_y
        strip = max((height(text) + _SPACE for text in strips), default=0)
        left = _EDGE + beside + height(y_label) + _SPACE
        right = _EDGE + max(strip + _BAR_ROOM * bool(self._bar), overhang)
        bottom = _EDGE + below + height(x_label)
        keys = [width(label, SMALL) + _LEGEND_HANDLE for label in self._labels]
        whole_width = max(left + grid_width + right, 4.5, max(keys, default=0) + 2 * _EDGE)
        room = whole_width - 2 * _EDGE
        title = wrapped(title, room / _BOLD, TITLE)
        notes = wrapped(". ".join(self.notes), room, SMALL)
        heading = [
            height(text, size) + _SPACE * bool(text)
            for text, size in ((title, TITLE), (notes, SMALL))
        ]
        legend_lines = _legend_lines(keys, room)
        top = _EDGE + sum(heading) + legend_lines * _LEGEND_LINE + top_titles + 2 * _SPACE
        whole_height = top + grid_height + bottom

        def at(x: float, y: float) -> tuple[float, float]:
            return x / whole_width, y / whole_height

        figure, y = self.figure, whole_height - _EDGE
        figure.set_size_inches(whole_width, whole_height)
        corners = *at(left, bottom), *at(left + grid_width, bottom + grid_height)
        figure.subplots_adjust(*corners, wspace=gap_x / across, hspace=gap_y / down)
        figure.suptitle(title, size=TITLE, weight="bold", **_CORNER).set_position(at(_EDGE, y))
        figure.text(*at(_EDGE, y - heading[0]), notes, color=MUTED, size=SMALL, **_CORNER)
        if legend_lines:
            self._draw_legend(at(_EDGE, y - sum(heading)), legend_lines)
        for row, text in enumerate(strips):
            x = left + grid_width + _SPACE + height(text) / 2
            middle = whole_height - top - row * (down + gap_y) - down / 2
            figure.text(*at(x, middle), text, rotation=270, **_CENTRED)
        if self._bar:
            tall = min(grid_height, 3.2)
            foot = at(left + grid_width + strip + _GAP, bottom + (grid_height - tall) / 2)
            _draw_bar(figure.add_axes((*foot, *at(_BAR_WIDTH, tall))), *self._bar)
        self._allow_mathematics()
        return figure

    def _allow_mathematics(self) -> None:
        """Our texts are never mathematics, but those that a user puts in their place may be."""
        own = ((axes.title, axes.xaxis.label, axes.yaxis.label) for axes in self.axes)
        for text in itertools.chain(self.figure.texts, *own):
            text.set_parse_math("$" not in text.get_text())

    def _is_outer(self, panel: Panel, side: str) -> bool:
        others = self.facets.panels
        if side == "x":
            return not any(p.column == panel.column and p.row > panel.row for p in others)
        return not any(p.row == panel.row and p.column < panel.column for p in others)

    def _has_ticks(self, panel: Panel, side: str) -> bool:
        return not self._shared[side] or self._is_outer(panel, side)

    def _label_axes(self, x_label: str, y_label: str) -> tuple[float, float, float]:
        """The inches that ticks' labels take below a panel, beside it, and past its sides."""
        below, beside, overhang = 0.0, 0.0, 0.0
        for axes, panel in self:
            for side, axis, label in (("x", axes.xaxis, x_label), ("y", axes.yaxis, y_label)):
                if self._is_outer(panel, side):
                    axis.set_label_text(label)
                if not self._has_ticks(panel, side):
                    axis.set_tick_params(label1On=False, length=0)
                elif side == "y":
                    beside = max([beside, *(inches for _, inches in ticks.visible(axis))])
                else:
                    turn = math.radians(axis.majorTicks[0].label1.get_rotation())
                    for place, inches in ticks.visible(axis):
                        below = max(below, inches * math.sin(turn))
                        past = inches / 2 - min(place, 1 - place) * self.size[0]
                        overhang = max(overhang, 0 if turn else past)
                        if turn and panel.column == 0:  # a turned label leans to the left
                            beside = max(beside, inches * math.cos(turn) - place * self.size[0])
        return below + ticks.LINE + _SPACE, beside + 0.09, overhang

    def _title_panels(self) -> tuple[float, float]:
        """The inches that titles take above the first row, and above the others."""
        heights = [0.0, 0.0]
        for axes, panel in self:
            if title := wrapped(panel.title, (self.size[0] + _SPACE) / _BOLD):
                axes.set_title(title, fontweight="bold")
                heights[int(panel.row > 0)] = max(
                    heights[int(panel.row > 0)], height(title) + _SPACE
                )
        return heights[0], heights[1]

    def _draw_legend(self, corner: tuple[float, float], lines: int) -> None:
        options = _LEGEND | {
            "ncols": math.ceil(len(self._labels) / lines),
            "bbox_to_anchor": corner,
        }
        self.figure.legend(self._handles, self._labels, loc="upper left", **options)


def usual_size(facets: Facets, named_levels: int = 0) -> tuple[float, float]:
    """A panel's inches, wide enough to label so many levels along it."""
    rows, columns = facets.shape
    across = min(5.6, max(8.4 / columns, 1.6))
    down = min(across * (0.62 if columns == 1 else 0.72), max(8 / rows, 1.2))
    return max(across, 0.135 * min(named_levels, 60)), down


def _legend_lines(keys: list[float], room: float) -> int:
    if sum(keys) <= room:
        return int(bool(keys))
    return math.ceil(len(keys) / max(int(room / max(keys)), 1))


def _draw_bar(
    axes: Axes, colours: ScalarMappable, marks: list[float], percent: bool, extend: str
) -> None:
    bar = axes.figure.colorbar(colours, axes, extend=extend)
    axes.set_yscale("linear")
    bar.set_ticks(marks)
    bar.formatter = style.number_format(percent)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
