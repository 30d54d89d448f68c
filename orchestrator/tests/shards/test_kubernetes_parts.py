"""What a run on Kubernetes needs no cluster for."""

import base64
import gzip
import os

import pytest
from ruamel.yaml import YAML

from runs import fairlane
from studies import LATENCY, write_study

ON_PODS = ("--runtime", "kubernetes", "--image", "registry.example/fairlane:1")
NO_CLUSTER = os.environ | {"KUBECONFIG": "/nonexistent"}


def objects_of(*arguments):
    printed = fairlane("run", *arguments, *ON_PODS, "--dry-run", env=NO_CLUSTER)
    return {each["kind"]: each for each in YAML(typ="safe").load_all(printed.stdout)}, printed


def test_a_dry_run_prints_a_guaranteed_unprivileged_indexed_job():
    pool = ("--node-selector", "pool=bench", "--tolerate", "spot")
    objects, _ = objects_of("quick", "--parallel", 3, "--namespace", "bench", "--pod-cpus", 8, *pool)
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
    assert pod["nodeSelector"] == {"pool": "bench"}
    assert pod["tolerations"] == [
        {"key": "pool", "operator": "Equal", "value": "bench"},
        {"key": "spot", "operator": "Exists"},
    ]
    assert job["template"]["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] == "true"
    assert container["imagePullPolicy"] == "Always"
    assert job["podFailurePolicy"]["rules"][1]["onExitCodes"]["values"] == [1, 2]


def test_an_existing_cluster_has_its_login_in_the_secret_alone_and_one_pod_with_no_retry(tmp_path):
    login = "bootstrap.servers=kafka.example:9092\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
    (tmp_path / "c.properties").write_text(f"{login}sasl.username=me\nsasl.password=hunter2\n")
    broker = {"external": {"properties": "c.properties"}}
    study = write_study(tmp_path, ["java"], [LATENCY], broker=broker, cpus="auto")
    objects, printed = objects_of(study)
    assert list(objects["Secret"]["data"].values()) == ["[hidden]"]
    (plan,) = objects["ConfigMap"]["binaryData"].values()
    assert "hunter2" not in printed.stdout + printed.stderr + gzip.decompress(base64.b64decode(plan)).decode()
    job = objects["Job"]["spec"]
    assert (job["backoffLimit"], {"podFailurePolicy", "backoffLimitPerIndex"} & set(job)) == (0, set())
    assert "--parallel 1" in fairlane("run", study, *ON_PODS, "--parallel", 2, "--dry-run", expect=2).stderr


@pytest.mark.parametrize(
    ("flags", "code", "told"),
    [
        (("--runtime", "kubernetes"), 2, "needs --image"),
        (("--parallel", "2"), 2, "--parallel needs --runtime kubernetes"),
        ((*ON_PODS, "--pod-memory", "1GiB"), 2, "--pod-memory of at least"),
        ((*ON_PODS, "--node-selector", "bench"), 2, "Write it as pool=bench"),
        ((*ON_PODS, "--tolerate", "a=b:NoSchedule"), 2, "with no effect"),
        (ON_PODS, 3, "No Kubernetes cluster is set up here"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(tmp_path, flags, code, told):
    assert told in fairlane("run", "quick", *flags, expect=code, env=NO_CLUSTER, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []
