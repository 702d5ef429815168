import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import simstudy
from simstudy.core import options
from simstudy.core.code_cache import CompilerFault
from simstudy.core.errors import StoreError
from simstudy.core.forks import CAN_FORK
from simstudy.runner.worker.notes import Notes
from tests.projects import OWN_CONSOLE, press_ctrl_c
from tests.runner.helpers import fresh, make

SLOW_STUDY = """
    def slow(y, rng):
        time.sleep(float(dict(os.environ).get("pause".upper(), 0)))  # so that it is no input
        return y.mean() + rng.random()
    study = Study(noise, Grid(n=[3, 4, 5]), [slow, len], replicates=500, plots=[])
"""


def count_parts(project):
    return len(list(project.results.glob("replicates/*/*.parquet")))


def start_slowly(project):
    """A run that has stored something new, and is far from its end."""
    before = count_parts(project)
    process = project.start("run", "demo", env=os.environ | {"PAUSE": "0.05"}, **OWN_CONSOLE)
    while count_parts(project) == before:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)
    return process


def undisturbed(project):
    project.run("--out", "reference")
    return simstudy.load(project.folder / "reference")


def test_runs_killed_at_random_moments_resume_to_the_same_result(project):
    project.write(SLOW_STUDY)
    stored = [0]
    for pause in np.random.default_rng(1).exponential(0.08, 20):
        process = start_slowly(project)
        time.sleep(pause)
        process.kill()
        process.wait()
        stored.append(len(project.replicates()))
        assert stored[-2] < stored[-1] < 3000
    assert len(simstudy.load(project.results).summary())
    assert f"{3000 - stored[-1]:,} fits to compute" in project.run()
    expected = undisturbed(project)
    assert_frame_equal(project.replicates(), expected.replicates(), check_exact=True)
    summaries = [
        folder / "summary.csv" for folder in (project.results, project.folder / "reference")
    ]
    assert summaries[0].read_bytes() == summaries[1].read_bytes()


def test_a_second_run_is_refused_and_ctrl_c_stops_the_first_cleanly(project):
    project.write(SLOW_STUDY)
    process = start_slowly(project)
    try:
        assert "Another run is using" in project.run(fails=True)
    finally:
        press_ctrl_c(process)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert "the same command carries on" in output
    assert "Traceback" not in output
    assert len(project.replicates())


@pytest.mark.skipif(not CAN_FORK, reason="needs a fork")
@pytest.mark.parametrize("from_python", [False, True])
def test_ctrl_c_is_not_lost_when_it_comes_during_a_callback(project, from_python):
    project.write(SLOW_STUDY)
    way = "runpy.run_path('studies/demo.py')['study'].run()" if from_python else "main()"
    program = f"""if True:
        import os, runpy, signal
        from simstudy.cli.main import main
        once = [signal.SIGINT]
        os.register_at_fork(after_in_parent=lambda: once and signal.raise_signal(once.pop()))
        {way}
    """
    ended = subprocess.run(
        [sys.executable, "-c", program, "run", "demo"],
        cwd=project.folder,
        env=os.environ | {"PAUSE": "0.02"},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == (-signal.SIGINT if from_python else 130), ended.stderr
    assert "Exception ignored" not in ended.stderr


@pytest.mark.parametrize(
    ("accident", "cause"),
    [
        (lambda: os._exit(1), "worker died"),
        (lambda: time.sleep(600), "time limit of 1 s"),
        (lambda: __import__("not_installed_here"), "ModuleNotFoundError"),
    ],
)
def test_an_accident_fails_one_replicate_and_is_tried_again_next_time(tmp_path, accident, cause):
    mended, victim = tmp_path / "mended", make().sample(11, n=8)[0]

    def fragile(y):
        if y[0] == victim and not mended.exists():
            accident()
        return y.mean()

    study = make(methods={"fragile": fragile, "sound": len}, time_limit=1)
    table = fresh(study, out=tmp_path / "out").replicates()
    failed = table[table["failure"].notna()]
    assert failed[["n", "replicate", "method"]].to_numpy().tolist() == [[8, 11, "fragile"]]
    assert cause in failed["failure"].item()
    mended.touch()
    fresh(study, out=tmp_path / "out")
    assert_frame_equal(simstudy.load(tmp_path / "out").replicates(), fresh(study).replicates())


def test_a_worker_that_dies_once_costs_nothing(tmp_path):
    def unlucky(y):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return 1

    assert fresh(make(methods={"m": unlucky})).replicates()["failure"].isna().all()


def test_an_ordinary_failure_is_not_tried_again(tmp_path, capsys):
    study = make(methods={"m": lambda y: 1 / bool(y[0] > 0)})
    before = fresh(study, out=tmp_path / "out").replicates()
    assert before["failure"].notna().any()
    assert_frame_equal(fresh(study, out=tmp_path / "out", quiet=False).replicates(), before)
    assert "nothing to compute" in capsys.readouterr().err


def test_a_fault_of_the_compiler_stops_the_run_and_is_not_stored(tmp_path):
    def method(y):
        if (tmp_path / "broken").exists():
            raise CompilerFault("The compiler is switched off.")
        return 1

    (tmp_path / "broken").touch()
    with pytest.raises(ValueError, match="switched off"):
        fresh(make(methods={"m": method}), out=tmp_path / "out")
    assert not list(tmp_path.glob("out/replicates/*/*.parquet"))


def test_a_slip_in_a_built_in_is_an_accident_and_its_refusal_is_not():
    notes = Notes()
    for row, call in enumerate(
        (lambda: options.one_of("", 1, None), lambda: options.number("", ""))
    ):
        try:
            call()
        except Exception as error:
            frames = error.__traceback__.tb_next.tb_next  # without this test's own
            notes.fail(row, error.with_traceback(frames), "")
    assert (len(notes.failures), notes.accidents) == (2, {0})


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, monkeypatch):
    write, room = Path.write_bytes, iter(range(4, -99, -1))

    def filling(path, data):
        if next(room) > 0:
            return write(path, data)
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    study = make(replicates=500)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        with pytest.raises(StoreError, match="No space left"):
            fresh(study, out=tmp_path)
    assert 0 < len(simstudy.load(tmp_path).replicates()) < 1000
    assert_frame_equal(fresh(study, out=tmp_path).replicates(), fresh(study).replicates())


def test_a_worker_that_hangs_in_native_code_does_not_outlive_a_killed_run_for_ever(project):
    project.write("""
        import re
        def hang(y):
            log("began")
            return re.match("(a+)+$", "a" * 80 + "b")
        study = Study(noise, Grid(n=3), hang, replicates=1, plots=[], time_limit=2)
    """)
    run = project.start("run", "demo", "--jobs", 1)
    while not (project.folder / "calls.log").exists():
        assert run.poll() is None
        time.sleep(0.05)
    run.kill()
    run.communicate(timeout=60)  # the pipe closes when the last process that shares it ends


def test_a_worker_is_not_replaced_for_the_memory_that_its_first_task_loads(project):
    project.write("""
        import functools
        @functools.cache
        def library():
            return np.ones(45_000_000)
        def heavy(y):
            log(str(os.getpid())), time.sleep(0.4)
            return y[0] + library()[0]
        study = Study(noise, Grid(n=3), heavy, replicates=12, plots=[])
    """)
    project.run()
    # One worker computes, and the audit may use another and a fork.
    assert len(set((project.folder / "calls.log").read_text().splitlines())) <= 3
