"""From replicates to a row for each cell, method, measure and label."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis import groups
from simstudy.analysis.descriptions import NotStoredError
from simstudy.analysis.groups import Estimate, Groups
from simstudy.analysis.levels import natural
from simstudy.analysis.measures import calibration
from simstudy.analysis.measures.base import Labels, Measure
from simstudy.analysis.measures.estimators import Mean
from simstudy.analysis.measures.rates import Rate, Share
from simstudy.analysis.measures.view import Remarks, is_boolean, is_text, names_in, not_a_number
from simstudy.analysis.omissions import Omissions
from simstudy.analysis.wild import Wild
from simstudy.core.arrays import Booleans, Integers
from simstudy.core.errors import StudyError
from simstudy.core.grid import TABLE_COLUMNS, cell_frame
from simstudy.store.block import Block

VALUES = [*Estimate._fields, "failed"]
_BOOKKEEPING = ("bootstrap_statistic", "failed_draws")
"""A bootstrap's outputs that are not results, and so get no default measure."""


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


def expected(measures: Mapping[str, Measure] | None) -> set[str] | None:
    """The outputs and truths that the measures name. Without measures, all are used."""
    if not measures:
        return None
    found = set(calibration.OUTPUTS)
    for measure in measures.values():
        found.update(measure.output_names, measure.other_outputs, measure.conditions)
        found.update(*map(names_in, measure.truths))
    return found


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
    remarks: dict[Labels, Remarks] = field(default_factory=lambda: defaultdict(Remarks))
    given: dict[Labels, set[int]] = field(default_factory=lambda: defaultdict(set))
    """Cells that gave the output at this label, even if the measure could use none of it."""
    sizes: dict[int, int] = field(default_factory=dict)
    """The cells in which only so many replicates were shared with other methods."""


class Tally:
    """Applies measures to blocks. With none given: a rate or a mean for each output.

    `subsample` picks replicates by their numbers, for estimates that serve only to judge errors.
    `wild` is shown each estimate.
    """

    def __init__(
        self,
        measures: Mapping[str, Measure] | None,
        subsample: Callable[[Integers], Booleans] | None = None,
        wild: Wild | None = None,
    ) -> None:
        self.measures = dict(measures or {})
        self.cells: dict[int, dict[str, Any]] = {}
        self.skipped: list[str] = []
        """The measures whose function is lost, as it is when they are read from a manifest."""
        self._automatic, self._subsample, self._wild = not measures, subsample, wild
        self._sizes: dict[str, list[Groups]] = defaultdict(list)
        self._found: dict[tuple[str, str], _Found] = defaultdict(_Found)
        self._worked: set[str] = set()
        self._omissions = Omissions()

    def of(self, blocks: Iterable[Block]) -> "Tally":
        for block in blocks:
            self.add(block)
        return self

    def add(self, block: Block) -> None:
        self.cells.update(block.cells)
        for method, rows in block.methods.items():
            self._sizes[method].append(Groups.of(rows.cell))
            self._worked |= set() if rows.failed.all() else {method}
        for name, measure in (self._defaults(block) if self._automatic else self.measures).items():
            nulls = measure.null_cells(block.layout)
            whole = block.including(nulls[cell] for cell in block.cells if cell in nulls)
            try:
                with np.errstate(all="ignore"):  # an empty cell's estimate is NaN
                    for method in filter(measure.allows, whole.methods):
                        self._estimate(name, measure, whole, method)
                        whole.release()
            except NotStoredError:
                self.skipped.append(name)
            except StudyError as error:
                raise type(error)(f"Measure {name!r}: {error}") from error

    def notes(self) -> list[str]:
        """Which methods and cells `compact` has left without a figure, and why."""
        return self._omissions.notes(self._found.keys(), self.cells)

    def compact(self) -> pd.DataFrame:
        """The summary with cell numbers for parameters, and each row's labels as JSON.

        `shared` marks estimates that have a part of their error in common with all other cells.
        """
        for method in self._sizes.keys() - self._worked:
            self._add_blanks(method)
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
            for column in ("cell", "method", "measure", "labels", *VALUES, "shared")
        }
        frame = pd.DataFrame(whole).take(np.argsort(whole["cell"], kind="stable"))
        for column, levels in (("method", methods), ("measure", names), ("labels", list(labels))):
            frame[column] = pd.Categorical.from_codes(frame[column], pd.Index(levels, dtype=str))
        return frame.astype({"shared": bool}).reset_index(drop=True)

    def _defaults(self, block: Block) -> dict[str, Measure]:
        users: dict[str, list[str]] = defaultdict(list)
        texts = []
        for method, rows in block.methods.items():
            passed_over = [*_BOOKKEEPING, *(calibration.OUTPUTS if calibration.gave(rows) else ())]
            for name in (name for name in rows.outputs if name not in passed_over):
                if is_text(values := rows.outputs[name]):
                    texts.append((method, name))
                else:
                    users[name].append(method)
                    rate = is_boolean(values) and not isinstance(self.measures.get(name), Mean)
                    self.measures[name] = Rate(name) if rate else Mean(name)
            block.release()
        measured = set().union(*users.values())
        for method, name in texts:
            if name in users:
                self.measures[name] = replace(self.measures[name], methods=users[name])
            if name in users or name in block.methods[method].mixed or method not in measured:
                self._omissions.texts[method, name] = not_a_number(block.methods[method], name)
        return {name: Mean(name, methods=methods) for name, methods in users.items()}

    def _estimate(self, name: str, measure: Measure, block: Block, method: str) -> None:
        if lacking := measure.lacks(block, method):
            self._omissions.lacking[name, method] = lacking
            return
        if lacking_for_where := measure.lacks_for_where(block, method):
            self._omissions.unfiltered[method][name] = lacking_for_where
        rows, view = block.methods[method], None
        for view, output in measure.views(block, method):
            found, label = self._found[name, method], tuple(view.label.items())
            view.remarks = found.remarks[label]
            used = view.subsample(self._subsample(view.rows.replicate)) if self._subsample else view
            for own, estimate in measure.estimate(used, output):
                found.parts[label, tuple(own.items())].append((view.groups.cells, estimate))
                if self._wild and not own:
                    self._wild.look(name, measure, view, output, estimate)
                if label and not estimate.replicates.all():
                    given = replace(view, kept=None).output(output).notna().to_numpy()
                    found.given[label].update(
                        view.groups.cells[view.groups.sum(given) > 0].tolist()
                    )
        if len(rows.cell) and (view is None or view.rows is not rows):
            sizes = self._found[name, method].sizes
            sizes |= dict.fromkeys(block.cells, 0)
            if view:
                sizes |= zip(view.groups.cells.tolist(), view.groups.sizes.tolist(), strict=True)

    def _add_blanks(self, method: str) -> None:
        """A method that never worked has no outputs, but its failures still belong in the table."""
        for name, measure in self.measures.items():
            others = [found for (other, _), found in self._found.items() if other == name]
            if measure.allows(method):
                like = others[0].parts if others else [((), ())]
                for labels in list(like):
                    self._found[name, method].parts.setdefault(labels, [])

    def _rows(self, name: str, method: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Rows that are the same however the cells fell into blocks."""
        found = self._found[name, method]
        cells = np.concatenate([part.cells for part in self._sizes[method]])
        sizes = np.concatenate([part.sizes for part in self._sizes[method]])
        if found.sizes:
            sizes = pd.Series(cells).map(found.sizes).fillna(pd.Series(sizes)).to_numpy(np.int64)
        position = pd.Index(cells)
        dense = {labels: _spread_over(position, parts) for labels, parts in found.parts.items()}
        if isinstance(self.measures[name], Share) and (categories := self._categories(name)):
            dense = _with_zero_shares(dense, categories)
        nothing = sum(estimate.replicates for estimate in dense.values()) == 0
        for (label, own), estimate in dense.items():
            remarks = found.remarks[label]
            # A vector may be shorter in some cells, but a cell that failed keeps its rows.
            keep = (estimate.replicates > 0) | nothing | np.isin(cells, list(found.given[label]))
            keep &= sizes > 0
            reasons = remarks.reasons(cells[keep].tolist()) if remarks.withholds else {}
            for cell, reason in reasons.items():
                self._omissions.withhold(name, method, cell, reason)
            for values in estimate[:4]:
                values[np.isin(cells, list(reasons))] = np.nan
            keep &= ~np.isin(cells, list(remarks.without_truth))
            columns = {"cell": cells, **estimate._asdict(), "failed": sizes - estimate.replicates}
            columns["shared"] = np.full(len(cells), remarks.shares_error)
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
            column[position[position >= 0]] = values[position >= 0]  # a null may be read besides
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
