"""What a pipeline's members cost."""

from collections.abc import Sequence

from fairlane.protocol.messages import Histogram
from fairlane.trials.measure.usage import Usage
from fairlane.trials.workers.worker import Worker

_MEGA = 1e6


def cost_figures(usage: Usage, messages_per_s: float) -> dict[str, float]:
    """`usage` is of the members and the brokers."""
    figures = {
        "consumer_cores": sum(each.cores for each in usage.workers),
        "rss_mb": sum(each.rss_bytes for each in usage.workers) / _MEGA,
    }
    if messages_per_s:
        cores = sum(each.cpu_ns / each.timed_ns for each in usage.workers)
        figures["cpu_s_per_million"] = cores / messages_per_s * _MEGA
    return figures | ({"broker_cores": sum(node.cores for node in usage.nodes)} if usage.nodes else {})


def commits_of(members: Sequence[Worker]) -> dict[str, Histogram]:
    return {
        "commit": [pair for each in members if each.done for pair in each.done.histograms.get("commit", [])]
    }
