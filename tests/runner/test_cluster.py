"""A real scheduler and worker processes on loopback, which share no folder with the study."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest
from distributed import Client
from pandas.testing import assert_frame_equal

import simstudy
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import releases
from simstudy.store.store import Store
from tests.projects import OWN_CONSOLE, press_ctrl_c
from tests.runner.helpers import ANOTHER_MACHINE, fresh, make

WORKER = """
import asyncio, sys
from distributed import Worker
async def serve():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[1], nthreads=1, **loopback) as worker:
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture
def cluster(tmp_path_factory, request):
    elsewhere = tmp_path_factory.mktemp("cluster")
    file = elsewhere / "scheduler.json"

    def start(*words, **variables):
        command, environment = [sys.executable, *words], os.environ | variables
        return subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL, env=environment)

    places = ("--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
    processes = [start("-m", "distributed.cli.dask_scheduler", *places, f"--scheduler-file={file}")]
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        processes += [
            start("-c", WORKER, address, **own) for own in ({}, getattr(request, "param", {}))
        ]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:], elsewhere
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_result(project, cluster):
    address, workers, _ = cluster
    project.write("def shift(): return 2", "studies/helpers.py", "")
    project.write("""
        import helpers
        def slow(y, rng):
            time.sleep(0.003)
            return y.mean() + rng.random() + helpers.shift()
        study = Study(noise, Grid(n=[30, 40]), [slow, methods.KPSS()], replicates=400, plots=[])
    """)
    run = project.start("run", "demo", "--scheduler", address)
    while len(list(project.results.glob("replicates/*/*.parquet"))) < 8:
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.01)
    workers[0].kill()
    assert not json.loads((project.results / "manifest.json").read_text())["complete"]
    output = run.communicate(timeout=300)[0]
    assert run.returncode == 0, output
    project.run("--out", "local")
    local = simstudy.load(project.folder / "local").replicates()
    assert_frame_equal(project.replicates(), local, check_exact=True)


def test_a_cluster_gets_the_variables_and_may_not_use_other_data(project, cluster, monkeypatch):
    address, _, elsewhere = cluster
    monkeypatch.setenv("STUDY_K", "5")
    project.write("""
        def method(y): return np.loadtxt("k.txt") + int(os.environ["STUDY_K"])
        study = Study(noise, Grid(n=3), method, replicates=2, plots=[])
    """)
    (project.folder / "k.txt").write_text("1")
    (elsewhere / "k.txt").write_text("2")
    assert "k.txt is not the same on a worker" in project.run("--scheduler", address, fails=True)
    (elsewhere / "k.txt").write_text("1")
    project.run("--scheduler", address)
    assert project.replicates()["value"].tolist() == [6, 6]


def test_a_client_serves_from_python_and_other_versions_are_refused(monkeypatch):
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(host="127.0.0.1", **options) as client:
        there = fresh(make(), scheduler=client).replicates()
        assert_frame_equal(there, fresh(make()).replicates(), check_exact=True)
        real = releases.version
        monkeypatch.setattr(releases, "version", lambda n: "0.1" if n == "numpy" else real(n))
        with pytest.raises(StudyError, match="another version of numpy"):
            fresh(make(), scheduler=client)


@pytest.mark.parametrize("cluster", [ANOTHER_MACHINE], indirect=True)
def test_a_cluster_may_have_two_kinds_of_machine(cluster, tmp_path):
    def searching(y):
        time.sleep(0.005)
        elsewhere = "openblas_coretype".upper() in dict(os.environ)
        return y[0] + elsewhere * y[1] * (1 if y[2] > 2 else 1e-4)

    study = make(methods={"m": searching}, replicates=150)
    results = fresh(study, out=tmp_path, scheduler=cluster[0])
    machines = {Store(tmp_path).footer(name).machine for name in results.manifest.parts}
    assert len(machines) == 2
    assert fresh(study, out=tmp_path).manifest.parts == results.manifest.parts


def test_ctrl_c_stops_a_fit_that_is_running_on_the_cluster(project, cluster):
    file = cluster[2] / "pid"
    project.write("""
        def endless(y):
            Path("new").write_text(str(os.getpid())), os.rename("new", "pid"), time.sleep(600)
        study = Study(noise, Grid(n=3), endless, replicates=1, plots=[])
    """)
    run = project.start("run", "demo", "--scheduler", cluster[0], **OWN_CONSOLE)
    while not file.exists():
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.05)
    fit = psutil.Process(int(file.read_text()))
    press_ctrl_c(run)
    assert "the same command carries on" in run.communicate(timeout=60)[0]
    fit.wait(timeout=30)
