"""What a pod does before and around its run, in a folder that stands for the volume."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from fairlane.common.errors import HostError, InputError
from fairlane.host.topology import Core, Topology
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.starting import start_folder
from fairlane.runner.kubernetes.deployment import AT_WORK, Deployment, Target
from fairlane.runner.kubernetes.in_pod import claims, memory, shard
from fairlane.runner.planning.shards import divide
from fairlane.runtimes import open_runtime
from fairlane.runtimes.base import Program
from generated import CPUS
from runs import until
from runtime_programs import PYTHON
from shards.test_merging import WHOLE

NODE = Topology(tuple(Core(0, frozenset({number, number + 8})) for number in range(8)))


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    monkeypatch.setattr(claims, "_LOOK_S", 0.01)
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def pod(tmp_path, monkeypatch):
    """Runs shard 1, with `pod.work` in place of its trials."""
    manifest = WHOLE.model_copy(update={"fairlane_version": version("fairlane")})
    deployment = Deployment(
        target=Target(image="image", pod_cpus=512),
        memory_bytes=1,
        manifest=manifest,
        shards=divide(WHOLE.study, WHOLE.seed, 1, CPUS),
    )
    pod = SimpleNamespace(run=lambda job="a": shard.run_shard(deployment, 0, job), created=[], work=None)

    def create_run(proposal, out, _say):
        pod.created.append(out)
        start_folder(RunFolder(out), proposal.manifest("abc"))
        return RunFolder(out)

    monkeypatch.setattr(shard, "RESULTS", tmp_path)
    monkeypatch.setattr(shard, "check_image", lambda _: None)
    monkeypatch.setattr(shard, "create_run", create_run)
    monkeypatch.setattr(shard, "work_on", lambda *given, is_unattended: pod.work(*given))
    return pod


def test_two_pods_of_one_index_take_turns_in_one_folder(pod, tmp_path):
    together, alone = threading.Barrier(2), threading.Lock()

    def work(folder, _log):
        assert alone.acquire(blocking=False)
        Journal(folder).write("started")
        threading.Event().wait(0.1)
        alone.release()

    pod.work = work
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: (together.wait(), pod.run()), range(2)))
    assert (len(pod.created), len(Journal(RunFolder(tmp_path / "1")).read())) == (1, 2)


def test_a_pod_never_removes_a_folder_that_has_content(pod, tmp_path):
    (tmp_path / "1").mkdir()
    (tmp_path / "1/trials.jsonl").write_text("a night")
    with pytest.raises(HostError, match="Cannot write"):
        pod.run()
    assert (tmp_path / "1/trials.jsonl").read_text() == "a night"


def test_only_a_resume_loads_an_existing_cluster_again(pod, monkeypatch):
    monkeypatch.setattr(Deployment, "loads_existing_cluster", True)
    loads = []
    pod.work = lambda *_: loads.append("load")
    pod.run("first job")
    with pytest.raises(InputError, match="no other does so by itself"):
        pod.run("first job")
    assert len(loads) == 1
    pod.run("resumed job")
    assert len(loads) == 2


def test_each_pod_says_once_that_its_own_preflight_is_over(pod, capsys):
    def work(folder, log):
        log.show("preflight", 0, 1, 1)
        log.say("passed")
        Journal(folder).write("ready")
        log.show("round 1", 0, 1, 1)
        log.show("round 2", 0, 1, 1)

    pod.work = work
    pod.run()
    pod.run()
    assert capsys.readouterr().out.splitlines() == ["passed", AT_WORK] * 2


def test_pods_on_one_node_take_whole_cores_of_their_own_and_the_least_busy_first(tmp_path, monkeypatch):
    monkeypatch.setattr(claims.psutil, "cpu_percent", lambda *_, percpu: [90.0] + [0.0] * 15)
    with ExitStack() as pods:
        taken = [sorted(pods.enter_context(claims.cpus(tmp_path, "node", NODE, 4))) for _ in range(4)]
        assert taken == [[2, 3, 10, 11], [4, 5, 12, 13], [6, 7, 14, 15], [0, 1, 8, 9]]
        assert sorted(pods.enter_context(claims.cpus(tmp_path, "another", NODE, 4))) == taken[0]
    with claims.cpus(tmp_path, "node", NODE, 16) as cpus:
        assert cpus == NODE.cpus


def test_the_greediest_worker_alone_is_killed_when_memory_runs_out(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_RESERVE_BYTES", 50 * 2**20)
    runtime = open_runtime("process", f"memory-{os.getpid()}", print)

    def worker(megabytes):
        command = (sys.executable, "-c", f"held = b'x' * {megabytes * 2**20}; print(flush=True); input()")
        cpus = frozenset(os.sched_getaffinity(0))
        started = runtime.start_worker(Program("worker", PYTHON, command, cpus, tmp_path / "log"))
        until(started.read)
        return started

    modest, greedy = worker(1), worker(80)
    try:
        with memory.guarding_memory(lambda: 2**30):
            pass
        assert greedy.ending() is None
        with memory.guarding_memory(lambda: 0):
            assert until(greedy.ending) == "was killed for memory"
        with memory.guarding_memory(lambda: 0):
            pass
        assert modest.ending() is None
    finally:
        modest.kill()
        greedy.kill()
        runtime.remove_leftovers()
