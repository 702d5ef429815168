"""What the report's explorer needs: the estimates, the names of their levels, and Plotly.

The page holds the estimates and Plotly compressed, and `explorer.js` unpacks them.
"""

import base64
import functools
import gzip
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from simstudy.analysis.facets import Naming
from simstudy.analysis.indexed import Indexed
from simstudy.analysis.levels import is_number, names
from simstudy.analysis.source import Source
from simstudy.analysis.summary import VALUES
from simstudy.core.labels import as_text
from simstudy.reporting.figures.style import COLOURS
from simstudy.reporting.plots.base import Plot
from simstudy.reporting.plots.defaults import default_plot
from simstudy.reporting.plots.estimates import Curves, Heatmap

MOST_ESTIMATES = 500_000
"""They add up to 25 MB to the report, which is as much as most mail servers take."""
_EFFORT = 4
"""Of gzip. Its usual 6 takes nearly twice as long, for 4% fewer bytes."""


def explorer(source: Source, plots: Sequence[Plot]) -> dict[str, Any] | None:
    """What "explorer.html" needs. It has only a `note` if there are too many estimates."""
    if not source.made:
        return None
    if len(source.compact) > MOST_ESTIMATES:
        return {
            "note": f"The explorer is left out: it takes up to {MOST_ESTIMATES:,} estimates, and "
            f"this study has {len(source.compact):,}. Draw any view with results.plot()."
        }
    rows = source.estimates.take(np.argsort(source.estimates.code("measure"), kind="stable"))
    dimensions = [name for name in rows.levels if name != "measure"]
    naming, measures, first = Naming().among(rows), [], 0
    for name, own in zip(source.made, rows.split(["measure"]), strict=True):
        measures.append(_measure(name, own, source, dimensions) | {"first": first})
        first += len(own)
    columns = [*map(rows.code, dimensions), *(rows[name] for name in VALUES)]
    return {
        "note": "",
        "layout": {
            "dimensions": [_dimension(name, rows.levels[name], naming) for name in dimensions],
            "method": dimensions.index("method"),
            "measures": measures,
            "values": VALUES,
            "colours": COLOURS,
            "start": _start(source, plots, dimensions),
        },
        "estimates": _packed(np.array(columns, dtype="<f8").tobytes()),
        "plotly": _plotly(),
    }


def _dimension(name: str, levels: list[Any], naming: Naming) -> dict[str, Any]:
    numeric = all(is_number(level) and math.isfinite(level) for level in levels)
    return {
        "name": as_text(name),
        "python": _python(name),
        "texts": [as_text(naming(level, name)) for level in levels],
        "pythons": list(map(_python, levels)),
        "numbers": levels if numeric else None,
    }


def _measure(name: str, rows: Indexed, source: Source, dimensions: list[str]) -> dict[str, Any]:
    scale = Curves(name, x="method").scale(source)
    # Left to itself, a heatmap of shares would show the most frequent category.
    kept = {*rows.varying(), "method", *["category"] * source.is_share(name)}

    def merit(dimension: str) -> tuple[bool, int]:
        return all(map(is_number, rows.levels[dimension])), len(rows.used(dimension))

    as_axes = sorted((n for n in dimensions if n in kept), key=merit, reverse=True)
    return {
        "name": as_text(name),
        "python": _python(name),
        "count": len(rows),
        "percent": scale.percent,
        "rate": source.measure(name).is_rate,
        "reference": next(iter(scale.references), None),
        "dimensions": list(map(dimensions.index, as_axes)),
    }


def _start(source: Source, plots: Sequence[Plot], dimensions: list[str]) -> dict[str, Any]:
    """The view that opens: like the study's first heatmap or curves."""
    kinds = [plot for plot in plots if isinstance(plot, Heatmap | Curves)]
    suitable = (plot for plot in kinds if plot.measure_names[0] in source.made)
    plot = next(suitable, None) or default_plot(source.made[0], source)
    shown = plot.shown if isinstance(plot, Heatmap | Curves) else []
    roles = {"x": shown, "second": shown[1:], "col": names(plot.col), "row": names(plot.row)}
    return {
        "measure": source.made.index(plot.measure_names[0]),
        "kind": "Heatmap" if isinstance(plot, Heatmap) else "Curves",
    } | {
        role: dimensions.index(given[0]) if given and given[0] in dimensions else -1
        for role, given in roles.items()
    }


def _python(value: Any) -> str:
    """Code that gives the value."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_python, value))}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return str.__repr__(value) if isinstance(value, str) else repr(value)


def _packed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, _EFFORT, mtime=0)).decode()


@functools.cache
def _plotly() -> str:
    from plotly.offline import get_plotlyjs

    return _packed(get_plotlyjs().encode())
