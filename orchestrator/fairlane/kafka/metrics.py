"""The traffic that the broker saw, read through Jolokia. It holds for every library alike."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from http.client import HTTPConnection, HTTPException
from operator import add
from typing import Any

from fairlane.common.clock import SECOND
from fairlane.model.workload import Role

LISTENER = "CLIENT"
LINK_LISTENER = f"{LISTENER}LINK"  # behind the relay
_TIMEOUT_S = 10
_REQUESTS = "kafka.network:type=RequestMetrics,name=RequestsPerSec,request={},version=*"
_TOPIC = "kafka.server:type=BrokerTopicMetrics,name={},topic={}"
_LOGS = "kafka.log:type=Log,name=Size,topic={},partition=*"
_HANDLERS = "kafka.server:type=KafkaRequestHandlerPool,name={}"
_NETWORK = f"kafka.server:type=socket-server-metrics,listener={LISTENER}*,networkProcessor=*"
_NETWORK_IDLE = "io-wait-time-ns-total"

_IN_SYNC = "kafka.cluster:type=Partition,name=InSyncReplicasCount,topic={},partition=*"  # 0 on a follower
_CONTROLLER = "kafka.controller:type=KafkaController,name=ActiveControllerCount"
_STATE, _RUNNING = "kafka.server:type=KafkaServer,name=BrokerState", 3
_UNDER_REPLICATED = "kafka.server:type=ReplicaManager,name=UnderReplicatedPartitions"

TRAFFIC_FIGURES = (
    "requests_per_s",
    "batches_per_request",
    "records_per_batch",
    "wire_bytes_per_msg",
    "handler_idle_share",
    "network_idle_share",
)


class MetricsError(Exception):
    pass


@dataclass(frozen=True)
class Traffic:
    """One node's counters since it started. Its own averages and rates lag too much for a short window.

    The difference of two readings is what they gained, and its `at_ns` the time between them.
    """

    at_ns: int
    requests: float
    batches: float
    records: float
    bytes: float
    handler_idle_ns: float | None
    network_idle_ns: dict[str, float]

    def __add__(self, other: "Traffic") -> "Traffic":
        return self._plus(other, 1)

    def __sub__(self, other: "Traffic") -> "Traffic":
        return self._plus(other, -1)

    def _plus(self, other: "Traffic", sign: int) -> "Traffic":
        ours, theirs = self.handler_idle_ns, other.handler_idle_ns
        return Traffic(
            at_ns=self.at_ns + sign * other.at_ns,
            requests=self.requests + sign * other.requests,
            batches=self.batches + sign * other.batches,
            records=self.records + sign * other.records,
            bytes=self.bytes + sign * other.bytes,
            handler_idle_ns=None if ours is None or theirs is None else ours + sign * theirs,
            network_idle_ns={
                name: self.network_idle_ns[name] + sign * other.network_idle_ns[name]
                for name in self.network_idle_ns.keys() & other.network_idle_ns.keys()
            },
        )


def read_traffic(port: int, topics: Sequence[str], role: Role) -> Traffic:
    producing = role == "produce"
    by_topic = (
        "TotalProduceRequestsPerSec",
        "MessagesInPerSec",
        "BytesInPerSec" if producing else "BytesOutPerSec",
    )
    beans = [
        (_NETWORK, _NETWORK_IDLE),
        (_HANDLERS.format("BrokerRequestHandlerAvgIdlePercent"), "Count"),
        (_HANDLERS.format("RequestHandlerAvgIdlePercent"), "Count"),
        (_REQUESTS.format("Produce" if producing else "FetchConsumer"), "Count"),
        *((_TOPIC.format(name, topic), "Count") for name in by_topic for topic in topics),
    ]
    asked_ns = time.monotonic_ns()
    network, broker_pool, both_pools, requests, *counts = _read(port, beans)
    at_ns = (asked_ns + time.monotonic_ns()) // 2
    # A bean is made on first use, so a missing counter is at zero.
    batches, records, wire_bytes = (
        sum(count or 0 for count in counts[start : start + len(topics)])
        for start in range(0, len(counts), len(topics))
    )
    if broker_pool is None and both_pools is not None:
        # Before Kafka 4.2 the controller's pool, which is idle, adds to the same meter.
        broker_pool = both_pools - at_ns
    return Traffic(
        at_ns=at_ns,
        requests=sum(bean["Count"] for bean in (requests or {}).values()),
        batches=batches,
        records=records,
        bytes=wire_bytes,
        handler_idle_ns=broker_pool,
        network_idle_ns={name: bean[_NETWORK_IDLE] for name, bean in (network or {}).items()},
    )


def read_stored_bytes(ports: Sequence[int], topics: Sequence[str]) -> int:
    """The size of the topics' record batches, with one replica of each partition."""
    sizes: Counter[str] = Counter()
    for port in ports:
        for logs in _read(port, [(_LOGS.format(topic), "Value") for topic in topics]):
            sizes |= {name: bean["Value"] for name, bean in (logs or {}).items()}
    if not sizes:
        raise MetricsError("the broker's metrics agent knows no log of the topics")
    return sizes.total()


@dataclass(frozen=True)
class Duties:
    partitions: int  # that the node leads
    is_controller: bool
    is_coordinator: bool


def read_duties(port: int, topics: Sequence[str]) -> Duties:
    beans = [_CONTROLLER, *map(_IN_SYNC.format, ("__consumer_offsets", "__transaction_state", *topics))]
    controllers, *found = _read(port, [(bean, "Value") for bean in beans])
    of_groups, of_transactions, *led = (
        sum(bean["Value"] > 0 for bean in (each or {}).values()) for each in found
    )
    return Duties(sum(led), bool(controllers), bool(of_groups or of_transactions))


def is_in_sync(port: int) -> bool:
    """The node is running, and so are the followers of all that it leads. It gives up soon on a busy node."""
    try:
        return _read(port, [(_STATE, "Value"), (_UNDER_REPLICATED, "Value")], timeout_s=1) == [_RUNNING, 0]
    except MetricsError:
        return False


def produce_figures(gains: Sequence[Traffic], timed_ns: int | None) -> dict[str, float]:
    """From each node's gain. `timed_ns` is the time spent at work, where the broker idled for the rest."""
    total, figures = reduce(add, gains), load_figures(gains, timed_ns)
    if total.requests and total.batches and total.records:
        figures["batches_per_request"] = total.batches / total.requests
        figures["records_per_batch"] = total.records / total.batches
        figures["wire_bytes_per_msg"] = total.bytes / total.records
    return figures


def load_figures(gains: Sequence[Traffic], timed_ns: int | None) -> dict[str, float]:
    """Requests over all nodes, and the idle shares of the busiest."""
    figures = {"requests_per_s": 0.0}
    for gain in gains:
        span_ns = timed_ns or gain.at_ns
        figures["requests_per_s"] += gain.requests * SECOND / span_ns
        idle_ns = {
            "handler_idle_share": gain.handler_idle_ns,
            # One connection uses one network thread, so the busiest is the one that matters.
            "network_idle_share": min(gain.network_idle_ns.values(), default=None),
        }
        for name, idled_ns in idle_ns.items():
            if idled_ns is not None:
                share = max(0.0, 1 - (gain.at_ns - idled_ns) / span_ns)
                figures[name] = min(share, figures.get(name, 1.0))
    return figures


def _read(port: int, beans: Sequence[tuple[str, str]], timeout_s: float = _TIMEOUT_S) -> list[Any]:
    """Each attribute's value, or None where the bean does not exist."""
    body = json.dumps([{"type": "read", "mbean": name, "attribute": attribute} for name, attribute in beans])
    # http.client, because urllib would send this to the user's proxy.
    connection = HTTPConnection("127.0.0.1", port, timeout=timeout_s)
    try:
        connection.request("POST", "/jolokia/?includeStackTrace=false", body.encode())
        answers = json.load(connection.getresponse())
        if len(answers) != len(beans) or any(answer["status"] not in (200, 404) for answer in answers):
            raise MetricsError(f"the broker's metrics agent refused: {str(answers)[:200]}")
        return [answer.get("value") for answer in answers]
    except (OSError, HTTPException, ValueError, KeyError, TypeError) as error:
        raise MetricsError(f"the broker's metrics agent gave no answer: {error}") from error
    finally:
        connection.close()
