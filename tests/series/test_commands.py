import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import simstudy
from simstudy import SimstudyError
from simstudy.cli.main import app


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


def test_race_writes_dated_forecasts(tmp_path):
    pattern = np.resize([30.0, 0, -20, -10], 48)
    write(
        500 + 2 * np.arange(48) + pattern + np.random.default_rng(1).normal(0, 0.5, 48), "y", "QS"
    )
    printed = command("race", "data.csv", "--horizon", 4, "--out", "race")
    assert "For 2021 Q1 it forecasts" in printed
    forecast = pd.read_csv("race/forecast.csv", index_col="date")
    assert forecast.index.tolist() == ["2020-04-01", "2020-07-01", "2020-10-01", "2021-01-01"]
    assert forecast["mean"].tolist() == pytest.approx([626, 598, 580, 592], abs=1.5)
    assert (forecast["lower_95"] < forecast["lower_80"]).all()
    assert "Ljung-Box" in (tmp_path / "race" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("values", "words", "message"),
    [
        (walk(40, 0), ["race", "--horizon", 2, "--out", "data.csv"], "Cannot use data.csv"),
        (walk(40, 0), ["race", "--horizon", 30], "a horizon of at most 20"),
        (np.ones(40), ["race", "--horizon", 2], "constant"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, values, words, message):
    write(values)
    with pytest.raises(SimstudyError, match=message):
        command(*words, "data.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
