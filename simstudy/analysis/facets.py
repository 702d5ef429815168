"""Which rows go in which panel. A dimension that a plot does not show gets panels of its own."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from simstudy.analysis.indexed import ABSENT, Indexed
from simstudy.analysis.levels import shortened, spread, text
from simstudy.core.phrases import joined

MOST_PANELS = 60
_THINNED_PANELS = 36
_MOST_COLUMNS = 8
_MOST_ROWS = 12
_WORTH_A_NOTE = 0.01
"""The least share of replicates that does not round to 0%."""
_MOST_NAMED = 4


@dataclass(frozen=True)
class Naming:
    """Text for dimensions and levels, with the user's replacements."""

    labels: Mapping[Any, str] = field(default_factory=dict)
    numbers: Mapping[tuple[str, float], str] = field(default_factory=dict)
    """Shorter forms of long numbers, by dimension and value."""

    def __call__(self, value: Any, dimension: str = "") -> str:
        if isinstance(value, str):
            return str(self.labels.get(value, value))
        short = self.numbers.get((dimension, value)) if isinstance(value, float) else None
        return short or text(value)

    def among(self, rows: Indexed) -> "Naming":
        """The same, with long numbers cut to the digits that tell these rows' levels apart."""
        numbers = {
            (name, value): short
            for name, levels in rows.levels.items()
            for value, short in shortened(levels).items()
        }
        return Naming(self.labels, numbers)

    def level(self, name: str, value: Any) -> str:
        speaks_for_itself = name in ("method", "measure", "dgp")
        return self(value) if speaks_for_itself else self.settings({name: value})

    def of(self, record: Mapping[str, Any]) -> str:
        return ", ".join(self.level(name, value) for name, value in record.items())

    def settings(self, record: Mapping[str, Any]) -> str:
        """As `of`, but for levels that have no context, and so need their names."""
        return ", ".join(f"{self(name)} = {self(value, name)}" for name, value in record.items())

    def averaged(self, pooled: Indexed, over: Sequence[str]) -> list[str]:
        """The note that goes with averages, if these are any."""
        if not over:
            return []
        uneven = ", but not over the same values everywhere" if pooled["uneven"].any() else ""
        return [f"Averaged over {', '.join(map(self, over))}{uneven}"]

    def codes(self, rows: Indexed, name: str, codes: Sequence[int]) -> list[str]:
        return ["none" if code == ABSENT else self(rows.levels[name][code], name) for code in codes]


@dataclass(frozen=True)
class Panel:
    row: int
    column: int
    title: str
    rows: Indexed


@dataclass(frozen=True)
class Facets:
    """`notes` say what is the same in every panel, and what is left out."""

    rows: Indexed
    panels: list[Panel]
    row_titles: list[str]
    notes: list[str]
    naming: Naming
    warnings: tuple[str, ...] = ()
    """The notes without which the figure would mislead."""

    def warning(self, *warnings: str) -> "Facets":
        given = tuple(filter(None, (warning.rstrip(".") for warning in warnings)))
        return replace(self, notes=[*self.notes, *given], warnings=self.warnings + given)

    @property
    def shape(self) -> tuple[int, int]:
        return max(p.row for p in self.panels) + 1, max(p.column for p in self.panels) + 1

    def wrapped(self, columns: int) -> "Facets":
        """With at most so many columns, unless the rows have a meaning."""
        if self.row_titles or self.shape[1] <= columns:
            return self
        panels = [Panel(*divmod(i, columns), p.title, p.rows) for i, p in enumerate(self.panels)]
        return replace(self, panels=panels)


def left_out_note(rows: Indexed, naming: Naming) -> list[str]:
    """The note for a figure that leaves out enough replicates to matter."""
    share = rows["failed"] / np.maximum(rows["failed"] + rows["replicates"], 1)
    if not (share >= _WORTH_A_NOTE).any():
        return []
    if "method" not in rows.levels:
        return [f"Up to {share.max():.0%} of replicates failed or were left out"]
    methods = rows.texts("method")
    most = {name: share[methods == name].max() for name in set(methods[share >= _WORTH_A_NOTE])}
    first, *others = sorted(most, key=lambda name: (-most[name], name))
    further = [f"{most[name]:.0%} for {naming(name)}" for name in others[:_MOST_NAMED]]
    further += ["fewer for others"] if len(others) > _MOST_NAMED else []
    note = f"Up to {most[first]:.0%} of replicates failed or were left out for {naming(first)}"
    return [joined([note, *further])]


def unshown(rows: Indexed, shown: Sequence[str]) -> list[str]:
    """The dimensions that, with those shown, tell every row from the others."""
    needed: list[str] = []
    for name in sorted(rows.varying(), key=lambda name: name not in ("method", "measure", "dgp")):
        taken = [*shown, *needed]
        if name not in taken and (name in ("method", "measure") or not _follows(rows, name, taken)):
            needed.append(name)
    return needed


def crossed(rows: Indexed, name: str) -> Indexed:
    """The rows whose other dimensions occur at every level of this one, as all do in a full grid.
    Only their averages can be compared from level to level."""
    group = rows.group_numbers(unshown(rows, [name]))
    return rows.take(np.bincount(group)[group] == len(rows.used(name)))


def thin(rows: Indexed, dimensions: Sequence[str], naming: Naming) -> tuple[Indexed, list[str]]:
    """Few enough panels to read, by keeping evenly spaced levels, and notes that say so."""
    used = {name: rows.used(name) for name in dimensions}
    counts = {name: len(codes) for name, codes in used.items()}
    panels = kept = rows.first_of_each(dimensions)

    def keep(rows: Indexed) -> Indexed:
        chosen = {n: np.take(used[n], spread(len(used[n]), counts[n])) for n in dimensions}
        return rows.take(np.all([np.isin(rows.code(n), c) for n, c in chosen.items()], axis=0))

    if len(panels) <= MOST_PANELS:
        return rows, []
    while len(kept) > _THINNED_PANELS:
        largest = max(counts, key=lambda name: counts[name] / (4 if name == "method" else 1))
        counts[largest] = min(counts[largest] - 1, MOST_PANELS)
        kept = keep(panels)
    advice = "choose others with where="
    if not len(kept):  # an irregular grid
        chosen = np.isin(rows.group_numbers(dimensions), spread(len(panels), MOST_PANELS))
        return rows.take(chosen), [f"Only {MOST_PANELS} of {len(panels):,} panels; {advice}"]
    cut = [
        f"{counts[n]} of {len(c):,} values of {naming(n)}"
        for n, c in used.items()
        if counts[n] < len(c)
    ]
    return keep(rows), [f"Only {' and '.join(cut)}; {advice}"]


def arrange(
    rows: Indexed, shown: Sequence[str], col: Sequence[str], row: Sequence[str], naming: Naming
) -> Facets:
    """Panels by `row` and `col`, and by any other dimension that is not `shown` within a panel."""
    naming = naming.among(rows)
    across, down = ([name for name in side if len(rows.used(name)) > 1] for side in (col, row))
    extra = unshown(rows, [*shown, *across, *down])
    if across:
        down = [*extra, *down]
    elif down or len(extra) < 2:
        across = extra
    else:
        down, across = extra[:1], extra[1:]
    rows, notes = thin(rows, [*down, *across], naming)
    for name in (name for name in rows.varying() if name not in (*shown, *across, *down)):
        if across and _follows(rows, name, across):
            across.append(name)
        elif _follows(rows, name, [*down, *across]):
            down.append(name)
        else:
            causes = list(shown)
            for other in shown:
                fewer = [cause for cause in causes if cause != other]
                if fewer and _follows(rows, name, [*fewer, *down, *across]):
                    causes = fewer
            notes.append(f"{naming(name)} changes with {' and '.join(map(naming, causes))}")
    varying = rows.varying()
    fixed = [name for name in rows.levels if name not in (*varying, *shown, "measure")]
    notes = [naming.settings(rows.record(0, fixed)), *notes]
    return Facets(rows, *_place(rows, down, across, naming), list(filter(None, notes)), naming)


def _follows(rows: Indexed, name: str, others: Sequence[str]) -> bool:
    return rows.count([*others, name]) == rows.count(others)


def _place(
    rows: Indexed, down: list[str], across: list[str], naming: Naming
) -> tuple[list[Panel], list[str]]:
    def title(own: Indexed, names: list[str], row: int = 0) -> str:
        lacking = f"no {' or '.join(map(naming, names))}" if names else ""
        return naming.of(own.record(row, names)) or lacking

    parts = list(rows.split([*down, *across]))
    height, width = rows.count(down), rows.count(across)
    fits = width <= _MOST_COLUMNS and height <= _MOST_ROWS and len(parts) > 0.7 * height * width
    if not (down and across and fits):
        width = 1 if not across and height <= 4 else _wrapped_width(len(parts))
        titles = [title(part, [*down, *across]) for part in parts]
        return [Panel(*divmod(i, width), titles[i], part) for i, part in enumerate(parts)], []
    corners = rows.first_of_each([*down, *across])
    panels: list[Panel] = []
    places = zip(corners.group_numbers(down), corners.group_numbers(across), parts, strict=True)
    for i, j, part in places:
        top = all(panel.column != j for panel in panels)
        panels.append(Panel(i, j, title(part, across) if top else "", part))
    firsts = rows.first_of_each(down)
    return panels, [title(firsts, down, i) for i in range(height)]


def _wrapped_width(count: int) -> int:
    if count <= 4:
        return count
    least = math.ceil(math.sqrt(count))
    return min((least, least + 1), key=lambda width: -count % width)
