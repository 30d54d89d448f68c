"""CPU and memory for each pod."""

from collections.abc import Iterator, Sequence

from fairlane.common.clock import SECOND
from fairlane.model.trial import PodUsage
from fairlane.model.workload import QUOTA_PERIOD_S
from fairlane.trials.measure.usage import Usage
from fairlane.trials.outcome import Results
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.worker import Worker

_MEGA = 1e6


def pods_of(group: WorkerGroup, usage: Usage) -> tuple[PodUsage, ...]:
    measured = (worker for worker in group.workers if worker.pod and worker.label in usage.processes)
    return tuple(pod for worker in measured for pod in _of_worker(group, worker, usage))


def _of_worker(group: WorkerGroup, worker: Worker, usage: Usage) -> Iterator[PodUsage]:
    process, history = usage.processes[worker.label], group.histories[worker.label]
    periods = process.wall_ns / SECOND / QUOTA_PERIOD_S
    for index, spent in process.pods.items():
        throttled = min(1.0, spent["throttled_periods"] / periods)
        yield PodUsage(
            name=f"{worker.name} {index + 1}" if index else worker.label,
            start_rss_mb=history.connected_rss[index] / _MEGA,
            rss_mb=history.highest_rss[index] / _MEGA,
            cores=spent["cpu_ns"] / process.wall_ns,
            throttled_share=throttled if worker.pod and worker.pod.cpu else None,
        )


def pod_figures(pods: Sequence[PodUsage]) -> dict[str, float]:
    """Each is the worst pod's, so that a limit on it holds for every one."""
    by_name: dict[str, list[float | None]] = {
        "pod_cores": [pod.cores for pod in pods],
        "pod_rss_mb": [pod.rss_mb for pod in pods],
        "throttled_share": [pod.throttled_share for pod in pods],
        "oom_kills": [0.0 for _ in pods],
    }
    known = {name: [each for each in values if each is not None] for name, values in by_name.items()}
    return {name: max(values) for name, values in known.items() if values}


def results_of_kill(group: WorkerGroup, label: str) -> Results:
    worker = next(each for each in group.workers if each.label == label)
    assert worker.pod
    start = max(group.histories[label].connected_rss, default=None)
    cause = f"the {label} ran out of memory in its pod of {worker.pod.text}, while {group.phase}"
    return Results(
        figures={"oom_kills": 1},
        flags={"out-of-memory": cause},
        pods=(PodUsage(name=label, start_rss_mb=start and start / _MEGA, was_killed=True),),
    )
