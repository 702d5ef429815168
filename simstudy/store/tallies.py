"""Failures and warnings, counted by cause, method and cell, each with the line that replays it."""

from collections.abc import Mapping

import pandas as pd

from simstudy.core.grid import Cell, cell_frame
from simstudy.core.terminal import command_line, inert_literal
from simstudy.store.gathering import MethodReader
from simstudy.store.manifest import Manifest

_COLUMNS = ["method", "kind", "cause", "count", "replicate", "replay"]
_NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?"


def tally(manifest: Manifest, readers: Mapping[str, MethodReader]) -> pd.DataFrame:
    found = []
    for method, reader in readers.items():
        footers = reader.store.footers
        troubled = {name for name in reader.parts if footers[name].failed or footers[name].warned}
        cells = [c for c, at in enumerate(reader.located) if any(n in troubled for n, _ in at)]
        if not cells:
            continue
        selection = reader.select(cells)
        replicates = selection.replicates()
        for kind, notes in reader.read(selection, ["failure", "warning"]).items():
            marked = notes.notna().to_numpy()
            cell, replicate = selection.cell[marked], replicates[marked]
            causes = notes[marked].astype(str).reset_index(drop=True)
            rows = pd.DataFrame({"cell": cell, "replicate": replicate, "cause": causes})
            groups = rows.groupby([rows["cell"], kind_of_cause(causes)], sort=False)
            for first, count in zip(groups.head(1).itertuples(), groups.size(), strict=True):
                line = replay_line(manifest, method, manifest.cells[first.cell], first.replicate)
                found.append((first.cell, method, kind, first.cause, count, first.replicate, line))
    parameters = cell_frame([manifest.cells[row[0]] for row in found], manifest.parameters)
    tallies = pd.DataFrame([row[1:] for row in found], columns=_COLUMNS)
    clashes = {name: f"parameter.{name}" for name in _COLUMNS}
    return pd.concat([parameters.rename(columns=clashes), tallies], axis=1)


def kind_of_cause(causes: pd.Series) -> pd.Series:
    """Messages that differ only in their numbers are one cause."""
    return causes.astype(str).str.replace(_NUMBER, "#", regex=True).rename("kind_of_cause")


def replay_line(manifest: Manifest, method: str, cell: Cell, replicate: int) -> str:
    if not manifest.fingerprints:  # a table that was made elsewhere
        return ""
    if not manifest.study_file:
        values = "".join(f", {name}={value!r}" for name, value in cell.items())
        return f"study.replay({method!r}, {replicate}{values})"
    words = ["simstudy", "replay", manifest.study_file, *manifest.settings, f"--method={method}"]
    words += [f"--replicate={replicate}", *(f"--at={n}={_typed(v)}" for n, v in cell.items())]
    return command_line(words)


def _typed(value: object) -> str:
    """As one would type it: a word needs no quotes, unless it would be read as something else."""
    if not isinstance(value, str):
        return repr(value)
    is_word = value.isidentifier() and value not in ("True", "False", "None", "inf", "nan")
    return value if is_word else inert_literal(value)


def by_cause(tallies: pd.DataFrame) -> pd.DataFrame:
    """Tallies added up over cells, the commonest failure first, each with its first replay line."""
    groups = tallies.groupby(["kind", "method", kind_of_cause(tallies["cause"])], sort=False)
    totals = groups.agg(
        cause=("cause", "first"),
        count=("count", "sum"),
        cells=("count", "size"),
        replay=("replay", "first"),
    )
    return totals.reset_index().sort_values(["kind", "count"], ascending=[True, False])
