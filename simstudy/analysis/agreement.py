"""Our estimates beside a published table, and whether the two agree."""

import contextlib
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.doubts import (
    BY_CONSTRUCTION,
    NOT_JUDGED,
    default_margin,
    error_of,
    failures_in,
    is_fixed,
    reach_of_failures,
)
from simstudy.analysis.facets import Naming, unshown
from simstudy.analysis.groups import Z
from simstudy.analysis.indexed import ABSENT, Indexed
from simstudy.analysis.levels import key, text
from simstudy.analysis.published import Published
from simstudy.analysis.source import Source
from simstudy.core.arrays import Floats
from simstudy.core.errors import StudyError
from simstudy.core.grid import cell_frame
from simstudy.core.phrases import counted, joined

FALSE_ALARM = 0.01
"""The chance that a test calls a right table, or a true finding, wrong."""
_UNMATCHED = -2
_LEAST_RATE_MARGIN = 0.025  # that of a size of 5%; without it no power of 100% could be confirmed


class Verdict(NamedTuple):
    subject: str
    verdict: str
    detail: str


@dataclass(frozen=True)
class Comparison:
    """`rows` are our estimates, with the values `published`, `z`, `verdict` and `note`."""

    rows: Indexed
    limit: float
    """The largest standardised difference that agrees."""
    verdict: Verdict


def critical_value(tests: int) -> float:
    """Bonferroni's two-sided limit, which holds however the tests are correlated."""
    return -NormalDist().inv_cdf(FALSE_ALARM / 2 / max(tests, 1))


def compare(published: Published, source: Source) -> Comparison:
    measures = published.measure_names
    made = [m for m in measures if m in source.made]
    ours = source.select(made or measures, published.where)
    published.check_kinds({name: source.measure(name) for name in made})
    ours, line = _match(published, ours, list(source.stored.manifest.defaults.values()))
    value, out_of, rounding, tolerance, replicates = (
        published.numbers(option).to_numpy()[line]
        for option in ("value", "out_of", "rounding", "tolerance", "replicates")
    )
    theirs = value / out_of
    slack = (rounding / 2 + tolerance) / out_of
    fixed = is_fixed(ours, source)
    z = np.where(fixed, np.nan, _standardised(ours, theirs, slack, replicates))
    judged = ~np.isnan(z)
    limit = critical_value(judged.sum())
    notes = published.rows.get("note", pd.Series("", index=published.rows.index))
    rows = ours.with_values(
        published=theirs,
        slack=slack,
        their_replicates=replicates,
        fixed=fixed,
        reach=np.maximum(*reach_of_failures(ours, source)),
        z=z,
        verdict=np.where(judged, np.where(abs(z) > limit, "differs", "agrees"), "not judged"),
        note=notes.fillna("").astype(str).to_numpy()[line],
    )
    unmatched = int(published.numbers("value").notna().sum()) - len(np.unique(line))
    return Comparison(rows, limit, _verdict(published, rows, limit, unmatched))


def as_frame(comparisons: list[Comparison]) -> pd.DataFrame:
    """A parameter that shares a name with one of the frame's own columns becomes `grid.name`."""
    own = ["source", "published", "estimate", "mcse", "replicates", "z", "verdict", "note"]
    parts = [c.rows.values.assign(source=c.verdict.subject)[own] for c in comparisons]
    values = pd.concat(parts or [pd.DataFrame(columns=own)], ignore_index=True)
    records = [c.rows.record(row) for c in comparisons for row in range(len(c.rows))]
    places = cell_frame(records, list(dict.fromkeys(name for found in records for name in found)))
    places = places.rename(columns={name: f"grid.{name}" for name in own})
    return pd.concat([values[own[:1]], places, values[own[1:]]], axis=1)


def _match(
    published: Published, ours: Indexed, defaults: list[dict[str, Any]]
) -> tuple[Indexed, np.ndarray]:
    """Our rows that the table has a value for, and the line of the table that has it."""
    table = published.rows[published.numbers("value").notna()]
    keys = [name for name in published.keys if name in ours.levels]
    for name in (name for name in published.keys if name not in keys):
        # A parameter that the grid leaves out has its default, and other values are not for us.
        if usual := _codes([own[name] for own in defaults if name in own]):
            table = table.loc[[_code(value, usual) != _UNMATCHED for value in table[name].tolist()]]
    mine = pd.DataFrame({"any": np.zeros(len(ours), int)})
    theirs = pd.DataFrame({"any": 0, "line": table.index})
    for number, name in enumerate(keys):
        codes = _codes(ours.levels[name])
        of_level = np.array([*(codes[key(level)] for level in ours.levels[name]), ABSENT])
        mine[number] = of_level[ours.code(name)]
        theirs[number] = [_code(value, codes) for value in table[name].tolist()]
    pairs = mine.reset_index().merge(theirs, on=list(mine.columns)).sort_values("index")
    if pairs["index"].duplicated().any():
        cell = Naming().of(ours.record(pairs["index"][pairs["index"].duplicated()].iloc[0], keys))
        raise StudyError(f"Its table has several values for {cell or 'one estimate'}.")
    if pairs.empty:
        raise StudyError("None of its values is for a cell and method that was run.")
    matched = ours.take(pairs["index"].to_numpy())
    if unsaid := unshown(matched, [*keys, "method"]):
        raise StudyError(
            f"Its table does not say which {joined(unsaid)} each value is for. "
            "Add the column, or choose with where=."
        )
    return matched, pairs["line"].to_numpy()


def _codes(levels: list[Any]) -> dict[Any, int]:
    """A level's code by its key, and by its text, as a file holds it. None counts as absent."""
    codes = [ABSENT if level is None else code for code, level in enumerate(levels)]
    by_text = dict(zip((text(level).replace(" ", "") for level in levels), codes, strict=True))
    return by_text | dict(zip(map(key, levels), codes, strict=True))


def _code(value: Any, codes: dict[Any, int]) -> int:
    if not isinstance(value, tuple | list) and pd.isna(value):
        return ABSENT
    forms = [key(value), text(value).replace(" ", "")]
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            forms.append(key(float(value)))
    return next((codes[form] for form in forms if form in codes), _UNMATCHED)


def _standardised(ours: Indexed, theirs: Floats, slack: Floats, replicates: Floats) -> Floats:
    """Differences that are standard normal if both are right, once `slack` is taken off them."""
    from scipy.special import ndtri, stdtr, stdtrit, xlogy

    estimate, n = ours["estimate"], ours.effective_replicates()
    nearest = np.clip(estimate, theirs - slack, theirs + slack)
    difference = np.where(np.isclose(estimate, nearest, rtol=1e-12, atol=0), 0, estimate - nearest)

    def deviance(p: Floats, common: Floats) -> Floats:
        return 2 * (xlogy(p, p / common) + xlogy(1 - p, (1 - p) / (1 - common)))

    with np.errstate(all="ignore"):
        # The root of the likelihood ratio stays near normal at rates close to 0 and 1.
        common = nearest + difference * n / (n + replicates)
        from_theirs = np.where(np.isinf(replicates), 0, replicates * deviance(nearest, common))
        of_rates = np.sqrt(np.maximum(n * deviance(estimate, common) + from_theirs, 0))
        # Their error is ours, scaled to their number of replicates. Where ours is itself noisy, as
        # a quantile's is, or zero, as that of a power of 100% is, the interval is the safer guide.
        margin = np.where(difference > 0, estimate - ours["lower"], ours["upper"] - estimate)
        error = np.maximum(ours["mcse"], margin / stdtrit(n - 1.0, 0.975))
        t = abs(difference) / (error * np.sqrt(1 + n / replicates))
        of_others = np.minimum(t, -ndtri(stdtr(n - 1.0, -t)))
        size = np.where(ours["rate"], of_rates, of_others)
    judged = ours["rate"] | ~np.isnan(error)
    return np.where((difference == 0) & judged, 0, np.sign(difference) * size)


def _overall(rows: Indexed) -> float:
    """The standardised difference of the totals, which finds a small shift in every cell. It needs
    independent cells, and is 0 for any others."""
    if len(np.unique(rows["stream"])) < max(len(rows), 2):
        return 0.0
    n, m = rows["replicates"], rows["their_replicates"]
    difference = rows["estimate"] - rows["published"]
    common = rows["published"] + difference * n / (n + m)
    of_one = np.where(rows["rate"], common * (1 - common), n * rows["mcse"] ** 2)
    error = np.sqrt(np.sum(of_one * (1 / n + 1 / m)))
    beyond = max(abs(difference.sum()) - rows["slack"].sum(), 0)
    return float(np.sign(difference.sum()) * beyond / error) if error else 0.0


def _could_differ(rows: Indexed, reach: Floats) -> bool:
    """Whether the errors, with the `reach` of failures, would have let a difference show.

    Our 95% interval must be within the margin for most values, except those with as many
    replicates as the table had. So must that of each measure's total, with their errors too.
    """
    n, m, error = rows["replicates"], rows["their_replicates"], error_of(rows)
    margin = np.maximum(default_margin(rows["published"], rows["rate"]), rows["slack"])
    margin = np.maximum(margin, _LEAST_RATE_MARGIN * rows["rate"])
    if np.mean(np.where(n >= m, 0, Z * error) + reach <= margin) <= 0.5:
        return False
    for own in (rows.code("measure") == code for code in rows.used("measure")):
        ours = np.bincount(rows["stream"][own], error[own])  # errors on the same data may add up
        total = np.sqrt(np.sum(ours**2) + np.sum((error**2 * n / m)[own]))
        if Z * total + reach[own].sum() > margin[own].sum():
            return False
    return True


def _verdict(published: Published, rows: Indexed, limit: float, unmatched: int) -> Verdict:
    alone = [
        texts[0] for name in ("measure", "method") if len(texts := np.unique(rows.texts(name))) == 1
    ]
    subject = ": ".join(filter(None, [published.source, ", ".join(alone)]))
    judged = rows.take(rows["verdict"] != "not judged")
    fixed = int(rows["fixed"].sum())
    left_out = [
        f" {counted(count, 'value')} {reason}."
        for count, reason in (
            (fixed, f"could not differ, since {BY_CONSTRUCTION}"),
            (len(rows) - len(judged) - fixed, "had too few replicates"),
            (unmatched, "had no cell here"),
        )
        if count
    ]
    sharp = len(judged) > 0 and _could_differ(judged, np.zeros(len(judged)))
    # A value that failures left without an estimate could have been anything.
    lost = (rows["verdict"] == "not judged") & ~rows["fixed"] & (rows["failed"] > 0)
    decisive = sharp and (lost.sum() >= len(judged) or not _could_differ(judged, judged["reach"]))
    differs = (judged["verdict"] == "differs").any() or abs(_overall(judged)) > critical_value(1)
    if failures := failures_in(rows, bool(decisive and not differs)):
        left_out.append(f" {failures}.")
    if not len(judged):
        verdict = NOT_JUDGED if fixed == len(rows) else "Unclear"
        return Verdict(subject, verdict, "".join(left_out).strip())
    worst, overall = int(np.argmax(abs(judged["z"]))), _overall(judged)
    outside = int((judged["verdict"] == "differs").sum())
    place = Naming().among(judged).of(judged.record(worst, judged.varying()))
    detail = (
        f"{len(judged) - outside:,} of {counted(len(judged), 'value')} within error "
        f"(largest |z| {abs(judged['z'][worst]):.1f}{f' at {place}' if outside and place else ''}; "
        f"limit {limit:.1f})."
    )
    if abs(overall) > critical_value(1):
        side = "higher" if overall > 0 else "lower"
        detail += f" Taken together, ours are {side} (z = {overall:.1f})."
    elif overall:
        detail += f" Taken together, z = {overall:.1f}."
    if not (differs or sharp):
        detail += " The errors are too wide to show a difference of half a published value."
    verdict = "Differs" if differs else "Agrees" if sharp and not decisive else "Unclear"
    return Verdict(subject, verdict, detail + "".join(left_out))
