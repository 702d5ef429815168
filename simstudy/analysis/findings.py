"""The few lines that sum up a run.

They never average labels, which would mix two estimands, and they average cells only if those
differ by no more than noise.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from simstudy.analysis.agreement import FALSE_ALARM
from simstudy.analysis.doubts import is_fixed
from simstudy.analysis.facets import Naming
from simstudy.analysis.indexed import Indexed, Where
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.measures.rates import Rate, Share
from simstudy.analysis.measures.warp_speed import WarpSpeed
from simstudy.analysis.source import Source
from simstudy.analysis.wording import spoken
from simstudy.core.phrases import counted, joined

_MOST_LINES = 60
_SHORT = 14
_FEW_PROCESSES = 8  # more than this are a battery, in which no one process is the null
_LIKE_ERRORS = 3  # beyond this ratio of errors, an average would bury the more precise cells


def overview(source: Source) -> list[tuple[str, str, str]]:
    """A measure, a method and a sentence, for each pair or for the first of very many."""
    pairs = _pairs(source)
    lines = [
        (name, rows.record(0)["method"], _line(rows, source.measure(name), null, source))
        for name, rows, null in itertools.islice(pairs, _MOST_LINES)
    ]
    if rest := next(pairs, None):
        others = source.made[source.made.index(rest[0]) :]
        lines += [(name, "...", "more in the tables") for name in others]
    return lines


def for_terminal(lines: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
    """As many whole measures as suit a terminal, and the names of the others."""
    kept = list(lines[:_SHORT])
    if len(lines) > _SHORT:
        kept = [line for line in kept if line[0] != lines[_SHORT][0]] or kept
    short = [(f"{measure}, {method}", sentence) for measure, method, sentence in kept]
    others = list(dict.fromkeys(measure for measure, _, _ in lines[len(kept) :]))
    return [*short, ("...", f"more on {joined(others)} in the report")] if others else short


def _pairs(source: Source) -> Iterator[tuple[str, Indexed, Where | None]]:
    for name in source.made:
        rows = source.select(name)
        rejects = isinstance(source.measure(name), Rate | WarpSpeed)
        null = _likely_null(rows, source) if rejects else None
        yield from ((name, own, null) for own in rows.split(["method"]))


def _likely_null(rows: Indexed, source: Source) -> Where | None:
    """The parameter values whose rates are told apart from the rest, as a size is from a power.

    They are the study's null hypothesis if a measure names one. Otherwise they are the lowest level
    of the parameter that moves the rate most, if the rate is more than twice as high elsewhere.
    """
    for measure in source.measures.values():
        if measure.null_values and set(measure.null_values) <= set(rows.levels):
            return measure.null_values
    rows = rows.take(~np.isnan(rows["estimate"]))
    rates = rows.values["estimate"]
    varying = [name for name in rows.varying() if name in source.cells.levels]
    if "dgp" in varying and len(rows.used("dgp")) > _FEW_PROCESSES:
        return None
    means = {name: rates.groupby(rows.code(name)).transform("mean") for name in varying}
    if not means:
        return None
    name = max(means, key=lambda name: means[name].var())
    lowest = means[name] == means[name].min()
    if not rates[~lowest].mean() > 2 * rates[lowest].mean():
        return None
    return {name: rows.record(lowest.argmax(), [name]).get(name)}


def _line(rows: Indexed, measure: Measure, null: Where | None, source: Source) -> str:
    if not rows["replicates"].any():
        return "no replicate gave a value"
    left_out = rows["failed"].sum() / (rows["failed"].sum() + rows["replicates"].sum())
    caveats = [f"{float(f'{100 * left_out:.2g}'):g}% left out"] if left_out else []
    # A null cell's size-adjusted power is the level by construction, and so no finding.
    if (alternatives := ~is_fixed(rows, source)).any():
        rows = rows.take(alternatives)
    blank = np.isnan(rows["estimate"])
    if blank.all():
        return "the values give no estimate"
    if blank.any():
        caveats.append(f"no figure in {counted(len(np.unique(rows['cell'][blank])), 'cell')}")
    return "; ".join([_sentence(rows.take(~blank), measure, null, source), *caveats])


def _sentence(rows: Indexed, measure: Measure, null: Where | None, source: Source) -> str:
    percent, parameters = measure.in_percent, list(source.cells.levels)
    if isinstance(measure, Share):
        return _commonest(rows)
    if len(rows) == 1:
        return spoken(rows, percent)[0]
    at_null = np.isin(rows["cell"], rows.where(null)["cell"])
    if at_null.all() or not at_null.any():
        return _range(rows, percent, rows, parameters)
    place = Naming().among(rows).of(rows.record(int(at_null.argmax()), null)) or "the null"
    rest = _range(rows.take(~at_null), percent, rows, parameters)
    sizes, note = _without_noise(rows.take(at_null), parameters)
    size = spoken(sizes, percent)[0] if note and len(sizes) == 1 else _span(sizes, percent)
    return f"{size} at {place}{note and f', {note}'}; elsewhere {rest}"


def _without_noise(rows: Indexed, parameters: list[str]) -> tuple[Indexed, str]:
    """The rows, averaged over all parameters or all but one if those move them by noise alone.

    The least and greatest of many cells would otherwise be taken for a real range. With the rows
    comes a note on what was averaged.
    """
    varying, errors = rows.varying(), rows["mcse"]
    comparable = rows["rate"].all() or 0 < errors.max() <= _LIKE_ERRORS * errors.min()
    if comparable and np.ptp(rows["estimate"]) and set(varying) <= set(parameters):
        for kept in ([], *([name] for name in varying)):
            over = [name for name in varying if name not in kept]
            if rows.count(kept) < len(rows) and not _differ(rows, kept, over):
                return rows.pooled(over), f"pooled over {joined(over)}"
    return rows, ""


def _differ(rows: Indexed, kept: list[str], over: list[str]) -> bool:
    """Whether cells that share the `kept` parameters differ, by chi-squared tests.

    One test is of the cells themselves, and one of their averages by each of the other parameters,
    which finds a small effect that many cells share.
    """
    from scipy.special import chdtrc

    group, estimate = rows.group_numbers(kept), rows["estimate"]
    weight = rows.effective_replicates() if rows["rate"].all() else rows["mcse"] ** -2.0
    common = (np.bincount(group, weight * estimate) / np.bincount(group, weight))[group]
    if rows["rate"].all():
        weight = weight / np.maximum(common * (1 - common), np.finfo(float).eps)
    splits = [over, *([name] for name in over if len(over) > 1)]
    for split in splits:
        part = rows.group_numbers([*kept, *split])
        q = np.bincount(part, weight * (estimate - common)) ** 2 / np.bincount(part, weight)
        if chdtrc(max(part.max() - group.max(), 1), q.sum()) < FALSE_ALARM / len(splits):
            return True
    return False


def _commonest(rows: Indexed) -> str:
    settings = [name for name in rows.varying() if name != "category"]
    rows = rows.take(np.argsort(-rows["estimate"], kind="stable"))
    if not settings:
        top = rows.take(slice(3))
        pairs = zip(top.texts("category"), spoken(top, True, errors=False), strict=True)
        return f"mostly {joined([f'{name} ({share})' for name, share in pairs])}"
    winners = sorted(rows.first_of_each(settings).split(["category"]), key=len, reverse=True)
    if len(winners) == 1:
        return (
            f"most often {winners[0].texts('category')[0]} throughout ({_span(winners[0], True)})"
        )
    parts = [
        f"{own.texts('category')[0]} in {counted(len(own), 'setting')} ({_span(own, True)})"
        for own in winners[:3]
    ]
    if others := sum(map(len, winners[3:])):
        parts.append(f"others in {others:,}")
    return f"most often {joined(parts)}"


def _ends(rows: Indexed) -> Indexed:
    return rows.take([np.argmin(rows["estimate"]), np.argmax(rows["estimate"])])


def _span(rows: Indexed, percent: bool) -> str:
    return " to ".join(dict.fromkeys(spoken(_ends(rows), percent, errors=False)))


def _range(rows: Indexed, percent: bool, among: Indexed, parameters: list[str]) -> str:
    rows, note = _without_noise(rows, parameters)
    if note and len(rows) == 1:
        return f"{spoken(rows, percent)[0]}, {note}"
    ends = _ends(rows)
    low, high = spoken(ends, percent, errors=False)
    if len(rows) > 1 and not ends.varying():
        return f"{low} throughout"
    naming, shown = Naming().among(among), [name for name in among.varying() if name in rows.levels]
    places = [naming.of(ends.record(end, shown)) or "others" for end in (0, 1)]
    if len(rows) == 1:
        return f"{low} ({places[0]})"
    return f"from {low} ({places[0]}) to {high} ({places[1]}){note and f', {note}'}"
