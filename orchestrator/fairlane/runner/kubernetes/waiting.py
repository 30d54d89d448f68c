"""Waits for pods: for as long as waiting can help, and no longer."""

import os
import time
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from fairlane.common.clock import wait_until
from fairlane.common.errors import HostError
from fairlane.common.text import printable_lines
from fairlane.runner.kubernetes import pod_status
from fairlane.runner.kubernetes.deployment import AT_WORK
from fairlane.runner.kubernetes.objects import Object
from fairlane.runtimes.base import Say

if TYPE_CHECKING:
    from fairlane.runner.kubernetes.cluster import KubernetesApi

ASK_EVERY_S = 1.0
_PATIENCE_S = 600.0  # for a new node, and its pull of the image
_RETRYING_S = 120.0  # a kubelet tries a failed pull again after 10, 30 and 70 s
_ENDING_S = 120.0

ListPods = Callable[[], list[Object]]


class NoPodStartedError(HostError):
    """Every pod is still pending."""


def _patience_s() -> float:
    return float(os.environ.get("FAIRLANE_POD_PATIENCE_S") or _PATIENCE_S)


def until_one_starts(cluster: "KubernetesApi", list_pods: ListPods, job: str | None = None) -> None:
    began = untroubled_at = time.monotonic()
    while set(map(pod_status.phase_of, pods := list_pods())) <= {"Pending"}:
        now, cause = time.monotonic(), next(filter(None, map(pod_status.cannot_start, pods)), None)
        is_late = now > began + _patience_s()
        if not cause:
            untroubled_at = now
        elif is_late or now > untroubled_at + _RETRYING_S or any(map(pod_status.is_hopeless, pods)):
            raise NoPodStartedError(printable_lines(cause))
        if is_late:
            names = filter(None, (job, *(pod["metadata"]["name"] for pod in pods[:1])))
            selectors = (f"type=Warning,involvedObject.name={name}" for name in names)
            warnings = [event for each in selectors for event in cluster.list("Event", field_selector=each)]
            raise NoPodStartedError(printable_lines(pod_status.why_waiting(pods, warnings)))
        time.sleep(ASK_EVERY_S)


def until_at_work(
    cluster: "KubernetesApi", list_pods: ListPods, has_ended: Callable[[], bool], say: Say
) -> Object | None:
    """Shows the pods' logs until all that run are past their preflight. Gives a pod that failed before."""
    at_work: set[str] = set()
    shown: Counter[str] = Counter()
    while True:
        is_last_look, is_starting = has_ended(), False
        for pod in list_pods():
            name, phase = pod["metadata"]["name"], pod_status.phase_of(pod)
            if name in at_work or phase == "Pending" or pod_status.has_condition(pod, "DisruptionTarget"):
                continue
            has_log = phase != "Failed" or pod_status.exit_code_of(pod) is not None
            lines = cluster.log(name).decode(errors="replace").split("\n")[:-1] if has_log else []
            for line in lines[shown[name] : lines.index(AT_WORK) if AT_WORK in lines else None]:
                say(f"shard {pod_status.shard_of(pod)}: {printable_lines(line)}")
            shown[name] = len(lines)
            if AT_WORK in lines or phase == "Succeeded":
                at_work.add(name)
            elif phase == "Failed":
                return pod
            else:
                is_starting = True
        if is_last_look or (at_work and not is_starting):
            return None
        time.sleep(2 * ASK_EVERY_S)


def until_gone(list_pods: ListPods, job: str) -> None:
    if not wait_until(lambda: not list_pods(), _patience_s() + _ENDING_S, ASK_EVERY_S):
        raise HostError(f"The pods of {job} do not end. `kubectl get pods -o wide` shows their nodes.")
