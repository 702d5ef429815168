"""Signals, terminals and clusters as users' machines have them."""

import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from simstudy import Grid
from simstudy.runner.scheduling import backends, supervisor
from simstudy.runner.worker import batches
from tests.runner.helpers import fresh, make, rows

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
STARTS_PROGRAMS = """
    import re, subprocess, sys
    ORPHAN = (
        "import subprocess as s, sys; wait = [sys.executable, '-c', 'import time; time.sleep(300)']"
        "; print(s.Popen(wait, stdout=s.DEVNULL, stderr=s.DEVNULL).pid)"
    )
    def method(y):
        Path("new").write_bytes(subprocess.check_output([sys.executable, "-Sc", ORPHAN]))
        os.replace("new", "pid")
        {then}
    study = Study(noise, Grid(n=3), method, replicates=1, plots=[], time_limit={limit})
"""


def wait_until(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("name", ["terminate", "kill"])
def test_a_killed_run_leaves_no_program_behind(project, name):
    hang_in_native_code = 're.match("(a+)+$", "a" * 80 + "b")'
    project.write(STARTS_PROGRAMS.format(then=hang_in_native_code, limit=600))
    run = project.start("run", "demo", "--jobs", 1)
    wait_until((project.folder / "pid").exists)
    family = [each.pid for each in psutil.Process(run.pid).children(recursive=True)]
    getattr(run, name)()
    run.communicate(timeout=60)
    for pid in (*family, int((project.folder / "pid").read_text())):
        wait_until(lambda pid=pid: has_ended(pid), 30)


@pytest.mark.parametrize("then", ["time.sleep(600)", "os._exit(1)"])
def test_an_accident_leaves_no_program_behind(project, then):
    project.write(STARTS_PROGRAMS.format(then=then, limit=3))
    project.start("run", "demo", "--jobs", 1).communicate(timeout=300)
    wait_until(lambda: has_ended(int((project.folder / "pid").read_text())), 30)


def test_names_and_failures_print_as_text_in_any_encoding(project):
    project.write("""
        def method(y):
            if y[0] > 0:
                raise ValueError("\\x1b[2Jwiped")
            return 1
        study = Study(noise, Grid(n=3), {"φ": method}, replicates=9, plots=[])
    """)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = project.start("run", "demo", "--jobs", 1, env=environment, encoding="cp1252")
    output = run.communicate(timeout=300)[0]
    assert run.returncode == 0, output
    assert "\\u03c6" in output
    assert "\\x1b[2Jwiped" in output
    assert "\x1b" not in output


def test_the_size_of_a_list_counts_each_of_its_items():
    large = np.zeros(10**6)
    assert batches.size([0.5, large]) == batches.size((0.5, large)) == 10**6 + 1
    assert batches.size([0.5] * 1000 + [large]) > 10**6
    assert 10**5 <= batches.size([0.5] * 10**5) <= 1.2 * 10**5


def test_an_adaptive_cluster_grows_from_nothing(capfd):
    def slow(y):
        time.sleep(0.05)
        return y.mean()

    with LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as cluster:
        adaptive = cluster.adapt(minimum=0, maximum=2, interval="200ms", wait_count=1000)
        with Client(cluster) as client:
            study = make(methods={"m": slow}, grid=Grid(n=3), replicates=300)
            assert len(fresh(study, scheduler=client).replicates()) == 300
        assert max(step.get("n", 0) for _, step in adaptive.log) == 2
    assert "has no worker" in capfd.readouterr().err


def test_a_scheduler_that_goes_away_is_named(project):
    file = project.folder / "scheduler.json"
    places = ("--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *places]
    scheduler = subprocess.Popen([*command, f"--scheduler-file={file}"], stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        with Client(scheduler_file=str(file)) as client:
            address = client.scheduler.address
        project.write("study = Study(noise, Grid(n=3), len, replicates=5, plots=[])")
        run = project.start("run", "demo", "--scheduler", address)
        assert any("has no worker" in line for line in run.stdout)
    finally:
        scheduler.kill()
        scheduler.wait()
    output = run.stdout.read()
    assert run.wait() == 1
    assert "the same command carries on" in output.splitlines()[-1]


def test_a_long_run_ends_its_workers_and_the_next_starts_others(monkeypatch):
    monkeypatch.setattr(backends, "_LONG_RUN_SECONDS", 0)
    dismissed = []
    real = backends.dismiss_idle

    def dismiss():
        dismissed.extend(psutil.Process(worker.pid) for worker in supervisor._idle)
        real()

    monkeypatch.setattr(backends, "dismiss_idle", dismiss)
    first = rows()
    assert dismissed and not psutil.wait_procs(dismissed, timeout=30)[1]
    assert rows().equals(first)
