"""Which pen draws which line."""

from collections.abc import Iterator

from matplotlib.lines import Line2D

from simstudy.analysis.facets import Facets
from simstudy.analysis.indexed import Indexed
from simstudy.analysis.levels import is_number, spread
from simstudy.reporting.figures import style
from simstudy.reporting.figures.canvas import Canvas
from simstudy.reporting.plots.base import Plot

_MOST_KEYS = 12


class Colouring:
    """A pen for each line, across all panels. The first dimension in `colour` chooses its colour
    and marker, and any others its dashes."""

    def __init__(self, plot: Plot, facets: Facets, colour: list[str]) -> None:
        rows, self._colour = facets.rows, colour
        firsts = rows.first_of_each(colour)
        records = [firsts.record(row, colour) for row in range(len(firsts))]
        self._codes = [self._code(firsts, row) for row in range(len(firsts))]
        self._ordered = len(colour) == 1 and all(r and is_number(*r.values()) for r in records)
        hues, count = firsts.group_numbers(colour[:1]), firsts.count(colour[:1])
        if colour[:1] == ["method"] and len(rows.levels["method"]) <= len(style.COLOURS):
            # A method keeps its pen from figure to figure.
            hues, count = firsts.code("method"), len(style.COLOURS)
        pens = style.pens(count, self._ordered, plot.black_and_white)
        self.pens = [pens[hue] for hue in hues]
        if len(colour) > 1:
            dashes = (style.DASHES[n % len(style.DASHES)] for n in firsts.group_numbers(colour[1:]))
            self.pens = [p._replace(linestyle=d) for p, d in zip(self.pens, dashes, strict=True)]
        self.labels = [facets.naming.of(r) or f"no {' '.join(colour)}" for r in records]
        if len(colour) == 1 and len(records) > _MOST_KEYS and not self._ordered:
            self.labels = facets.naming.codes(rows, colour[0], firsts.code(colour[0]).tolist())
        self._only = facets.naming.settings(records[0])

    def split(self, rows: Indexed) -> Iterator[tuple[int, Indexed]]:
        return ((self._codes.index(self._code(p, 0)), p) for p in rows.split(self._colour))

    def add_legend(self, canvas: Canvas, markers: bool = True) -> None:
        """A long ramp is shown by a few of its levels."""
        count = len(self.pens)
        if count > 1:
            keys = spread(count, 8 if self._ordered and count > _MOST_KEYS else count)
            pens = [self.pens[i] if markers else self.pens[i]._replace(marker="") for i in keys]
            canvas.legend(
                [Line2D([], [], **pen._asdict()) for pen in pens], [self.labels[i] for i in keys]
            )
        elif self._only:
            canvas.notes.insert(0, self._only)

    def _code(self, rows: Indexed, row: int) -> list[int]:
        return [rows.code(name)[row] for name in self._colour]
