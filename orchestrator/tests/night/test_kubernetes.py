"""On a real control plane. The node is played, so no kubelet, quota or real volume is tried."""

import base64
import json
import os
import subprocess
import sys
from dataclasses import asdict

import pytest
from kubernetes import client, utils
from ruamel.yaml import YAML

import container_engine
from control_plane import control_plane
from fairlane.common.files import cache_dir
from fairlane.kafka.external import read_connection
from fairlane.runner.planning.plan import plan_blocks
from fairlane.study import load_study
from played_node import PlayedNode, plain
from runs import Run, fairlane, until
from studies import LATENCY, PRODUCE, write_study

pytestmark = [pytest.mark.broker, pytest.mark.containers, pytest.mark.lengthy, pytest.mark.timeout(1800)]
IMAGE = "localhost/fairlane-test:1"
USUAL_CACHE = str(cache_dir())
ON_PODS = ("--runtime", "kubernetes", "--pod-cpus", 2, "--pod-memory", "4GiB")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "sample.jsonl").write_text("".join(f'{{"id": {number}}}\n' for number in range(5000)))
    swept = PRODUCE | {"sweep": {"producer.linger.ms": [5, 10, 20]}, "payload": {"file": "sample.jsonl"}}
    return write_study(folder, ["confluent-kafka"], [swept], rounds=3, cpus="auto")


def make_image(study, image):
    command = [sys.executable, "-m", "fairlane.runner.kubernetes.image", study, image]
    subprocess.run(command, env=os.environ | {"FAIRLANE_CACHE": USUAL_CACHE}, check=True)


@pytest.fixture(scope="module")
def node(tmp_path_factory, study):
    container_engine.require_engine()
    make_image(study, IMAGE)
    folder = tmp_path_factory.mktemp("cluster")
    with (
        pytest.MonkeyPatch.context() as patch,
        control_plane(folder) as kubeconfig,
        PlayedNode(kubeconfig, folder) as node,
    ):
        patch.setenv("KUBECONFIG", str(kubeconfig))
        patch.setenv("FAIRLANE_CACHE", str(folder / "cache"))  # for a bare `clean` to find only these runs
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


def job_of(node, run):
    jobs = client.BatchV1Api(node.api.api_client)
    return plain(jobs.read_namespaced_job(f"fairlane-{run.run_id}", "bench", _preload_content=False))


def test_a_job_whose_pods_are_deleted_after_it_completes_gives_its_whole_report(node, study, tmp_path):
    run = Run(tmp_path / "run")
    flags = (*ON_PODS, "--image", IMAGE, "--namespace", "bench", "--parallel", 2, "--rounds", 1)
    assert "Preflight" in fairlane("run", study, *flags, "--out", run.path, "--detach").stderr
    until(lambda: "completionTime" in job_of(node, run)["status"], timeout_s=900)
    node.api.delete_collection_namespaced_pod("bench", _preload_content=False)
    until(lambda: not node.pods())
    assert run.stored().trials == ()

    # While no reader can start, nothing can be checked, and so nothing goes.
    node.api.patch_node("played", [{"op": "add", "path": "/spec/unschedulable", "value": True}])
    impatient = os.environ | {"FAIRLANE_POD_PATIENCE_S": "3"}
    assert "Nothing was removed" in fairlane("clean", expect=3, env=impatient, cwd=tmp_path).stderr
    assert left_on(node).count(f"fairlane-{run.run_id}") == 2  # the Secret and the claim
    node.api.patch_node("played", [{"op": "add", "path": "/spec/unschedulable", "value": False}])

    fairlane("report", run.path, "--out", tmp_path / "page.html")
    assert "Partial run." not in (tmp_path / "page.html").read_text()
    assert (run.status()["state"], len(run.stored().trials)) == ("finished", 3)
    assert "Removed PersistentVolumeClaim" in fairlane("clean", cwd=tmp_path).stderr
    until(lambda: not left_on(node))
    volume = node.folder / f"fairlane-{run.run_id}"
    there = [path for path in volume.glob("[12]/**/*") if path.is_file() and path.name != "run.lock"]
    assert volume / "1/logs/broker.log" in there
    for path in there:
        assert (run.path / "shards" / path.relative_to(volume)).read_bytes() == path.read_bytes()


def test_a_greedy_client_fails_its_preflight_and_the_image_has_no_secret_and_no_stale_source(node, tmp_path):
    (library := tmp_path / "greedy").mkdir()
    (library / ".env").write_text("PASSWORD=hunter2")
    (library / "main.py").write_text("held = [b'x' * 2**24 for _ in range(400)]")
    described = {"name": "greedy", "default_version": "1", "toolchain": "python", "settings": "librdkafka"}
    commands = {"build": ["true"], "run": ["python3", "{source}/main.py"]}
    (library / "library.yaml").write_text(json.dumps(described | commands))
    study, image = (
        write_study(tmp_path, {"greedy": {"library": "./greedy"}}, [PRODUCE], cpus="auto"),
        f"{IMAGE}-greedy",
    )
    make_image(study, image)
    command = ["find", "/opt/fairlane", "-name", ".env", "-o", "-path", "*greedy*/main.py"]
    found = node.engine.containers.run(image, entrypoint=command, network_mode="none", remove=True).decode()
    assert {line.rpartition("/")[2] for line in found.splitlines()} == {"main.py"}

    flags = (*ON_PODS, "--image", image, "--namespace", "bench", "--detach")
    told = fairlane("run", study, *flags, "--out", tmp_path / "run", expect=1).stderr
    assert "was killed for memory" in told
    assert ("1 of its preflight trials failed" in told, "at work" in told) == (True, False)

    (library / "main.py").write_text("edited = True")
    told = fairlane("run", study, *flags, "--out", tmp_path / "again", expect=3).stderr
    assert "another source of greedy" in told
    fairlane("clean", cwd=tmp_path)
    until(lambda: not left_on(node))


def test_the_job_of_an_existing_cluster_that_does_not_answer_makes_one_pod(node, tmp_path):
    (tmp_path / "c.properties").write_text("bootstrap.servers=127.0.0.1:9\n")  # a pod here has no network
    broker = {"external": {"properties": "c.properties"}}
    study = write_study(tmp_path, ["confluent-kafka"], [LATENCY], broker=broker, cpus="auto")
    printed = fairlane("run", study, *ON_PODS, "--image", IMAGE, "--namespace", "bench", "--dry-run").stdout
    objects = list(YAML(typ="safe").load_all(printed))
    login = json.dumps(asdict(read_connection(load_study(str(study)).scenarios[0].broker.external)))
    objects[2]["data"] = dict.fromkeys(objects[2]["data"], base64.b64encode(login.encode()).decode())
    # Made by hand, since `run` would itself remove a Job whose first pod fails.
    utils.create_from_yaml(node.api.api_client, yaml_objects=objects, namespace="bench")
    jobs, name = client.BatchV1Api(node.api.api_client), objects[0]["metadata"]["name"]
    until(lambda: jobs.read_namespaced_job(name, "bench").status.conditions, timeout_s=400)
    (pod,) = node.pods()
    assert pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
    jobs.delete_namespaced_job(name, "bench", propagation_policy="Background")
    node.api.delete_namespaced_secret(name, "bench")
    node.api.delete_namespaced_persistent_volume_claim(name, "bench")
    until(lambda: not left_on(node))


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
    refusal = fairlane("run", study, *usual, *flags, expect=3, env=env).stderr
    if (tmp_path / "run").exists():
        fairlane("clean", tmp_path / "run")
    assert told in refusal
    until(lambda: not left_on(node))
