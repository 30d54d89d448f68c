"""Which figures each of a scenario's tables shows."""

from collections import defaultdict
from collections.abc import Iterable

from fairlane.model.metrics import CPU, MEMORY, METRICS
from fairlane.report.findings import Section

_TRAFFIC = (
    "requests_per_s",
    "batches_per_request",
    "records_per_batch",
    "predicted_records_per_batch",
    "batch_fit",
    "records_per_poll",
    "wire_bytes_per_msg",
    "partition_skew",
    "broker_cores",
    "busiest_node_cores",
    "handler_idle_share",
    "network_idle_share",
    "rtt_ms",
    "relay_cores",
)
_PACED = ("e2e_p50_ms", "ack_p50_ms", "msgs_per_s")


def beside_headline(section: Section) -> list[str]:
    workload = section.scenario.workload
    usual = ("e2e_p99_ms",) if workload.kind == "capacity" else _PACED if workload.rate else ("mb_per_s",)
    usual = ("msgs_per_s",) if workload.drain else ("stall_ms",) if workload.faults else usual
    first = _present(section, (*workload.limit, *usual))[: max(1, len(workload.limit))]
    others = dict.fromkeys(
        first + _present(section, (CPU, "peak_rss_mb" if workload.drain else MEMORY, "join_ms"))
    )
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
