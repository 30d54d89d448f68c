"""Adds up the replies of consumers that have one instance each, as one harness would have given them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from fairlane.protocol.messages import Done, Hello, Histogram, Passed, Reply, Tallied, WindowRecords

_SUMMED = ("received", "polls", "bytes", "assigned", "compiled_bytes")


def merged(replies: Sequence[Any]) -> Reply:
    """Of replies to one order, in the order of the instances."""
    first: Reply = replies[0]
    if stray := next((each for each in replies if each.type != first.type), None):
        first = stray  # which the worker will refuse
    elif isinstance(first, Hello):
        first = max(replies, key=lambda each: each.at_ns)
    elif isinstance(first, Passed):
        first = first.model_copy(update=_of_pass(replies))
    elif isinstance(first, Tallied):
        first = first.model_copy(update=_of_windows(replies))
    elif isinstance(first, Done):
        metrics: Counter[str] = Counter()
        for each in replies:
            metrics.update({name: value for name, value in each.metrics.items() if value is not None})
        first = first.model_copy(
            update=merged_counts(replies) | _of_windows(replies) | {"metrics": dict(metrics)}
        )
    return first


def merged_counts(counts: Sequence[Any]) -> dict[str, Any]:
    gc_ns = _total(each.gc_ns for each in counts)
    return {name: sum(getattr(each, name) for each in counts) for name in _SUMMED} | {
        "at_ns": max(each.at_ns for each in counts),
        "evictions": _total(each.evictions for each in counts),
        "gc_ns": gc_ns and gc_ns // len(counts),  # a pause stops only its own process
    }


def _of_windows(replies: Sequence[Tallied | Done]) -> dict[str, object]:
    histograms: dict[str, Counter[int]] = {}
    for name, pairs in (item for each in replies for item in each.histograms.items()):
        histograms.setdefault(name, Counter()).update(dict(pairs))
    windows = [each.window for each in replies]
    whole: dict[str, Histogram] = {name: sorted(buckets.items()) for name, buckets in histograms.items()}
    total = WindowRecords(
        count=sum(each.count for each in windows), sequence_sum=sum(each.sequence_sum for each in windows)
    )
    return {"histograms": whole, "window": total, "windows": windows}


def _of_pass(passes: Sequence[Passed]) -> dict[str, object]:
    digests: dict[str, dict[int, tuple[int, int]]] = {}
    for topic, partitions in (item for each in passes for item in each.digests.items()):
        digests.setdefault(topic, {}).update(
            {index: found for index, found in partitions.items() if found[0]}
        )
    gc_ns = _total(each.gc_ns for each in passes)
    return {
        "start_ns": min(each.start_ns for each in passes),
        "end_ns": max(each.end_ns for each in passes),
        "records": sum(each.records for each in passes),
        "bytes": sum(each.bytes for each in passes),
        "gc_ns": gc_ns and gc_ns // len(passes),
        "position": _total(each.position for each in passes),
        "digests": digests,
    }


def _total(values: Iterable[int | None]) -> int | None:
    known = list(values)
    return None if None in known else sum(filter(None, known))
