"""Why a pod does not run, and what to do about it. Pure."""

from collections.abc import Sequence

from fairlane.common.text import printable_lines
from fairlane.runner.kubernetes.objects import Object

_HOPELESS = ("InvalidImageName", "ErrImageNeverPull")
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", *_HOPELESS)
_START_FAILURES = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_INDEX = "batch.kubernetes.io/job-completion-index"


def phase_of(pod: Object) -> str:
    return str(pod.get("status", {}).get("phase", "Pending"))


def has_ended(pod: Object) -> bool:
    return phase_of(pod) in ("Succeeded", "Failed")


def exit_code_of(pod: Object) -> int | None:
    """None if its program never ran, or its node has lost track of it."""
    ended = _state(pod).get("terminated", {})
    return None if ended.get("reason") == "ContainerStatusUnknown" else ended.get("exitCode")


def shard_of(pod: Object) -> int:
    return int(pod["metadata"]["annotations"][_INDEX]) + 1


def has_condition(found: Object, kind: str) -> bool:
    return any(
        (each["type"], each["status"]) == (kind, "True")
        for each in found.get("status", {}).get("conditions", ())
    )


def is_hopeless(pod: Object) -> bool:
    """A node tries again after any other failure to start, which may be a passing one."""
    return _state(pod).get("waiting", {}).get("reason") in _HOPELESS


def cannot_start(pod: Object) -> str | None:
    waiting, image = _state(pod).get("waiting", {}), pod["spec"]["containers"][0]["image"]
    cause = waiting.get("message") or waiting.get("reason")
    if waiting.get("reason") in _PULL_FAILURES:
        return (
            f"The image {image} cannot be pulled: {cause}\nPush it to a registry that the nodes reach. "
            "A private one needs imagePullSecrets on the namespace's default service account."
        )
    if waiting.get("reason") in _START_FAILURES:
        return f"A pod cannot start: {cause}\nCheck that {image} was made by `make image`."
    return None


def why_waiting(pods: Sequence[Object], warnings: Sequence[Object]) -> str:
    """Once there has been time for a new node."""
    causes = [
        condition.get("message") or condition.get("reason")
        for pod in pods
        for condition in pod.get("status", {}).get("conditions", ())
        if (condition["type"], condition["status"]) == ("PodScheduled", "False")
    ]
    told = (
        "\n".join(dict.fromkeys([*causes, *(event.get("message", "") for event in warnings)]))
        or "no cause is given"
    )
    if not pods:
        return f"The Job can make no pods: {told}\nAsk for more quota, or lower --pod-cpus and --pod-memory."
    return (
        f"The pods cannot be scheduled or started: {told}\nLower --pod-cpus or --pod-memory, add nodes, "
        "check --node-selector and --tolerate, or give --storage-class one that offers ReadWriteMany."
    )


def state_of(pod: Object) -> str:
    phase = phase_of(pod)
    if phase == "Failed":
        return f"failed: {printable_lines(_last_words(pod))}"
    waiting = cannot_start(pod) or "waits for a node"
    return {"Pending": printable_lines(waiting), "Succeeded": "finished"}.get(phase, phase.lower())


def _last_words(pod: Object) -> str:
    ended = _state(pod).get("terminated", {})
    if ended.get("reason") == "OOMKilled":
        return "it ran out of memory; run anew with more --pod-memory"
    lines = (ended.get("message") or pod.get("status", {}).get("message") or "").strip().splitlines()
    return " ".join(lines[-3:]) or f"it ended with code {ended.get('exitCode')}"


def _state(pod: Object) -> Object:
    return next(
        (dict(each.get("state", {})) for each in pod.get("status", {}).get("containerStatuses", ())), {}
    )
