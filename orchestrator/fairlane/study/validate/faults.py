"""Whether a scenario's faults can be carried out, and its evidence kept."""

from itertools import accumulate, pairwise
from math import ceil

from fairlane.common.sizes import GIB
from fairlane.model.kinds import kind_of
from fairlane.model.study import Scenario
from fairlane.model.workload import LONGEST_OUTAGE_S, Workload
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.expand.variants import Variant
from fairlane.study.expand.workloads import RECORD_EXTRA, busiest_share

_KEY = ("faults",)
_LEAST_NODES = 3  # of which a majority outlives one
_MOST_RECORDS = 50_000_000
_IN_SYNC = ("topic.min.insync.replicas", "broker.settings.min.insync.replicas")
_REMOVING = (
    *("topic.retention.ms", "topic.retention.bytes", "topic.cleanup.policy"),
    "broker.settings.log.cleanup.policy",
)


def check_faults(variant: Variant, scenario: Scenario, context: Context) -> None:
    workload = scenario.workload
    if not workload.faults:
        if kind_of(workload).is_audited and workload.rate and not scenario.broker.external:
            _check_size(variant, scenario, context)
        return
    if scenario.broker.external:
        variant.blame(_KEY, "fairlane harms no existing cluster; remove this, or broker.external")
        return
    last, has_window = workload.faults[-1], kind_of(workload).takes("duration")
    if has_window and (last.at_s + last.down_s > workload.duration_s or last.at_s == workload.duration_s):
        variant.blame(_KEY, f"{last.text} passes the window's end; raise `duration`, or make it earlier")
    if workload.groups > 1:
        variant.blame(("groups",), "the audit follows one group on each topic; set it to 1")
    for path in _REMOVING:
        if variant.get(path, "-1") not in ("-1", "delete"):
            variant.blame((path,), "could remove records that the audit of `faults` needs; remove it")
    _check_nodes(variant, scenario)
    _check_members(variant, workload)
    _check_size(variant, scenario, context)


def _check_nodes(variant: Variant, scenario: Scenario) -> None:
    if not (outages := [fault for fault in scenario.workload.faults if fault.hits_broker]):
        return
    in_sync = variant.get(_IN_SYNC[0], variant.get(_IN_SYNC[1], "1"))
    needed = 1 + (int(in_sync) if in_sync.isdecimal() else 1)
    if scenario.broker.nodes < _LEAST_NODES:
        variant.blame(
            _KEY, f"too few nodes would be left to elect a leader; set broker.nodes: {_LEAST_NODES}"
        )
    elif (scenario.workload.replication or 1) < needed:
        variant.blame(
            ("replication", *_IN_SYNC),
            f"too few replicas would be left during {outages[0].do}; "
            f"give a `replication` of {needed} or more, or lower min.insync.replicas",
        )
    for earlier, later in pairwise(outages):
        if later.at_s <= earlier.at_s + earlier.down_s:
            variant.blame(
                _KEY, f"{later.text} would take a second node down during {earlier.text}; make it later"
            )


def _check_members(variant: Variant, workload: Workload) -> None:
    changes = [fault.member_change for fault in workload.faults if not fault.hits_broker]
    members = list(accumulate(changes, initial=workload.consumers))
    if changes and not workload.groups:
        variant.blame(_KEY, "a member needs a group; add `consumers: 2` and a `commit`")
    elif min(members) < 0 or not members[-1]:
        variant.blame(_KEY, "too few consumers would be left; raise `consumers`, or add an add-consumer")
    elif min(members) < 2 and any(fault.do == "pause-consumer" for fault in workload.faults):
        variant.blame(_KEY, "pause-consumer needs a second member to take over; raise `consumers`")
    elif workload.consumers + len(workload.spare_seats) > limits.MEMBER_PROCESSES:
        text = f"with faults a group has at most {limits.MEMBER_PROCESSES}, replacements included; use fewer"
        variant.blame(("consumers", "faults"), text)
    elif workload.static_members and not workload.groups:
        variant.blame(("static_members",), "a member needs a group; add `consumers: 2` and a `commit`")


def _check_size(variant: Variant, scenario: Scenario, context: Context) -> None:
    """Nothing is deleted before the audit, so storage holds the whole trial, warm-up included."""
    workload, broker = scenario.workload, scenario.broker
    warmup = workload.warmup
    warmup_s = limits.LONGEST_AUTO_WARMUP_S / 3 if warmup.is_auto else warmup.seconds or 0
    seconds = warmup_s + kind_of(workload).load_s(broker.nodes) + LONGEST_OUTAGE_S / 2
    records = workload.producer_rate * seconds + (warmup.messages or 0) + workload.backlog
    replicas = ceil(workload.partitions * (workload.replication or 1) / broker.nodes)
    share = min(1, replicas * busiest_share(workload))
    needed = broker.nodes * share * records * (context.mean_size(workload) + RECORD_EXTRA / 2)
    if kind_of(workload).has_output:
        needed *= 2
    needed *= 1 + (workload.transaction.abort if workload.transaction else 0)
    if records > _MOST_RECORDS:
        variant.blame(
            ("rate",), f"the audit takes at most {_MOST_RECORDS:,} records; lower it, or `duration`"
        )
    elif needed > broker.storage_size:
        variant.blame(
            ("rate", "message_size"),
            "every record is kept for the audit, which does not fit the broker's storage; "
            f"lower it, or set broker.storage_size: {ceil(needed / GIB)}GiB",
        )
