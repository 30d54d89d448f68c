"""Refuses compaction and retention that would fail a trial through no fault of the client's."""

from math import ceil

from fairlane.clients.java_terms import as_number
from fairlane.common.sizes import MIB
from fairlane.model.kinds import LONGEST_DRAIN_S, kind_of
from fairlane.model.study import Scenario
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.expand.variants import Variant
from fairlane.study.expand.workloads import RECORD_FRAMING, busiest_share

# How far a consumer may fall behind a producer before it loses records.
_BACKLOG_S = 10
_SEARCH_BACKLOG_BYTES = 16 * MIB  # in a partition; a search's rate is not known beforehand
_TRIAL_OVERHEAD_S = 30

_POLICY = ("topic.cleanup.policy", "broker.settings.log.cleanup.policy")
_COMPACTION_LAG = ("topic.min.compaction.lag.ms", "broker.settings.log.cleaner.min.compaction.lag.ms")
# fairlane gives each topic a retention time, and a size to all but a prefill, which override the broker's.
_TIME = ("topic.retention.ms",)
_SIZE = ("topic.retention.bytes",)
_PREFILL_SIZE = (*_SIZE, "broker.settings.log.retention.bytes")


def cleanup_policy(variant: Variant, scenario: Scenario) -> set[str]:
    return {word.strip().lower() for word in (_setting(variant, scenario, _POLICY) or "delete").split(",")}


def check_cleanup(variant: Variant, scenario: Scenario, context: Context) -> None:
    workload, policy = scenario.workload, cleanup_policy(variant, scenario)
    if "compact" in policy and not workload.keys:
        variant.blame(
            _POLICY, "a compacted topic refuses records with no key; add `keys: 1000`, or remove it"
        )
        return
    if "consume" not in kind_of(workload).roles:
        return

    def is_below(paths: tuple[str, ...], least: float, unset: str = "-1") -> bool:
        number = as_number(_setting(variant, scenario, paths) or unset)
        return number is not None and 0 <= number < least

    is_prefill = kind_of(workload).is_prefilled
    records = "the prefill before every client has read it" if is_prefill else "records before they are read"
    unread_s = LONGEST_DRAIN_S if workload.drain else _BACKLOG_S
    kept_ms = round(1000 * (_block_s(scenario) if is_prefill else unread_s))
    if "compact" in policy and is_below(_COMPACTION_LAG, kept_ms, unset="0"):
        fix = f"set topic.min.compaction.lag.ms to {kept_ms} or more, or do not compact"
        variant.blame(_POLICY, f"compaction can remove {records}; {fix}")
    if "delete" in policy and is_below(_TIME, kept_ms):
        variant.blame(_TIME, f"retention can remove {records}; give {kept_ms} or more, or remove it")
    size_paths, kept_bytes = _PREFILL_SIZE if is_prefill else _SIZE, _kept_bytes(scenario, context)
    if "delete" in policy and is_below(size_paths, kept_bytes):
        fix = f"give {ceil(kept_bytes / MIB)}MiB or more, or remove it"
        variant.blame(size_paths, f"retention can remove {records}; {fix}")
    broker = scenario.broker
    if workload.drain and not broker.external and (excess := 4 * kept_bytes / broker.room_for(workload)) > 1:
        needed = f"{ceil(excess * broker.storage_size / MIB) + 1}MiB"
        variant.blame(
            ("backlog",), f"does not fit the broker's storage; lower it, or set broker.storage_size: {needed}"
        )


def _setting(variant: Variant, scenario: Scenario, paths: tuple[str, ...]) -> str | None:
    """The topic's, or else the broker's. An existing cluster takes no broker settings."""
    found = (variant.get(path, None) for path in (paths[:1] if scenario.broker.external else paths))
    return next((value for value in found if value is not None), None)


def _block_s(scenario: Scenario) -> float:
    """All clients of a round read one prefill, and rest between their passes."""
    workload = scenario.workload
    warmup_s = limits.LONGEST_AUTO_WARMUP_S if workload.warmup.seconds is None else workload.warmup.seconds
    return len(scenario.entries) * (2 * (warmup_s + workload.duration_s) + _TRIAL_OVERHEAD_S)


def _kept_bytes(scenario: Scenario, context: Context) -> int:
    """What the fullest partition must hold."""
    workload, broker = scenario.workload, scenario.broker
    mean = context.mean_size(workload)
    stored = (mean + RECORD_FRAMING) * busiest_share(workload) / workload.topics
    if kind_of(workload).is_prefilled:
        return round(workload.prefill.size / mean * stored)
    if drain := workload.drain:
        copies = 2 if kind_of(workload).has_output else 1  # room for aborted records too
        return round((drain.backlog + drain.rate * _BACKLOG_S) * stored * copies)
    backlog = round(workload.rate * _BACKLOG_S * stored) if workload.rate else _SEARCH_BACKLOG_BYTES
    return backlog if broker.external else min(backlog, broker.room_for(workload) // 4)
