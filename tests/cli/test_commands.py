import ast
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import simstudy
from simstudy import shipped
from simstudy.core.terminal import command_line, inert_literal

PICKY = """
    def picky(y, label):
        if y[0] > 1:
            raise KeyError("[bold]high")
        return y[0] > 0
    grid = Grid(n=4, label=["it's $(touch hacked); 1", (1, 2.5), "word"])
    study = Study(noise, grid, [picky, len], replicates=30, plots=[])
"""


def test_a_new_study_checks_runs_and_reports_again_without_its_file(project):
    project.command("new", "demo")
    assert "exists" in project.command("new", "demo", fails=True)
    assert "No problems found" in project.command("check", "demo")
    assert "demo " in project.command("list")
    output = project.run("--replicates", 40)
    written = [line.split()[0] for line in output.split("Wrote:\n")[1].splitlines()]
    assert {"summary.csv", "report.html"} < {Path(name).name for name in written}
    assert all((project.folder / name).stat().st_size for name in written)
    summary = pd.read_csv(project.results / "summary.csv")
    assert len(summary) == 24
    assert (summary["replicates"] == 40).all()
    assert "nothing to compute" in project.run("--replicates", 40)
    (project.folder / "studies/demo.py").unlink()
    (project.results / "report.html").unlink()
    project.command("report", "demo")
    assert "noise" in (project.results / "report.html").read_text(encoding="utf-8")


def test_the_printed_replay_line_reproduces_the_failure(project):
    project.write(PICKY)
    output = project.run()
    assert "KeyError: '[bold]high'" in output
    assert "\n  simstudy replay demo" in output
    for line in simstudy.load(project.results).failures()["replay"]:
        replayed = project.command(
            *shlex.split(line)[1:], "--pdb", fails=True, typed="p y[0] > 1\n"
        )
        assert "in picky" in replayed
        assert "(Pdb) np.True_" in replayed
    assert "Problem: picky failed" in project.command("check", "demo", fails=True)


@pytest.mark.parametrize(
    "text", ["errors in x", "it's $(exit) `exit`", 'a "b" & c | d > e!', "\\\\host\\a\\", "5%\n“b”"]
)
def test_a_printed_line_means_the_same_to_this_systems_shell(text, tmp_path):
    words = ["my studies\\demo.py", "--method=OLS (HAC) & more", inert_literal(text)]
    line = command_line([sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))", *words])
    printed = subprocess.check_output(line, shell=True, text=True, cwd=tmp_path)
    assert ast.literal_eval(printed) == words
    assert ast.literal_eval(words[-1]) == text
    assert " '" not in command_line(words).replace("\"'", "")  # no quotes that cmd.exe lacks


def test_clean_says_what_it_removes_and_keeps_methods_that_the_last_run_left_out(project):
    project.write(PICKY)
    project.run()
    project.write(PICKY.replace("> 0", "> 0.5"))
    project.run("--method", "picky")
    assert set(project.replicates()["method"]) == {"picky"}
    files = set(project.results.rglob("*"))
    assert "earlier results of picky" in project.command("clean", "demo", typed="n\n", fails=True)
    assert set(project.results.rglob("*")) == files
    assert "of len" not in project.command("clean", "results/demo", "--yes")
    assert set(project.results.rglob("*")) < files
    assert "Nothing to remove" in project.command("clean", "demo")
    assert "nothing to compute" in project.run()


def test_solve_prints_the_value_and_its_interval(project):
    project.write("study = Study(noise, Grid(n=1, mu=[-2, 2]), {'m': lambda y: y[0] > 0})")
    output = project.command("solve", "demo", "--measure=value", "--target=0.5", "--parameter=mu")
    value, *_, lower, _, upper = output.split("mu = ")[-1].rstrip(")\n").split()
    assert -0.2 < float(lower) < float(value) < float(upper) < 0.2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("study = Study(noise, Grid(n=[]), len)", "line 12: The grid is empty"),
        ("study = Study(dgp.random_walk, Grid(n=9, sigma=-1), len)", "sigma must be"),
        ("study = Study(dgp.random_walk, Grid(n=9, sgima=1), len)", "Did you mean 'sigma'"),
        ("study = Study(noise, Grid(n=9), methods.Kpss())", "Did you mean 'KPSS'"),
        ("x = undefined", "line 12: NameError"),
        ("x = (", "line 12: SyntaxError"),
        ("x = 1", "must define `study = Study(...)`"),
    ],
)
def test_a_mistake_in_the_study_file_gets_a_short_message(project, body, message):
    project.write(body)
    output = project.run(fails=True)
    assert message in output
    assert len(output.splitlines()) <= 2
    assert not project.results.exists()


def test_a_kernel_is_compiled_once_even_with_nowhere_to_keep_it(project, monkeypatch):
    project.write("study = Study(noise, Grid(n=9), methods.DriftTest(), replicates=50, plots=[])")
    for variable in ("SIMSTUDY_CACHE_DIR", "SIMSTUDY_SPARE_CACHE_DIR"):  # or else the user's own
        monkeypatch.setenv(variable, str(project.folder / "studies/demo.py/cache"))
    assert project.command("run", "demo", "--jobs", 2).count("Compiling") == 1


def test_an_unknown_study_gets_a_suggestion(project):
    assert "Did you mean 'trend_detection'" in project.command("run", "trend_detect", fails=True)


@pytest.mark.parametrize("words", ["--help", "list"])
def test_help_and_list_load_no_heavy_library(words):
    command = [sys.executable, "-X", "importtime", "-m", "simstudy", words]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in imported
    assert not {"numpy", "numba", "pandas", "matplotlib"} & set(imported)


@pytest.mark.parametrize("name", sorted(file.stem for file in shipped.STUDIES.glob("*.py")))
def test_each_shipped_study_runs(project, name):
    project.command("run", name, "--replicates", 10, "--jobs", 1)
    results = simstudy.load(project.folder / "results" / name)
    summary = results.summary()
    assert summary["estimate"].notna().mean() > 0.9
    assert results.failures().query("kind == 'failure'")["count"].sum() <= 0.01 * len(
        results.replicates()
    )
    assert list((project.folder / "results" / name / "figures").glob("*.png"))


def test_a_study_may_have_the_name_of_a_library(project):
    body = """
        import statistics
        given = {"kpss": methods.KPSS(), "own": lambda y: statistics.fmean(y)}
        study = Study(noise, Grid(n=30), given, replicates=2, plots=[])
    """
    for name in ("coverage", "statistics"):
        project.write(body, f"studies/{name}.py")
    assert "failure" not in project.command("run", "coverage", "--jobs", 1)


def test_a_study_file_that_exits_is_an_error(project):
    project.write("raise SystemExit")
    assert "SystemExit" in project.run(fails=True)
