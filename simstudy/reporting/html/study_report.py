"""The report of a study."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.agreement import FALSE_ALARM, Comparison, Verdict
from simstudy.analysis.findings import overview
from simstudy.analysis.indexed import Indexed
from simstudy.analysis.levels import in_a_row, shortened, text
from simstudy.analysis.source import Source
from simstudy.analysis.wording import rounded, with_errors
from simstudy.analysis.write_up import paragraph
from simstudy.core.errors import StudyError
from simstudy.core.phrases import counted
from simstudy.reporting.figures import style
from simstudy.reporting.figures.agreement import agreement
from simstudy.reporting.html.explorer import explorer
from simstudy.reporting.html.page import MOST_ROWS, Cell, Listing, Picture, cell, render
from simstudy.reporting.html.reported import Reported
from simstudy.reporting.pivoting import Pivot
from simstudy.reporting.plots.base import Plot
from simstudy.store.tallies import by_cause

_MOST_LEADING = 4
"""Of each kind of finding at the head of the report."""
_FEWEST_CELLS, _MOST_EFFECTS = 8, 4
_STYLES = {"Agrees": "good", "Holds": "good", "Differs": "bad", "Does not hold": "bad"}


def contents(results: Reported, source: Source, comparisons: list[Comparison]) -> dict[str, Any]:
    """What the template "study.html" needs, but for its `pictures`."""
    manifest, failures = results.manifest, results.failures()
    question, *paragraphs = re.split(r"\n\s*\n", manifest.question.strip())
    verdicts = [Verdict(*parts) for parts in results.verdicts().to_numpy()]
    measures, lines = source.made, overview(source)
    # Those that go against what was published come first.
    judged = [(verdict, _STYLES.get(verdict.verdict, "")) for verdict in verdicts]
    judged.sort(key=lambda pair: pair[1] != "bad")
    processes, methods = map(_informative, (manifest.processes, manifest.methods))
    return dict(  # noqa: C408
        title=manifest.name,
        manifest=manifest,
        question=question,
        paragraphs=paragraphs,
        size=_size(results),
        notes=results.notes,
        warnings=[note for note in results.notes if _is_warning(note, source)],
        leading=_leading(lines, results.plots),
        leading_verdicts=judged[:_MOST_LEADING],
        other_verdicts=judged[_MOST_LEADING:],
        overview=[(f"{name}, {method}", line) for name, method, line in lines],
        explorer=explorer(source, results.plots),
        description=paragraph(source),
        built_in={"Processes": processes, "Methods": methods},
        effects=_effects(results, source),
        comparisons=list(map(_comparison, comparisons)),
        false_alarm=f"{FALSE_ALARM:.0%}",
        grid={name: _levels(levels) for name, levels in source.cells.levels.items()},
        measures=source.measures,
        tables={name: _estimates(source.select(name)) for name in measures},
        causes=_failures(by_cause(failures)) if len(failures) else None,
        failures=_failures(failures),
    )


def _is_warning(note: str, source: Source) -> bool:
    """Whether it casts doubt on the whole report, as an unfinished run or an edited study does."""
    return not (note in (*source.omissions, *source.unrepeatable) or note.startswith("Skipped"))


def _leading(lines: list[tuple[str, str, str]], plots: list[Plot]) -> list[tuple[str, str]]:
    """A few lines on the measure of the first figure, or else on the first measure."""
    names = [name for name, _, _ in lines]
    drawn = (name for plot in plots[:1] for name in plot.measure_names if name in names)
    first = next(drawn, names[0] if names else "")
    own = [(f"{name}, {method}", line) for name, method, line in lines if name == first]
    if len(own) > _MOST_LEADING + 1:
        own[_MOST_LEADING:] = [("...", "more under Ranges")]
    return own


def _informative(described: dict[str, str]) -> list[tuple[str, str]]:
    """Nothing is gained by describing a function by its own name. Its source is shown."""
    return [(name, own) for name, own in described.items() if own not in (name, "<lambda>")]


def notebook_view(results: Reported, source: Source) -> str:
    """The findings, the first figure, the explorer and the start of the summary."""
    try:
        pictures = [
            Picture(style.render(results.plot(p), "png"), str(p)) for p in results.plots[:1]
        ]
    except StudyError:
        pictures = []
    found = explorer(source, results.plots)
    return render(
        "notebook.html",
        frame=found and render("framed.html", explorer=found),
        manifest=results.manifest,
        size=_size(results),
        notes=results.notes,
        findings=results.findings().to_numpy(),
        pictures=pictures,
        summary=results.summary().to_html(max_rows=10, index=False, float_format="{:.4g}".format),
    )


def _effects(results: Reported, source: Source) -> list[tuple[str, str]]:
    """What moves each of the first measures, in a grid too large to take in."""
    found = []
    if len(source.cells.varying()) > 1 and len(source.cells) >= _FEWEST_CELLS:
        for name in [name for name in source.made if not source.is_share(name)][:_MOST_EFFECTS]:
            with suppress(StudyError):  # too few estimates to tell
                terms = results.effects(name, order=2).sort_values("share", ascending=False)
                large = terms[terms["share"] >= 0.01].itertuples()
                shares = ", ".join(f"{row.term} {row.share:.0%}" for row in large)
                found.append((name, shares or "It varies no more than chance would make it."))
    return found


def _size(results: Reported) -> str:
    manifest = results.manifest
    fewest, most = min(manifest.replicates), max(manifest.replicates)
    each = counted(most, "replicate") if fewest == most else f"{fewest:,} to {most:,} replicates"
    cells, methods = counted(len(manifest.cells), "cell"), counted(len(manifest.methods), "method")
    return f"{cells} of {each}, {methods}"


def _levels(levels: list[Any]) -> str:
    short = shortened(levels)
    shown = [short.get(level, text(level)) for level in levels]
    if len(shown) > 24:
        return f"{in_a_row([*shown[:12], '...', shown[-1]])} ({len(shown):,} values)"
    return in_a_row(shown)


def _sortable(label: str) -> Cell:
    try:
        return Cell(label, float(label))
    except ValueError:
        return Cell(label)


def _estimates(rows: Indexed) -> Listing:
    columns = ["method"] if len(rows.used("method")) <= 12 else []
    stub = [name for name in rows.varying() if name not in columns]
    line = rows.group_numbers(stub)
    table = Pivot(stub, columns, known=["measure"]).table(rows.take(line < MOST_ROWS))
    body = [
        [
            *map(_sortable, names),
            *(Cell(e.estimate, e.number, str(e).removeprefix(e.estimate)) for e in entries),
        ]
        for names, entries in zip(table.rows, table.entries, strict=True)
    ]
    return Listing(table.headings, body, table.note, line.max() + 1)


def _comparison(comparison: Comparison) -> dict[str, Any]:
    """The largest differences come first."""
    rows = comparison.rows
    names = rows.varying()
    shown = rows.take(np.argsort(-np.nan_to_num(abs(rows["z"])), kind="stable")[:MOST_ROWS])
    columns = {name: list(map(_sortable, shown.texts(name))) for name in names}
    pairs = zip(with_errors(shown), shown["estimate"], strict=True)
    own = {
        "published": [Cell(f"{value:.6g}", value) for value in shown["published"]],
        "ours": [Cell(value, number, f" ({error})") for (value, error), number in pairs],
        "z": [Cell(rounded(z, 1), z) for z in shown["z"]],
        "verdict": [Cell(v, style="bad" if v == "differs" else "") for v in shown["verdict"]],
    } | ({"note": list(map(cell, shown["note"]))} if any(shown["note"]) else {})
    body = list(zip(*columns.values(), *own.values(), strict=True))
    return {
        "verdict": comparison.verdict,
        "picture": Picture(style.render(agreement(comparison), "png"), "Ours against published"),
        "listing": Listing([*columns, *own], body, total=len(rows)),
    }


def _failures(tallies: pd.DataFrame) -> Listing:
    tallies = tallies.drop(columns="kind_of_cause", errors="ignore")
    listing = Listing.of(tallies.sort_values("count", ascending=False, kind="stable"))
    styles = ["code" if heading == "replay" else "" for heading in listing.headings]
    rows = [[c._replace(style=s) for c, s in zip(row, styles, strict=True)] for row in listing.rows]
    return replace(listing, rows=rows)
