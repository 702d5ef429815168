"""From replicates to a row for each cell, method, measure and label."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis import groups
from simstudy.analysis.descriptions import NotStoredError
from simstudy.analysis.groups import Estimate, Groups
from simstudy.analysis.levels import natural
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.measures.estimators import Mean
from simstudy.analysis.measures.rates import Rate, Share
from simstudy.analysis.measures.view import is_boolean, is_text
from simstudy.core.arrays import Integers
from simstudy.core.errors import StudyError
from simstudy.core.grid import TABLE_COLUMNS, cell_frame
from simstudy.store.block import Block, Rows

VALUES = [*Estimate._fields, "failed"]
Labels = tuple[tuple[str, Any], ...]


def summarise(
    measures: Mapping[str, Measure] | None,
    blocks: Iterable[Block],
    parameters: Sequence[str],
    cell_numbers: bool = False,
) -> pd.DataFrame:
    """The summary as users see it, and with `cell_numbers` also the column `cell`."""
    tally = Tally(measures).of(blocks)
    compact = tally.compact()
    frame = expand(compact, tally.cells, parameters)
    return frame.assign(cell=compact["cell"]) if cell_numbers else frame


def expand(
    compact: pd.DataFrame, cells: Mapping[int, dict[str, Any]], parameters: Sequence[str]
) -> pd.DataFrame:
    """The compact summary with a column for each parameter and label."""
    labels = read_labels(compact["labels"].cat.categories, parameters)
    label_columns = cell_frame(labels, list(dict.fromkeys(n for label in labels for n in label)))
    parts = [
        cell_frame(cells.values(), parameters).set_axis(list(cells)).loc[compact["cell"]],
        compact[["method", "measure"]].astype(str),
        label_columns.take(compact["labels"].cat.codes),
        compact[VALUES],
    ]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def read_labels(texts: Iterable[str], parameters: Iterable[str]) -> list[dict[str, Any]]:
    """Labels from their JSON. One that shares a name with a parameter becomes `out.name`."""
    taken = {*parameters, *TABLE_COLUMNS}
    return [
        {
            f"out.{name}" if name in taken else name: tuple(v) if isinstance(v, list) else v
            for name, v in json.loads(text).items()
        }
        for text in texts
    ]


def write_labels(labels: Mapping[str, Any]) -> str:
    return json.dumps(labels, default=str)


@dataclass
class _Found:
    """One measure's estimates for one method, as they arrive block by block."""

    parts: dict[tuple[Labels, Labels], list[tuple[Integers, Estimate]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """By the output's label and the measure's own."""
    without_truth: dict[Labels, set[int]] = field(default_factory=lambda: defaultdict(set))


class Tally:
    """Applies measures to blocks. With none given: a rate or a mean for each output."""

    def __init__(self, measures: Mapping[str, Measure] | None) -> None:
        self.measures = dict(measures or {})
        self.cells: dict[int, dict[str, Any]] = {}
        self.skipped: list[str] = []
        """The measures whose function is lost, as it is when they are read from a manifest."""
        self._automatic = not measures
        self._sizes: dict[str, list[Groups]] = defaultdict(list)
        self._found: dict[tuple[str, str], _Found] = defaultdict(_Found)

    def of(self, blocks: Iterable[Block]) -> "Tally":
        spanning = {name: m for name, m in self.measures.items() if m.spans_cells}
        needed = {output for measure in spanning.values() for output in measure.output_names}
        kept, worked = [], set()
        for block in blocks:
            self.cells.update(block.cells)
            for method, rows in block.methods.items():
                self._sizes[method].append(Groups.of(rows.cell))
                worked |= set() if rows.failed.all() else {method}
            measures = self._defaults(block) if self._automatic else self.measures
            self._apply({name: m for name, m in measures.items() if name not in spanning}, block)
            if spanning:
                kept.append(_only(block, needed))
        joined = _joined(kept)
        kept.clear()
        self._apply(spanning, joined)
        for method in self._sizes.keys() - worked:
            self._add_blanks(method)
        return self

    def compact(self) -> pd.DataFrame:
        """The summary with cell numbers for parameters, and each row's labels as JSON."""
        methods, names = list(self._sizes), [n for n in self.measures if n not in self.skipped]
        labels: dict[str, int] = {}
        columns: dict[str, list[np.ndarray]] = defaultdict(list)
        for method, name in ((m, n) for m in methods for n in names if (n, m) in self._found):
            for label, values in self._rows(name, method):
                codes = {
                    "method": methods.index(method),
                    "measure": names.index(name),
                    "labels": labels.setdefault(write_labels(label), len(labels)),
                }
                for column, value in (codes | values).items():
                    columns[column].append(np.broadcast_to(value, len(values["cell"])))
        whole = {
            column: np.concatenate([np.empty(0, int), *columns[column]])
            for column in ("cell", "method", "measure", "labels", *VALUES)
        }
        frame = pd.DataFrame(whole).take(np.argsort(whole["cell"], kind="stable"))
        for column, levels in (("method", methods), ("measure", names), ("labels", list(labels))):
            frame[column] = pd.Categorical.from_codes(frame[column], pd.Index(levels, dtype=str))
        return frame.reset_index(drop=True)

    def _defaults(self, block: Block) -> dict[str, Measure]:
        users: dict[str, list[str]] = defaultdict(list)
        for method, rows in block.methods.items():
            for name, values in rows.outputs.items():
                first = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values
                if not is_text(first):
                    users[name].append(method)
                    rate = is_boolean(values) and not isinstance(self.measures.get(name), Mean)
                    self.measures[name] = Rate(name) if rate else Mean(name)
        return {name: Mean(name, methods=methods) for name, methods in users.items()}

    def _apply(self, measures: Mapping[str, Measure], block: Block) -> None:
        for name, measure in measures.items():
            try:
                with np.errstate(all="ignore"):  # an empty cell's estimate is NaN
                    for method in filter(measure.allows, block.methods):
                        self._estimate(name, measure, block, method)
            except NotStoredError:
                self.skipped.append(name)
            except StudyError as error:
                raise type(error)(f"Measure {name!r}: {error}") from error

    def _estimate(self, name: str, measure: Measure, block: Block, method: str) -> None:
        for view, output in measure.views(block, method):
            found, label = self._found[name, method], tuple(view.label.items())
            for own, estimate in measure.estimate(view, output):
                found.parts[label, tuple(own.items())].append((view.groups.cells, estimate))
            found.without_truth[label] |= view.without_truth

    def _add_blanks(self, method: str) -> None:
        """A method that never worked has no outputs, but its failures still belong in the table."""
        for name, measure in self.measures.items():
            others = [found for (other, _), found in self._found.items() if other == name]
            if measure.allows(method):
                like = others[0].parts if others else [((), ())]
                self._found[name, method].parts.update({labels: [] for labels in like})

    def _rows(self, name: str, method: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Rows that are the same however the cells fell into blocks."""
        found = self._found[name, method]
        cells = np.concatenate([part.cells for part in self._sizes[method]])
        sizes = np.concatenate([part.sizes for part in self._sizes[method]])
        position = pd.Index(cells)
        dense = {labels: _spread_over(position, parts) for labels, parts in found.parts.items()}
        if isinstance(self.measures[name], Share) and (categories := self._categories(name)):
            dense = _with_zero_shares(dense, categories)
        nothing = sum(estimate.replicates for estimate in dense.values()) == 0
        for (label, own), estimate in dense.items():
            # A vector may be shorter in some cells, but a cell that failed keeps its rows.
            keep = (estimate.replicates > 0) | nothing
            keep &= ~np.isin(cells, list(found.without_truth[label]))
            columns = {"cell": cells, **estimate._asdict(), "failed": sizes - estimate.replicates}
            apart = {f"out.{name}" if name in dict(own) else name: v for name, v in label}
            yield apart | dict(own), {column: values[keep] for column, values in columns.items()}

    def _categories(self, name: str) -> list[Labels]:
        parts = [found.parts for (measure, _), found in self._found.items() if measure == name]
        seen = {own for by_labels in parts for _, own in by_labels if own}
        return sorted(seen, key=lambda own: natural(own[0][1]))


def _spread_over(cells: pd.Index, parts: list[tuple[Integers, Estimate]]) -> Estimate:
    whole = Estimate(*np.full((4, len(cells)), np.nan), np.zeros(len(cells), np.int64))  # type: ignore[call-arg]
    for part_cells, part in parts:
        position = cells.get_indexer(part_cells)
        for column, values in zip(whole, part, strict=True):
            column[position] = values
    return whole


def _with_zero_shares(
    shares: dict[tuple[Labels, Labels], Estimate], categories: list[Labels]
) -> dict[tuple[Labels, Labels], Estimate]:
    """A category that a cell never gave has a share of zero there."""
    complete = {}
    for label in dict.fromkeys(label for label, _ in shares):
        seen = {own: share for (other, own), share in shares.items() if other == label}
        n = np.max([share.replicates for share in seen.values()], axis=0)
        for own in categories:
            share = np.nan_to_num(seen[own].estimate) if own in seen else 0
            with np.errstate(all="ignore"):
                complete[label, own] = groups.proportion(np.rint(share * n), n)
    return complete


def _only(block: Block, outputs: set[str]) -> Block:
    methods = {
        method: Rows(rows.cell, rows.replicate, rows.failed, kept, {})
        for method, rows in block.methods.items()
        if (kept := {name: v for name, v in rows.outputs.items() if name in outputs})
    }
    return Block(block.cells, block.defaults, methods)


def _joined(blocks: list[Block]) -> Block:
    methods = {}
    for method in dict.fromkeys(method for block in blocks for method in block.methods):
        parts = [block.methods[method] for block in blocks if method in block.methods]
        starts = np.cumsum([0, *(len(part.cell) for part in parts)])
        outputs = {
            name: pd.concat(
                part.outputs[name].set_axis(pd.RangeIndex(start, start + len(part.cell)))
                for part, start in zip(parts, starts, strict=False)
                if name in part.outputs
            ).reindex(pd.RangeIndex(starts[-1]))
            for name in {name for part in parts for name in part.outputs}
        }
        cell, replicate, failed = (
            np.concatenate([getattr(part, column) for part in parts])
            for column in ("cell", "replicate", "failed")
        )
        methods[method] = Rows(cell, replicate, failed, outputs, {})
    return Block(
        {number: cell for block in blocks for number, cell in block.cells.items()},
        {number: values for block in blocks for number, values in block.defaults.items()},
        methods,
    )
