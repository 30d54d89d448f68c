"""The keys that describe a service: its records, its network, and what it does around its library."""

import re

from fairlane.clients.spelling import quoted
from fairlane.common.clock import SECOND
from fairlane.common.errors import BadValueError
from fairlane.common.sizes import MIB, format_size
from fairlane.model.workload import STAMP_BYTES, SizeSpread, Work
from fairlane.study import limits
from fairlane.study.syntax import units, values
from fairlane.study.syntax.tree import Node, Pairs
from fairlane.study.syntax.values import Reader


def _message_size(node: Node) -> int | SizeSpread:
    if not isinstance(node, Pairs):
        return values.size(1, limits.MESSAGE_BYTES)(node)
    typed = values.exact_fields(node, ("p50", "p99"), "{p50: 400, p99: 20KiB}")
    p50, p99 = map(values.size(STAMP_BYTES, limits.MESSAGE_BYTES), typed)
    if p99 < p50:
        raise BadValueError("p99 is below p50; swap them")
    spread = SizeSpread(p50=p50, p99=p99)
    if max(spread.sizes) > limits.MESSAGE_BYTES or sum(spread.sizes) > limits.POOL_BYTES:
        raise BadValueError(
            f"{len(spread.sizes):,} such messages take {format_size(sum(spread.sizes))}, the largest "
            f"{format_size(max(spread.sizes))}, and the limits are "
            f"{format_size(limits.POOL_BYTES)} and {format_size(limits.MESSAGE_BYTES)}; lower p99"
        )
    return spread


def _bandwidth(node: Node) -> int:
    typed = values.text(node)
    if re.search(r"(?i:bits?|bps)\b|[kKMG]b\b", typed):
        raise BadValueError("is in bytes, and this may mean bits; write 100 Mbit/s as 12.5MB/s")
    return values.bounded(units.parse_size_per_s, 100_000, 10**10, lambda most: f"{most / 1e6:g}MB/s")(node)


def _outstanding(node: Node) -> int:
    if values.is_word(node, "unlimited"):
        return 0
    try:
        return values.count(1, 10**7)(node)
    except BadValueError as error:
        raise BadValueError(f"{error}, or unlimited") from None


def _work_ns(node: Node) -> int:
    read = values.bounded(units.parse_seconds, 0, limits.WORK_S, lambda bound_s: f"{1000 * bound_s:g}ms")
    return round(SECOND * read(node))


def _work(node: Node) -> Work:
    if isinstance(node, Pairs):
        (sleep,) = values.exact_fields(node, ("sleep",), "{sleep: 2ms}")
        return Work(sleep_ns=_work_ns(sleep))
    return Work(cpu_ns=_work_ns(node))


def _cores(typed: str) -> float:
    """Also as Kubernetes writes them: 500m."""
    if not (found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?|\.[0-9]{1,9}) ?(m?)", typed.strip())):
        raise BadValueError(f"{quoted(typed)} is no number of cores; write it like 0.5 or 500m")
    return float(found[1]) / (1000 if found[2] else 1)


def _pod_bytes(typed: str) -> int:
    """Also as Kubernetes writes them: 256Mi or 1G."""
    return units.parse_size(re.sub(r"(?<=[0-9])([kKMG]i?)$", r"\1B", typed.strip()))


READERS: dict[str, Reader[object]] = {
    "message_size": _message_size,
    "headers.count": values.count(0, limits.HEADERS),
    "headers.size": values.size(1, limits.HEADER_BYTES),
    "network.rtt": values.whole_ms(0, limits.ROUND_TRIP_MS),
    "network.jitter": values.whole_ms(0, limits.ROUND_TRIP_MS),
    "network.bandwidth": _bandwidth,
    "outstanding": _outstanding,
    "work": _work,
    "work.sleep": lambda node: Work(sleep_ns=_work_ns(node)),
    "pod.cpu": values.bounded(_cores, 0.01, 1024, "{:g}".format),
    "pod.memory": values.bounded(_pod_bytes, 8 * MIB, 2**40, format_size),
    "backlog": values.count(1, 10**10),
}
