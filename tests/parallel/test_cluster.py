"""A real Dask scheduler and worker processes, on loopback."""

import importlib
import json
import os
import socket
import subprocess
import sys
import time
from functools import partial, partialmethod
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.cli.main import main
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.cluster import _Workers, cluster
from grindsense.parallel.parcels import Shipment
from grindsense.parallel.threads import each
from grindsense.simulate import belt, grinder, surface

distributed = pytest.importorskip("distributed")
HERE = Path(__file__).parent
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PATIENCE_S = 180


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Processes:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def start(self, role, *words):
        settings = {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")])),
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
            # Where a job runs is then decided by grindsense alone, and not by which worker happens to be idle.
            "DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING": "False",
            # Every two seconds, Dask would drop the shared part from a worker that has no job just then.
            "DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START": "False",
        }
        command = [sys.executable, "-m", "dask", role, *words, *LOOPBACK]
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | settings, stderr=subprocess.DEVNULL)

    def with_two_workers(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < 2:
            self.workers.append(self.start("worker", self.address, "--no-nanny", "--nthreads", "1"))
        self.until_known(self.workers)
        return self

    def until_known(self, workers):
        """The scheduler learns of a worker's death a little later, so counting them is not enough."""

        def known(dask_scheduler):
            return {worker.pid for worker in dask_scheduler.running}

        with distributed.Client(self.address, set_as_default=False, timeout=PATIENCE_S) as client:
            until(lambda: client.run_on_scheduler(known) == {worker.pid for worker in workers})

    def stop(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("dask"))
    yield processes
    processes.stop()


@pytest.fixture
def clients(monkeypatch):
    """The clients that are made. A short timeout does not hold for connecting and closing, which are not under test."""
    made, start = [], distributed.Client.start

    def start_patiently(client, **keys):
        made.append(client)
        timeout_s, client._timeout = client._timeout, PATIENCE_S
        start(client, **keys | {"timeout": PATIENCE_S})
        client._timeout = timeout_s

    monkeypatch.setattr(distributed.Client, "start", start_patiently)
    monkeypatch.setattr(distributed.Client, "close", partialmethod(distributed.Client.close, timeout=PATIENCE_S))
    return made


@pytest.fixture
def dask(running, clients):
    return running.with_two_workers()


@pytest.fixture
def jobs(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    return importlib.import_module("cluster_jobs")


@pytest.fixture(scope="module")
def belts(tmp_path_factory):
    index = belt.write_study(tmp_path_factory.mktemp("belts"), belts=3, seconds=2)
    result = grindsense.train("state", index, target="state", group="belt", validate=False)
    result.monitor.save(index.with_name("model.grind"))
    return index


def kill_after(monkeypatch, results, victim, then=lambda: None):
    """Kill this process once so many results are in, and give the list that counts results."""
    taken, result = [], _Workers._reply

    def counted(shipment, reply):
        taken.append(1)
        if len(taken) == results:
            victim.kill()
            victim.wait()
            then()
        return result(shipment, reply)

    monkeypatch.setattr(_Workers, "_reply", counted)
    return taken


@pytest.mark.parametrize("where", ["function", "items"])
def test_a_shared_argument_reaches_each_worker_once(dask, jobs, where, tmp_path):
    shared = jobs.Shared(where, tmp_path)
    work = (partial(jobs.note, shared), range(6)), (jobs.note_of_pair, [(shared, n) for n in range(6)])
    with cluster(dask.address):
        seen = each(*work[where == "items"], "")
    assert set(seen) == {(worker.pid, 1) for worker in dask.workers}


def test_closures_stay_here_and_errors_arrive_as_themselves(dask, jobs):
    seen = []
    with cluster(dask.address):
        each(lambda number: seen.append(number), range(3), "")
        with pytest.raises(GrindsenseError, match=r"^no 0$"):
            each(jobs.refuse, range(3), "")
    assert sorted(seen) == [0, 1, 2]


STUDIES = {
    "force": (
        partial(grinder.write_study, trials=3, seconds=6, machines=[*grinder.MACHINES][:1], discs=[*grinder.DISCS][:1]),
        {"target": "Fz1", "inputs": "acc*", "group": "trial", "window": 0.2},
    ),
    "wear": (
        partial(surface.write_study, series=(9, 9, 9), seconds=4),
        {"target": "wear", "group": "series", "order": "pass", "compare": "files", "repeats": 1},
    ),
}


@pytest.mark.parametrize("task", STUDIES)
def test_training_equals_the_local_one_though_a_worker_is_killed(task, dask, tmp_path, monkeypatch):
    write, keys = STUDIES[task]
    monkeypatch.chdir(tmp_path)
    index = write(Path("relative"))
    local = grindsense.train(task, index, **keys)
    taken = kill_after(monkeypatch, 12, dask.workers[0])
    with cluster(dask.address):
        remote = grindsense.train(task, index, **keys)
    assert len(taken) > 24
    assert remote.monitor.digest == local.monitor.digest
    assert_frame_equal(remote.held_out, local.held_out, check_exact=True)


def test_predict_equals_the_local_one_with_a_bad_file_and_a_killed_worker(dask, belts, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(belts.parent)
    words = ["predict", "model.grind", "gone.csv", *pl.read_csv(belts)["file"]]
    assert main([*words, "-o", str(tmp_path / "local.parquet")]) == 1
    taken = kill_after(monkeypatch, 2, dask.workers[0])
    assert main([*words, "--cluster", dask.address, "-o", str(tmp_path / "remote.parquet")]) == 1
    assert len(taken) == 13
    assert capsys.readouterr().err.count("gone.csv does not exist") == 2
    tables = [pl.read_parquet(tmp_path / name) for name in ("local.parquet", "remote.parquet")]
    assert_frame_equal(*tables, check_exact=True)


def test_usage_equals_the_local_one(dask, belts):
    keys = {"model": belts.with_name("model.grind"), "vibration": "acc*", "by": "belt"}
    local = grindsense.usage_of(belts, **keys)
    with cluster(dask.address):
        remote = grindsense.usage_of(belts, **keys)
    assert local.table["A8"].min() > 0
    assert remote.table.equals(local.table)


def test_a_file_that_workers_cannot_see_stops_the_run(dask, belts, tmp_path, monkeypatch):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for file in files:
        belt.trial(seconds=2).logger.write(file)
    pack = Shipment.parcel

    def pack_and_hide(shipment, takes):
        parcel = pack(shipment, takes)
        takes[0].paths["file"].unlink()
        return parcel

    monkeypatch.setattr(Shipment, "parcel", pack_and_hide)
    with cluster(dask.address), pytest.raises(GrindsenseError, match=r"cannot see .*a\.csv.*shared drive"):
        grindsense.load(belts.parent).predict(*files, on_error=print)


def test_other_code_is_refused_at_the_start_and_by_each_job(dask, monkeypatch):
    monkeypatch.setattr("grindsense.parallel.parcels.package_digest", lambda: "other")
    with cluster(dask.address), pytest.raises(GrindsenseError, match="has another grindsense"):
        each(abs, [1, 2], "")
    monkeypatch.setattr("grindsense.parallel.cluster.package_digest", lambda: "other")
    with pytest.raises(GrindsenseError, match=r"worker at tcp.* has another grindsense"), cluster(dask.address):
        pass


def test_a_job_that_kills_its_workers_is_given_up_and_leaves_a_cluster_without_any(dask, jobs):
    with cluster(dask.address, timeout_s=2), pytest.raises(GrindsenseError, match=r"workers died|has no workers"):
        each(jobs.die, range(2), "")
    for worker in dask.workers:
        worker.wait()
    dask.until_known([])
    with pytest.raises(GrindsenseError, match="has no workers"), cluster(dask.address, timeout_s=1):
        pass


@pytest.mark.parametrize("has_given_up", [False, True])
def test_a_scheduler_that_goes_in_mid_run_is_named(clients, has_given_up, tmp_path, monkeypatch):
    own = Processes(tmp_path)
    try:
        own.with_two_workers()
        kill_after(
            monkeypatch, 1, own.scheduler, lambda: until(lambda: not has_given_up or clients[-1].status == "closed")
        )
        with pytest.raises(GrindsenseError, match="has gone"), cluster(own.address, timeout_s=1):
            each(time.sleep, [0.1] * 40, "")
    finally:
        own.stop()


def test_an_address_without_a_scheduler_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        for address in (f"127.0.0.1:{port}", f"wrong://127.0.0.1:{port}", "127.0.0.1:port", ""):
            with pytest.raises(GrindsenseError, match="no Dask scheduler answers"), cluster(address, timeout_s=0.3):
                pass
