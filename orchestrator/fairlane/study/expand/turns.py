"""Decides whether a scenario's clients take turns."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from fairlane.clients.library import Library
from fairlane.common.sizes import MIB
from fairlane.model.kinds import TURN_S, kind_of
from fairlane.model.study import Entry, Scenario
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.expand.matching import Readers
from fairlane.study.expand.variants import Variant
from fairlane.study.syntax.fitting import HostSize
from fairlane.study.validate.cleanup import cleanup_policy

_LONGEST_PACED_S = 20
_TOO_LONG = "a long window's tail latency depends on unbroken load"
_LEAST_ROOM = 32 * MIB  # of a partition; with less, rolling its segments would be much of the broker's work
_BACKLOG_S = 5
_MOST_FOLLOWERS_A_CORE = 4
_MOST_MEMORY_SHARE = 0.85
_MOST_FILLED_SHARE = 0.7  # of the storage, by several prefills and their framing
_WORKER_BYTES = 256 * MIB
_INSTANCE_BYTES = 32 * MIB
_USUAL_HEAP = 512 * MIB
_HEAP_FLAG = re.compile(r"-Xm[sx]([0-9]+)([kmg]?)\b", re.IGNORECASE)

_Worker = tuple[Entry, Library]


class Load(NamedTuple):
    """What one scenario brings to a set of turns."""

    scenario: Scenario
    clients: int
    workers: Sequence[_Worker]


def with_turns(
    scenario: Scenario, variant: Variant, readers: Sequence[Readers], chosen: Sequence[str], context: Context
) -> Scenario:
    """`readers` are those of the scenario's entries."""
    running = [
        workers_of(entry, each)
        for entry, each in zip(scenario.entries, readers, strict=True)
        if not entry.skip and entry.client in chosen
    ]
    if context.is_tuning:  # each runs as it was and at its best
        running *= 2
    asked = variant.get("interleave", "auto")
    obstacle = why_no_turns(scenario, variant, running, context)
    scenario = scenario.model_copy(update={"may_take_turns": obstacle in (None, _TOO_LONG)})
    if asked == "false" or len(running) < 2:
        return scenario
    if obstacle and asked == "true":
        variant.blame(
            ("interleave",), f"the clients cannot take turns, since {obstacle}; write auto or false"
        )
    return scenario.with_workload(interleave=obstacle is None).model_copy(update={"why_no_turns": obstacle})


def workers_of(entry: Entry, readers: Readers) -> list[_Worker]:
    return [(entry.of(role), reader.spec.library) for role, reader in readers.items()]


def why_no_turns(
    scenario: Scenario, variant: Variant, clients: Sequence[Sequence[_Worker]], context: Context
) -> str | None:
    asked, workers = variant.get("interleave", "auto"), [worker for client in clients for worker in client]
    if asked == "false":
        return "the study says so"
    doubts = chain(
        _would_change(scenario, variant),
        _would_not_fit([Load(scenario, len(clients), workers)], context.host),
        [_TOO_LONG] * is_too_long(scenario),  # last, since a budget can put it right
    )
    return next(chain(_obstacles(scenario, workers), doubts if asked == "auto" else ()), None)


def is_too_long(scenario: Scenario) -> bool:
    return bool(scenario.workload.rate) and scenario.workload.duration_s > _LONGEST_PACED_S


def why_not_together(loads: Sequence[Load], host: HostSize) -> str | None:
    return next(_would_not_fit(loads, host), None)


def _obstacles(scenario: Scenario, workers: Sequence[_Worker]) -> Iterator[str]:
    if reason := kind_of(scenario.workload).why_no_turns:
        yield reason
    if scenario.broker.external:
        yield "an existing cluster's caps and quotas allow for one client at a time"
    for entry, library in workers:
        if not library.hashed:
            yield f"{entry.client} is a stock tool"
        if "turns" not in library.features:
            yield f"the harness of {entry.client} lacks the feature `turns`"


def _would_change(scenario: Scenario, variant: Variant) -> Iterator[str]:
    workload, broker = scenario.workload, scenario.broker
    if workload.duration_s < TURN_S:
        yield "the window is shorter than a turn"
    if workload.warmup.seconds == 0:
        yield "without a warm-up the window starts with the first record"
    if kind_of(workload).is_prefilled and workload.groups:
        yield "a group's member that waits does not poll, and could lose its partitions"
    if not kind_of(workload).is_prefilled and broker.storage == "disk":
        yield "one client's records would be written to disk in another's turn"
    if "compact" in (policy := cleanup_policy(variant, scenario)) or "delete" not in policy:
        yield "one client's topic would be compacted in another's turn"
    if any("quota" in name for name in broker.settings):
        yield "a client would save up its quota while it waits"


def _would_not_fit(loads: Sequence[Load], host: HostSize | None) -> Iterator[str]:
    """The loads are of one kind, and on one broker."""
    clients, (first, *others) = sum(each.clients for each in loads), [each.scenario for each in loads]
    kind, broker = kind_of(first.workload), first.broker
    if host and kind.is_followed and clients > _MOST_FOLLOWERS_A_CORE * host.client_cores:
        yield "so many waiting consumers' polls would show in the latency"
    if not kind.is_prefilled:
        for scenario in (first, *others):
            yield from _would_fill_storage(scenario, clients)
    else:
        logs = {each.workload.shape_of_log: each.workload for each in (first, *others)}
        stored = sum(each.prefill.size * (each.replication or 1) for each in logs.values())
        if len(logs) > 1 and stored > _MOST_FILLED_SHARE * broker.storage_size:
            yield "their topics do not fit into `broker.storage_size` together"
    needed = broker.heap * broker.nodes + broker.storage_size * (broker.storage == "tmpfs")
    for scenario, _, workers in loads:
        workload = scenario.workload
        instances = max(workload.instances, workload.groups * workload.topics * workload.consumers)
        needed += sum(_memory_of(entry, library, instances) for entry, library in workers)
    if host and needed > _MOST_MEMORY_SHARE * host.memory_bytes:
        yield "they do not fit into this host's memory together"


def _would_fill_storage(scenario: Scenario, clients: int) -> Iterator[str]:
    workload = scenario.workload
    partitions, room = workload.topics * workload.partitions, scenario.broker.room_for(workload, clients)
    backlog = (workload.rate or 0) * workload.payload.mean_size * _BACKLOG_S * kind_of(workload).is_followed
    has_own_retention = bool({"retention.bytes", "segment.bytes"} & workload.topic_settings.keys())
    if has_own_retention or clients * partitions > limits.PARTITIONS:
        yield "their topics might not fit into the broker's storage together"
    if room < max(_LEAST_ROOM, 16 * workload.payload.size, 4 * backlog / partitions):
        yield "their topics do not fit into `broker.storage_size` together"


def _memory_of(entry: Entry, library: Library, instances: int) -> int:
    """A guess. The scheduler also looks at what each client really takes."""
    if not library.is_on_jvm:
        return _WORKER_BYTES + instances * _INSTANCE_BYTES
    flags = _HEAP_FLAG.findall(str(entry.options))
    heaps: list[int] = [int(size) * 1024 ** " kmg".index(unit.lower() or " ") for size, unit in flags]
    return _WORKER_BYTES + max(heaps, default=_USUAL_HEAP)
