"""Decides whether a scenario's clients take turns."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from fairlane.clients.library import Library
from fairlane.common.sizes import MIB
from fairlane.model.kinds import TURN_S, kind_of
from fairlane.model.study import Entry, Scenario
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.expand.matching import Readers
from fairlane.study.expand.variants import Variant
from fairlane.study.validate.cleanup import cleanup_policy

_LONGEST_PACED_S = 20
_LEAST_ROOM = 32 * MIB  # of a partition; with less, rolling its segments would be much of the broker's work
_BACKLOG_S = 5
_MOST_FOLLOWERS_A_CORE = 4
_MOST_MEMORY_SHARE = 0.85
_WORKER_BYTES = 256 * MIB
_INSTANCE_BYTES = 32 * MIB
_USUAL_HEAP = 512 * MIB
_HEAP_FLAG = re.compile(r"-Xm[sx]([0-9]+)([kmg]?)\b", re.IGNORECASE)

_Worker = tuple[Entry, Library]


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
    if asked == "false" or len(running) < 2:
        return scenario
    obstacle = why_no_turns(scenario, variant, running, context)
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
        _would_change(scenario, len(clients), variant, context),
        _would_not_fit(scenario, len(clients), workers, context),
    )
    return next(chain(_obstacles(scenario, workers), doubts if asked == "auto" else ()), None)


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


def _would_change(scenario: Scenario, clients: int, variant: Variant, context: Context) -> Iterator[str]:
    workload, broker = scenario.workload, scenario.broker
    if workload.duration_s < TURN_S:
        yield "the window is shorter than a turn"
    if workload.rate and workload.duration_s > _LONGEST_PACED_S:
        yield "a long window's tail latency depends on unbroken load"
    cores = context.host.client_cores if context.host else clients
    if kind_of(workload).is_followed and clients > _MOST_FOLLOWERS_A_CORE * cores:
        yield "so many waiting consumers' polls would show in the latency"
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


def _would_not_fit(
    scenario: Scenario, clients: int, workers: Sequence[_Worker], context: Context
) -> Iterator[str]:
    workload, broker = scenario.workload, scenario.broker
    if not kind_of(workload).is_prefilled:
        partitions, room = workload.topics * workload.partitions, broker.room_for(workload, clients)
        backlog = (
            (workload.rate or 0) * workload.payload.mean_size * _BACKLOG_S * kind_of(workload).is_followed
        )
        has_own_retention = bool({"retention.bytes", "segment.bytes"} & workload.topic_settings.keys())
        if has_own_retention or clients * partitions > limits.PARTITIONS:
            yield "their topics might not fit into the broker's storage together"
        if room < max(_LEAST_ROOM, 16 * workload.payload.size, 4 * backlog / partitions):
            yield "their topics do not fit into `broker.storage_size` together"
    instances = max(workload.instances, workload.groups * workload.topics * workload.consumers)
    needed = sum(_memory_of(entry, library, instances) for entry, library in workers)
    needed += broker.heap * broker.nodes + broker.storage_size * (broker.storage == "tmpfs")
    if context.host and needed > _MOST_MEMORY_SHARE * context.host.memory_bytes:
        yield "they do not fit into this host's memory together"


def _memory_of(entry: Entry, library: Library, instances: int) -> int:
    """A guess. The scheduler also looks at what each client really takes."""
    if not library.is_on_jvm:
        return _WORKER_BYTES + instances * _INSTANCE_BYTES
    flags = _HEAP_FLAG.findall(str(entry.options))
    heaps: list[int] = [int(size) * 1024 ** " kmg".index(unit.lower() or " ") for size, unit in flags]
    return _WORKER_BYTES + max(heaps, default=_USUAL_HEAP)
