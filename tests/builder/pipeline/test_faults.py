"""Builds as separate processes, struck at chosen stages. tests/faults.py strikes at random."""

import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import pytest
from distributed import Client

import regscore
from faults import contents, finish, kill, random_damages, start_build
from regscore_builder.pipeline import build
from regscore_builder.runtime.cluster import default_worker_count
from regscore_builder.runtime.workers import Workers


@pytest.fixture(scope="module")
def recipe(simulated):
    return simulated / "recipe.toml"


@pytest.fixture(scope="module")
def clean(recipe, tmp_path_factory):
    """The same build in one process, and undisturbed."""
    output = tmp_path_factory.mktemp("clean") / "db"
    build(recipe, output, Workers(), report=False, partition_size=1 << 14)
    return output


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()[1]
        time.sleep(0.01)


def finished_shards(output):
    receipts = Path(f"{output}.work").glob("shards/[0-9a-f]*/.receipt")
    return {path: path.stat().st_mtime_ns for path in receipts}


def listening_on(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
    sockets = [socket for member in family for socket in member.net_connections()]
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}


def test_a_build_struck_at_each_stage_resumes_to_the_clean_result(recipe, clean, built, tmp_path):
    output = shutil.copytree(built, tmp_path / "db")
    work, previous = tmp_path / "db.work", contents(built)

    process = start_build(recipe, output)
    wait_for(lambda: any(work.glob("sources/[0-9a-f]*")), process)
    assert "Traceback" not in kill(process, "ctrl-c")
    assert contents(output) == previous

    process = start_build(recipe, output)
    wait_for(lambda: len(finished_shards(output)) > 50, process)
    assert listening_on(process) == {"127.0.0.1"}
    kill(process, "driver")
    assert contents(output) == previous
    survivors = finished_shards(output)

    process = start_build(recipe, output)
    wait_for(lambda: any(work.glob("exports/[0-9a-f]*")), process)
    kill(process, "everything")
    assert contents(output) == previous

    assert "scored 0 of" in finish(start_build(recipe, output))
    assert contents(output) == contents(clean)
    assert survivors.items() <= finished_shards(output).items()


def test_a_killed_worker_and_a_second_build_do_not_disturb_a_build(recipe, clean, tmp_path):
    output = tmp_path / "db"
    process = start_build(recipe, output)
    wait_for(lambda: finished_shards(output), process)
    with pytest.raises(regscore.InputError, match="another regscore"):
        build(recipe, output, Workers())
    messages = kill(process, "worker")
    assert process.returncode == 0, messages
    assert contents(output) == contents(clean)


def test_a_full_disk_is_a_message_and_the_build_resumes(recipe, clean, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    output = tmp_path / "db"
    for limit in (20_000, 1_000_000):  # noqa: B007 - stops the first stage, then the last
        process = start_build(recipe, output, "--workers", 1, preexec_fn=fill_disk)
        messages = process.communicate()[1]
        assert process.returncode == 1
        assert "File too large" in messages
        assert "Traceback" not in messages, messages
        assert not output.exists()
    finish(start_build(recipe, output, "--workers", 1))
    assert contents(output) == contents(clean)


def test_damage_never_gives_a_wrong_answer(built, clean, tmp_path):
    outcomes = random_damages(built, clean, 16, tmp_path)
    assert {outcome for outcome in outcomes if outcome.endswith("error")} == {
        f"{how}: error" for how in ("flip", "truncate", "delete", "foreign")
    }


class Cluster(ExitStack):
    """`dask scheduler` and `dask worker` as users start them, on loopback."""

    def __init__(self, folder):
        super().__init__()
        self.folder, note = folder, folder / "scheduler.json"
        note.unlink(missing_ok=True)
        self.scheduler = self.start("scheduler", "--port", 0, "--scheduler-file", note)
        wait_for(note.exists)
        self.client = self.enter_context(Client(scheduler_file=str(note), set_as_default=False))
        self.address = self.client.scheduler.address

    def start(self, *arguments):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *map(str, arguments), *loopback]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=self.folder)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def add_worker(self):
        return self.start("worker", self.address, "--nthreads", 1, "--no-nanny")


def test_a_cluster_that_loses_a_worker_and_then_its_scheduler(recipe, clean, tmp_path):
    output = tmp_path / "db"
    with Cluster(tmp_path) as cluster:
        leaving = cluster.add_worker()
        process = start_build(recipe, output, "--scheduler", cluster.address)
        wait_for(lambda: finished_shards(output), process)
        leaving.kill()
        before = len(finished_shards(output))
        cluster.add_worker()
        wait_for(lambda: len(finished_shards(output)) > before + 50, process)
        cluster.client.close()
        cluster.scheduler.kill()
        messages = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert "scheduler was lost" in messages
    assert "Traceback" not in messages, messages
    with Cluster(tmp_path) as cluster:
        cluster.add_worker()
        finish(start_build(recipe, output, "--scheduler", cluster.address))
    assert contents(output) == contents(clean)


def test_unfit_workers_are_reported_at_the_start(recipe, tmp_path):
    from regscore_builder.runtime.cluster import start_workers

    def pretend_to_be_older():
        from regscore_builder.runtime import code

        code.VERSION = "0.0.1"

    with Cluster(tmp_path) as cluster:
        cluster.add_worker()
        with (
            start_workers(scheduler=cluster.address) as workers,
            pytest.raises(regscore.InputError, match=r"unshared\.bed: worker .* cannot see"),
        ):
            workers.require_visible([recipe, tmp_path / "unshared.bed"])
        cluster.client.run(pretend_to_be_older)
        process = start_build(recipe, tmp_path / "db", "--scheduler", cluster.address)
        assert "has regscore 0.0.1" in process.communicate()[1]
    assert not any((tmp_path / "db.work").glob("sources/*"))


def test_the_default_worker_count_follows_affinity_and_memory(monkeypatch):
    code = (
        "from regscore_builder.runtime.cluster import default_worker_count as count; print(count())"
    )
    one_core = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))])
    assert subprocess.check_output([sys.executable, "-c", code], preexec_fn=one_core) == b"1\n"
    monkeypatch.setattr("regscore_builder.runtime.cluster.CPU_COUNT", 64)
    for gigabytes, workers in (1, 1), (16, 5), (512, 64):
        monkeypatch.setattr("regscore_builder.runtime.cluster.MEMORY_LIMIT", gigabytes << 30)
        assert default_worker_count() == workers
