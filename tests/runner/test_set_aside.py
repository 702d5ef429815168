"""Finished work is given up only for a replacement that works, and comes back when it holds."""

import functools
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import simstudy
from simstudy import Grid, Scored, batched, compiled, dgp, methods, unrepeatable
from simstudy.api import cleaning
from simstudy.core.errors import StoreError, StudyError
from simstudy.core.fingerprints.fingerprint import Fingerprint
from simstudy.store.store import Store
from tests.runner.helpers import average, fresh, make


def unseen(name):
    """An environment variable, read in a way that is no input."""
    return dict(os.environ).get(name.upper(), "")


@pytest.fixture
def computed(monkeypatch):
    """Runs a study, and gives how many fits it stored."""
    add, rows = Store.add, []

    def counting(store, fingerprint, data):
        name = add(store, fingerprint, data)
        rows.append(store.footers[name].rows if fingerprint else 0)
        return name

    def run(study, out):
        rows.clear()
        run.table = study.run(out, jobs=1).replicates()
        return sum(rows)

    run.rows = rows
    monkeypatch.setattr(Store, "add", counting)
    return run


def by_a_program(y):
    script = "import os, sys; sys.exit('LIBS' not in dict(os.environ))"
    subprocess.run([sys.executable, "-S", "-c", script], check=True)
    return y.mean()


def by_a_wrapper(y):
    return y.mean() + float(unseen("libs"))  # a ValueError, like any from the data


@pytest.mark.parametrize("method", [by_a_program, by_a_wrapper])
def test_a_forgotten_variable_is_an_accident(method, tmp_path, monkeypatch, computed, capsys):
    study = functools.partial(make, methods={"m": method}, grid=Grid(n=3))
    monkeypatch.setenv("LIBS", "1")
    assert computed(study(replicates=4), tmp_path) == 4
    before = computed.table
    monkeypatch.delenv("LIBS")
    assert computed(study(replicates=4), tmp_path) == 0
    assert "now fails on replicates that had worked" in capsys.readouterr().err
    with pytest.raises(StudyError, match=r"stored results are kept\. Mend the cause"):
        computed(study(replicates=6), tmp_path)
    assert_frame_equal(simstudy.load(tmp_path).replicates(), before)
    monkeypatch.setenv("LIBS", "1")
    assert computed(study(replicates=6), tmp_path) == 2


@pytest.mark.parametrize("in_memory", [False, True])
def test_undoing_an_unseen_change_takes_the_work_back(tmp_path, monkeypatch, computed, in_memory):
    study = make(methods={"m": lambda y: np.nan if unseen("off") and len(y) == 8 else y.mean()})
    for off, fits in (("", 40), ("1", 40), ("", 0), ("1", 0), ("", 0)):
        monkeypatch.setenv("OFF", off)
        assert computed(study, None if in_memory else tmp_path) == fits
        assert computed.table["value"].isna().sum() == (20 if off else 0)


def test_all_methods_follow_their_process_away_and_back(tmp_path, monkeypatch, computed):
    def process(rng, n):
        return rng.normal(len(unseen("shift")), size=n).cumsum()

    study = make(dgp=process, grid=Grid(n=30), methods={"t": methods.DriftTest(), "length": len})
    tables = []
    for shift, fits in (("", 40), ("1", 40), ("", 0)):
        monkeypatch.setenv("SHIFT", shift)
        assert computed(study, tmp_path) == fits
        tables.append(computed.table)
    assert tables[0].equals(tables[2]) and not tables[0].equals(tables[1])


def hurried(y):
    """A solver that reaches its time limit on some series."""
    return {"estimate": y.mean() + (time.perf_counter() % 1 if len(y) == 17 else 0)}


@batched
def single_precision(y):
    return {"estimate": y.mean(axis=1) * (1 + 4e-5 * (len(y) > 1))}


def peak_memory(y):
    return {"estimate": y.mean(), "peak": time.perf_counter_ns()}


@pytest.mark.parametrize(
    ("method", "in_memory"), [(hurried, False), (single_precision, True), (peak_memory, False)]
)
def test_a_refusal_names_the_way_on_which_keeps_the_work(method, in_memory, tmp_path, computed):
    out = None if in_memory else tmp_path
    study = functools.partial(make, grid=Grid(n=range(1, 40)), replicates=5)
    with pytest.raises(StudyError, match=r"simstudy.unrepeatable\(method\)"):
        computed(study(methods={"m": method}), out)
    declared = study(methods={"m": unrepeatable(method)})
    refused = sum(computed.rows)
    assert refused and computed(declared, out) == 195 - refused
    assert len(computed.table) == 195
    assert computed(declared, out) == 0
    if out:
        manifest = simstudy.load(out).manifest
        assert manifest.unrepeatable == ["m"]
        assert cleaning.leftovers(out, manifest, None) == []
        with pytest.raises(StudyError, match="differs between two calls"):
            computed(study(methods={"m": method}), out)
        assert computed(declared, out) == 0


def test_work_that_passed_by_luck_is_kept_when_a_later_run_is_refused(
    tmp_path, monkeypatch, computed
):
    def solver(y):
        calls.append(1)
        under_load = unseen("load") and (len(y) == 17 or len(calls) > 5)
        return 0.0 if under_load else y.mean()

    calls, study = [], functools.partial(make, grid=Grid(n=range(1, 40)), replicates=5)
    assert computed(study(methods={"m": solver}), tmp_path) == 195
    monkeypatch.setenv("LOAD", "1")
    with pytest.raises(StudyError, match="unrepeatable"):
        computed(study(methods={"m": solver}), tmp_path)
    assert 0 < sum(computed.rows) < 195
    assert computed(study(methods={"m": unrepeatable(solver)}), tmp_path) == 0


def test_a_declaration_changes_neither_a_key_nor_a_call():
    def scaled(y, k=1):
        return k * y.mean()

    kinds = (average, functools.partial(scaled, k=2), compiled(average), methods.ADF())
    for method in (*kinds, Scored(average, lambda found: found)):
        declared = Fingerprint(unrepeatable(method))
        assert declared.digest == Fingerprint(method).digest
        assert declared.reach.unrepeatable
    given = {"fixed": unrepeatable(kinds[1]), "free": unrepeatable(scaled)}
    table = fresh(make(methods=given, grid=Grid(n=3, k=5))).replicates()
    ratios = table["value"][1::2].to_numpy() / table["value"][::2].to_numpy()
    assert ratios == pytest.approx(2.5)
    with pytest.raises(StudyError, match="takes a method"):
        unrepeatable("ets")


@pytest.mark.parametrize("replicates", [20, 30])
def test_a_summary_that_excel_holds_open_loses_nothing(tmp_path, monkeypatch, computed, replicates):
    def locked(source, target):
        if "summary.csv" in (source.name, Path(target).name):
            raise PermissionError(13, "It is being used by another process", str(source))
        return replace(source, target)

    replace, study = Path.replace, make(dgp=dgp.white_noise, replicates=replicates, name="new")
    computed(make(dgp=dgp.white_noise), tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", locked)
        with pytest.raises(StoreError, match=r"summary\.csv: .* such as Excel"):
            computed(study, tmp_path)
    assert computed(study, tmp_path) == 2 * (replicates - 20)
    assert len((tmp_path / "summary.csv").read_text().splitlines()) == 3
