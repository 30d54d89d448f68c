"""What `pod` changes in a scenario, and what it rules out."""

from fairlane.common.sizes import format_size
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import OF_PODS, for_each_pod
from fairlane.model.study import Scenario
from fairlane.model.workload import POD_POOL_BYTES
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.expand.variants import Variant

_LARGE_POOL_SHARE = 0.1


def with_pods(scenario: Scenario, variant: Variant, context: Context) -> Scenario:
    workload = scenario.workload
    if not any(entry.pods for entry in scenario.entries):
        for path, metric in (("goal", workload.goal), *((f"limit.{name}", name) for name in workload.limit)):
            if metric in OF_PODS:
                variant.blame(
                    (path,), f"{metric} needs pods; add one, like `pod: {{cpu: 0.5, memory: 256MiB}}`"
                )
        return scenario
    if not workload.faults and _members(scenario) > limits.MEMBER_PROCESSES:
        text = f"each member is a pod, and there can be {limits.MEMBER_PROCESSES}; use fewer"
        variant.blame(("consumers", "groups", "topics"), text)
    is_all_pods = all(entry.pods for entry in scenario.entries)
    scenario = scenario.with_workload(
        payload=workload.payload.model_copy(update={"pool_bytes": POD_POOL_BYTES}),
        limit={for_each_pod(name) if is_all_pods else name: bound for name, bound in workload.limit.items()},
    )
    for text in filter(None, (_on_pool(scenario), _on_cores(scenario, context))):
        context.note(scenario.id, text)
    return scenario


def _members(scenario: Scenario) -> int:
    workload = scenario.workload
    return workload.consumers * (1 if kind_of(workload).is_audited else workload.groups * workload.topics)


def _on_pool(scenario: Scenario) -> str | None:
    sizes = [pod.memory for entry in scenario.running for pod in entry.pods if pod.memory]
    pool = scenario.workload.payload.least_pool_bytes
    if not sizes or pool <= _LARGE_POOL_SHARE * min(sizes):
        return None
    return (
        f"In {scenario.name} fairlane's pool of payloads takes {format_size(pool)} of a pod's "
        f"{format_size(min(sizes))}. Fewer or smaller messages in it would leave the library more."
    )


def _on_cores(scenario: Scenario, context: Context) -> str | None:
    quotas = [pod.cpu for entry in scenario.running for pod in entry.pods if pod.cpu]
    roles = kind_of(scenario.workload).roles
    pods = ("produce" in roles) + ("consume" in roles) * max(1, _members(scenario))
    if not quotas or not context.host or pods * max(quotas) <= context.host.client_cores:
        return None
    return (
        f"In {scenario.name} the pods may use {pods * max(quotas):g} cores together, and this host has "
        f"{context.host.client_cores} for clients. Busy pods will get less than their quota."
    )
