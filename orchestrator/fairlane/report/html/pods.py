"""Each pod's CPU and memory, over a client's rounds."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from fairlane.analysis.cells import Cell
from fairlane.model.trial import PodUsage


@dataclass(frozen=True)
class PodRow:
    client: str
    limits: str
    usage: PodUsage  # the medians, but for its peak
    kills: int


def pod_rows(cells: list[Cell]) -> list[PodRow]:
    rows = []
    for cell in cells:
        by_name: dict[str, list[PodUsage]] = {}
        for pod in (pod for trial in cell.trials for pod in trial.pods):
            by_name.setdefault(pod.name, []).append(pod)
        for name, pods in by_name.items():
            limits = cell.trials[0].entry.of(pods[0].role).pod
            typical = {
                field: choose(values)
                for field, choose in _FIELDS.items()
                if (values := [value for pod in pods if (value := getattr(pod, field)) is not None])
            }
            usage = PodUsage.model_validate({"name": name} | typical)
            rows.append(
                PodRow(cell.client, limits.text if limits else "", usage, sum(pod.was_killed for pod in pods))
            )
    return rows


_FIELDS: dict[str, Callable[[list[float]], float]] = {
    "cores": median,
    "throttled_share": median,
    "start_rss_mb": median,
    "rss_mb": max,
}
