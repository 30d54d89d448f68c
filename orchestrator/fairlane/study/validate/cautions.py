"""A scenario whose result could be misread gets a note, and one that could give none an error."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from fairlane.clients import in_java_terms, load_library
from fairlane.clients.compression import sample_needed
from fairlane.clients.java_terms import CODEC, java_would_use
from fairlane.common.clock import format_duration
from fairlane.common.sizes import MIB, format_size
from fairlane.common.text import format_figure
from fairlane.model.kinds import LONGEST_CATCH_UP_S, kind_of
from fairlane.model.metrics import METRICS, THROUGHPUTS
from fairlane.model.study import Client, Scenario
from fairlane.study.context import EVERY_SCENARIO, Context
from fairlane.study.syntax.tree import Node
from fairlane.study.syntax.units import example_of
from fairlane.study.validate.cleanup import cleanup_policy

# The least that a rolling partition can hold: two segments.
_LEAST_ROOM = 4 * MIB


def note_cautions(scenario: Scenario, clients: dict[str, Client], context: Context) -> None:
    producers = {}
    for entry in scenario.entries:
        if not entry.skip and "produce" in entry.settings:
            client = clients[entry.client]
            library = load_library(client.library).at(client.version, entry.options)
            terms = in_java_terms(library, "produce", entry.settings["produce"])
            producers[entry.client] = (
                java_would_use("produce", terms) if library.settings.java_names else terms
            )
    check_pace(scenario, producers, context)
    texts = (
        _on_keys(scenario, producers),
        _on_empty_partitions(scenario),
        _on_sample(scenario, producers),
        _on_room(scenario, context),
    )
    for text in filter(None, texts):
        context.note(scenario.id, text)


def check_gate(
    gate: Collection[str],
    node: Node | None,
    declared: Mapping[str, Scenario | None],
    chosen: Sequence[Scenario],
    context: Context,
) -> None:
    """`gate` holds the metrics that are limited by a percentage."""
    compared = [scenario for scenario in chosen if len(scenario.entries) > 1]
    if node and chosen and not compared and all(declared.values()):
        for metric in gate:
            context.mistakes.add(
                node.place,
                f"gate.{metric}",
                "a percentage is held against the first client, and no scenario runs a second; "
                f"add one, or give a value such as {example_of(METRICS[metric])}",
            )
    if compared and all(scenario.workload.rate for scenario in compared):
        for metric in (name for name in gate if name in THROUGHPUTS):
            context.note(
                EVERY_SCENARIO,
                f"gate.{metric} cannot be judged: at a fixed `rate`, throughput only restates the rate. "
                "Add a scenario without `rate`, or gate a latency.",
            )


def _on_keys(scenario: Scenario, producers: dict[str, dict[str, str]]) -> str | None:
    workload = scenario.workload
    if not workload.keys:
        return None
    if workload.partitioner == "round-robin":
        return f"In {scenario.name} keys choose no partition; `partitioner: murmur2` would let them."
    hashes = {name: terms["partitioner"] for name, terms in producers.items() if "partitioner" in terms}
    if len(set(hashes.values())) < 2:
        return None
    listed = ", ".join(f"{name} by {method}" for name, method in hashes.items())
    return (
        f"In {scenario.name} the clients put the same key in different partitions: {listed}. "
        "`partitioner: murmur2` makes them agree."
    )


def _on_empty_partitions(scenario: Scenario) -> str | None:
    workload = scenario.workload
    partitions = filled = workload.topics * workload.partitions
    if workload.keys and workload.keys_choose_partitions:
        filled = min(filled, workload.topics * workload.keys.count)
    filled = min(filled, workload.messages or filled)
    if not kind_of(workload).is_prefilled or filled == partitions:
        return None
    return (
        f"In {scenario.name} records reach at most {filled} of {partitions} partitions; the rest stay empty."
    )


def _on_sample(scenario: Scenario, producers: dict[str, dict[str, str]]) -> str | None:
    workload = scenario.workload
    needed = max(sample_needed(workload, terms) or 0 for terms in ({}, *producers.values()))
    if not needed:
        return None
    distinct = format_size(workload.payload.file_distinct_bytes)
    return (
        f"In {scenario.name} the sample has only {distinct} of different lines, so a batch can hold one "
        "twice. That flatters compression, and a client that compresses gets no verdict. "
        f"Give a sample of {format_size(needed)} or more."
    )


def _on_room(scenario: Scenario, context: Context) -> str | None:
    broker, workload = scenario.broker, scenario.workload
    if broker.external or kind_of(workload).is_prefilled:
        return None
    if "delete" not in cleanup_policy(context.variants[scenario.id], scenario):
        return f"In {scenario.name} the topic can fill the broker's storage; add `delete` to cleanup.policy."
    if broker.room_for(workload) >= _LEAST_ROOM:
        return None
    return f"In {scenario.name} so many partitions can fill the broker's storage; raise broker.storage_size."


Producers = Mapping[str, Mapping[str, str]]  # each client's settings, in Java's terms


class _Ceiling(NamedTuple):
    rate: float
    key: str
    cause: str
    fix: str


def check_pace(scenario: Scenario, producers: Producers, context: Context) -> None:
    workload = scenario.workload
    if not workload.rate or workload.capacity_share or not producers:
        return
    ceiling = min(_ceilings(scenario, producers), default=None)
    if ceiling is None or workload.rate <= ceiling.rate:
        return
    text = (
        f"no client can hold {format_figure(workload.rate)} msg/s in {scenario.id}, "
        f"since {ceiling.cause} at most {format_figure(ceiling.rate)}"
    )
    backlog_s = workload.duration_s * (workload.rate / ceiling.rate - 1)
    if backlog_s <= LONGEST_CATCH_UP_S:
        context.note(scenario.id, f"By arithmetic {text}. Each will fall behind.")
        return
    context.variants[scenario.id].blame(
        ("rate", ceiling.key),
        f"{text}. One window's backlog would take {format_duration(backlog_s)} to clear; "
        f"lower the rate, or {ceiling.fix}",
    )


def _ceilings(scenario: Scenario, producers: Producers) -> Iterator[_Ceiling]:
    workload, network = scenario.workload, scenario.workload.network
    if work_s := workload.work.seconds:
        yield _Ceiling(
            kind_of(workload).readers / work_s, "work", "the consumers' `work` allows", "add `consumers`"
        )
    compresses = any(terms.get(CODEC, "none") != "none" for terms in producers.values())
    size = workload.payload.mean_size + workload.headers.bytes
    if network and network.bandwidth and size and (workload.payload.source == "random" or not compresses):
        cause = "the link's `bandwidth` allows"
        yield _Ceiling(network.bandwidth / size, "network.bandwidth", cause, "raise the bandwidth")
    caps = [entry.outstanding_in(workload) for entry in scenario.running]
    if workload.round_trip_s and all(caps) and all(terms.get("acks") != "0" for terms in producers.values()):
        rate = max(caps) * workload.instances / workload.round_trip_s
        yield _Ceiling(rate, "outstanding", "`outstanding` and the round trip allow", "raise `outstanding`")
