"""What a run on Kubernetes needs no cluster for."""

import base64
import gzip
import json
import os
import random

import pytest
from ruamel.yaml import YAML

from fairlane.host.topology import Core, Topology
from fairlane.runner.kubernetes import parcels
from fairlane.runner.kubernetes.in_pod.shard import cpus_to_use
from runs import fairlane
from studies import LATENCY, write_study

ON_PODS = ("--runtime", "kubernetes", "--image", "registry.example/fairlane:1")
NO_CLUSTER = os.environ | {"KUBECONFIG": "/nonexistent"}


def objects_of(*arguments):
    printed = fairlane("run", *arguments, *ON_PODS, "--dry-run", env=NO_CLUSTER)
    return {each["kind"]: each for each in YAML(typ="safe").load_all(printed.stdout)}, printed


def test_a_dry_run_prints_a_guaranteed_unprivileged_indexed_job():
    objects, _ = objects_of("quick", "--parallel", 3, "--namespace", "bench", "--pod-cpus", 8)
    job = objects["Job"]["spec"]
    pod = job["template"]["spec"]
    (container,) = pod["containers"]
    assert {each["metadata"]["namespace"] for each in objects.values()} == {"bench"}
    assert (job["completionMode"], job["completions"], job["parallelism"]) == ("Indexed", 3, 3)
    assert container["resources"]["requests"] == container["resources"]["limits"]
    assert container["resources"]["limits"]["cpu"] == "8"
    assert (pod["automountServiceAccountToken"], pod["securityContext"]["runAsNonRoot"]) == (False, True)
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
    }
    assert [each["emptyDir"]["medium"] for each in pod["volumes"] if "emptyDir" in each] == ["Memory"]


def test_a_clusters_login_is_in_the_secret_alone_and_is_not_printed(tmp_path):
    login = "bootstrap.servers=kafka.example:9092\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
    (tmp_path / "c.properties").write_text(f"{login}sasl.username=me\nsasl.password=hunter2\n")
    broker = {"external": {"properties": "c.properties"}}
    study = write_study(tmp_path, ["java"], [LATENCY], broker=broker, cpus="auto")
    objects, printed = objects_of(study)
    assert list(objects["Secret"]["data"].values()) == ["[hidden]"]
    (plan,) = objects["ConfigMap"]["binaryData"].values()
    assert "hunter2" not in printed.stdout + printed.stderr + gzip.decompress(base64.b64decode(plan)).decode()
    assert "--parallel 1" in fairlane("run", study, *ON_PODS, "--parallel", 2, "--dry-run", expect=2).stderr


@pytest.mark.parametrize(
    ("flags", "code", "told"),
    [
        (("--runtime", "kubernetes"), 2, "needs --image"),
        (("--parallel", "2"), 2, "--parallel needs --runtime kubernetes"),
        ((*ON_PODS, "--pod-memory", "1GiB"), 2, "--pod-memory of at least"),
        (ON_PODS, 3, "No Kubernetes cluster is set up here"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(tmp_path, flags, code, told):
    assert told in fairlane("run", "quick", *flags, expect=code, env=NO_CLUSTER, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_pods_that_share_a_node_take_whole_cores_and_not_the_same():
    node = Topology(tuple(Core(0, frozenset({number, number + 4})) for number in range(4)))
    assert [sorted(cpus_to_use(node, 4, index)) for index in range(3)] == [
        [0, 1, 4, 5],
        [2, 3, 6, 7],
        [0, 1, 4, 5],
    ]
    assert cpus_to_use(node, 8, 5) == node.cpus


def test_parcels_carry_a_growing_shard_whole_and_never_half_a_line(tmp_path):
    there, here, noise = tmp_path / "volume/1", tmp_path / "here", random.Random(1)
    for folder in ("series", "logs"):
        (there / folder).mkdir(parents=True)
    (there / "manifest.json").write_text("{}")

    def add_trials(numbers):
        for number in numbers:
            (there / f"series/{number}.json").write_text(noise.randbytes(40_000).hex())
            (there / f"logs/{number}-produce.log").write_text("why")
            with (there / "trials.jsonl").open("a") as file:
                print(
                    json.dumps({"files": str(number), "status": "failed" if number == 3 else "ok"}), file=file
                )

    def fetch():
        count = 1
        while parcels.unpack(parcels.pack(there.parent, parcels.held_in(here), 60_000).encode(), here):
            count += 1
        return count

    add_trials(range(6))
    assert fetch() > 1
    add_trials(range(6, 8))
    whole = (there / "trials.jsonl").read_text()
    (there / "trials.jsonl").write_text(whole + '{"files": "torn')
    fetch()
    assert (here / "1/trials.jsonl").read_text() == whole
    assert [(here / f"1/series/{n}.json").read_text() for n in range(8)] == [
        (there / f"series/{n}.json").read_text() for n in range(8)
    ]
    assert sorted(path.name for path in (here / "1/logs").iterdir()) == ["3-produce.log", "run.log"]
    with pytest.raises(ValueError):  # noqa: PT011
        parcels.unpack(parcels.pack(there.parent, {}).encode()[:-4000], tmp_path / "cut")
    assert not (tmp_path / "cut").exists()
