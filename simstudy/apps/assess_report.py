"""Running an assessment's study, and saying what it found in plain words."""

import dataclasses
import runpy
from typing import Any

import pandas as pd

from simstudy.apps import assess_figures
from simstudy.apps.assess_answer import opening
from simstudy.apps.assessment import Assessment, study_source
from simstudy.apps.destination import Folder
from simstudy.apps.pictures import saved
from simstudy.apps.prose import Account, amount, each, extent, p_value, percent
from simstudy.apps.trust import FITTED, LITTLE, NAMES, TARGET, UNUSUAL, Verdict, unrated, verdicts
from simstudy.core.phrases import counted, joined
from simstudy.core.terminal import command_line
from simstudy.evaluation.seasons import season_names
from simstudy.reporting.html.page import Cell, Listing, Picture, render

_SLOW_SHARE = 5  # a slow method gets one replicate in this many
_NOT_STATIONARY = 'For ADF and KPSS, how often they say "not stationary".'


def run_assessment(
    found: Assessment, file: str, folder: Folder, name: str, replicates: int, jobs: int | None
) -> Account:
    """Write the study, run that very file, and write the report. The account leaves out the
    `opening`, which needs no simulation."""
    path = folder.write_study(f"like_{name}", study_source(found, file, replicates))
    notes = [*found.y.attrs["notes"], *_prepared(found)]
    if path.stem != f"like_{name}":
        notes.append(f"You have edited like_{name}.py, so it was left alone: this is {path.name}.")
    pictures, rated = _pictures(found, folder), {}
    if found.process.unlike:
        account = _unrated(found, notes)
    else:
        summary = _simulate(found, runpy.run_path(str(path)), folder, replicates, jobs)
        judged, notes = verdicts(found, summary), [*notes, *_misfit(found)]
        if failed := int(summary["failed"].sum()):
            notes.append(f"{failed:,} fits to simulated series failed, and are left out.")
        basis = _simulated(found, replicates)
        account = Account(_others(found, judged), _table(judged), notes, basis)
        pictures["detection"] = saved(
            folder,
            "detection",
            assess_figures.detection(found, judged),
            "Under the fitted noise. At a drift of 0, every trend that is found is false. Bands "
            f"are 95% Monte Carlo intervals, and the dotted line is {TARGET:.0%}.",
        )
        rated = {
            "sentences": [(verdict.name, _sentence(verdict)) for verdict in judged],
            "noises": _by_noise(found, judged),
            "rates": _rates(judged),
        }
    page = render(
        "assess.html",
        title=f"Does {found.y.name} have a trend?",
        file=file,
        extent=extent(found.y),
        account=account._replace(answer=opening(found)),
        others=account.answer,
        rated=rated,
        pictures=pictures,
        checks=_checks(found),
        command=command_line(["simstudy", "run", str(path)]),
    )
    folder.write("report.html", page.encode())
    return account


def _pictures(found: Assessment, folder: Folder) -> dict[str, Picture]:
    figures = {
        "series": (assess_figures.series, "The answer above quotes this line and these averages."),
        "simulated": (
            assess_figures.lookalikes,
            "If yours could pass for one of those on the left, its trend may be chance.",
        ),
        "residuals": (
            assess_figures.surprises,
            "If the model is right, nearly all lie in the shaded band, and in no pattern.",
        ),
    }
    return {name: saved(folder, name, draw(found), text) for name, (draw, text) in figures.items()}


def _prepared(found: Assessment) -> list[str]:
    """Notes on what was done to the series before the methods saw it."""
    notes = []
    if found.periods:
        seasons = season_names(found.periods, found.y.attrs["unit"])
        notes.append(f"The series has {seasons}. Every method was given it seasonally adjusted.")
    filled = [NAMES[name] for name, method in found.methods.items() if not method.takes_gaps]
    if found.y.hasnans:
        notes.append(
            f"Gaps were filled by interpolation for these methods alone: {joined(filled)}. The "
            "simulated series have the same share of points missing, at random places."
        )
    return notes


def _unrated(found: Assessment, notes: list[str]) -> Account:
    rows = [
        [
            Cell(verdict.name),
            Cell(verdict.short_conclusion),
            Cell(verdict.detail),
            Cell("not rated"),
        ]
        for verdict in unrated(found)
    ]
    return Account(
        "How far to trust each method on this series is not rated, because simstudy could not "
        "make series that are like yours.",
        Listing(["Method", "Verdict", "Detail", "Worth"], rows),
        notes,
        f"The nearest model, {found.process.model}, differs from your data: "
        f"{'; '.join(found.process.unlike)}. Rates that were simulated from it would mislead.",
    )


def _simulate(
    found: Assessment, studies: dict[str, Any], folder: Folder, replicates: int, jobs: int | None
) -> pd.DataFrame:
    """The summaries of the file's two studies. Slow methods get only the smaller."""
    quick = [name for name in found.methods if name not in found.slow]
    curves = dataclasses.replace(studies["study"], plots=[])  # as the report draws its own
    runs = {
        "simulation": (curves, quick, replicates),
        "simulation_noises": (studies["under_each_noise"], quick, replicates),
        "simulation_slow": (studies["under_each_noise"], found.slow, _for_slow(replicates)),
    }
    summaries = []
    for name, (study, methods, count) in runs.items():
        if methods:
            results = study.run(folder.path / name, jobs=jobs, methods=methods, replicates=count)
            folder.written.append(folder.path / name / "summary.csv")
            summaries.append(results.summary())
    return pd.concat(summaries, ignore_index=True).fillna({"dgp": FITTED})


def _for_slow(replicates: int) -> int:
    return max(replicates // _SLOW_SHARE, 10)


def _others(found: Assessment, judged: list[Verdict]) -> str:
    sentences = []
    others = [v for v in judged if v.tests_trend and v.method != "trend_test"]
    for finds in (True, False):
        if group := [verdict for verdict in others if verdict.finds == finds]:
            sentences.append(_agreeing(group))
    if any(check.fails for check in found.checks):
        sentences.append("Take these rates as rough: the model behind them fits imperfectly.")
    return " ".join(sentences)


def _agreeing(group: list[Verdict]) -> str:
    names = joined([verdict.name.replace("Drift", "the drift") for verdict in group])
    s, es, they = ("s", "es", "it") if len(group) == 1 else ("", "", "they")
    subject = f"{names[0].upper()}{names[1:]} find{s}"
    if group[0].finds:
        rates = joined([verdict.false_alarms for verdict in group])
        return (
            f"{subject} a trend. In similar series with no trend, {they} wrongly find{s} one "
            f"up to {rates} of the time."
        )
    rates = joined([verdict.misses for verdict in group])
    return (
        f"{subject} no trend. In similar series with a real drift as steep as your line, "
        f"{they} miss{es} it {rates} of the time."
    )


def _sentence(verdict: Verdict) -> str:
    said = f"It {verdict.conclusion} ({verdict.detail})."
    if verdict.tests_trend:
        rates = (
            "In series like yours, it reports a trend that is not there up to "
            f"{verdict.false_alarms} of the time, and misses a real one of your size "
            f"{verdict.misses} of the time."
        )
    else:
        rates = (
            "That is about whether the series keeps returning to one level, which a series may "
            'fail to do with no trend at all. Reading "not stationary" as a trend would be a false '
            f"alarm in up to {verdict.false_alarms} of series like yours with no drift, and "
            f"would miss one of your size in {verdict.misses}."
        )
    worth = {
        LITTLE: "So its verdict says little about a trend.",
        UNUSUAL: "So this is an unusual miss: something that the model lacks may have misled it.",
    }.get(verdict.weight, f"So its verdict is {verdict.weight} for a trend.")
    if verdict.tests_trend and verdict.weight == LITTLE and verdict.visible_drift:
        visible = f"{amount(verdict.visible_drift, 2)} {each(verdict.found.y.attrs['unit'])}"
        worth += f" It would find a drift of {visible} {TARGET:.0%} of the time."
    return f"{said} {rates} {worth}"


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
    note = (
        "False trends are under the least favourable noise that your data leave plausible. ± is "
        "the Monte Carlo standard error: how much a rate would vary in another simulation."
    )
    return Listing([*headings, f"Length to find it {TARGET:.0%} of the time"], rows, note)


def _simulated(found: Assessment, replicates: int) -> str:
    estimates = found.process.estimates
    manner = "wander, with no level to return to" if estimates["d"] else "return to their line"
    noise = "normal" if estimates["innovations"] == "normal" else "drawn from your own residuals"
    text = (
        f"For each drift and length, {replicates:,} series were simulated from "
        f"{found.process.model}, fitted to yours. Such series {manner}. Their noise is {noise}, "
        f"with a standard deviation of {amount(found.process.noise)}."
    )
    if found.noises:
        text += (
            " Your data leave other noises plausible too, so each method's false trends are the "
            f"most that it finds under that model and {counted(len(found.noises), 'other')}."
        )
    if found.slow:
        names = joined([NAMES[method] for method in found.slow])
        text += (
            f" Seasonal fits by {names} are slow, so they were made on {_for_slow(replicates):,} "
            "series of your length, with your drift and with none."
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
        f"{', or try --log' if grows else ''}."
    ]


def _checks(found: Assessment) -> Listing:
    rows = [
        [
            Cell(check.asks),
            Cell("no", style="bad") if check.fails else Cell("no sign otherwise"),
            Cell(check.test),
            Cell(p_value(check.pvalue), check.pvalue),
        ]
        for check in found.checks
    ]
    return Listing(["Check", "Answer", "Test", "p-value"], rows)


def _by_noise(found: Assessment, judged: list[Verdict]) -> Listing:
    noises = {FITTED: "As fitted"}
    noises |= {
        name: _described(noise["phi"], noise["theta"]) for name, noise in found.noises.items()
    }
    rows = [
        [Cell(words), *(_rate(verdict.by_noise, name) for verdict in judged)]
        for name, words in noises.items()
    ]
    note = _NOT_STATIONARY
    if found.noises:
        note += " The other noises are ARIMA(1,1,1), from the one that wanders least."
    return Listing(["Noise", *(verdict.name for verdict in judged)], rows, note)


def _described(phi: float, theta: float) -> str:
    if theta == -1:
        return f"Stationary (ar {phi:g}, ma -1)"
    kind = "A walk under noise" if phi + theta < 0 else "Steps that persist"
    return f"{kind} (ar {phi:g}, ma {theta:.4g})" if phi + theta else "A walk"


def _rates(judged: list[Verdict]) -> Listing:
    fitted = [v.rates[v.rates["dgp"] == FITTED].set_index(["n", "drift"]) for v in judged]
    rows = [
        [
            Cell(f"{n:,}", n),
            Cell(f"{drift:.6g}", drift),
            *(_rate(own, (n, drift)) for own in fitted),
        ]
        for n, drift in sorted(fitted[0].index)
    ]
    note = f"How often each method finds a trend, under the fitted noise. {_NOT_STATIONARY}"
    return Listing(["Length", "Drift", *(verdict.name for verdict in judged)], rows, note)


def _rate(rates: pd.DataFrame, key: Any) -> Cell:
    if key not in rates.index:
        return Cell("")
    return Cell(percent(rates.at[key, "rate"], rates.at[key, "mcse"]), rates.at[key, "rate"])
