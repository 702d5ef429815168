"""Results that are not shared unknowingly, never pose as current, and can go to a referee."""

import errno
import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import filelock
import pytest

import simstudy
from simstudy import Grid
from simstudy.api import edits
from simstudy.cli import locate
from simstudy.core.errors import StudyError
from tests.projects import Project
from tests.runner.helpers import average, fresh, make, noise


def test_two_files_of_one_name_get_a_folder_each(project, monkeypatch):
    for value, name in enumerate(("size", "power")):
        body = f"study = Study(noise, Grid(n=3), lambda y: {value}, replicates=1, plots=[])"
        project.write(body, f"{name}/study.py")
        project.command("run", f"{name}/study.py", "--jobs", 1)
    monkeypatch.chdir(project.folder)
    for value, (name, folder) in enumerate((("size", "study"), ("power", "power-study"))):
        found = locate.default_folder(f"{name}/study.py")
        assert found.name == folder
        assert simstudy.load(found).replicates()["value"].tolist() == [value]
    with pytest.warns(UserWarning, match="held the results of .*size"):
        fresh(make(), out="results/study")


def test_the_files_of_an_earlier_run_step_aside_until_the_new_one_is_finished(tmp_path):
    def stopping(y):
        return y.mean() + bool(calls.append(1) or len(calls) > 1)

    calls = []
    fresh(make(), out=tmp_path)
    with pytest.raises(StudyError):
        fresh(make(methods={"m": stopping}), out=tmp_path)
    assert not (tmp_path / "summary.csv").exists() and not (tmp_path / "report.html").exists()
    assert (tmp_path / "outdated/summary.csv").exists()
    fresh(make(), out=tmp_path)
    assert (tmp_path / "summary.csv").exists() and not (tmp_path / "outdated").exists()


def test_a_drive_without_locks_serves(tmp_path, monkeypatch):
    def no_locks(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock.BaseFileLock, "acquire", no_locks)
    assert len(fresh(make(), out=tmp_path).replicates()) == 40


def test_a_new_name_is_given_as_the_cause(capsys):
    before = make().run(jobs=1).replicates()
    make(methods={"other": average}).run(jobs=1)
    assert "The method m is now called other" in capsys.readouterr().err
    make(dgp={"white": noise}).run(jobs=1)
    assert "keep the name: dgp={'noise': noise}" in capsys.readouterr().err
    kept = make(dgp={"noise": noise}).run(jobs=1).replicates()
    assert "nothing to compute" in capsys.readouterr().err
    assert kept["mean"].tolist() == before["mean"].tolist()


def test_edits_are_found_without_computing(tmp_path):
    stored = fresh(make(), out=tmp_path).stored
    assert edits.edits_since(make(), stored) == []
    found = edits.edits_since(make(grid=Grid(n=5), seed=2), stored)
    assert found == ["The seed changed.", "The grid changed."]


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1, "identical"), (1 + 1e-14, "equal to rounding"), (1.001, "different")],
)
def test_verifying_computes_afresh_and_changes_nothing(tmp_path, factor, verdict):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    fresh(make(), out=tmp_path)
    before = files()
    study = make(methods={"m": lambda y: {"mean": y.mean() * (factor if len(y) == 8 else 1)}})
    found = study.verify(tmp_path, share=0.5, jobs=1, quiet=True)
    assert (found.verdict, found.fits, found.stored) == (verdict, 20, 40)
    assert all(place.startswith("m, n=8, replicate 0: mean was") for place in found.places)
    assert bool(found.places) == (not found) == (verdict == "different")
    assert files() == before


def test_a_package_stands_alone_and_verifies_until_its_data_change(tmp_path, monkeypatch):
    project = Project(tmp_path / "author")
    project.write("def scale(): return 2", "studies/helpers.py", "")
    for name in ("top", "late", "private"):
        project.write("1", f"data/{name}.txt", "")
    project.write("""
        import helpers
        DATA = Path(__file__).parent.parent / "data"
        TOP = np.loadtxt("data/top.txt")
        def method(y):
            if y[0] > 1:
                raise ValueError(f"see {DATA}")
            bonus = len(os.getenv("STUDY_TOKEN", "")) * 0
            return y.mean() * helpers.scale() + TOP + np.loadtxt(DATA / "late.txt") + bonus
        study = Study(noise, Grid(n=3), method, replicates=20, plots=[])
    """)
    monkeypatch.setenv("STUDY_TOKEN", "hush-hush")
    project.run()
    project.command("pack", "demo", "--to", tmp_path / "package")
    monkeypatch.delenv("STUDY_TOKEN")
    shutil.rmtree(project.folder)
    referee = Project((tmp_path / "package").rename(tmp_path / "moved"))
    files = [path for path in referee.folder.rglob("*") if path.is_file()]
    assert {path.name for path in files if "results" not in path.parts} == {
        *("README.md", "requirements.txt", "demo.py", "helpers.py", "top.txt", "late.txt"),
        f"simstudy-{simstudy.__version__}-py3-none-any.whl",
    }
    for secret in (tmp_path.name, sys.prefix, json.dumps(sys.prefix)[1:-1], "hush-hush"):
        assert [path.name for path in files if secret.encode() in path.read_bytes()] == []
    assert set(referee.replicates()["failure"].dropna()) == {f"ValueError: see .{os.sep}data"}
    assert "simstudy verify studies/demo.py" in (referee.folder / "README.md").read_text()
    assert "\nnumpy==" in (referee.folder / "requirements.txt").read_text()
    assert "20 of 20 fits again: identical" in referee.command("verify", "studies/demo.py")
    referee.write("1.5", "data/late.txt", "")
    assert "method, n=3, replicate" in referee.command("verify", "studies/demo.py", fails=True)


def test_a_study_that_is_replaced_belongs_to_the_file_that_replaces_it():
    assert replace(make(), seed=2).source == Path(__file__).resolve()
