"""Which figures each of a scenario's tables shows."""

from collections import defaultdict
from collections.abc import Iterable

from fairlane.model.kinds import kind_of
from fairlane.model.metrics import CPU, METRICS
from fairlane.report.findings import Section

_TRAFFIC = sorted(
    (name for name, metric in METRICS.items() if metric.traffic_column),
    key=lambda name: METRICS[name].traffic_column,
)


def beside_headline(section: Section) -> list[str]:
    limits, kind = section.scenario.workload.limit, kind_of(section.scenario.workload)
    first = _present(section, (*limits, *kind.beside_headline))[: max(1, len(limits))]
    others = dict.fromkeys(first + _present(section, (CPU, kind.memory_metric, "join_ms")))
    return [metric for metric in others if metric != section.headline]


def of_trials(section: Section) -> list[str]:
    return [section.headline, *beside_headline(section), *_present(section, ("warmup_s", "window_s"))]


def traffic(section: Section) -> list[str]:
    return _present(section, _TRAFFIC)


def all_but_traffic(section: Section) -> list[str]:
    return _present(section, (metric for metric in METRICS if metric not in _TRAFFIC))


def unavailable(section: Section) -> list[tuple[str, list[str], list[str]]]:
    """Each reason, with the figures and the clients that it held for."""
    clients: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for cell in section.cells:
        for trial in cell.trials:
            for metric, reason in trial.unavailable.items():
                clients[reason, metric][cell.client] = None
    figures = defaultdict(list)
    for (reason, metric), names in clients.items():
        figures[reason, tuple(names)].append(METRICS[metric].label if metric in METRICS else metric)
    return [(reason, labels, list(names)) for (reason, names), labels in figures.items()]


def _present(section: Section, metrics: Iterable[str]) -> list[str]:
    return [metric for metric in metrics if any(metric in cell.spreads for cell in section.cells)]
