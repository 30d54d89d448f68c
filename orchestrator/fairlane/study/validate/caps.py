"""Holds the load on an existing cluster within the caps under broker.external."""

from collections.abc import Sequence
from math import ceil

from fairlane.common.sizes import GIB, MIB, format_size
from fairlane.model.kinds import kind_of
from fairlane.model.study import Scenario
from fairlane.model.workload import Workload
from fairlane.study.context import Context
from fairlane.study.expand.variants import Variant
from fairlane.study.traffic import USUAL_REPLICAS, CappedTraffic


def with_caps(scenarios: Sequence[Scenario], rounds: int, context: Context) -> Sequence[Scenario]:
    """`scenarios` are those that will run, with their clients. Each learns what the caps leave it."""
    a_round: dict[str, float] = {}
    preflight, caps = 0.0, []
    for scenario in scenarios:
        workload, trials = scenario.workload, len(scenario.running)
        if (external := scenario.broker.external) and trials:
            replicas = workload.replication or USUAL_REPLICAS
            traffic = CappedTraffic(workload, external, context.mean_size(workload), replicas)
            _check_scenario(context.variants[scenario.id], traffic)
            a_round[scenario.id] = traffic.prefill + trials * traffic.trial
            preflight += trials * traffic.preflight
            caps.append(external.max_total_bytes)
    if not caps:
        return scenarios
    if (total := preflight + rounds * sum(a_round.values())) > (cap := min(caps)):
        largest = max(a_round, key=a_round.__getitem__)
        context.variants[largest].blame(
            ("duration", "messages", "warmup", "prefill.size", "rate", "kind"),
            f"over all rounds, clients, warm-ups and replicas the run can move {format_size(total)} on an "
            f"existing cluster, the most in {largest}, and the cap is {format_size(cap)}; shorten it or its "
            f"`warmup`, or set broker.external.max_total_bytes: {ceil(total / GIB)}GiB for the whole study",
        )
    most_rounds = int((cap - preflight) / sum(a_round.values()))
    return [_capped(each, cap, a_round.get(each.id, 0), most_rounds) for each in scenarios]


def _capped(scenario: Scenario, cap: int, round_bytes: float, most_rounds: int) -> Scenario:
    broker, search = scenario.broker, scenario.search
    if not broker.external:
        return scenario
    external = broker.external.model_copy(update={"max_total_bytes": cap})
    return scenario.model_copy(
        update={
            "broker": broker.model_copy(update={"external": external}),
            "round_bytes": ceil(round_bytes),
            "search": search and search.model_copy(update={"most_trials": most_rounds}),
        }
    )


def _check_scenario(variant: Variant, traffic: CappedTraffic) -> None:
    workload, external = traffic.workload, traffic.external
    if (per_s := traffic.per_s) > external.max_bytes_per_s:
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


def _instances(workload: Workload) -> int:
    members = workload.groups * workload.topics * workload.consumers
    if kind_of(workload).is_prefilled:
        return members or workload.instances
    return workload.instances + (members or 1) * kind_of(workload).is_followed
