"""Whether a finding that was published in words holds in our numbers."""

import functools
from collections.abc import Iterator

import numpy as np

from simstudy.analysis.agreement import Verdict, critical_value
from simstudy.analysis.doubts import (
    BY_CONSTRUCTION,
    NOT_JUDGED,
    default_margin,
    error_of,
    failures_in,
    is_fixed,
    reach_of_failures,
)
from simstudy.analysis.facets import Naming, crossed, unshown
from simstudy.analysis.indexed import ABSENT, Indexed
from simstudy.analysis.levels import is_number, names, ordered, text
from simstudy.analysis.published import Finding
from simstudy.analysis.source import Source
from simstudy.analysis.wording import spoken
from simstudy.core.phrases import joined

_WORST_FIRST = ("Does not hold", "Unclear", "Holds", NOT_JUDGED)


def judge(finding: Finding, source: Source) -> list[Verdict]:
    """A verdict for each method: the worst of those on its estimands, which are never averaged."""
    rows = source.select(finding.measure, finding.where)
    finding.check_directions(rows)
    named = {"method", *source.cells.levels, *(along.strip("|") for along in finding.directions)}
    labels = [name for name in rows.varying() if name not in named]
    verdicts = []
    for own in rows.split(["method"]):
        estimands = list(own.split(labels))
        found = [_judge_one(finding, one, source, labels, len(estimands)) for one in estimands]
        verdicts.append(min(found, key=lambda verdict: _WORST_FIRST.index(verdict.verdict)))
    return verdicts


def _judge_one(
    finding: Finding, rows: Indexed, source: Source, labels: list[str], estimands: int
) -> Verdict:
    subject = f"{finding.measure}, {Naming().of(rows.record(0, ['method', *labels]))}"
    if (fixed := is_fixed(rows, source)).all():
        return Verdict(finding.text, NOT_JUDGED, f"{subject}: {BY_CONSTRUCTION}.")
    if not finding.directions:  # a rise may well start from such a cell
        rows = rows.take(~fixed)
    judged = functools.partial(
        _claims, finding, source.measure(finding.measure).in_percent, estimands
    )
    outcome, details = judged(rows)
    decisive = False
    if outcome == "Holds" and rows["failed"].any():
        decisive = any(judged(moved)[0] != "Holds" for moved in _at_worst(finding, rows, source))
    details += filter(None, [failures_in(rows, decisive)])
    outcome = "Unclear" if decisive else outcome
    return Verdict(finding.text, outcome, f"{subject}: {'; '.join(details)}.")


def _claims(
    finding: Finding, percent: bool, estimands: int, rows: Indexed
) -> tuple[str, list[str]]:
    parts = [_trend(rows, *claim, percent, estimands) for claim in finding.directions.items()]
    outcomes, details = zip(*(parts or [_level(finding, rows, percent, estimands)]), strict=True)
    return min(outcomes, key=_WORST_FIRST.index), list(details)


def _at_worst(finding: Finding, rows: Indexed, source: Source) -> Iterator[Indexed]:
    """The rows as they would be if the failed replicates had all gone against the claim."""
    down, up = reach_of_failures(rows, source)
    moves = [] if finding.directions else [-down, up]
    for along, sign in finding.directions.items():
        code = _folded(rows, along).code(along.strip("|"))
        first, last = code == code[code != ABSENT].min(), code == code.max()
        should_be_low, should_be_high = (first, last)[::sign]
        moves.append(up * should_be_low - down * should_be_high)
    for move in moves:
        yield rows.with_values(**{v: rows[v] + move for v in ("estimate", "lower", "upper")})


def _by(rows: Indexed, along: str) -> Indexed:
    """Averages for each level of one dimension, in order."""
    name = along.strip("|")
    rows = _folded(rows.take(rows.code(name) != ABSENT), along)
    return rows.pooled([other for other in rows.levels if other != name])


def _folded(rows: Indexed, along: str) -> Indexed:
    """For "|mu|", the rows with mu's absolute value in its place."""
    if (name := along.strip("|")) == along:
        return rows
    sizes = [abs(level) if is_number(level) else level for level in rows.levels[name]]
    return rows.relevelled(name, ordered(sizes), old=sizes)


def _level(finding: Finding, rows: Indexed, percent: bool, estimands: int) -> tuple[str, str]:
    """It holds if every interval lies within the margin, so that it could have failed."""
    about, whole = float(finding.about or 0), rows.pooled(list(rows.levels))
    margin = finding.within or float(default_margin(about, bool(rows["rate"].all())))
    parts = [whole, *(_by(rows, name) for name in names(finding.whatever))]
    estimate, lower, upper = (
        np.concatenate([part[value] for part in parts]) - about
        for value in ("estimate", "lower", "upper")
    )
    error = np.concatenate(list(map(error_of, parts)))
    detail = spoken(whole, percent)[0]
    for name, part in zip(names(finding.whatever), parts[1:], strict=True):
        ends = spoken(part.take(np.argsort(part["estimate"])[[0, -1]]), percent, errors=False)
        detail += f", {ends[0]} to {ends[1]} by {name}"
    if (abs(estimate) > margin + critical_value(len(error) * estimands) * error).any():
        return "Does not hold", detail
    if np.isnan(error).any():
        return "Unclear", detail
    if not margin:
        return "Unclear", f"{detail}, but an exact value can never be confirmed: give within="
    if max(-lower.min(), upper.max()) > margin:
        ends = [
            f"{100 * end:.4g}%" if percent else f"{end:.4g}"
            for end in (about - margin, about + margin)
        ]
        return "Unclear", f"{detail}, which is not surely between {joined(ends)}"
    beyond = abs(rows["estimate"] - about) - margin
    if (outside := beyond > critical_value(len(rows) * estimands) * error_of(rows)).any():
        worst = int(np.where(outside, beyond, 0).argmax())
        value = spoken(rows.take([worst]), percent, errors=False)[0]
        detail += (
            f", but only on average: it is beyond the margin in {outside.sum():,} of {len(rows):,} "
            f"cells, and is {value} at {Naming().of(rows.record(worst, unshown(rows, [])))}"
        )
    return "Holds", detail


def _trend(rows: Indexed, along: str, sign: int, percent: bool, estimands: int) -> tuple[str, str]:
    """It holds if the ends differ as claimed, and no two levels differ the other way."""
    name = along.strip("|")
    rows = rows.take(rows.code(name) != ABSENT)
    if len(rows.used(name)) < 2 or not len(rows := crossed(rows, name)):
        return "Unclear", f"no cells differ in {name} alone"
    steps = _by(rows, along)
    if len(steps) < 2:
        return "Unclear", f"{along} does not vary"
    ends = spoken(steps.take([0, -1]), percent, errors=False)
    first, last = (text(steps.record(row)[name]) for row in (0, -1))
    detail = f"from {ends[0]} to {ends[1]} as {along} goes from {first} to {last}"
    earlier, later = np.triu_indices(len(steps), 1)
    error, estimate = error_of(steps), sign * steps["estimate"]
    with np.errstate(all="ignore"):
        z = (estimate[later] - estimate[earlier]) / np.hypot(error[later], error[earlier])
    if (against := z < -critical_value(len(z) * estimands)).any():
        turns = [text(steps.record(row[against][0])[name]) for row in (earlier, later)]
        if len(z) > 1:
            detail += f", with a turn between {joined(turns)}"
        return "Does not hold", detail
    if not z[len(steps) - 2] > critical_value(1):
        return "Unclear", detail
    return "Holds", detail + _exceptions(rows, along, sign, estimands)


def _exceptions(rows: Indexed, along: str, sign: int, estimands: int) -> str:
    """The settings at which the ends clearly differ the other way, which an average hides."""
    name = along.strip("|")
    others = unshown(rows, [name])
    group, code = rows.group_numbers(others), _folded(rows, along).code(name)
    first, last = (
        (code == end) / np.bincount(group, code == end)[group] for end in (code.min(), code.max())
    )
    change = sign * np.bincount(group, (last - first) * rows["estimate"])
    error = np.hypot(*(np.bincount(group, end * error_of(rows)) for end in (first, last)))
    if not (against := change < -critical_value(len(change) * estimands) * error).any():
        return ""
    worst = int((group == np.where(against, change, 0).argmin()).argmax())
    return (
        f", but only on average: it goes the other way in {against.sum():,} of {len(change):,} "
        f"settings, most of all at {Naming().of(rows.record(worst, others))}"
    )
