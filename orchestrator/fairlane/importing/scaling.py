"""Scales an imported scenario down to what a study may hold."""

from collections.abc import Iterator
from typing import Any

from fairlane.model.study import Broker
from fairlane.model.workload import Payload
from fairlane.study import limits
from fairlane.study.expand.workloads import POOL_ENTRY_EXTRA, RECORD_FRAMING

Keys = dict[str, Any]

_FILLED_SHARE = 0.8  # of the broker's usual storage, by a consumer's records


def scale_down(keys: Keys) -> Iterator[tuple[str, str]]:
    """Changes the keys, and gives each change with its reason. `instances` is for all topics together."""
    topics, size = keys.get("topics", 1), keys.get("message_size", Payload().size)
    producers = max(1, keys.get("instances", 1) // topics)
    members = keys.get("groups", 1) * keys.get("consumers", 1)
    most_topics = min(
        limits.TOPICS,
        limits.INSTANCES // max(producers, members),
        limits.PARTITIONS // keys.get("partitions", 1),
    )
    if topics > (fewer := max(1, most_topics)):
        why = "fewer topics keep the study within its limits, each with the same load"
        yield from _cap(keys, "topics", fewer, why)
        yield from _cap(keys, "instances", fewer * producers, why)
        yield from _cap(keys, "rate", max(1, keys.get("rate", 0) * fewer // topics), why)
    seconds = keys.get("messages", 0) / keys.get("rate", limits.RATE)
    caps = {
        "partitions": limits.PARTITIONS,
        "instances": limits.INSTANCES,
        "groups": limits.INSTANCES,
        "consumers": max(1, limits.INSTANCES // keys.get("groups", 1)),
        "keys": max(1, limits.POOL_BYTES // (size + POOL_ENTRY_EXTRA)),
    }
    if seconds > limits.LONGEST_S:
        caps["messages"] = limits.LONGEST_S * keys["rate"]
    for name, most in caps.items():
        yield from _cap(keys, name, most, "that is the most that a study takes here")
    if keys["kind"] == "consume":
        fitting = int(_FILLED_SHARE * Broker().storage_size / (size + RECORD_FRAMING))
        yield from _cap(keys, "messages", fitting, "more would need a larger broker.storage_size")


def _cap(keys: Keys, name: str, most: int, why: str) -> Iterator[tuple[str, str]]:
    if keys.get(name, 0) > most:
        yield f"{name} of {keys[name]:,}", f"scaled down to {most:,}; {why}"
        keys[name] = most
