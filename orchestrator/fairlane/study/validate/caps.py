"""Holds the load on an existing cluster within the caps under broker.external."""

from collections.abc import Sequence
from math import ceil, inf

from fairlane.model.study import GIB, MIB, External, Scenario, Workload
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.expand.variants import Variant
from fairlane.study.expand.workloads import RECORD_EXTRA
from fairlane.study.syntax.units import format_size

# A paced producer goes on beyond its window, until the window's last records are through.
_OVERRUN_S = 10


def check_caps(scenarios: Sequence[Scenario], rounds: int, context: Context) -> int | None:
    """`scenarios` are those that will run, with their clients. Gives the most rounds that the caps allow."""
    moved: dict[str, float] = {}
    cap = inf
    for scenario in scenarios:
        trials = sum(not entry.skip for entry in scenario.entries)
        if (external := scenario.broker.external) and trials:
            workload, mean = scenario.workload, context.mean_size(scenario.workload)
            record_bytes = mean + RECORD_EXTRA
            _check_scenario(context.variants[scenario.id], workload, external, record_bytes)
            prefill = workload.prefill.size / mean * record_bytes if workload.kind == "consume" else 0
            moved[scenario.id] = rounds * (prefill + trials * _trial_bytes(workload, external, record_bytes))
            cap = min(cap, external.max_total_bytes)
    if (total := sum(moved.values())) > cap:
        largest = max(moved, key=moved.__getitem__)
        context.variants[largest].blame(
            ("duration", "messages", "warmup", "prefill.size", "rate", "kind"),
            f"over all rounds, clients and warm-ups the run can move {format_size(total)} on an existing "
            f"cluster, the most in {largest}, and the cap is {format_size(cap)}; shorten it or its "
            f"`warmup`, or set broker.external.max_total_bytes: {ceil(total / GIB)}GiB for the whole study",
        )
    return int(rounds * cap / total) if total else None


def _check_scenario(variant: Variant, workload: Workload, external: External, record_bytes: float) -> None:
    rate = workload.drain.rate if workload.drain else workload.rate or 0
    if (per_s := rate * record_bytes * _crossings(workload)) > external.max_bytes_per_s:
        variant.blame(
            ("rate",),
            f"this moves {format_size(per_s)} a second on an existing cluster, written and read, "
            f"and the cap is {format_size(external.max_bytes_per_s)}; lower it, "
            f"or set broker.external.max_bytes_per_s: {ceil(per_s / MIB)}MiB",
        )
    if (partitions := workload.topics * workload.partitions) > external.max_partitions:
        variant.blame(
            ("partitions", "topics"),
            f"this makes {partitions:,} partitions on an existing cluster, and the cap is "
            f"{external.max_partitions:,}; use fewer, or set broker.external.max_partitions: {partitions}",
        )
    if (instances := _instances(workload)) > external.max_instances:
        variant.blame(
            ("instances", "consumers", "groups"),
            f"this connects {instances:,} producers and consumers to an existing cluster, and the cap is "
            f"{external.max_instances:,}; use fewer, or set broker.external.max_instances: {instances}",
        )


def _crossings(workload: Workload) -> int:
    """How often a record goes over the network, replication aside."""
    return 1 + workload.fan_out * workload.is_followed


def _instances(workload: Workload) -> int:
    members = workload.groups * workload.topics * workload.consumers
    if workload.kind == "consume":
        return members or workload.instances
    return workload.instances + (members or 1) * workload.is_followed


def _trial_bytes(workload: Workload, external: External, record_bytes: float) -> float:
    warmup, each = workload.warmup, record_bytes * _crossings(workload)
    messages = (warmup.messages or 0) + (workload.messages or 0)
    seconds = (warmup.seconds or 0) + (0 if workload.messages else workload.duration_s)
    if drain := workload.drain:  # the backlog is also read while it is written
        messages += 2 * drain.backlog + ceil(drain.rate * limits.LONGEST_DRAIN_S)
    if workload.rate is None:
        # Nothing tells how fast it will go. At the capped rate, a mistyped time still shows.
        seconds += workload.hold_s * (workload.kind == "capacity")
        return messages * each + seconds * external.max_bytes_per_s
    if warmup.is_auto:
        seconds += limits.LONGEST_AUTO_WARMUP_S + workload.duration_s
    return (messages + (seconds + _OVERRUN_S) * workload.rate) * each
