"""Running an assessment's study, and saying what it found in plain words."""

import runpy
import shlex

import pandas as pd

from simstudy.analysis.wording import joined
from simstudy.apps import figures
from simstudy.apps.assessment import Assessment, study_source
from simstudy.apps.destination import Folder
from simstudy.apps.pictures import saved
from simstudy.apps.prose import Account, amount, each, extent, percent
from simstudy.apps.trust import TARGET, Verdict, verdicts
from simstudy.reporting.html.page import Cell, Listing, render


def run_assessment(
    found: Assessment, file: str, folder: Folder, name: str, replicates: int, jobs: int | None
) -> Account:
    """Write the study, run that very file, and write the report."""
    path = folder.write_study(f"like_{name}", study_source(found, file, replicates))
    study = runpy.run_path(str(path))["study"]
    results = study.run(folder.path / "simulation", jobs=jobs)
    folder.written.append(folder.path / "simulation" / "summary.csv")
    summary = results.summary()
    judged = verdicts(found, summary)
    notes = [*found.y.attrs["notes"], *_misfit(found)]
    if failed := int(summary["failed"].sum()):
        notes.append(f"{failed:,} fits to simulated series failed, and are left out of the rates.")
    if path.stem != f"like_{name}":
        notes.append(f"You have edited like_{name}.py, so it was left alone: this is {path.name}.")
    account = Account(_answer(found, judged), _table(judged), notes, _simulated(found, replicates))
    pictures = {
        "detection": saved(
            folder,
            "detection",
            figures.detection(found, judged),
            "At a drift of 0, every trend that is found is false. Bands are 95% Monte Carlo "
            f"intervals, and the dotted line is {TARGET:.0%}.",
        ),
        "simulated": saved(
            folder,
            "simulated",
            figures.lookalikes(found),
            "If yours could pass for one of those on the left, its trend may be chance.",
        ),
        "residuals": saved(
            folder,
            "residuals",
            figures.surprises(found),
            "If the model is right, nearly all lie in the shaded band, and in no pattern.",
        ),
    }
    page = render(
        "assess.html",
        title=f"Does {found.y.name} have a trend?",
        file=file,
        extent=extent(found.y),
        account=account,
        sentences=[(verdict.name, _sentence(verdict)) for verdict in judged],
        pictures=pictures,
        checks=_checks(found),
        rates=_rates(judged),
        command=shlex.join(["simstudy", "run", str(path)]),
    )
    folder.write("report.html", page.encode())
    return account


def _answer(found: Assessment, judged: list[Verdict]) -> str:
    sentences = [_opening(found)]
    for finds in (True, False):
        if group := [v for v in judged if v.tests_trend and v.finds == finds]:
            sentences.append(_agreeing(group))
    if any(check.fails for check in found.checks):
        sentences.append("Take these figures as rough: the model behind them fits imperfectly.")
    return " ".join(sentences)


def _opening(found: Assessment) -> str:
    y, drift, margin = found.y, found.drift, found.margin
    if abs(drift) <= margin:
        return (
            f"There is no clear trend. {y.name} has changed by {amount(drift)} {each(y)} on "
            "average, which chance alone could explain: the underlying drift could be anywhere "
            f"from {amount(drift - margin, 2)} to {amount(drift + margin, 2)}."
        )
    size = abs(drift)
    return (
        f"Yes, there is {'very likely' if size > 1.5 * margin else 'probably'} a trend. {y.name} "
        f"has {'risen' if drift > 0 else 'fallen'} by {amount(size)} {each(y)} on average (give or "
        f"take {amount(margin, 2)}), which is more than chance usually explains."
    )


def _agreeing(group: list[Verdict]) -> str:
    names = joined([verdict.name.replace("Drift", "the drift") for verdict in group])
    s, es, they = ("s", "es", "it") if len(group) == 1 else ("", "", "they")
    subject = f"{names[0].upper()}{names[1:]} find{s}"
    if group[0].finds:
        rates = joined([verdict.false_alarms for verdict in group])
        return (
            f"{subject} a trend. In similar series with no trend, {they} wrongly find{s} one "
            f"{rates} of the time."
        )
    rates = joined([verdict.misses for verdict in group])
    return (
        f"{subject} no trend. In similar series with a real drift of this size, {they} miss{es} it "
        f"{rates} of the time."
    )


def _sentence(verdict: Verdict) -> str:
    said = f"It {verdict.conclusion} ({verdict.detail})."
    if verdict.tests_trend:
        rates = (
            f"In series like yours, it reports a trend that is not there {verdict.false_alarms} of "
            f"the time, and misses a real one of your size {verdict.misses} of the time."
        )
    else:
        rates = (
            "That is about whether the series keeps returning to one level, which a series may "
            'fail to do with no trend at all. Reading "not stationary" as a trend would be a false '
            f"alarm in {verdict.false_alarms} of series like yours with no drift, and would miss "
            f"one of your size in {verdict.misses}."
        )
    side = "for a trend" if verdict.finds else "against a trend of this size"
    weight = verdict.weight
    worth = "says little about a trend" if weight == "says little" else f"is {weight} {side}"
    return f"{said} {rates} So its verdict {worth}."


def _table(judged: list[Verdict]) -> Listing:
    headings = ["Method", "Verdict", "Worth", "False trends", "Misses your drift"]
    rows = [
        [
            Cell(verdict.name),
            Cell(verdict.short_conclusion),
            Cell(verdict.weight),
            Cell(verdict.false_alarms, verdict.without_drift["rate"]),
            Cell(verdict.misses, 1 - verdict.with_drift["rate"]),
            Cell(verdict.length_needed),
        ]
        for verdict in judged
    ]
    note = "± is the Monte Carlo standard error: how much a rate would vary in another simulation."
    return Listing([*headings, f"Length to find it {TARGET:.0%} of the time"], rows, note)


def _simulated(found: Assessment, replicates: int) -> str:
    estimates = found.process.estimates
    manner = "wander, with no level to return to" if estimates["d"] else "return to their line"
    noise = "normal" if estimates["innovations"] == "normal" else "drawn from your own residuals"
    text = (
        f"For each drift and length, {replicates:,} series were simulated from "
        f"{found.process.model}, fitted to yours. Such series {manner}. Their noise is {noise}, "
        f"with a standard deviation of {amount(estimates['sigma'])}."
    )
    if estimates["d"] and found.outputs["adf"]["reject"]:
        text += (
            " ADF suggests that yours does return to a level. Wandering is the cautious "
            "assumption: it makes a trend harder to find."
        )
    if found.y.attrs["period"] > 1:
        text += (
            " To save time, the simulation keeps the seasonal form chosen on your series: ETS has "
            "no season unless it chose one there, and ARIMA has the same seasonal differences and "
            "no higher seasonal orders."
        )
    return text


def _misfit(found: Assessment) -> list[str]:
    faults = [check.fault for check in found.checks if check.fails]
    if not faults:
        return []
    grows = any("grows" in fault for fault in faults) and bool(found.y.min() > 0)
    return [
        f"The residuals reject the model that was simulated from: {'; '.join(faults)}. To see "
        "how much that matters, assess a calmer stretch with --start or --end"
        f"{', or try --log' * grows}."
    ]


def _checks(found: Assessment) -> Listing:
    rows = [
        [
            Cell(check.asks),
            Cell("no", style="bad") if check.fails else Cell("no sign otherwise"),
            Cell(check.test),
            Cell("< 0.001" if check.pvalue < 0.001 else f"{check.pvalue:.3f}", check.pvalue),
        ]
        for check in found.checks
    ]
    return Listing(["Check", "Answer", "Test", "p-value"], rows)


def _rates(judged: list[Verdict]) -> Listing:
    rates = pd.concat([verdict.rates for verdict in judged])
    rows = [
        [
            Cell(f"{n:,}", n),
            Cell(f"{drift:.6g}", drift),
            *(Cell(percent(row.rate, row.mcse), row.rate) for row in group.itertuples()),
        ]
        for (n, drift), group in rates.groupby(["n", "drift"])
    ]
    names = [v.name if v.tests_trend else f"{v.name}: not stationary" for v in judged]
    return Listing(["Length", "Drift", *names], rows, "How often each method finds a trend.")
