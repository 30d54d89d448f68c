"""On a real control plane. The node is played, so no kubelet, quota or real volume is tried."""

import json
import os
import subprocess
import sys

import pytest

import container_engine
from control_plane import control_plane
from fairlane.runner.plan import plan_blocks
from played_node import PlayedNode, plain
from runs import Run, fairlane, until
from studies import PRODUCE, write_study

pytestmark = [pytest.mark.broker, pytest.mark.containers, pytest.mark.lengthy, pytest.mark.timeout(1800)]
IMAGE = "localhost/fairlane-test:1"
ON_PODS = ("--runtime", "kubernetes", "--pod-cpus", 2, "--pod-memory", "4GiB")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "sample.jsonl").write_text("".join(f'{{"id": {number}}}\n' for number in range(5000)))
    swept = PRODUCE | {"sweep": {"producer.linger.ms": [5, 10, 20]}, "payload": {"file": "sample.jsonl"}}
    return write_study(folder, ["confluent-kafka"], [swept], rounds=3, cpus="auto")


@pytest.fixture(scope="module")
def node(tmp_path_factory, study):
    container_engine.require_engine()
    subprocess.run([sys.executable, "-m", "fairlane.runner.kubernetes.image", study, IMAGE], check=True)
    folder = tmp_path_factory.mktemp("cluster")
    with (
        pytest.MonkeyPatch.context() as patch,
        control_plane(folder) as kubeconfig,
        PlayedNode(kubeconfig, folder) as node,
    ):
        patch.setenv("KUBECONFIG", str(kubeconfig))
        strict = {"pod-security.kubernetes.io/enforce": "restricted"}
        node.api.create_namespace({"metadata": {"name": "bench", "labels": strict}}, _preload_content=False)
        yield node


def left_on(node):
    lists = (
        node.api.list_namespaced_pod,
        node.api.list_namespaced_secret,
        node.api.list_namespaced_persistent_volume_claim,
    )
    return [
        each["metadata"]["name"]
        for call in lists
        for each in plain(call("bench", _preload_content=False))["items"]
    ]


def measured_on(node, run):
    volume = node.folder / f"fairlane-{run.run_id}"
    return [
        json.loads(line)
        for path in volume.glob("*/trials.jsonl")
        for line in path.read_text().split("\n")[:-1]
        if '"measure"' in line
    ]


def test_three_shards_outlive_a_killed_pod_and_a_stop(node, study, tmp_path):
    run = Run(tmp_path / "run")
    flags = (*ON_PODS, "--image", IMAGE, "--namespace", "bench", "--parallel", 3, "--seed", 3)
    fairlane("run", study, *flags, "--out", run.path, "--detach")
    before_kill = until(lambda: measured_on(node, run))
    killed = node.running_shard()
    node.containers[killed].kill()

    until(lambda: len(measured_on(node, run)) >= 4)
    status = run.status()
    assert (status["state"], status["total"], status["done"] >= 4) == ("running", 9, True)
    assert "is running" in fairlane("clean", run.path, expect=2).stderr
    until(
        lambda: len([pod for pod in node.pods() if "reader" not in pod["metadata"]["name"]]) == 4
    )  # its retry
    fairlane("stop", run.path)
    assert run.status()["state"] == "stopped"
    fairlane("report", run.path, "--out", tmp_path / "partial.html")
    assert "Partial run." in (tmp_path / "partial.html").read_text()

    assert "9 of 9 trials passed their checks" in fairlane("resume", run.path).stdout
    stored = run.stored()
    planned = [(block.round, block.scenario.id) for block in plan_blocks(stored.manifest.study, 3)]
    assert [(trial.round, trial.scenario) for trial in stored.trials] == planned
    assert {each["started_at"] for each in before_kill} <= {trial.started_at for trial in stored.trials}
    assert all(map(stored.series, stored.trials))
    assert stored.manifest.study.scenarios[0].workload.payload.file == str(study.with_name("sample.jsonl"))
    assert [host.has_own_cpus for host in stored.manifest.hosts.values()] == [
        len(os.sched_getaffinity(0)) == 2
    ]
    assert {line[:8] for line in fairlane("logs", run.path).stdout.splitlines()} == {
        "shard 1:",
        "shard 2:",
        "shard 3:",
    }

    fairlane("clean", run.path)
    until(lambda: not left_on(node))
    fairlane(
        "report", run.path, "--out", tmp_path / "page.html", env=os.environ | {"KUBECONFIG": "/nonexistent"}
    )
    assert "Kubernetes v1." in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (("--context", "gone"), "does not answer"),
        (("--context", "other"), "one of: admin, nobody, gone"),
        (("--context", "nobody"), "you may not create jobs"),
        (("--namespace", "absent"), "Name a --namespace that exists"),
        (("--image", "localhost/absent:1"), "cannot be pulled: manifest unknown"),
        (("--pod-cpus", "64"), "Insufficient cpu"),
        (("--storage-class", "absent"), "unbound immediate PersistentVolumeClaims"),
        (("--set", "clients=[aiokafka]"), "The image lacks this build of aiokafka"),
    ],
)
def test_what_keeps_a_run_from_starting_exits_3_with_its_cause(node, study, tmp_path, flags, told):
    env = os.environ | {"FAIRLANE_POD_PATIENCE_S": "25" if "--image" in flags or "--set" in flags else "8"}
    usual = (*ON_PODS, "--image", IMAGE, "--namespace", "bench", "--out", tmp_path / "run")
    assert told in fairlane("run", study, *usual, *flags, expect=3, env=env).stderr
    if (tmp_path / "run").exists():
        fairlane("clean", tmp_path / "run")
    until(lambda: not left_on(node))
