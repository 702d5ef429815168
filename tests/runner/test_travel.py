"""Work that is stored on one kind of machine is kept, checked and verified on another."""

import json
import os
import subprocess
import sys
import time
import zipfile

import numpy as np
import pyarrow as pa
import pytest

import simstudy
from simstudy import Grid, batched, measures, unrepeatable
from simstudy.core.errors import StoreError
from simstudy.runner.scheduling.discrepancies import Comparison
from simstudy.store import parts
from simstudy.store.store import Store
from tests.projects import Project
from tests.runner.helpers import ANOTHER_MACHINE, average, fresh, make, noise

STUDY = """
    from scipy import optimize
    # As the maths library of the other machine would have it, whatever processor runs the tests.
    LAST_BIT = 1 + 2e-16 * len(dict(os.environ).get("openblas_coretype".upper(), ""))
    WEIGHTS = np.exp(np.linspace(0, 1, 30)) * LAST_BIT

    def process(rng):
        return np.exp(rng.normal(size=30)) * WEIGHTS

    def fit(y):
        scale = float(dict(os.environ).get("scale".upper(), 1))
        loss = lambda p: np.log1p((y - p[0]) ** 2 / np.exp(p[1])).sum() + 15 * p[1]
        found = optimize.minimize(loss, [1.0, 0.0])
        return {"centre": found.x[0] * scale, "se": found.hess_inv[0, 0] ** 0.5}

    study = Study(process, None, [fit, methods.DriftTest()], replicates=40, plots=[])
"""


def on_another_machine(monkeypatch):
    for name, value in ANOTHER_MACHINE.items():
        monkeypatch.setenv(name, value)


def test_work_is_kept_and_verified_elsewhere_and_a_real_edit_is_still_caught(project, monkeypatch):
    project.write(STUDY)
    project.run()
    with monkeypatch.context() as elsewhere:
        on_another_machine(elsewhere)
        said = project.command("verify", "demo", "--jobs", 1)
        assert "80 of 80 fits again: the same estimates" in said
        assert "another kind of machine" in said
        assert "20 fits to compute" in project.run("--replicates", 50)
    assert "nothing to compute" in project.run("--replicates", 50)
    centres = project.replicates()["centre"]
    with monkeypatch.context() as elsewhere:
        on_another_machine(elsewhere)
        elsewhere.setenv("MKL_CBWR", "a third kind")
        elsewhere.setenv("SCALE", "1.001")
        assert "fit, replicate" in project.command("verify", "demo", "--jobs", 1, fails=True)
        said = project.run()
        assert "For the method fit, something that it uses has changed unseen" in said
        assert "40 fits to compute" in said
        assert "nothing to compute" in project.run()
        assert project.replicates()["centre"][0] == pytest.approx(1.001 * centres[0], rel=1e-4)
        elsewhere.delenv("SCALE")
        assert "nothing to compute" in project.run("--replicates", 50)
        assert project.replicates()["centre"].equals(centres)


def test_a_change_to_a_tiny_output_is_caught_elsewhere_and_undone(project, monkeypatch):
    project.write("""
        def loss(y):
            return y.var() * 1e-12 * float(dict(os.environ).get("scale".upper(), 1))
        study = Study(noise, Grid(n=5), loss, replicates=200, plots=[])
    """)
    project.run()
    first = project.replicates()["value"]
    on_another_machine(monkeypatch)
    for scale, work in ((2, "200 fits"), (2, "nothing"), (1, "nothing")):
        monkeypatch.setenv("SCALE", str(scale))
        assert f"{work} to compute" in project.run()
        np.testing.assert_allclose(project.replicates()["value"], scale * first)


def test_edited_code_is_not_excused_by_another_machine(project, monkeypatch):
    body = "study = Study(noise, Grid(n=5), lambda y: y[0] + {} * y[1], replicates=30, plots=[])"
    project.write(body.format(1))
    project.run()
    project.write(body.format(1.0001))
    on_another_machine(monkeypatch)
    assert "changed after the run" in project.command("verify", "demo", "--jobs", 1, fails=True)


def test_a_package_of_built_ins_is_identical_elsewhere_and_brings_its_simstudy(
    tmp_path, monkeypatch
):
    author, referee = Project(tmp_path / "author"), Project(tmp_path / "package")
    author.write("""
        study = Study(dgp.random_walk, Grid(n=40), methods.DriftTest(), replicates=50, plots=[])
    """)
    author.run()
    author.command("pack", "demo", "--to", referee.folder)
    lines = (referee.folder / "requirements.txt").read_text().splitlines()
    (wheel,) = (referee.folder / line for line in lines if "simstudy" in line)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed := tmp_path / "installed")
        names = archive.namelist()
    assert "simstudy/studies/trend_detection.py" in names
    assert any(name.endswith(".dist-info/entry_points.txt") for name in names)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    where = [sys.executable, "-P", "-c", "import simstudy; print(simstudy.__file__)"]
    assert subprocess.check_output(where, text=True).startswith(str(installed))
    on_another_machine(monkeypatch)
    said = referee.command("verify", "studies/demo.py", "--jobs", 1)
    assert "50 of 50 fits again: identical" in said
    assert "other versions" not in said


def test_a_library_that_is_found_through_pythonpath_runs_as_an_installed_one(project, monkeypatch):
    project.write(
        """
        import ctypes
        HANDLE = ctypes.pointer(ctypes.c_int(7))  # like LightGBM's, it cannot be pickled
        class Booster:
            def fit(self, y): return HANDLE[0]
        """,
        "target/booster/__init__.py",
        "",
    )
    project.write("Name: booster\nVersion: 1.0\n", "target/booster-1.0.dist-info/METADATA", "")
    project.write("booster/__init__.py,,\n", "target/booster-1.0.dist-info/RECORD", "")
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "target"), prepend=os.pathsep)
    project.write("""
        from booster import Booster
        study = Study(noise, Grid(n=3), lambda y: Booster().fit(y), replicates=2, plots=[])
    """)
    project.run()
    assert project.replicates()["value"].tolist() == [7, 7]


def part(values, machine):
    nothing = pa.nulls(len(values), pa.string())
    footer = parts.Footer("m", [parts.Segment("k", 0, len(values), 0, False)], machine=machine)
    return parts.encode(footer, nothing, nothing, [(parts.Column("out", "x"), pa.array(values))])


X, Z = np.random.default_rng(0).normal(size=(2, 400))
WORDS = np.array(["a", "b", "c"])


@pytest.mark.parametrize(
    ("then", "now", "here", "elsewhere"),
    [
        (X, X * (1 + 5e-9), False, False),
        (X, X + 1e-3 * Z, True, False),
        (X, X * (1 + 1e-6), True, False),
        (X, np.where(Z > 1.5, X + Z[::-1], X), True, False),
        (X > 0, X + 0.05 * Z > 0, True, False),
        (X * 1e-16, Z * 1e-16, True, False),
        (X, np.where(Z > 2.2, np.nan, X), True, False),
        (WORDS[(X > 0) * 1], WORDS[(X + 0.05 * Z > 0) * 1], True, False),
        (X * 1e-12, (X + 1e-3 * Z) * 1e-12, True, False),
        (np.round(X) * 1e-16, np.round(Z) * 2e-16, True, False),
        (X**2 * 1e-12, X**2 * 2e-12, True, True),
        (X, X * 1.001, True, True),
        (X, X + 0.001, True, True),
        (X, Z, True, True),
        (X, X + 0.3 * Z, True, True),
        (X > 1.64, X > 1.28, True, True),
        (X, np.where(Z > 1, np.nan, X), True, True),
        (WORDS[(X > 0) * 1], WORDS[(X > 0) * 2], True, True),
        (np.ones(2, int), np.full(2, 2), True, True),
    ],
)
def test_what_counts_as_a_change_on_the_same_machine_and_on_another(then, now, here, elsewhere):
    store = Store(None)
    store.add("", part(then, "one"))
    for machine, expected in (("one", here), ("another", elsewhere)):
        assert bool(Comparison(store).add([part(now, machine)] * 2).changes()) == expected


def rewrite(folder, change, machine=None):
    """Store other values, under the digests that they should have."""
    manifest, store = json.loads((folder / "manifest.json").read_text()), Store(folder)
    for number, name in enumerate(manifest["parts"]):
        footer = store.footer(name)
        fields, footer.columns = footer.columns, []
        table = parts.read_rows(store.read(name), ["replicate", "failure", *(f[0] for f in fields)])
        replicates, nothing = table["replicate"].to_numpy(), table["failure"].combine_chunks()
        values = [(c, pa.array(change(table[f].to_numpy(), replicates))) for f, c, _ in fields]
        footer.machine = machine or footer.machine
        data = parts.encode(footer, nothing, nothing, values)
        manifest["parts"][number] = store.add(name.partition("/")[0], data)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "replicates/summary.parquet").unlink()
    simstudy.load(folder).write()


@pytest.mark.parametrize(
    ("shift", "machine", "verdict"),
    [(0.5, "another", "the same estimates"), (2, "another", "different"), (0.5, None, "different")],
)
def test_an_estimate_may_move_by_a_quarter_of_its_error(tmp_path, shift, machine, verdict):
    study = make(grid=Grid(n=4), replicates=100)
    error = fresh(study, out=tmp_path).summary()["mcse"].item()
    rewrite(tmp_path, lambda values, replicates: values + shift * (replicates == 7), machine)
    found = study.verify(tmp_path, jobs=1, quiet=True)
    assert (found.verdict, found.differing) == (verdict, 1)
    assert found.moved == pytest.approx(shift / 100 / error, rel=0.15)
    assert "more than rounding: 1." in str(found) and "mean of m, n=4: from" in str(found)


def test_only_batched_code_that_is_unedited_may_round_by_its_batch(tmp_path):
    def study(scale):
        rows = batched(lambda rng, n: np.stack([each.normal(size=n) for each in rng]))
        own = {"m": lambda y: y[0] * scale}
        return make(dgp={"rows": rows, "one": noise}, grid=Grid(n=4), methods=own)

    fresh(study(1.0), out=tmp_path)
    assert len(study(1 + 4e-6).verify(tmp_path, jobs=1, quiet=True).places) == 2
    rewrite(tmp_path, lambda values, replicates: values * (1 + 4e-6))
    found = study(1.0).verify(tmp_path, jobs=1, quiet=True)
    (place,) = found.places
    assert "dgp=one" in place and found.differing == 40


def test_verify_names_a_forgotten_variable_and_a_move_that_it_cannot_judge(tmp_path, monkeypatch):
    study = make(methods={"m": lambda y: y[0] * float(os.getenv("SHRINK", "1"))}, replicates=1)
    with monkeypatch.context() as author:
        author.setenv("SHRINK", "0.9")
        fresh(study, out=tmp_path)
    said = str(study.verify(tmp_path, jobs=1, quiet=True))
    assert "For the method m, the environment variable SHRINK changed." in said
    assert "without a Monte Carlo error moves" in said and "No estimate moves" not in said


def test_an_edited_summary_fails_in_any_units(tmp_path):
    results = fresh(study := make(methods={"m": lambda y: y.var() * 1e-12}), out=tmp_path)
    table = (file := tmp_path / "summary.csv").read_text()
    file.write_text(table.replace(repr(results.summary()["estimate"].tolist()[1]), "5e-12"))
    (place,) = study.verify(tmp_path, share=0.1, jobs=1, quiet=True).places
    assert "summary.csv gives the estimate as 5e-12" in place


def test_an_edited_summary_or_part_fails(tmp_path):
    results = fresh(study := make(), out=tmp_path)
    table = (file := tmp_path / "summary.csv").read_text()
    file.write_text(table.replace(repr(results.summary()["estimate"].tolist()[1]), "0.5"))
    (place,) = study.verify(tmp_path, share=0.1, jobs=1, quiet=True).places
    assert place.startswith("mean of m, n=8: summary.csv gives the estimate as 0.5")
    with Store(tmp_path).path(results.manifest.parts[0]).open("ab") as part_file:
        part_file.write(b"1")
    with pytest.raises(StoreError, match="damaged"):
        study.verify(tmp_path, jobs=1, quiet=True)


def test_only_timings_and_what_was_declared_are_not_compared(tmp_path):
    def study(shift):
        def method(y):
            took = {"fit_seconds": time.perf_counter()}
            return {"duration": 5 + shift, "break_time": y.argmax() + shift} | took

        given = {name: measures.Mean(name, methods="m") for name in ("duration", "fit_seconds")}
        return make(methods={"m": method, "free": unrepeatable(average)}, measures=given)

    fresh(study(0), out=tmp_path)
    same, moved = (study(shift).verify(tmp_path, jobs=1, quiet=True) for shift in (0, 100))
    assert (same.verdict, same.fits, same.stored) == ("identical", 40, 80)
    assert same.not_compared[:2] == [
        "the method free, which is declared unrepeatable",
        "timings (fit_seconds)",
    ]
    assert (moved.verdict, moved.differing) == ("different", 40)
    assert "duration was 5 and then 105" in moved.places[0]
    assert not any("fit_seconds" in place for place in moved.places)
