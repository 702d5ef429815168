import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import simstudy
from simstudy import SimstudyError
from simstudy.apps.assessment import assess
from simstudy.apps.destination import Folder
from simstudy.apps.trust import verdicts
from simstudy.cli.main import app

ODD_NAME = '=<b>"""$n\\'


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(values, name="y", frequency="YS"):
    dates = pd.date_range(end="2020", periods=len(values), freq=frequency, name="date")
    pd.Series(values, dates, name=name).to_csv("data.csv")
    return simstudy.read_series("data.csv")


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def walk(n, drift):
    return 100 + np.random.default_rng(1).normal(drift, 1, n).cumsum()


def test_assess_gives_the_power_of_the_t_test_and_a_study_that_stands_alone(tmp_path):
    y = write(walk(60, 0.8), ODD_NAME)
    printed = command("assess", "data.csv", "--drift", 0.3, "--replicates", 400, "--jobs", 1)
    assert printed.strip().startswith("Yes, there is very likely a trend.")

    folder = tmp_path / "results" / "assess_data"
    summary = simstudy.load(folder / "simulation").summary()
    rate = summary.query("method == 'drift_test' and n == 60").set_index("drift")["estimate"]
    shift, limit = 0.3 * 59**0.5 / y.diff().std(), stats.t.ppf(0.975, 58)
    assert rate[0.3] == pytest.approx(stats.nct.sf(limit, 58, shift), abs=0.07)
    assert rate[0] == pytest.approx(0.05, abs=0.035)

    page = (folder / "report.html").read_text("utf-8")
    assert f"{rate[0]:.1%} ±" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page

    (tmp_path / "data.csv").unlink()
    moved = (folder / "like_data.py").rename(tmp_path / "moved.py")
    study = runpy.run_path(str(moved))["study"]
    assert ODD_NAME in study.question
    assert study.dgp.estimates["drift"] == pytest.approx(y.diff().mean(), abs=1e-3)


def test_a_crash_rejects_the_model_and_is_named():
    values = walk(200, 0.5)
    assert not any(check.fails for check in assess(write(values), []).checks)
    values[-1] -= 15
    found = assess(write(values), [])
    assert found.checks[0].fails
    assert "in 2020" in found.checks[0].fault
    assert found.process.estimates["innovations"] == "resampled"


def test_the_length_needed_is_that_of_the_power_curve():
    found = assess(write(walk(100, 0.15)), [])
    cells = {(d, 100) for d in found.drifts} | {(found.drift, n) for n in found.lengths}
    size = found.process.estimates["sigma"]
    summary = pd.DataFrame(
        {"method": method, "drift": drift, "n": n, "mcse": 0.01, "lower": 0.0, "upper": 1.0}
        | {"estimate": stats.norm.cdf(abs(drift) / size * n**0.5 - 1.96)}
        for drift, n in cells
        for method in ("ets", "adf")
    )
    ets, _, _, adf, _ = verdicts(found, summary)
    said = int(ets.length_needed.split()[1].replace(",", ""))
    assert said == pytest.approx((2.8 * size / found.drift) ** 2, rel=0.1)
    assert adf.false_alarms.startswith("97.5%")


def test_an_edited_study_is_never_replaced(tmp_path):
    def write_study(source):
        return Folder(tmp_path / "out", "assess").write_study("study", source)

    first = write_study("first")
    assert write_study("second") == first
    first.write_text("mine")
    assert write_study("third").name == "study_2.py"
    assert first.read_text() == "mine"


@pytest.mark.parametrize(
    ("values", "words", "message"),
    [
        (walk(40, 0), ["assess", "--out", "."], "not made by simstudy assess"),
        (walk(40, 0), ["assess", "--where", "West"], "COLUMN=VALUE"),
        (-walk(40, 0), ["assess", "--log"], "above zero"),
        (walk(8, 0), ["assess"], "too few points"),
        (np.ones(40), ["assess"], "constant"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, values, words, message):
    write(values)
    with pytest.raises(SimstudyError, match=message):
        command(*words, "data.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
