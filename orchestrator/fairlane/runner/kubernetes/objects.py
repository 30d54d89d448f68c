"""The Kubernetes objects of a run, as plain data."""

import base64
import gzip
import inspect
import json
import secrets
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fairlane.common.errors import Exit, InputError
from fairlane.common.files import POD_INPUTS
from fairlane.kafka.external import read_connection
from fairlane.runner.kubernetes.deployment import (
    JOB_ID,
    PLAN,
    RESULTS,
    USER,
    Deployment,
    Target,
    cluster_files,
    places_in_pods,
    relocated,
    samples,
)
from fairlane.runner.kubernetes.in_pod import reader as reader_program

Object = dict[str, Any]

RUN_LABEL, ROLE_LABEL = "fairlane/run", "fairlane/role"
_RETRIES = 3  # of each shard; evictions do not count
_GRACE_S = 60
_READER_LIFE_S = 900
_MOST_OBJECT_BYTES = 1_000_000
_STAY_ON_THE_NODE = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}


def volume(deployment: Deployment) -> Object:
    """It belongs to no Job, so that the results outlive the pods."""
    target = deployment.target
    spec: Object = {
        "accessModes": ["ReadWriteMany" if target.parallel > 1 else "ReadWriteOnce"],
        "resources": {"requests": {"storage": "10Gi"}},
    }
    chosen = {"storageClassName": target.storage_class} if target.storage_class else {}
    return _object(deployment, "v1", "PersistentVolumeClaim", spec=spec | chosen)


def plan(deployment: Deployment) -> Object:
    manifest = deployment.manifest
    moved = manifest.model_copy(update={"study": relocated(manifest.study, places_in_pods(manifest.study))})
    content = gzip.compress(
        deployment.model_copy(update={"manifest": moved}).model_dump_json().encode(), mtime=0
    )
    _check_size(content, "The plan", "Narrow the study with --only, or use fewer pods")
    return _object(deployment, "v1", "ConfigMap", binaryData={PLAN.name: _encoded(content)})


def inputs(deployment: Deployment, *, is_shown: bool = False) -> Object:
    """An existing cluster's login and the user's own records, read from their files only now."""
    study = deployment.manifest.study
    externals = {
        each.broker.external.properties: each.broker.external
        for each in study.scenarios
        if each.broker.external
    }
    try:
        files = {place.name: Path(file).read_bytes() for file, place in samples(study).items()}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Restore it.") from error
    for file, place in cluster_files(study).items():
        files[place.name] = json.dumps(asdict(read_connection(externals[file]))).encode()
    _check_size(b"".join(files.values()), "The payload sample", "Use a smaller sample")
    data = {name: "[hidden]" if is_shown else _encoded(content) for name, content in files.items()}
    return _object(deployment, "v1", "Secret", data=data)


def job(deployment: Deployment) -> Object:
    target, memory = deployment.target, str(deployment.memory_bytes)
    size, program = {"cpu": str(target.pod_cpus), "memory": memory}, ["-m", f"{__package__}.in_pod.shard"]
    pod = _pod(deployment, "shard", size, program, env={JOB_ID: secrets.token_hex(6)})
    pod["containers"][0]["imagePullPolicy"] = _pull_policy(target.image)
    pod["volumes"] += [
        {"name": "plan", "configMap": {"name": deployment.name}},
        {"name": "inputs", "secret": {"secretName": deployment.name, "defaultMode": 0o440}},
        {"name": "broker", "emptyDir": {"medium": "Memory", "sizeLimit": memory}},
    ]
    pod["containers"][0]["volumeMounts"] += [
        {"name": "plan", "mountPath": str(PLAN.parent), "readOnly": True},
        {"name": "inputs", "mountPath": str(POD_INPUTS), "readOnly": True},
        {"name": "broker", "mountPath": "/dev/shm"},
    ]
    labels = _labels(deployment, "shard")
    # Two shards on one node would share its memory bus and caches.
    apart = {"labelSelector": {"matchLabels": {ROLE_LABEL: "shard"}}, "topologyKey": "kubernetes.io/hostname"}
    preference = {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]
    }
    spec = {
        "completionMode": "Indexed",
        "completions": target.parallel,
        "parallelism": target.parallel,
        **_retries(deployment),
        "template": {
            "metadata": {"labels": labels, "annotations": dict(_STAY_ON_THE_NODE)},
            "spec": pod | {"affinity": {"podAntiAffinity": preference}},
        },
    }
    return _object(deployment, "batch/v1", "Job", spec=spec)


def _retries(deployment: Deployment) -> Object:
    if deployment.loads_existing_cluster:  # an eviction too can hide an outage that the load has caused
        return {"backoffLimit": 0}
    lasting = [int(Exit.TRIAL_FAILED), int(Exit.BAD_INPUT)]
    rules = [
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
        {"action": "FailIndex", "onExitCodes": {"operator": "In", "values": lasting}},
    ]
    return {"backoffLimitPerIndex": _RETRIES, "podFailurePolicy": {"rules": rules}}


def _pull_policy(image: str) -> str:
    """A node's copy of a tag may be older than the last push. An image of no registry was loaded by hand."""
    is_pushed_tag = "/" in image and not image.startswith("localhost/") and "@" not in image
    return "Always" if is_pushed_tag else "IfNotPresent"


def reader(deployment: Deployment, request: str) -> Object:
    """Prints a chunk of the volume's content. A pod that has ended gives out nothing but its log."""
    size = {"cpu": "250m", "memory": "256Mi"}
    program = ["-c", inspect.getsource(reader_program), str(RESULTS)]
    pod = _pod(deployment, "reader", size, program, env={reader_program.REQUEST: request})
    pod["containers"][0]["imagePullPolicy"] = "IfNotPresent"
    pod["containers"][0]["volumeMounts"][0]["readOnly"] = True
    if deployment.target.parallel == 1:  # a ReadWriteOnce volume is on one node at a time
        beside = {
            "labelSelector": {"matchLabels": _labels(deployment, "shard")},
            "topologyKey": "kubernetes.io/hostname",
        }
        preference = {
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": beside}]
        }
        pod["affinity"] = {"podAffinity": preference}
    metadata = {"generateName": f"{deployment.name}-reader-", "labels": _labels(deployment, "reader")}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": pod | {"activeDeadlineSeconds": _READER_LIFE_S},
    }


def _pod(
    deployment: Deployment, role: str, size: dict[str, str], program: list[str], env: Mapping[str, str]
) -> Object:
    container = {
        "name": role,
        "image": deployment.target.image,
        "command": ["python3", "-P", "-u", *program],
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "resources": {"requests": size, "limits": dict(size)},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": "results", "mountPath": str(RESULTS)}],
    }
    user = {"runAsNonRoot": True, "runAsUser": USER, "runAsGroup": USER, "fsGroup": USER}
    return {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "shareProcessNamespace": True,  # so that the pod's own first process reaps orphans
        "terminationGracePeriodSeconds": _GRACE_S,
        "securityContext": user
        | {"fsGroupChangePolicy": "OnRootMismatch", "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [{"name": "results", "persistentVolumeClaim": {"claimName": deployment.name}}],
        **_placement(deployment.target),
    }


def _placement(target: Target) -> Object:
    """A pool is often tainted with its own label, so that is tolerated too."""
    selector = dict(each.split("=") for each in target.node_selector)
    taints = (each.partition("=") for each in dict.fromkeys((*target.node_selector, *target.tolerate)))
    tolerations = [
        {"key": key, "operator": "Equal", "value": value} if has_value else {"key": key, "operator": "Exists"}
        for key, has_value, value in taints
    ]
    return {
        name: each for name, each in {"nodeSelector": selector, "tolerations": tolerations}.items() if each
    }


def _object(deployment: Deployment, version: str, kind: str, **content: object) -> Object:
    namespace = {"namespace": deployment.target.namespace} if deployment.target.namespace else {}
    metadata = {"name": deployment.name, **namespace, "labels": {RUN_LABEL: deployment.manifest.run_id}}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **content}


def _labels(deployment: Deployment, role: str) -> dict[str, str]:
    return {RUN_LABEL: deployment.manifest.run_id, ROLE_LABEL: role}


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _check_size(content: bytes, what: str, fix: str) -> None:
    if len(content) > _MOST_OBJECT_BYTES:
        raise InputError(
            f"{what} has {len(content):,} bytes, and Kubernetes takes {_MOST_OBJECT_BYTES:,}. {fix}."
        )
